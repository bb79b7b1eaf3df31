"""Mending wrong, missing and extra notes, so that slips do not tell performers apart."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from deadpan.core.errors import DeadpanError
from deadpan.music.arrays import Floats, Ints
from deadpan.music.following import ORNAMENT_SEMITONES
from deadpan.music.passage import Passage
from deadpan.music.performance import EXTRA, Performance
from deadpan.music.timemap import TimeMap

GRACE_S = 0.06
_NEIGHBOURS, _SEARCHED = 4, 64
_ORNAMENT_LEAD_S = 0.25
# Extra notes that hold the music up this long are a detour, if they are many or repeat the notes around.
_DETOUR_S, _DETOUR_NOTES = 2.0, 8


@dataclass(frozen=True)
class NoteError:
    """A departure from the score. A wrong note is one extra and one missing.

    An `ornament` is a trill or the like, whose notes are more than the one that the score writes.
    """

    kind: Literal["extra", "missing", "unison", "ornament"]
    pitch: int
    quarters: float
    bar: int


def merge_unisons(performance: Performance) -> tuple[Performance, list[NoteError]]:
    """Keep one keystroke for each key that the score writes twice."""
    score, new_index = performance.aligned_score.merge_unisons()
    index = np.where(performance.matched, new_index[performance.score_index], EXTRA)
    keep = index == EXTRA
    keep[np.unique(index, return_index=True)[1]] = True
    bars = score.bars.number_at(score.onset_quarters)
    errors = [
        NoteError("unison", int(score.pitch[note]), float(score.onset_quarters[note]), int(bars[note]))
        for note in index[~keep]
    ]
    return replace(performance, score=score, score_index=index).select(keep), errors


def _ornament_of(performance: Performance, clock: TimeMap) -> Ints:
    """For each extra note that is part of an ornament, the written note under the sign; otherwise -1."""
    score, owner = performance.aligned_score, np.full(len(performance), EXTRA)
    for note in np.flatnonzero(score.ornamented):
        start, end = clock.to_seconds(np.array([score.onset_quarters[note], score.offset_quarters[note]]))
        during = (performance.onset_s > start - _ORNAMENT_LEAD_S) & (performance.onset_s < end)
        near = np.abs(performance.pitch - score.pitch[note]) <= ORNAMENT_SEMITONES
        owner[during & near & ~performance.matched] = note
    return owner


def note_errors(performance: Performance) -> list[NoteError]:
    """The departures of a performance whose unisons are merged, in score order."""
    score, clock = performance.aligned_score, TimeMap.of(performance)
    owner = _ornament_of(performance, clock)
    extra = ~performance.matched & (owner == EXTRA)
    missing, ornaments = (
        np.setdiff1d(np.arange(len(score)), performance.score_index),
        np.setdiff1d(owner, EXTRA),
    )
    written = np.append(missing, ornaments)
    quarters = np.append(clock.to_quarters(performance.onset_s[extra]), score.onset_quarters[written])
    pitch, bars = np.append(performance.pitch[extra], score.pitch[written]), score.bars.number_at(quarters)
    kinds = np.repeat(["extra", "missing", "ornament"], [extra.sum(), len(missing), len(ornaments)]).tolist()
    return [
        NoteError(kinds[i], int(pitch[i]), float(quarters[i]), int(bars[i]))
        for i in np.argsort(quarters, kind="stable")
    ]


class Detour(NamedTuple):
    """Notes that the score lacks and that hold the music up. `quarters` are the places on either side."""

    quarters: Floats
    onset_s: Floats


def detours(performance: Performance) -> Iterator[Detour]:
    score, clock = performance.aligned_score, TimeMap.of(performance)
    plain = performance.select(_ornament_of(performance, clock) == EXTRA)
    plain = plain.select(np.argsort(plain.onset_s, kind="stable"))
    matched = np.flatnonzero(plain.matched)
    for gap in np.flatnonzero(np.diff(matched) > 2):
        before, after = matched[gap : gap + 2]
        quarters = score.onset_quarters[plain.score_index[[before, after]]]
        delay_s = plain.onset_s[after] - plain.onset_s[before] - np.ptp(quarters) * 60 / clock.bpm
        extra = plain.pitch[before + 1 : after]
        again = np.isin(extra, plain.pitch[matched[max(gap - len(extra), 0) : gap + 1 + len(extra)]]).all()
        if delay_s > _DETOUR_S and (again or len(extra) >= _DETOUR_NOTES):
            yield Detour(quarters, plain.onset_s[before + 1 : after])


def require_one_run(performance: Performance, passage: Passage) -> None:
    """Refuse a take that goes back within the passage: dropping the notes played twice would leave a hole."""
    for quarters, onset_s in detours(performance):
        if passage.holds(quarters).all():
            raise DeadpanError(
                f"Before bar {performance.aligned_score.bars.number_at(quarters)[1]} goes on, the take has "
                f"{len(onset_s)} notes from {onset_s[0]:.1f} s that the score does not (a fresh start, a repeat or a "
                "cadenza). Use another take, write them into the score, or choose other bars."
            )


def repair(performance: Performance) -> Performance:
    """Exactly the score's notes, in its order: extras dropped, and gaps filled from nearby notes.

    An ornament becomes its written note, held from the ornament's first note to its last.
    """
    played = performance.select(performance.matched)
    played = played.select(np.argsort(played.score_index))
    score, index, clock = played.aligned_score, played.score_index, TimeMap.of(played)
    onset = clock.to_seconds(score.onset_quarters) - GRACE_S * score.grace_rank
    written_s = np.maximum(clock.to_seconds(score.offset_quarters) - onset, GRACE_S)
    written_s[score.duration_quarters == 0] = GRACE_S
    offset, velocity = np.zeros(len(score)), np.zeros(len(score), dtype=int)
    onset[index], offset[index], velocity[index] = played.onset_s, played.offset_s, played.velocity
    held = np.minimum((played.offset_s - played.onset_s) / written_s[index], 1)
    for note in np.setdiff1d(np.arange(len(score)), index):
        place = int(np.searchsorted(index, note))
        near = np.arange(max(place - _SEARCHED, 0), min(place + _SEARCHED, len(index)))
        # An octave away counts as much as a quarter note away.
        distance = np.abs(score.onset_quarters[index[near]] - score.onset_quarters[note])
        distance += np.abs(played.pitch[near] - score.pitch[note]) / 12
        near = near[np.argsort(distance, kind="stable")[:_NEIGHBOURS]]
        velocity[note] = round(float(np.median(played.velocity[near])))
        offset[note] = onset[note] + written_s[note] * np.median(held[near])
    owner = _ornament_of(performance, clock)
    part = owner != EXTRA
    np.minimum.at(onset, owner[part], performance.onset_s[part])
    np.maximum.at(offset, owner[part], performance.offset_s[part])
    return replace(
        played,
        onset_s=onset,
        offset_s=offset,
        pitch=score.pitch,
        velocity=velocity,
        score_index=np.arange(len(score)),
    )
