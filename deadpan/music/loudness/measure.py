"""The loudness of a recording, over time or at each event."""

from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from deadpan.core.errors import DeadpanError, suggest
from deadpan.music.arrays import Floats
from deadpan.music.streaming import stream_audio

Measure = Literal["sone", "sone-long-term", "r128"]
UNITS = {"sone": "sones", "sone-long-term": "sones", "r128": "LUFS"}

# The end of an interval is left out, so that a slightly late mark does not take in the next attack.
_SHARE = 0.8


def loudness_over_time(path: Path, measure: Measure, full_scale_spl: float) -> pd.DataFrame:
    """`time` in seconds, and `loudness`."""
    if measure not in UNITS:
        raise DeadpanError(f"There is no measure '{measure}'. {suggest(measure, UNITS)}")
    sound, rate = stream_audio(path)
    if measure == "r128":
        from deadpan.music.loudness.r128 import momentary_lufs

        return momentary_lufs(sound, rate)
    from deadpan.music.loudness.sones import sones

    table = sones(sound, rate, full_scale_spl)
    return table[["time"]].assign(loudness=table["short_term" if measure == "sone" else "long_term"])


def loudness_at_events(path: Path, times_s: Floats, measure: Measure, full_scale_spl: float) -> Floats:
    """The peak in the first four fifths of each interval. The last event is given the median interval."""
    curve = loudness_over_time(path, measure, full_scale_spl)
    length_s = curve["time"].max() if len(curve) else 0
    if not len(curve) or times_s[-1] > length_s + 0.05:
        raise DeadpanError(
            f"{path} ends at {length_s:.1f} s, before the mark at {times_s[-1]:.1f} s. Use the marks of this recording."
        )
    # R128's 0.4 s windows are named by their ends; here they count at their middles.
    clock = curve["time"].to_numpy() - (0.2 if measure == "r128" else 0)
    intervals = np.diff(times_s)
    ends = times_s + _SHARE * np.append(intervals, np.median(intervals) if len(intervals) else 1)
    first = np.minimum(np.searchsorted(clock, times_s), len(clock) - 1)
    last, values = np.maximum(np.searchsorted(clock, ends), first + 1), curve["loudness"].to_numpy()
    return np.array([values[start:end].max() for start, end in zip(first, last, strict=True)])
