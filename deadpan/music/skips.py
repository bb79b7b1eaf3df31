"""Stretches of a score that a take leaves out, such as a repeat. They are cut out, never filled in."""

from dataclasses import replace

import numpy as np

from deadpan.core.errors import DeadpanError
from deadpan.music.arrays import Array, Floats
from deadpan.music.passage import Passage
from deadpan.music.performance import EXTRA, Performance
from deadpan.music.score import Bars, Score, snap

# Less than a bar, or fewer onsets than this, counts as missing notes.
_FEWEST_ONSETS = 4


def _is_long(score: Score, stretch: Passage) -> bool:
    onsets = np.unique(score.onset_quarters[stretch.holds(score.onset_quarters)])
    if len(onsets) < _FEWEST_ONSETS:
        return False
    bar = np.searchsorted(score.bars.own_start_quarters, onsets[0], side="right") - 1
    length = min(stretch.end_quarters, score.offset_quarters.max()) - onsets[0]
    return bool(length >= score.bars.end_quarters[bar] - score.bars.start_quarters[bar])


def _as_repeat(score: Score, gap: Passage) -> Passage:
    """The gap at the exact length of a repeat, if it is one, so that a note missed beside it is still missing."""
    last = np.searchsorted(score.onset_quarters, gap.start_quarters) - 1
    written = score.written_id
    for again in score.onset_quarters[written == written[last]]:
        end = float(snap(gap.start_quarters + again - score.onset_quarters[last]))
        if gap.start_quarters < end <= gap.end_quarters and not _is_long(
            score, Passage(end, gap.end_quarters)
        ):
            return Passage(gap.start_quarters, end)
    return gap


def skipped(performance: Performance) -> list[Passage]:
    """In score order. One at the start or the end of the score has an infinite edge."""
    score = performance.aligned_score
    onsets, chord = np.unique(score.onset_quarters, return_inverse=True)
    played = np.isin(np.arange(len(onsets)), chord[performance.score_index[performance.matched]])
    edges = np.concatenate([[-np.inf], onsets[1:], [np.inf]])
    runs = edges[np.flatnonzero(np.diff(np.concatenate([[True], played, [True]])))].reshape(-1, 2)
    gaps = [gap for run in runs.tolist() if _is_long(score, gap := Passage(*run))]
    return [
        _as_repeat(score, gap) if np.isfinite(gap.end_quarters - gap.start_quarters) else gap for gap in gaps
    ]


def _sparing(gap: Passage, passage: Passage, score: Score) -> Passage:
    """The gap clear of the ends of a named passage, which must have been played."""
    inside = score.onset_quarters[passage.holds(score.onset_quarters)]
    first, last = gap.holds(inside[[0, -1]])
    if not (first or last):
        return gap
    # More than one note would have to be made up, with nothing beside it to time it by.
    if len(lacking := inside[gap.holds(inside)]) > 1:
        one, other = score.bars.number_at(lacking[[0, -1]])
        where = (
            f"all of bar {one}"
            if one == other
            else f"bars {one}-{other}"
            if one < other
            else f"from bar {one} back to {other}"
        )
        raise DeadpanError(
            f"The take does not play {where} of the excerpt. Use a take that does, or choose other bars."
        )
    return (
        Passage(gap.start_quarters, passage.start_quarters)
        if first
        else Passage(passage.end_quarters, gap.end_quarters)
    )


def close_skips(performance: Performance, passage: Passage) -> tuple[Performance, Passage]:
    """The take with its score as it was played, and where `passage` now lies."""
    score, gaps = performance.aligned_score, skipped(performance)
    if passage != Passage():
        gaps = [_sparing(gap, passage, score) for gap in gaps]
    if not gaps:
        return performance, passage

    def closed(quarters: Array) -> Floats:
        inner = [
            (g.start_quarters, g.end_quarters) for g in gaps if np.isfinite(g.end_quarters - g.start_quarters)
        ]
        return snap(quarters - sum(np.clip(quarters, start, end) - start for start, end in inner))

    keep = ~np.any([gap.holds(score.onset_quarters) for gap in gaps], axis=0)
    bars = score.bars
    own, ends, onsets = map(closed, (bars.own_start_quarters, bars.end_quarters, score.onset_quarters))
    left, starts = ends > own, snap(own - (bars.own_start_quarters - bars.start_quarters))
    played = replace(
        score,
        onset_quarters=onsets,
        duration_quarters=snap(closed(score.offset_quarters) - onsets),
        bars=Bars(bars.number[left], starts[left], ends[left], bars.beat_quarters[left]),
    ).select(keep)
    index = np.where(performance.matched, (np.cumsum(keep) - 1)[performance.score_index], EXTRA)
    edges = closed(np.array([passage.start_quarters, passage.end_quarters]))
    return replace(performance, score=played, score_index=index), Passage(*edges.tolist())
