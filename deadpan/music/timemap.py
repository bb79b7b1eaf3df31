"""The map between score time and the clock of one performance."""

from dataclasses import dataclass

import numpy as np

from deadpan.core.errors import DeadpanError
from deadpan.music.arrays import Array, Floats, Ints
from deadpan.music.performance import Performance

# Beyond the ends, the tempo is that of this many of the nearest inter-onset intervals.
_EDGE_INTERVALS = 4


def _extend(x: Array | float, xs: Floats, ys: Floats) -> Floats:
    reach = min(_EDGE_INTERVALS, len(xs) - 1)
    before = (ys[reach] - ys[0]) / (xs[reach] - xs[0])
    after = (ys[-1] - ys[-1 - reach]) / (xs[-1] - xs[-1 - reach])
    return np.interp(x, xs, ys) + before * np.minimum(x - xs[0], 0) + after * np.maximum(x - xs[-1], 0)


def group_medians(values: Floats, group: Ints) -> Floats:
    """The median of each group, where the groups are numbered from 0 with none empty."""
    ordered, sizes = values[np.lexsort((values, group))], np.bincount(group)
    starts = np.cumsum(sizes) - sizes
    return (ordered[starts + (sizes - 1) // 2] + ordered[starts + sizes // 2]) / 2


@dataclass(frozen=True, eq=False)
class TimeMap:
    """Piecewise linear and strictly increasing, with a knot at each score onset that was played."""

    quarters: Floats
    seconds: Floats

    @classmethod
    def of(cls, performance: Performance) -> TimeMap:
        """A chord's time is the median onset of its notes; grace notes do not count."""
        score, index = performance.aligned_score, performance.score_index
        main = performance.matched & (score.grace_rank[index] == 0)
        quarters, chord = np.unique(score.onset_quarters[index[main]], return_inverse=True)
        return cls.through(quarters, group_medians(performance.onset_s[main], chord))

    @classmethod
    def through(cls, quarters: Floats, seconds: Floats) -> TimeMap:
        if len(quarters) < 2 or not np.ptp(seconds):
            raise DeadpanError("Fewer than two of the score's onsets were played, so there is no tempo.")
        # Rubato can put one hand's note ahead of the other's earlier note; time must still advance.
        nudge = 1e-4 * np.ptp(seconds) / np.ptp(quarters) * np.arange(len(quarters))
        return cls(quarters, np.maximum.accumulate(seconds - nudge) + nudge)

    def to_seconds(self, quarters: Array | float) -> Floats:
        return _extend(quarters, self.quarters, self.seconds)

    def to_quarters(self, seconds: Array | float) -> Floats:
        return _extend(seconds, self.seconds, self.quarters)

    @property
    def bpm(self) -> float:
        """Quarter notes a minute, from the first onset to the last."""
        return float(60 * np.ptp(self.quarters) / np.ptp(self.seconds))
