"""Separation: terms that predict some responses perfectly, so that the likelihood rises for ever."""

import numpy as np
from scipy import sparse

from deadpan.core.errors import DeadpanError
from deadpan.music.arrays import Floats


class Separation(DeadpanError):
    """Some terms predict responses perfectly, so their estimates are infinite.

    `cells` marks the cells that are predicted perfectly, and `lost` the coefficients.
    """

    cells: np.ndarray
    lost: np.ndarray


def separated_cells(x: Floats, successes: Floats, trials: Floats) -> np.ndarray:
    """Which cells some combination of the columns predicts perfectly, while leaving the rest untouched."""
    from scipy.optimize import linprog

    x = x / np.abs(x).max(axis=0)  # only rescaled, so that exact ties between cells survive
    signed = np.unique(np.vstack([x[successes > 0], -x[successes < trials]]), axis=0)
    rows, fixed = signed.shape
    # Push as many signed predictors as possible to 1, and none below 0.
    best = linprog(
        np.append(np.zeros(fixed), -np.ones(rows)),
        A_ub=sparse.hstack([-signed, sparse.eye_array(rows)]),
        b_ub=np.zeros(rows),
        bounds=[(None, None)] * fixed + [(0, 1)] * rows,
    )
    return (np.abs(x @ (best.x[:fixed] if best.success else np.zeros(fixed))) > 0.5) & (trials > 0)
