"""EBU R128 loudness in LUFS, with pyloudnorm. Silence reads minus infinity."""

import numpy as np
import pandas as pd
import pyloudnorm
from scipy.signal import sosfilt

from deadpan.core.errors import DeadpanError
from deadpan.music.arrays import Array
from deadpan.music.streaming import Sound, overlapping

WINDOW_S = 0.4
_PER_SECOND = 20
_CHANNEL_WEIGHTS = np.array([1, 1, 1, 1.41, 1.41])
_OFFSET_DB = -0.691


def _meter(rate: int, channels: int) -> pyloudnorm.Meter:
    if channels > len(_CHANNEL_WEIGHTS):
        raise DeadpanError(f"R128 is measured on up to 5 channels, not {channels}. Mix them down.")
    # De Man's filters match the standard's coefficients; the library's default reads 0.04 LU low.
    return pyloudnorm.Meter(rate, filter_class="DeMan", overlap=1 - 1 / (WINDOW_S * _PER_SECOND))


def integrated_lufs(audio: Array, rate: int) -> float:
    """The gated loudness of the whole sound; minus infinity if it lasts under 0.4 s."""
    # A build measures every stimulus, and the library's own loop over windows takes three times as long.
    channels, hop = np.atleast_2d(audio.T), rate // 10
    stages = [[*stage.b, *stage.a] for stage in _meter(rate, len(channels))._filters.values()]
    if len(audio) < 4 * hop:
        return -np.inf
    tenths = sosfilt(stages, channels[:, : len(audio) // hop * hop]).reshape(len(channels), -1, hop)
    energy = _CHANNEL_WEIGHTS[: len(channels)] @ np.einsum("ctn,ctn->ct", tenths, tenths)
    power = np.convolve(energy, np.ones(4), "valid") / (4 * hop)
    power = power[power > 10 ** ((-70 - _OFFSET_DB) / 10)]
    return (
        float(_OFFSET_DB + 10 * np.log10(power[power > power.mean() / 10].mean())) if len(power) else -np.inf
    )


def momentary_lufs(sound: Sound, rate: int) -> pd.DataFrame:
    """`time` (s) every 50 ms, and the `loudness` of the 0.4 s that end then."""
    # The margin lets the filters settle, and holds the start of each part's first windows.
    first = _PER_SECOND - round(WINDOW_S * _PER_SECOND) + 1
    values = []
    for part in overlapping(sound, 30 * rate, rate):
        part = np.insert(part, 2, 0, axis=1) if part.shape[1] == 4 else part  # four channels have no centre
        meter, count = _meter(rate, part.shape[1]), (len(part) - 2 * rate) * _PER_SECOND // rate
        meter.integrated_loudness(part.astype(float))
        values += meter.blockwise_loudness[first : first + count]
    return pd.DataFrame(
        {"time": np.arange(1, len(values) + 1) / _PER_SECOND, "loudness": values}, dtype=float
    )
