"""EBU R128 loudness in LUFS, measured by libebur128. Silence reads minus infinity."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyebur128
from pyebur128.pyebur128 import MeasurementMode

from deadpan.music.arrays import Array

WINDOW_S = 0.4
HOP_S = 0.05


def _meter(audio: Array, rate: int, mode: MeasurementMode) -> pyebur128.R128State:
    return pyebur128.R128State(1 if audio.ndim == 1 else audio.shape[1], rate, mode)


def _feed(meter: pyebur128.R128State, audio: Array) -> None:
    if len(audio):
        meter.add_frames(np.array(audio, dtype=float, order="C").ravel(), len(audio))


def integrated_lufs(audio: Array, rate: int) -> float:
    """The gated loudness of the whole sound; minus infinity if it lasts under 0.4 s."""
    meter = _meter(audio, rate, MeasurementMode.MODE_I)
    _feed(meter, audio)
    return float(pyebur128.get_loudness_global(meter))


def momentary_lufs(audio: Array | Iterable[Array], rate: int) -> pd.DataFrame:
    """`time` (s) every 50 ms, and the `loudness` of the 0.4 s that end then.

    `audio` is one array, or consecutive blocks of a long recording.
    """
    meter, hop, fed, values = None, round(HOP_S * rate), 0, []
    for block in [audio] if isinstance(audio, np.ndarray) else audio:
        meter = meter or _meter(block, rate, MeasurementMode.MODE_M)
        *whole, rest = np.split(block, range(hop - fed % hop, len(block) + 1, hop))
        for part in whole:
            _feed(meter, part)
            values.append(pyebur128.get_loudness_momentary(meter))
        _feed(meter, rest)
        fed += len(block)
    return pd.DataFrame({"time": np.arange(1, len(values) + 1) * hop / rate, "loudness": values}, dtype=float)
