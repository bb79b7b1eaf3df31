"""The binomial log-likelihood of a linear predictor, and its derivatives, under each link."""

from typing import Literal, NamedTuple

import numpy as np
from scipy.special import expit, log_ndtr

from deadpan.music.arrays import Floats

Link = Literal["logit", "probit"]


class Derivatives(NamedTuple):
    """`observed` and `expected` are information; `slope` is the derivative of `expected`."""

    loglik: float
    score: Floats
    observed: Floats
    expected: Floats
    slope: Floats


def logit(eta: Floats, successes: Floats, trials: Floats) -> Derivatives:
    mean, rest = expit(eta), expit(-eta)
    weight = trials * mean * rest
    loglik = successes @ eta - trials @ np.logaddexp(0, eta)
    return Derivatives(loglik, successes - trials * mean, weight, weight, weight * (rest - mean))


def probit(eta: Floats, successes: Floats, trials: Floats) -> Derivatives:
    failures = trials - successes
    log_yes, log_no, log_density = log_ndtr(eta), log_ndtr(-eta), -0.5 * (eta**2 + np.log(2 * np.pi))
    yes, no = np.exp(log_density - log_yes), np.exp(log_density - log_no)
    expected = trials * yes * no
    return Derivatives(
        successes @ log_yes + failures @ log_no,
        successes * yes - failures * no,
        successes * yes * (yes + eta) + failures * no * (no - eta),
        expected,
        expected * (no - yes - 2 * eta),
    )


LINKS = {"logit": logit, "probit": probit}
