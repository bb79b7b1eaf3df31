"""The binomial log-likelihood of a linear predictor, and its derivatives, under each link.

`eta` may hold several predictors, one a row.
"""

from typing import Literal, NamedTuple

import numpy as np
from scipy.special import erfcx, expit, ndtr

from deadpan.music.arrays import Floats

Link = Literal["logit", "probit"]


class Derivatives(NamedTuple):
    """`observed` and `expected` are information; `slope` is the derivative of `expected`."""

    loglik: Floats
    score: Floats
    observed: Floats
    expected: Floats
    slope: Floats


def logit(eta: Floats, successes: Floats, trials: Floats) -> Derivatives:
    eta = np.minimum(eta, 500.0)  # the chance is 1 long before, and exp overflows soon after
    odds = np.exp(eta)
    log_total, rest = np.log1p(odds), np.reciprocal(odds + 1.0)
    mean = odds * rest
    count = trials * mean
    weight = count * rest
    loglik = eta.dot(successes) - log_total.dot(trials)
    return Derivatives(loglik, successes - count, weight, weight, weight * (rest - mean))


def probit(eta: Floats, successes: Floats, trials: Floats) -> Derivatives:
    """Works with the rarer answer and the commoner one, so that one special function gives both tails."""
    far, sign = np.abs(eta), np.copysign(1.0, eta)
    rare_count = np.where(sign > 0, trials - successes, successes)
    common_count = trials - rare_count
    exponent, scaled = -0.5 * far * far, 0.5 * erfcx(far * 0.5**0.5)
    bell = np.exp(exponent)
    chance = scaled * bell
    rare, common = (2 * np.pi) ** -0.5 / scaled, (2 * np.pi) ** -0.5 * bell / (1 - chance)
    up, down, expected = common_count * common, rare_count * rare, trials * rare * common
    return Derivatives(
        np.vecdot(rare_count, np.log(scaled) + exponent) + np.vecdot(common_count, np.log1p(-chance)),
        sign * (up - down),
        up * (common + far) + down * (rare - far),
        expected,
        sign * expected * (rare - common - 2 * far),
    )


LINKS = {"logit": logit, "probit": probit}
CHANCE = {"logit": expit, "probit": ndtr}
