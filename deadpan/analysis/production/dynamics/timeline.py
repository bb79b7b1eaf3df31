"""Looking backwards and forwards along a piece's events, in beats, whether the events are beats or onsets."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

from deadpan.music.arrays import Array, Floats


@dataclass(frozen=True, eq=False)
class Timeline:
    """Each event's place in `beats`, and the usual number of beats in a `bar`. Values have a row an event."""

    beats: Floats
    bar: float

    @classmethod
    def of(cls, events: pd.DataFrame) -> Timeline:
        return cls(events["position_beats"].to_numpy(float), events["beats_in_bar"].median())

    @property
    def length(self) -> float:
        return max(np.ptp(self.beats), 1)

    def _events(self, beats: float) -> float:
        return beats * len(self.beats) / self.length

    def earlier(self, values: Array, beats: float) -> Array:
        """The values so many beats ago or, if negative, ahead."""
        return values[np.maximum(np.searchsorted(self.beats, self.beats - beats + 1e-5) - 1, 0)]

    def around(self, values: Array, beats: float) -> Floats:
        return gaussian_filter1d(values, self._events(beats), axis=0)

    def past(self, values: Array, beats: float) -> Floats:
        kept = np.exp(-1 / self._events(beats))
        return lfilter([1 - kept], [1, -kept], values, axis=0)

    def future(self, values: Array, beats: float) -> Floats:
        return self.past(values[::-1], beats)[::-1]

    def bars_worth(self, values: Array) -> pd.api.typing.Rolling:
        return pd.Series(values).rolling(max(round(self._events(self.bar)), 1), center=True, min_periods=1)

    def since(self, marks: Array) -> Floats:
        """Beats from the last event where `marks` is true. Infinite if there is none."""
        return self.beats - np.maximum.accumulate(np.where(marks, self.beats, -np.inf))

    def until(self, marks: Array) -> Floats:
        return np.minimum.accumulate(np.where(marks, self.beats, np.inf)[::-1])[::-1] - self.beats
