"""The cues of an aligned performance, each measured so that it can change while the others stay.

Only the global tempo is in seconds. The other times are in quarter notes, so playing a whole
performance faster changes no other cue. Extra notes carry no cue.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from deadpan.core.errors import DeadpanError, suggest
from deadpan.music.arrays import Array, Floats, Ints
from deadpan.music.performance import Pedal, Performance
from deadpan.music.score import Bars
from deadpan.music.timemap import TimeMap, group_medians

# The fields of `Cues` that make up each cue.
FIELDS = {
    "tempo": ("bpm",),
    "tempo-curve": ("tempo_curve",),
    "note-timing": ("note_timing", "grace_timing"),
    "asynchrony": ("asynchrony",),
    "articulation": ("articulation",),
    "sustain": ("sustain", "sostenuto"),
    "mean-velocity": ("mean_velocity",),
    "velocity-curve": ("velocity_curve",),
    "soft": ("soft",),
}
_GROUPS = {
    "timing": ("tempo", "tempo-curve", "note-timing", "asynchrony", "articulation", "sustain"),
    "loudness": ("mean-velocity", "velocity-curve", "soft"),
    "velocity": ("mean-velocity", "velocity-curve"),
    "pedal": ("sustain", "soft"),
    "expression": tuple(FIELDS),
}
NOT_EXPRESSION = ("notes", "pitch", "gain")
# A grace note has no written length; this stands in for one.
_GRACE_QUARTERS = 1 / 8
# A millisecond at 60 quarter notes a minute.
_TOLERANCE_QUARTERS = 1e-3
_PEDAL_SAMPLES = 400


def cue_names(names: str | Iterable[str], *, also: Iterable[str] = ()) -> frozenset[str]:
    """The cues that these names of cues and groups stand for."""
    known = {name: (name,) for name in (*FIELDS, *also)} | _GROUPS
    wanted = [names] if isinstance(names, str) else list(names)
    for name in wanted:
        if name not in known:
            raise DeadpanError(f"there is no cue '{name}'. {suggest(name, known)}")
    return frozenset(cue for name in wanted for cue in known[name])


def _beats(quarters: Floats, bars: Bars) -> Array:
    """A mask of the chords that mark the beats: the first in each beat, and the last of all."""
    bar = np.minimum(np.searchsorted(bars.end_quarters, quarters, side="right"), len(bars.number) - 1)
    length = bars.beat_quarters[bar]
    beat = np.floor((quarters - bars.start_quarters[bar]) / length + 1e-5)
    first = np.append(True, (np.diff(bar) != 0) | (np.diff(beat) != 0))
    first[-1] = True
    # A chord just before the next beat says little about the tempo.
    marks = np.flatnonzero(first)
    first[marks[1:-1]] = np.diff(quarters[marks])[1:] >= length[marks[1:-1]] / 2 - 1e-5
    return first


@dataclass(frozen=True, eq=False)
class Cues:
    """Values per note follow `notes`: the positions in the performance of its matched notes, in score order."""

    notes: Ints
    grace: Array  # per note
    written_quarters: Floats  # per note
    chord: Ints  # per main note: its place in `chord_quarters`
    chord_quarters: Floats
    on_beat: Array  # per chord

    bpm: float  # quarter notes a minute, from the first chord to the last
    tempo_curve: Floats  # from each beat to the next: the log of its tempo over `bpm`
    note_timing: Floats  # per chord: how late it is, given the beats around it
    grace_timing: Floats  # per grace note: how late it is on its chord (so, negative)
    asynchrony: Floats  # per main note: how late it is on its chord's median, in quarter notes at `bpm`
    articulation: Floats  # per note: its held length over its written length, both in score time
    mean_velocity: float
    velocity_curve: Floats  # per note: its velocity less the mean
    sustain: Pedal  # the pedals' times are places in the score
    sostenuto: Pedal
    soft: Pedal

    @classmethod
    def of(cls, performance: Performance) -> Cues:
        score, clock = performance.aligned_score, TimeMap.of(performance)
        notes = np.argsort(performance.score_index)[np.count_nonzero(~performance.matched) :]
        index, onset_s = performance.score_index[notes], performance.onset_s[notes]
        grace, written_at = score.grace_rank[index] > 0, score.onset_quarters[index]
        chord = np.searchsorted(clock.quarters, written_at[~grace])
        chord_s, on_beat = group_medians(onset_s[~grace], chord), _beats(clock.quarters, score.bars)
        beats = TimeMap.through(clock.quarters[on_beat], chord_s[on_beat])
        written = np.where(
            score.duration_quarters[index] > 0, score.duration_quarters[index], _GRACE_QUARTERS
        )
        played_at, velocity = clock.to_quarters(onset_s), performance.velocity[notes]
        return cls(
            notes=notes,
            grace=grace,
            written_quarters=written,
            chord=chord,
            chord_quarters=clock.quarters,
            on_beat=on_beat,
            bpm=beats.bpm,
            tempo_curve=np.log(60 * np.diff(beats.quarters) / np.diff(beats.seconds) / beats.bpm),
            note_timing=np.where(on_beat, 0, beats.to_quarters(chord_s) - clock.quarters),
            grace_timing=(played_at - written_at)[grace],
            asynchrony=(onset_s[~grace] - chord_s[chord]) * beats.bpm / 60,
            articulation=(clock.to_quarters(performance.offset_s[notes]) - played_at) / written,
            mean_velocity=float(velocity.mean()),
            velocity_curve=velocity - velocity.mean(),
            sustain=performance.sustain.warp(clock.to_quarters),
            sostenuto=performance.sostenuto.warp(clock.to_quarters),
            soft=performance.soft.warp(clock.to_quarters),
        )

    @property
    def beat_quarters(self) -> Floats:
        return self.chord_quarters[self.on_beat]

    @property
    def beat_times(self) -> Floats:
        """When each beat falls after the first, in quarter notes at `bpm`."""
        elapsed = np.append(0, np.cumsum(np.diff(self.beat_quarters) * np.exp(-self.tempo_curve)))
        return elapsed * np.ptp(self.beat_quarters) / elapsed[-1]


def sustain_profile(performance: Performance) -> Floats:
    """1 where the sustain pedal is down and 0 where it is up, at even steps through the score."""
    score = performance.aligned_score
    edges = np.linspace(score.onset_quarters.min(), score.offset_quarters.max(), _PEDAL_SAMPLES + 1)
    places = TimeMap.of(performance).to_seconds((edges[1:] + edges[:-1]) / 2)
    return performance.sustain.down_at(places).astype(float)


def _far(one: Floats, other: Floats) -> bool:
    return bool((np.abs(one - other) > _TOLERANCE_QUARTERS).any())


def _pedals_differ(one: Pedal, other: Pedal, start: float, end: float) -> bool:
    edges = np.unique(np.clip(np.concatenate([[start, end], one.time_s, other.time_s]), start, end))
    return bool((np.diff(edges)[one.at(edges[:-1]) != other.at(edges[:-1])] > _TOLERANCE_QUARTERS).any())


def _shared(performance: Performance, other: Performance) -> Performance:
    return performance.select(performance.matched & np.isin(performance.score_index, other.score_index))


def changed_cues(before: Performance, after: Performance) -> set[str]:
    """The cues in which two performances of one score differ, over the notes that they share."""
    old, new = _shared(before, after), _shared(after, before)
    a, b = Cues.of(old), Cues.of(new)
    start = max(TimeMap.of(p).to_quarters(p.onset_s).min() for p in (old, new))
    last = a.chord_quarters[-1]
    # A note pressed against the end of MIDI's range cannot follow the others.
    free = (new.velocity[b.notes] > 1) & (new.velocity[b.notes] < 127)
    shift = (new.velocity[b.notes] - old.velocity[a.notes])[free]
    differs = {
        "notes": not np.array_equal(np.sort(before.score_index), np.sort(after.score_index)),
        "pitch": not np.array_equal(old.pitch[a.notes], new.pitch[b.notes]),
        "gain": before.gain_db != after.gain_db,
        "tempo": abs(a.bpm / b.bpm - 1) > 1e-4,
        "tempo-curve": _far(a.beat_times, b.beat_times),
        "note-timing": _far(a.note_timing, b.note_timing) or _far(a.grace_timing, b.grace_timing),
        "asynchrony": _far(a.asynchrony, b.asynchrony),
        "articulation": _far(a.articulation * a.written_quarters, b.articulation * b.written_quarters),
        "sustain": _pedals_differ(a.sustain, b.sustain, start, np.inf)
        or _pedals_differ(a.sostenuto, b.sostenuto, start, np.inf),
        "soft": _pedals_differ(a.soft, b.soft, start, max(start, last)),
        # Velocities are whole numbers, so a mean can be kept only to a half.
        "mean-velocity": abs(a.mean_velocity - b.mean_velocity) > 0.501,
        "velocity-curve": len(set(shift)) > 1,
    }
    return {cue for cue, moved in differs.items() if moved}
