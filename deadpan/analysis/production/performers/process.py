"""A Gaussian process that follows one take as it unfolds. Its covariance is a weighted sum of kernels."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import cholesky, lapack, solve_triangular
from scipy.optimize import minimize
from scipy.sparse import csr_array

from deadpan.music.arrays import Array, Floats

_JITTER = 1e-5
_UNKNOWN_VARIANCE = 1e4
_FIRST_VARIANCE = 0.002
_EVALUATIONS = 16
_OUTLYING, _DOUBT = 4, 0.015


def fit_weights(samples: Sequence[tuple[Sequence[Array], Floats]]) -> Floats:
    """The most likely weights of the kernels, given (kernels, values) of some takes.

    Each take has a variance of its own, so that the most erratic do not decide alone.
    """
    known = [(kernels, values, np.flatnonzero(~np.isnan(values))) for kernels, values in samples]
    data = [
        (np.array(k)[:, at][:, :, at].reshape(len(k), -1), values[at]) for k, values, at in known if len(at)
    ]
    sizes = np.mean([stack[:, :: len(values) + 1].mean(1) for stack, values in data], axis=0, dtype=float)
    start = np.log(_FIRST_VARIANCE / np.maximum(sizes, 1e-6))
    total, variances = sum(len(values) for _, values in data), np.ones(len(data))

    def deviance(logs: Floats) -> tuple[float, Floats]:
        weights, value, slope = np.exp(logs), 0.0, np.zeros(len(logs))
        for index, (stack, values) in enumerate(data):
            factor = _factor((weights.astype(np.float32) @ stack).reshape(len(values), -1), 0)
            inverse = lapack.dpotri(factor, lower=True)[0]
            inverse += np.tril(inverse, -1).T
            pull = inverse @ values
            variances[index] = variance = pull @ values / len(values) + 1e-9
            value += len(values) * np.log(variance) + 2 * np.log(factor.diagonal()).sum()
            slope += stack @ (inverse - np.outer(pull, pull / variance)).astype(np.float32).ravel()
        return 100 * value / total, 100 * slope * weights / total

    bounds = [(first - 7, first + 5) for first in start]
    best = minimize(deviance, start, jac=True, bounds=bounds, options={"maxfun": _EVALUATIONS})
    return np.exp(best.x) * max(np.median(variances), 1e-3)


def _factor(covariance: Array, noise: Array | float) -> Floats:
    steady = covariance.astype(float)
    # Kernels are kept in single precision, whose rounding this outweighs.
    steady.flat[:: len(steady) + 1] += noise + _JITTER * steady.diagonal().max()
    return cholesky(steady, lower=True, overwrite_a=True, check_finite=False)


def forecast(
    covariance: Array, columns: Floats, ahead: csr_array, doubt: Floats | float = 0.0
) -> tuple[Floats, Floats, Floats]:
    """At each beat: the forecast of `ahead @ columns` from the rows before it, that forecast's variance,
    and what was new in the beat's own row.

    `doubt` is added to each row's variance, and NaN in the first column makes a row count for nothing. The
    Cholesky factor turns the rows into independent news, and a forecast adds up the news so far.
    """
    factor = _factor(covariance, np.where(np.isnan(columns[:, 0]), _UNKNOWN_VARIANCE, doubt))
    news = solve_triangular(factor, np.nan_to_num(columns), lower=True, check_finite=False)
    gain = np.tril(ahead @ factor, -1)
    variance = ahead.multiply(ahead @ covariance).sum(1) - (gain**2).sum(1)
    return gain @ news, np.maximum(variance, 1e-6), news


def doubts(news: Floats) -> Floats:
    """The variance to add to beats that were far more surprising than the take's earlier ones.

    A breath or a misplaced beat mark says little about what follows, but a Gaussian would believe it.
    """
    usual = (np.cumsum(np.minimum(news**2, 9)) + 5) / (np.arange(len(news)) + 6)
    return _DOUBT * np.maximum(news**2 / usual / _OUTLYING - 1, 0)
