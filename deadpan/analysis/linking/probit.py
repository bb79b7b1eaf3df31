"""A small probit regression with normal priors, for the many fits of cross-validation."""

import numpy as np

from deadpan.analysis.perception.glmm.links import probit
from deadpan.music.arrays import Array, Floats


def ridge_probit(
    x: Floats, yes: Array, total: Array, prior_sd: Floats | float, offset: Floats | float = 0.0
) -> tuple[Floats, Floats]:
    """The posterior mode of the coefficients, and their information matrix. Counts may be fractions."""
    precision, coefficients = np.eye(x.shape[1]) / np.square(prior_sd), np.zeros(x.shape[1])
    for _ in range(50):
        at = probit(x @ coefficients + offset, yes, total)
        information = (x.T * at.observed) @ x + precision
        step = np.linalg.solve(information, x.T @ at.score - precision @ coefficients)
        coefficients = coefficients + step
        if np.abs(step).max() < 1e-5:
            break
    return coefficients, information
