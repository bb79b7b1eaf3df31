"""Separation: terms that predict some responses perfectly, so that the likelihood rises for ever."""

import numpy as np
from scipy import sparse

from deadpan.core.errors import DeadpanError
from deadpan.music.arrays import Floats


class Separation(DeadpanError):
    """Some terms predict responses perfectly, so their estimates are infinite."""


def separating_direction(x: Floats, successes: Floats, trials: Floats) -> Floats | None:
    """Coefficients that give every cell that can be predicted perfectly a predictor of size 1 or more, and the rest 0."""
    from scipy.optimize import linprog

    signed = np.unique(np.vstack([x[successes > 0], -x[successes < trials]]).round(10), axis=0)
    rows, fixed = signed.shape
    best = linprog(
        np.append(np.zeros(fixed), -np.ones(rows)),
        A_ub=sparse.hstack([-signed, sparse.eye_array(rows)]),
        b_ub=np.zeros(rows),
        bounds=[(-1e6, 1e6)] * fixed + [(0, 1)] * rows,
    )
    return best.x[:fixed] if best.success and best.x[fixed:].max() > 0.5 else None
