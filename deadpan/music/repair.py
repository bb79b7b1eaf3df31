"""Mending wrong, missing and extra notes, so that slips do not tell performers apart."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from deadpan.music.performance import EXTRA, Performance
from deadpan.music.timemap import TimeMap

GRACE_S = 0.06
_NEIGHBOURS = 4


@dataclass(frozen=True)
class NoteError:
    """A departure from the score. A wrong note is one extra and one missing."""

    kind: Literal["extra", "missing", "unison"]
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


def note_errors(performance: Performance) -> list[NoteError]:
    """The extra and missing notes of a performance whose unisons are merged, in score order."""
    score, extra = performance.aligned_score, ~performance.matched
    missing = np.setdiff1d(np.arange(len(score)), performance.score_index)
    quarters = np.append(
        TimeMap.of(performance).to_quarters(performance.onset_s[extra]), score.onset_quarters[missing]
    )
    pitch = np.append(performance.pitch[extra], score.pitch[missing])
    bars, extras = score.bars.number_at(quarters), extra.sum()
    return [
        NoteError("extra" if i < extras else "missing", int(pitch[i]), float(quarters[i]), int(bars[i]))
        for i in np.argsort(quarters, kind="stable")
    ]


def repair(performance: Performance) -> Performance:
    """Exactly the score's notes, in its order: extras dropped, and gaps filled from nearby notes."""
    played = performance.select(performance.matched)
    score, index, clock = played.aligned_score, played.score_index, TimeMap.of(played)
    onset = clock.to_seconds(score.onset_quarters) - GRACE_S * score.grace_rank
    written_s = np.maximum(clock.to_seconds(score.offset_quarters) - onset, GRACE_S)
    written_s[score.duration_quarters == 0] = GRACE_S
    offset, velocity = np.zeros(len(score)), np.zeros(len(score), dtype=int)
    onset[index], offset[index], velocity[index] = played.onset_s, played.offset_s, played.velocity
    held = np.minimum((played.offset_s - played.onset_s) / written_s[index], 1)
    for note in np.setdiff1d(np.arange(len(score)), index):
        # An octave away counts as much as a quarter note away.
        distance = np.abs(score.onset_quarters[index] - score.onset_quarters[note])
        near = np.argsort(distance + np.abs(played.pitch - score.pitch[note]) / 12, kind="stable")
        near = near[:_NEIGHBOURS]
        velocity[note] = round(float(np.median(played.velocity[near])))
        offset[note] = onset[note] + written_s[note] * np.median(held[near])
    return replace(
        played,
        onset_s=onset,
        offset_s=offset,
        pitch=score.pitch,
        velocity=velocity,
        score_index=np.arange(len(score)),
    )
