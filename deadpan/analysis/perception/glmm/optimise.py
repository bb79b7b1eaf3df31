"""Finding the maximum of a smooth function, and proving that it is one.

Theta is left unconstrained: the likelihood is the same for either sign of a column of Λ, so a zero
variance is an ordinary stationary point that Newton's method reaches exactly.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from deadpan.music.arrays import Floats

Objective = Callable[[Floats], tuple[float, Floats]]
_STEP = 1e-5
_FLAT = 1e-6


@dataclass(frozen=True, eq=False)
class Optimum:
    """`covariance` inverts the curvature, leaving out directions in which the function is flat."""

    point: Floats
    value: float
    covariance: Floats
    converged: bool


def maximise(objective: Objective, start: Floats, scale: Floats) -> Optimum:
    """`scale` maps unit steps to parameters, and should roughly whiten the curvature."""

    def loss(steps: Floats) -> tuple[float, Floats]:
        value, gradient = objective(start + scale @ steps)
        return -value, -(gradient @ scale)

    steps, converged, identity = np.zeros(len(start)), False, np.eye(len(start))
    for _ in range(6):
        steps = minimize(loss, steps, jac=True, method="BFGS", options={"gtol": 1e-5}).x
        value, gradient = loss(steps)
        hessian = np.array([loss(steps + _STEP * axis)[1] - gradient for axis in identity]) / _STEP
        curvature, axes = np.linalg.eigh((hessian + hessian.T) / 2)
        firm = curvature > _FLAT
        inverse = (axes[:, firm] / curvature[firm]) @ axes[:, firm].T
        if curvature[0] < -1e-3:
            steps = steps + 0.3 * axes[:, 0]  # a saddle: a variance stuck at zero that wants to grow
            continue
        for _ in range(3):
            trial = loss(steps - inverse @ gradient)
            if trial[0] > value + 1e-9:
                break
            steps, (value, gradient) = steps - inverse @ gradient, trial
        if converged := bool(np.abs(gradient).max() < 1e-3):
            break
    return Optimum(start + scale @ steps, -loss(steps)[0], scale @ inverse @ scale.T, converged)
