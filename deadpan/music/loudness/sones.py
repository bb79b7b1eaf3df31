"""Time-varying loudness in sones: the model of Moore, Glasberg and Schlittenlacher, as in ISO 532-3."""

from functools import cache
from itertools import accumulate

import numpy as np
import pandas as pd
import soxr
from numpy.lib.stride_tricks import sliding_window_view

from deadpan.core.errors import DeadpanError
from deadpan.music.arrays import Array
from deadpan.music.loudness import FULL_SCALE_SPL
from deadpan.music.loudness.ear import CAMS, Cochlea, hz_to_cam, inhibited_sones, transfer_db
from deadpan.music.streaming import Sound, overlapping

_RATE = 32000
_HOP = _RATE // 1000
_FFT_SIZE = 2048
# Each band has its own Hann window: 64 ms for the lowest, halving to 2 ms for the highest.
_BAND_EDGES_HZ = (20, 80, 500, 1250, 2540, 4050, 15000)
_WINDOW_GAIN_DB = 3.32
# Windows this short smooth the spectrum, so that one component can stand for the bins within this span.
_COMPONENT_CAMS = 0.25
# The share of the gap that closes each millisecond, as loudness rises and as it falls.
_SHORT_TERM = (0.045, 0.033)
_LONG_TERM = (0.01, 0.00133)
_PART_S = 8
_BATCH = 500


@cache
def _model() -> tuple[list[Array], Array, Cochlea]:
    """Each band's windowed Fourier basis (samples by cosines, then sines), each component's gain, the cochlea."""
    bins = np.fft.rfftfreq(_FFT_SIZE, 1 / _RATE)
    bases, components, widths = [], [], []
    for band, size in enumerate(_FFT_SIZE >> np.arange(6)):
        inside = pd.Series(bins[(bins >= _BAND_EDGES_HZ[band]) & (bins < _BAND_EDGES_HZ[band + 1])])
        groups = inside.groupby(hz_to_cam(inside) // _COMPONENT_CAMS)
        components.append(groups.mean().to_numpy())
        widths.append(groups.size().to_numpy())
        window = np.hanning(size + 1)[:-1, None] * np.sqrt(2 / (_FFT_SIZE * size))
        basis = window * np.exp(2j * np.pi * np.outer(range(size), components[-1] / _RATE))
        bases.append(np.hstack([basis.real, basis.imag]).astype(np.float32))
    hz = np.concatenate(components)
    gain = np.concatenate(widths) * 10 ** ((_WINDOW_GAIN_DB + transfer_db(hz)) / 10)
    return bases, gain.astype(np.float32), Cochlea(hz)


def _calibrated(part: Array, rate: int, full_scale_spl: float) -> Array:
    """Ears by samples at 32 kHz, scaled so that a mean square of 1 is 0 dB SPL."""
    if part.shape[1] > 2:
        raise DeadpanError(f"Sones need one channel or two (left and right ear), not {part.shape[1]}.")
    resampled = soxr.resample(part.astype(np.float32), rate, _RATE)
    return np.ascontiguousarray(resampled.T) * np.float32(2**0.5 * 10 ** (full_scale_spl / 20))


def _instantaneous(ears: Array, times_ms: range) -> Array:
    """Specific loudness as frames by ears by Cams, at the given times."""
    bases, gain, cochlea = _model()
    bands = []
    for basis in bases:
        frames = sliding_window_view(ears, len(basis), axis=1)[:, times_ms.start * _HOP - len(basis) // 2 :]
        squares = (
            frames[:, :: times_ms.step * _HOP][:, : len(times_ms)]
            .swapaxes(0, 1)
            .copy()
            .reshape(-1, len(basis))
            @ basis
        ) ** 2
        bands.append(np.add(*np.hsplit(squares, 2)))
    power = np.hstack(bands)
    # What lies 80 dB under a frame's peak is mostly the windows' own leakage.
    power *= power >= 1e-8 * power.max(axis=1, keepdims=True)
    # A floor far below hearing keeps digital silence out of the slow subnormal numbers.
    return cochlea.specific_loudness(power * gain + 1e-12).reshape(-1, len(ears), len(CAMS))


def _short_term(loudness: Array, state: Array, step_ms: int) -> Array:
    """Attack is faster than release, so the greater of the two updates is always the right one."""
    attack, release = (1 - (1 - share) ** step_ms for share in _SHORT_TERM)
    rising, falling = attack * loudness + 1e-20, release * loudness
    for up, down in zip(rising, falling, strict=True):
        up += (1 - attack) * state
        down += (1 - release) * state
        state = np.maximum(up, down, out=up)
    return rising


def _long_term(short_term: Array, step_ms: int) -> Array:
    attack, release = (1 - (1 - share) ** step_ms for share in _LONG_TERM)

    def follow(held: float, now: float) -> float:
        return held + (attack if now > held else release) * (now - held)

    return np.fromiter(accumulate(map(float, short_term), follow, initial=0.0), float)[1:]


def sones(sound: Sound, rate: int, full_scale_spl: float = FULL_SCALE_SPL, step_ms: int = 1) -> pd.DataFrame:
    """`time` (s) every `step_ms`, with `short_term` and `long_term` loudness in sones.

    The sound comes from the front in a free field. One channel reaches both ears; two are left and right.
    `full_scale_spl` is the level in dB SPL of a full-scale sine. A longer step is faster, and misses brief sounds.
    """
    if not 0 <= full_scale_spl <= 160:
        raise DeadpanError(f"The level of a full-scale sine must be 0 to 160 dB SPL, not {full_scale_spl:g}.")
    if step_ms < 1 or 1000 % step_ms:
        raise DeadpanError(f"The step must divide 1000 ms, which {step_ms} does not.")
    state, totals = np.zeros(len(CAMS), np.float32), [np.zeros((0, 2))]
    for part in overlapping(sound, _PART_S * rate, rate):
        ears = _calibrated(part, rate, full_scale_spl)
        end = -(-(len(part) - rate) * 1000 // rate)
        for first in range(1000, end, _BATCH * step_ms):
            specific = _short_term(_instantaneous(ears, range(first, end, step_ms)[:_BATCH]), state, step_ms)
            state = specific[-1]
            totals.append(inhibited_sones(specific))
    left, right = np.concatenate(totals).T
    time = np.arange(len(left)) * step_ms / 1000
    return pd.DataFrame(
        {
            "time": time,
            "short_term": left + right,
            "long_term": _long_term(left, step_ms) + _long_term(right, step_ms),
        }
    )
