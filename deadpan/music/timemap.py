"""The map between score time and the clock of one performance."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from deadpan.core.errors import DeadpanError
from deadpan.music.arrays import Array, Floats
from deadpan.music.performance import Performance

# Beyond the ends, the tempo is that of this many of the nearest inter-onset intervals.
_EDGE_INTERVALS = 4


def _extend(x: Array | float, xs: Floats, ys: Floats) -> Floats:
    reach = min(_EDGE_INTERVALS, len(xs) - 1)
    before = (ys[reach] - ys[0]) / (xs[reach] - xs[0])
    after = (ys[-1] - ys[-1 - reach]) / (xs[-1] - xs[-1 - reach])
    return np.interp(x, xs, ys) + before * np.minimum(x - xs[0], 0) + after * np.maximum(x - xs[-1], 0)


@dataclass(frozen=True, eq=False)
class TimeMap:
    """Piecewise linear and strictly increasing, with a knot at each score onset that was played."""

    quarters: Floats
    seconds: Floats

    @classmethod
    def of(cls, performance: Performance) -> "TimeMap":
        """A chord's time is the median onset of its notes; grace notes do not count."""
        score, index = performance.aligned_score, performance.score_index
        main = performance.matched & (score.grace_rank[index] == 0)
        chords = pd.Series(performance.onset_s[main]).groupby(score.onset_quarters[index[main]]).median()
        if len(chords) < 2:
            raise DeadpanError("Fewer than two of the score's onsets were played, so there is no tempo.")
        # Rubato can put one hand's note ahead of the other's earlier note; time must still advance.
        nudge = 1e-4 * np.arange(len(chords))
        return cls(chords.index.to_numpy(), np.maximum.accumulate(chords.to_numpy() - nudge) + nudge)

    def to_seconds(self, quarters: Array | float) -> Floats:
        return _extend(quarters, self.quarters, self.seconds)

    def to_quarters(self, seconds: Array | float) -> Floats:
        return _extend(seconds, self.seconds, self.quarters)

    @property
    def bpm(self) -> float:
        """Quarter notes a minute, from the first onset to the last."""
        return float(60 * np.ptp(self.quarters) / np.ptp(self.seconds))
