"""Finding the likelihood's maximum by Newton's method, and proving that it is one.

Theta is left unconstrained: the likelihood is the same for either sign of a column of the Cholesky
factor, so a zero variance is an ordinary stationary point that Newton's method reaches exactly.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv, dsyev

from deadpan.analysis.perception.glmm.laplace import Laplace, Point
from deadpan.music.arrays import Floats

MOST_STEPS = 80
_CHEAP_STEPS = 25
_START_SD = 0.4
_NUDGE = 1e-6
_FLAT = 1e-5
_NEAR = 1e-6
_AT_ONCE = 30_000  # numbers; below this, the cost of calling numpy outweighs that of leaving the cache


class Optimum(NamedTuple):
    """`covariance` inverts the curvature, leaving out the `flat` directions (one a column)."""

    point: Point
    moves: Floats
    covariance: Floats
    flat: Floats
    converged: bool


@lru_cache(maxsize=8)
def _diagonal(size: int, value: float) -> Floats:
    return value * np.eye(size)


def _curvature(laplace: Laplace, point: Point, moves: Floats) -> Floats:
    """By differences of the exact gradient. `moves` predicts the modes, so each costs one expansion."""
    to, guesses = point.parameters + _diagonal(len(moves), _NUDGE), point.guess + _NUDGE * moves
    layout = laplace.layout
    size = moves.shape[1] + layout.cut * (layout.size + layout.tail) + layout.tail**2
    if laplace.batches and len(moves) * size < _AT_ONCE:
        slopes = point.gradient - laplace.expand(to, guesses).gradient
    else:
        slopes = point.gradient - [laplace.expand(*one).gradient for one in zip(to, guesses, strict=True)]
    return (slopes + slopes.T) / (2 * _NUDGE)


def _advance(laplace: Laplace, point: Point, moves: Floats, step: Floats) -> Point:
    """Take as much of the step as raises the likelihood."""
    if step.dot(step) > 0.1:
        longest = np.abs(step) / (1 + np.abs(point.parameters))
        longest[laplace.fixed :] *= 3
        step = step / max(1, longest.max())
    within, slack = 0.5, 1e-9 + 1e-13 * abs(point.value)
    for _ in range(30):
        trial = laplace.settle(point.parameters + step, point.eta + step.dot(moves), within)
        if trial.moved <= within and trial.value > point.value - slack:
            return trial
        if within == 0.5:  # the values compared were only approximate
            within = 1e-5
            point = laplace.settle(point.parameters, point.eta, within)
        else:
            step = step / 3
    return point


def _uphill(curvature: Floats, gradient: Floats) -> Floats:
    """Newton's step. Where the likelihood curves upwards, that would lead down, so it is reversed."""
    _, step, indefinite = dposv(curvature + _diagonal(len(gradient), _FLAT), gradient)
    if indefinite:
        values, axes, _ = dsyev(curvature)
        return axes.dot(gradient.dot(axes) / np.maximum(np.abs(values), _FLAT))
    return step


def maximise(laplace: Laplace) -> Optimum:
    """Cheap steps lead near the maximum; the true curvature then finishes, and gives the covariance."""
    fixed, odds = laplace.fixed, (laplace.successes + 1) / (laplace.trials - laplace.successes + 1)
    start = np.concatenate([np.zeros(fixed), _START_SD * laplace.diagonal])
    point = laplace.expand(start, 0.7 * np.log(odds))
    moves, information = laplace.linearise(point)
    start[:fixed] = step = _uphill(information[:fixed, :fixed], point.gradient[:fixed])
    point = laplace.settle(start, point.eta + step.dot(moves[:fixed]), 1)
    converged, learnt, last, before, gain = False, 0 * information, point, information, np.inf
    for count in range(MOST_STEPS):
        moves, information = laplace.linearise(point)
        if gain < 0.5:
            # What the cheap information misses is learnt from the gradient's change (a rank-one update).
            taken = point.parameters - last.parameters
            missed = last.gradient - point.gradient - (0.5 * (information + before) + learnt).dot(taken)
            if abs(along := missed.dot(taken)) > 0.05 * (missed.dot(missed) * taken.dot(taken)) ** 0.5:
                learnt = learnt + missed[:, None] * (missed / along)
        last, before, curvature = point, information, information + learnt
        gain = point.gradient.dot(step := _uphill(curvature, point.gradient))
        if gain < _NEAR or count >= _CHEAP_STEPS:
            curvature = _curvature(laplace, point, moves)
            values, axes, _ = dsyev(curvature)
            slopes, learnt = point.gradient.dot(axes), curvature - information
            lengths = slopes / np.maximum(np.abs(values), _FLAT)
            gain = slopes.dot(lengths)
            converged = gain < 2 * _NEAR and values[0] > -1e-3 and point.moved < 1e-4
            if values[0] < -1e-3:  # a saddle: a variance stuck at zero that wants to grow
                lengths[0] += np.copysign(0.1, slopes[0])
            step = axes.dot(lengths)
        if converged or not gain < np.inf:
            break
        point = _advance(laplace, point, moves, step)
    if converged:  # so short a step is known without trying it
        point = point._replace(parameters=point.parameters + step, value=point.value + gain / 2)
    else:
        values, axes, _ = dsyev(curvature)
    flat = len(values) - np.count_nonzero(values > _FLAT)  # the values ascend
    firm = axes[:, flat:]
    return Optimum(point, moves, (firm / values[flat:]).dot(firm.T), axes[:, :flat], converged)
