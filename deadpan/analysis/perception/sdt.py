"""Signal detection from counts and rates.

In same/different data a hit is "different" to a different pair, so c > 0 and beta > 1 lean to "same".
The formulas are those of Macmillan and Creelman, Detection Theory: A User's Guide.
"""

import math
from collections.abc import Callable
from typing import Literal, get_args

from scipy.integrate import quad
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from deadpan.core.errors import DeadpanError, suggest

Correction = Literal["none", "loglinear", "half_count"]
SQRT2 = math.sqrt(2)
_LARGEST_DPRIME = 40.0


def _density(x: float) -> float:
    return math.exp(-x * x / 2) / math.sqrt(2 * math.pi)


def _invert(rising: Callable[[float], float], target: float) -> float:
    """The d' at which `rising` reaches `target`: 0 at or below chance."""
    if target <= rising(0) + 1e-15:
        return 0.0
    if target >= min(rising(_LARGEST_DPRIME), 1):
        return math.inf
    return float(brentq(lambda d: rising(d) - target, 0, _LARGEST_DPRIME, xtol=1e-12))


def corrected_rate(count: float, total: float, correction: Correction) -> float:
    if correction == "loglinear":
        return (count + 0.5) / (total + 1)
    if correction == "half_count":
        return min(max(count, 0.5), total - 0.5) / total
    return count / total


def dprime_differencing(hit_rate: float, fa_rate: float) -> float:
    """Same/different d' of a listener who says "different" when two impressions differ by more than k."""
    k = -SQRT2 * ndtri(fa_rate / 2)
    return _invert(lambda d: ndtr((d - k) / SQRT2) + ndtr((-d - k) / SQRT2), hit_rate)


def _unbiased_correct(hit_rate: float, fa_rate: float) -> float:
    return float(ndtr((ndtri(hit_rate) - ndtri(fa_rate)) / 2))


def dprime_independent(hit_rate: float, fa_rate: float) -> float:
    """Same/different d' of a listener who identifies each sound by itself."""
    correct = _unbiased_correct(hit_rate, fa_rate)
    return float(2 * ndtri((1 + math.sqrt(max(2 * correct - 1, 0))) / 2))


def _both(first: float, second: float) -> float:
    return float(ndtr(first) * ndtr(second) + ndtr(-first) * ndtr(-second))


def _afc(m: int) -> Callable[[float], float]:
    return lambda d: quad(lambda x: _density(x) * ndtr(x + d) ** (m - 1), -10, 10)[0]


def _triangle(d: float) -> float:
    shift, slope = d * math.sqrt(2 / 3), math.sqrt(3)
    return 2 * quad(lambda x: _density(x) * (ndtr(shift - x * slope) + ndtr(-shift - x * slope)), 0, 10)[0]


def _oddity_independent(d: float) -> float:
    below = quad(lambda x: _density(x) * ndtr(x + d) ** 2, -d / 2 - 10, -d / 2)[0]
    above = quad(lambda x: _density(x) * ndtr(-x - d) ** 2, -d / 2, 10)[0]
    return float(ndtr(d / 2) ** 3 + ndtr(-d / 2) ** 3 + below + above)


PROPORTION_CORRECT: dict[str, Callable[[float], float]] = {
    "2afc": lambda d: float(ndtr(d / SQRT2)),
    "3afc": _afc(3),
    "4afc": _afc(4),
    "abx_differencing": lambda d: _both(d / SQRT2, d / math.sqrt(6)),
    "abx_independent": lambda d: _both(d / SQRT2, d / 2),
    "oddity_differencing": _triangle,
    "oddity_independent": _oddity_independent,
}


def dprime_forced_choice(task: str, proportion_correct: float) -> float:
    """The d' of an unbiased listener in one of the tasks of `PROPORTION_CORRECT`."""
    if task not in PROPORTION_CORRECT:
        raise DeadpanError(f"There is no task '{task}'. {suggest(task, PROPORTION_CORRECT)}")
    return _invert(PROPORTION_CORRECT[task], proportion_correct)


def sdt(
    hits: int, misses: int, false_alarms: int, correct_rejections: int, correction: Correction = "none"
) -> dict[str, float]:
    """Rates, d' under each model, c and beta. The standard error is NaN under a correction.

    >>> round(sdt(80, 20, 10, 90)["dprime_yesno"], 3)
    2.123
    """
    if correction not in get_args(Correction):
        raise DeadpanError(
            f"There is no correction '{correction}'. {suggest(correction, get_args(Correction))}"
        )
    signals, noises = hits + misses, false_alarms + correct_rejections
    if min(hits, misses, false_alarms, correct_rejections) < 0 or not (signals and noises):
        raise DeadpanError("Counts cannot be negative, and there must be trials with and without the signal.")
    hit, fa = corrected_rate(hits, signals, correction), corrected_rate(false_alarms, noises, correction)
    if not (0 < hit < 1 and 0 < fa < 1):
        raise DeadpanError("A rate of 0 or 1 makes d′ infinite. Use the correction loglinear or half_count.")
    z_hit, z_fa = float(ndtri(hit)), float(ndtri(fa))
    dprime, c = z_hit - z_fa, -(z_hit + z_fa) / 2
    variance = hit * (1 - hit) / signals / _density(z_hit) ** 2 + fa * (1 - fa) / noises / _density(z_fa) ** 2
    # With d' held at 0 both kinds of trial estimate one rate.
    k_rate = fa if hit > fa else (hit * signals + fa * noises) / (signals + noises)
    return {
        "hit_rate": hit,
        "fa_rate": fa,
        "dprime_yesno": dprime,
        "c": c + 0.0,
        "beta": math.exp(c * dprime),
        "se_dprime_yesno": math.sqrt(variance) if correction == "none" else math.nan,
        "dprime_2afc": dprime / SQRT2,
        "dprime_sd_differencing": dprime_differencing(hit, fa),
        "k_sd_differencing": float(-SQRT2 * ndtri(k_rate / 2)),
        "dprime_sd_independent": dprime_independent(hit, fa),
        "dprime_abx_differencing": dprime_forced_choice("abx_differencing", _unbiased_correct(hit, fa)),
        "dprime_abx_independent": dprime_forced_choice("abx_independent", _unbiased_correct(hit, fa)),
    }
