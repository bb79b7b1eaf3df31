"""EBU R128 loudness in LUFS, measured by pyloudnorm. Silence reads minus infinity."""

import numpy as np
import pandas as pd
import pyloudnorm

from deadpan.core.errors import DeadpanError
from deadpan.music.arrays import Array
from deadpan.music.streaming import Sound, overlapping

WINDOW_S = 0.4
_PER_SECOND = 20
_MOST_CHANNELS = 5


def _measure(audio: Array, rate: int, overlap: float) -> tuple[float, list[float]]:
    if audio.ndim > 1 and audio.shape[1] > _MOST_CHANNELS:
        raise DeadpanError(f"R128 is measured on up to 5 channels, not {audio.shape[1]}. Mix them down.")
    # De Man's filters match the standard's coefficients; the library's default reads 0.04 LU low.
    meter = pyloudnorm.Meter(rate, filter_class="DeMan", overlap=overlap)
    return float(meter.integrated_loudness(audio.astype(float))), meter.blockwise_loudness


def integrated_lufs(audio: Array, rate: int) -> float:
    """The gated loudness of the whole sound; minus infinity if it lasts under 0.4 s."""
    return _measure(audio, rate, 0.75)[0] if len(audio) >= WINDOW_S * rate else -np.inf


def momentary_lufs(sound: Sound, rate: int) -> pd.DataFrame:
    """`time` (s) every 50 ms, and the `loudness` of the 0.4 s that end then."""
    # The margin lets the filters settle, and holds the start of each part's first windows.
    first = _PER_SECOND - round(WINDOW_S * _PER_SECOND) + 1
    values = []
    for part in overlapping(sound, 30 * rate, rate):
        count = (len(part) - 2 * rate) * _PER_SECOND // rate
        values += _measure(part, rate, 1 - 1 / (WINDOW_S * _PER_SECOND))[1][first : first + count]
    return pd.DataFrame(
        {"time": np.arange(1, len(values) + 1) / _PER_SECOND, "loudness": values}, dtype=float
    )
