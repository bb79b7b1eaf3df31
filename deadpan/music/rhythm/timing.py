"""Generated timing as notes, and as a bending of a score's time."""

import itertools
from collections.abc import Iterator, Sequence
from fractions import Fraction
from math import lcm

import numpy as np
import pandas as pd

from deadpan.music.arrays import Floats
from deadpan.music.performance import Performance
from deadpan.music.rhythm.categories import Categories
from deadpan.music.rhythm.space import Ratio, lowest_terms, point_to_intervals
from deadpan.music.rhythm.turtle import Step
from deadpan.music.score import Score, snap
from deadpan.music.timemap import TimeMap

_DOWNBEAT_PITCH, _OTHER_PITCH, _VELOCITY = 79, 72, 80


def rhythms_to_performance(rhythms: pd.DataFrame, lead_in_s: float) -> Performance:
    """Short notes of one velocity, higher at each barline. A last downbeat closes the last interval."""
    intervals = rhythms.filter(like="ioi_").to_numpy().ravel()
    onset_s = lead_in_s + np.append(0, np.cumsum(intervals))
    pitch = np.resize([_DOWNBEAT_PITCH, _OTHER_PITCH, _OTHER_PITCH], len(onset_s))
    return Performance(
        onset_s, onset_s + min(0.1, intervals.min() / 2), pitch, np.full(len(pitch), _VELOCITY)
    )


def _written_ratio(intervals: Floats) -> Ratio:
    """Score times are rounded, so tuplets are found as the nearest simple fractions of the shortest."""
    lengths = [Fraction(length).limit_denominator(32) for length in intervals / intervals.min()]
    unit = lcm(*(length.denominator for length in lengths))
    return lowest_terms(*(int(length * unit) for length in lengths))


def _bars(score: Score) -> Iterator[Floats]:
    """Each bar's onsets, of all voices together, from its first to the next barline or the music's end."""
    onsets, end = np.unique(score.onset_quarters), score.offset_quarters.max()
    barlines = snap(score.bars.end_quarters)
    for inside, barline in zip(np.split(onsets, np.searchsorted(onsets, barlines)), barlines, strict=False):
        if len(inside):
            edges = np.union1d(inside, min(barline, end))
            # Two intervals make no point on the map, so the longer is heard as two halves.
            longer = np.diff(edges).argmax() if len(edges) == 3 else None
            yield edges if longer is None else np.union1d(edges, edges[longer : longer + 2].mean())


def bend(score: Score, steps: Sequence[Step], categories: Categories) -> TimeMap:
    """From written time to generated time, both in quarter notes. No barline moves.

    Each bar is read from its start in runs of three intervals. The score names a run's category, and
    the next step its position there; the walk starts again when it runs out.
    """
    positions = itertools.cycle(step.position for step in steps)
    # Unmoved knots far outside the music keep whatever lies beyond its ends in place.
    outside = np.arange(1, 6)
    fixed = np.concatenate([score.onset_quarters.min() - outside, score.offset_quarters.max() + outside])
    knots = {quarters: quarters for quarters in (*fixed, *snap(score.bars.end_quarters))}
    for edges in _bars(score):
        moved, first = edges.copy(), 0
        while first + 3 < len(edges):
            run = edges[first : first + 4]
            if category := categories.find(_written_ratio(np.diff(run))):
                shares = point_to_intervals(category.point(next(positions)))
                moved[first + 1 : first + 3] = run[0] + np.ptp(run) * np.cumsum(shares[:2])
            first += 3 if category else 1
        knots.update(zip(edges, moved, strict=True))
    return TimeMap(*np.array(sorted(knots.items())).T)
