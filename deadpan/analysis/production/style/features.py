"""What the models see of a recording: timing, loudness, and their derivatives, beat by beat."""

import itertools
from collections.abc import Sequence

import numpy as np

from deadpan.core.errors import DeadpanError, suggest
from deadpan.music.arrays import Floats
from deadpan.music.curves import Curves

FEATURES = ("timing", "timing-d1", "timing-d2", "loudness", "loudness-d1", "loudness-d2")
FEWEST_BEATS = 8
# In standard deviations. One fermata should not decide a recording's style.
_CLIP = 4

Combination = tuple[int, ...]
# Timing, loudness and both; each plain, with its first derivative, and with its second too.
_NESTED = [
    tuple(first + order for first in cues for order in range(orders))
    for cues in ((0,), (3,), (0, 3))
    for orders in (1, 2, 3)
]


def combination_name(combination: Combination) -> str:
    return "+".join(FEATURES[index] for index in combination)


def _read(name: str) -> list[Combination]:
    if name == "all":
        return [chosen for size in range(1, 7) for chosen in itertools.combinations(range(6), size)]
    parts = {part.strip().lower() for part in name.split("+")}
    for part in sorted(parts.difference(FEATURES)):
        raise DeadpanError(f"There is no feature '{part}'. {suggest(part, FEATURES)}")
    return [tuple(sorted(map(FEATURES.index, parts)))]


def has_loudness(curves: Curves) -> bool:
    return bool(np.isfinite(curves.loudness).mean() > 0.5)


def combinations(names: Sequence[str], recordings: Sequence[Curves]) -> list[Combination]:
    """Those named, as in 'timing+timing-d1' or 'all'; by default, the nested ones that the data allow."""
    silent = next((curves.name for curves in recordings if not has_loudness(curves)), None)
    if not names:
        return _NESTED[:3] if silent else _NESTED
    chosen = list(dict.fromkeys(combination for name in names for combination in _read(name)))
    if silent and max(map(max, chosen)) >= FEATURES.index("loudness"):
        raise DeadpanError(f"{silent} has no loudness. Add it, or name only timing features.")
    return chosen


def _bridged(values: Floats) -> Floats:
    known = np.flatnonzero(np.isfinite(values))
    return np.interp(np.arange(len(values)), known, values[known]) if len(known) else np.zeros(len(values))


def _features(curves: Curves) -> Floats:
    if len(curves) < FEWEST_BEATS:
        raise DeadpanError(f"{curves.name} has {len(curves)} beats; a style needs at least {FEWEST_BEATS}.")
    timing = _bridged(np.where(curves.doubtful, np.nan, np.log(curves.beat_period_s)))[:-1]
    loudness = _bridged(curves.loudness)[:-1]
    loudness -= loudness.mean()
    # Tempo follows the piece, and level and dynamic range follow the recording, more than any style.
    cues = (timing - timing.mean(), loudness / (loudness.std() if np.ptp(loudness) else 1))
    return np.column_stack([np.diff(cue, order)[2 - order :] for cue in cues for order in range(3)])


def sequences(recordings: Sequence[Curves]) -> list[Floats]:
    """For each recording, (beats, 6) features that are scaled over all the recordings together."""
    raw = [_features(curves) for curves in recordings]
    # The floor keeps the rounding errors of metronomic playing from being enlarged into a style.
    spread = np.maximum(np.concatenate(raw).std(axis=0), 0.01)
    return [np.clip(features / spread, -_CLIP, _CLIP) for features in raw]
