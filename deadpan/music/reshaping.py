"""From cues back to a performance, and weighted mixtures of several performances' cues."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from deadpan.music.arrays import Floats, Ints
from deadpan.music.cues import FIELDS, Cues
from deadpan.music.performance import PEDALS, Pedal, Performance
from deadpan.music.timemap import TimeMap, group_medians

_ONSETS = {"bpm", "tempo_curve", "note_timing", "grace_timing", "asynchrony"}
# No mixture makes a beat more than this many times faster or slower than the mean.
_WIDEST_TEMPO = np.log(50)
# How far a pedal change draws the changes of other performances towards it.
_PEDAL_REACH_QUARTERS = 1.0


def _velocities(mean: float, curve: Floats) -> Ints:
    """Whole velocities with this mean, even where some run into the ends of MIDI's range."""
    mean, curve = np.clip(mean, 1, 127), curve - curve.mean()
    if mean + curve.min() < 1 or mean + curve.max() > 127:
        centres = np.linspace(1 - curve.max(), 127 - curve.min(), 1000)
        mean = np.interp(mean, [np.clip(centre + curve, 1, 127).mean() for centre in centres], centres)
    return np.clip(np.floor(mean + curve + 0.500001), 1, 127).astype(int)


def _onsets(performance: Performance, cues: Cues, old: TimeMap) -> tuple[Floats, TimeMap]:
    quarter_s = 60 / cues.bpm
    beats = TimeMap(cues.beat_quarters, old.seconds[0] + cues.beat_times * quarter_s)
    chord_s = beats.to_seconds(cues.chord_quarters + np.where(cues.on_beat, 0, cues.note_timing))
    clock = TimeMap.through(cues.chord_quarters, chord_s)
    onset = clock.to_seconds(old.to_quarters(performance.onset_s))
    spread = cues.asynchrony - group_medians(cues.asynchrony, cues.chord)[cues.chord]
    onset[cues.notes[~cues.grace]] = chord_s[cues.chord] + spread * quarter_s
    graces = cues.notes[cues.grace]
    written_at = performance.aligned_score.onset_quarters[performance.score_index[graces]]
    onset[graces] = clock.to_seconds(written_at + cues.grace_timing)
    return onset, clock


def with_cues(performance: Performance, **values: Any) -> Performance:
    """The performance with these fields of its `Cues` replaced, and its other cues as they were."""
    cues, old = replace(Cues.of(performance), **values), TimeMap.of(performance)
    changes: dict[str, Any] = {}
    onset, clock = _onsets(performance, cues, old) if _ONSETS & set(values) else (performance.onset_s, old)
    if clock is not old or "articulation" in values:
        held = old.to_quarters(performance.offset_s) - old.to_quarters(performance.onset_s)
        held[cues.notes] = cues.articulation * cues.written_quarters
        offset = np.maximum(clock.to_seconds(clock.to_quarters(onset) + held), onset)
        changes |= {"onset_s": onset, "offset_s": offset}
    for name in PEDALS:
        if clock is not old or name in values:
            changes[name] = getattr(cues, name).warp(clock.to_seconds)
    if {"mean_velocity", "velocity_curve"} & set(values):
        velocity = performance.velocity.copy()
        velocity[cues.notes] = _velocities(cues.mean_velocity, cues.velocity_curve)
        for extra in np.flatnonzero(~performance.matched):
            velocity[extra] = velocity[cues.notes[np.abs(onset[cues.notes] - onset[extra]).argmin()]]
        changes["velocity"] = velocity
    return replace(performance, **changes)


def in_order(cues: Cues, note_timing: Floats) -> Floats:
    """The note timing, drawn in within any beat where a chord would catch up with the next."""
    beat = np.cumsum(cues.on_beat) - 1
    closing = -np.diff(note_timing) / (0.9 * np.diff(cues.chord_quarters))
    worst = np.ones(beat[-1] + 1)
    np.maximum.at(worst, beat[:-1], closing)
    return note_timing / worst[beat]


def _mix_pedals(weights: Floats, pedals: Sequence[Pedal]) -> Pedal:
    """Mixes each pedal's signed distance to its nearest change, so that changes slide and do not fade."""
    reach = _PEDAL_REACH_QUARTERS
    changes = [np.column_stack(pedal.spans()).ravel() for pedal in pedals]
    changes = [own[np.isfinite(own)] for own in changes]
    corners = [part for own in changes for part in (own - reach, own, own + reach, (own[1:] + own[:-1]) / 2)]
    places = np.unique(np.concatenate(corners))
    depth = np.zeros(len(places))
    for weight, own in zip(weights, changes, strict=True):
        passed, around = np.searchsorted(own, places, side="right"), np.r_[-np.inf, own, np.inf]
        distance = np.minimum(np.minimum(places - around[passed], around[passed + 1] - places), reach)
        depth += weight * np.where(passed % 2, distance, -distance)
    down = depth > 1e-9
    at = np.flatnonzero(down[1:] != down[:-1])
    share = np.clip(depth[at] / (depth[at] - depth[at + 1]), 0, 1)
    return Pedal(places[at] + share * np.diff(places)[at], np.where(down[at + 1], 127, 0))


def _mix(name: str, weights: Floats, parts: Sequence[Cues]) -> Any:
    values = [getattr(part, name) for part in parts]
    if len(parts) == 1:
        return values[0]
    if name in PEDALS:
        return _mix_pedals(weights, values)
    stack = np.array(values)
    if name == "bpm":
        return float(np.exp(weights @ np.log(stack)))
    if name == "articulation":
        # Ratios below 1 and differences above it: exaggeration neither loses a short note nor hangs a long one.
        mixed = weights @ np.where(stack < 1, np.log(np.maximum(stack, 1e-3)), stack - 1)
        return np.where(mixed < 0, np.exp(np.minimum(mixed, 0)), mixed + 1)
    mixed = weights @ stack
    if name == "tempo_curve":
        return np.clip(mixed, -_WIDEST_TEMPO, _WIDEST_TEMPO)
    return in_order(parts[0], mixed) if name == "note_timing" and weights.min() < 0 else mixed


def blend(
    performance: Performance, parts: Sequence[tuple[float, Cues]], cues: Collection[str]
) -> Performance:
    """Give the named cues a weighted mean of `parts`, which were measured on the same notes.

    The weights sum to 1. A negative one exaggerates the others.
    """
    weights, measured = zip(*(part for part in parts if part[0]), strict=True)
    fields = (name for cue in cues for name in FIELDS[cue])
    return with_cues(performance, **{name: _mix(name, np.array(weights), measured) for name in fields})
