"""The ear of the Moore-Glasberg model: from a spectrum to specific loudness.

After Moore, Glasberg and Baer (1997), Glasberg and Moore (2006), and Moore, Glasberg, Varathanathan and
Schlittenlacher (2016). Power is relative to 0 dB SPL, and places on the cochlea are in Cams.
"""

import numpy as np
from scipy.optimize import newton
from scipy.sparse import csr_array

from deadpan.music.arrays import Array

CAM_STEP = 0.25
CAMS = np.arange(1.75, 39.01, CAM_STEP)

# Hz, then the gain in dB from a frontal free field to the eardrum, and through the middle ear.
_TRANSFER = np.array([
    (20, 0, -39.6), (25, 0, -32), (31.5, 0, -25.85), (40, 0, -21.4), (50, 0, -18.5), (63, 0, -15.9),
    (80, 0, -14.1), (100, 0, -12.4), (125, 0.1, -11), (160, 0.3, -9.6), (200, 0.5, -8.3), (250, 0.9, -7.4),
    (315, 1.4, -6.2), (400, 1.6, -4.8), (500, 1.7, -3.8), (630, 2.5, -3.3), (750, 2.7, -2.9),
    (800, 2.6, -2.6), (1000, 2.6, -2.6), (1250, 3.2, -4.5), (1500, 5.2, -5.4), (1600, 6.6, -6.1),
    (2000, 12, -8.5), (2500, 16.8, -10.4), (3000, 15.3, -7.3), (3150, 15.2, -7), (4000, 14.2, -6.6),
    (5000, 10.7, -7), (6000, 7.1, -9.2), (6300, 6.4, -10.2), (8000, 1.8, -12.2), (9000, -0.9, -10.8),
    (10000, -1.6, -10.1), (11200, 1.9, -12.7), (12500, 4.9, -15), (14000, 2, -18.2), (15000, -2, -23.8),
    (16000, 2.5, -32.3),
])  # fmt: skip
# Hz, and the excitation in dB of a tone at the threshold of hearing, which is constant from 500 Hz up.
_THRESHOLD = np.array([
    (50, 28.18), (63, 23.9), (80, 19.2), (100, 15.68), (125, 12.67), (160, 10.09), (200, 8.08), (250, 6.3),
    (315, 5.3), (400, 4.5), (500, 3.63),
])  # fmt: skip
# The cochlea's gain in dB, and the exponent of its compression.
_EXPONENT = np.array(
    [(-25, 0.26692), (-20, 0.25016), (-15, 0.23679), (-10, 0.22228), (-5, 0.21055), (0, 0.2)]
)
_SONES_PER_CAM = 0.06346  # the standard has 0.063; this gives 1 sone for 1 kHz at 40 dB
_LEVEL_STEP_DB = 2
_LEVELS_DB = np.arange(-10, 137, _LEVEL_STEP_DB)  # the filters' lower skirts are flat at 137 dB


def hz_to_cam(hz: Array) -> Array:
    return 21.366 * np.log10(0.004368 * hz + 1)


def _erb_hz(hz: Array) -> Array:
    return 24.673 * (0.004368 * hz + 1)


def transfer_db(hz: Array) -> Array:
    """The gain from a frontal free field to the cochlea."""
    return np.interp(hz, _TRANSFER[:, 0], _TRANSFER[:, 1:].sum(axis=1))


def _roex(hz: Array, centre_hz: Array, level_db: Array | float) -> Array:
    """The auditory filter's weight. Its lower skirt flattens as the level of a component rises."""
    slope, offset = 4 * centre_hz / _erb_hz(centre_hz), hz / centre_hz - 1
    flattening = 1 - 0.35 * (level_db - 51) * _erb_hz(np.array(1000)) / 4000
    distance = np.abs(offset) * slope * np.where(offset < 0, flattening, 1)
    # The cap keeps weights, and their products, clear of the slow subnormal numbers.
    distance = np.minimum(distance, 45).astype(np.float32)
    return (1 + distance) * np.exp(-distance)


class Cochlea:
    """For spectra with components at `hz`. The filters are tabulated by level, and interpolated."""

    def __init__(self, hz: Array) -> None:
        centre_hz = (10 ** (CAMS / 21.366) - 1) / 0.004368
        self._per_erb = _roex(hz[:, None], hz, 51)
        self._filters = _roex(hz[:, None, None], centre_hz, _LEVELS_DB[:, None]).reshape(-1, len(CAMS))

        threshold_db = np.interp(np.log(centre_hz), np.log(_THRESHOLD[:, 0]), _THRESHOLD[:, 1])
        gain_db, least = threshold_db[-1] - threshold_db, 10 ** (threshold_db[-1] / 10)
        alpha = np.interp(gain_db, *_EXPONENT.T)
        # A is twice the threshold at 500 Hz and above; below, it keeps the loudness at threshold the same.
        faintest = (3 * least) ** 0.2 - (2 * least) ** 0.2
        a = newton(lambda a: (least + a) ** alpha - a**alpha - faintest, np.full(len(CAMS), 2 * least))
        constants = np.array([10 ** (threshold_db / 10), 10 ** (gain_db / 10), alpha, a], dtype=np.float32)
        self._threshold, self._gain, self._alpha, self._a = constants

    def excitation(self, power: Array) -> Array:
        """Frames by `CAMS`, from frames by components."""
        frames, components = power.shape
        level_db = 10 * np.log10(power @ self._per_erb + 1e-9)
        place = np.clip((level_db - int(_LEVELS_DB[0])) / _LEVEL_STEP_DB, 0, len(_LEVELS_DB) - 1.001)
        below = np.floor(place)
        rows = below.astype(np.int32) + len(_LEVELS_DB) * np.arange(components, dtype=np.int32)
        share = power * (place - below)
        weights, columns = np.dstack([power - share, share]).ravel(), np.dstack([rows, rows + 1]).ravel()
        starts = 2 * components * np.arange(frames + 1, dtype=np.int32)
        return csr_array((weights, columns, starts), shape=(frames, len(self._filters))) @ self._filters

    def specific_loudness(self, power: Array) -> Array:
        """Sones per Cam, frames by `CAMS`."""
        excitation = self.excitation(power)
        compressed = (self._gain * excitation + self._a) ** self._alpha - self._a**self._alpha
        audible = np.minimum(2 * excitation / (excitation + self._threshold), 1)
        loudness = np.maximum(compressed, 0) * audible * np.sqrt(audible)
        intense = excitation > 1e10
        loudness[intense] = (excitation[intense] / 1.0707) ** 0.2
        return _SONES_PER_CAM * loudness


def inhibited_sones(ears: Array) -> Array:
    """Frames by two ears, from specific loudness as frames by ears by `CAMS`. One ear stands for both."""
    apart = np.abs(CAMS[:, None] - CAMS)
    spread = np.where(apart <= 18, np.exp(-((0.08 * apart) ** 2)), 0).astype(np.float32)
    smooth = (ears.reshape(-1, len(CAMS)) @ spread).reshape(ears.shape) + 1e-13
    inhibition = 2 / (1 + np.cosh(np.minimum(smooth[:, ::-1] / smooth, 20)) ** -1.5978)
    return np.broadcast_to(CAM_STEP * (ears / inhibition).sum(axis=2), (len(ears), 2))
