"""The Laplace approximation to the log-likelihood, with its exact gradient.

The parameters are the fixed effects and theta, the Cholesky factors of the terms' covariances. For
probit the determinant uses the expected information, as lme4's does.
"""

from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg.blas import idamax

from deadpan.analysis.perception.glmm.curvature import Curvature, Diagonal
from deadpan.analysis.perception.glmm.design import RandomTerm
from deadpan.analysis.perception.glmm.layout import Layout, lower_numbers
from deadpan.analysis.perception.glmm.links import LINKS, Link
from deadpan.music.arrays import Floats

# For one point, `dot` does the work of all three at half the cost of a call.
_PRODUCTS: dict[int, tuple[Any, ...]] = {1: (np.ndarray.dot,) * 3, 2: (np.matvec, np.vecmat, np.vecdot)}


class Point(NamedTuple):
    """The likelihood at `parameters`, expanded about the linear predictor `guess`.

    `eta` is one Newton step nearer to the modes' predictor, and `moved` is that step's largest entry.
    """

    parameters: Floats
    value: float
    gradient: Floats
    guess: Floats
    eta: Floats
    moved: float
    modes: Floats
    weights: Floats
    curvature: Curvature | Diagonal
    modes_by_sigma: Floats
    by_sigma: Floats
    jacobian: Floats


class Laplace:
    """Set `successes` before use. `precision` is that of a normal prior on the parameters."""

    successes: Floats
    precision: Floats | None = None
    batches = True  # whether `expand` takes several points at once

    def __init__(
        self, terms: Sequence[RandomTerm], x: Floats, offset: Floats, trials: Floats, link: Link
    ) -> None:
        self.layout, self.x, self.offset, self.trials = Layout(terms, len(x)), x, offset, trials
        self.link, self.fixed = LINKS[link], x.shape[1]
        count, first = self.layout.count, 0
        self.curvature = Diagonal if count == 1 else Curvature
        # Covariance parameter m is theta' squares[m] theta / 2; the last is a zero, for padding.
        self.squares, self.diagonal = np.zeros((count + 1, count, count)), np.zeros(count, dtype=bool)
        for term in terms:
            k = len(term.names)
            number = lower_numbers(k, first)
            for c, j, i in combinations_with_replacement(range(k), 3):
                self.squares[number[i][j], number[i][c], number[j][c]] += 1
                self.squares[number[i][j], number[j][c], number[i][c]] += 1
                self.diagonal[number[i][i]] = True
            first += k * (k + 1) // 2

    def expand(self, parameters: Floats, guess: Floats) -> Point:
        """With a row of `parameters` and of `guess` for each of several points, so has each of its arrays."""
        layout, beta, theta = self.layout, parameters[..., : self.fixed], parameters[..., self.fixed :]
        matvec, vecmat, vecdot = _PRODUCTS[parameters.ndim]
        jacobian = theta.dot(self.squares)
        sigma, jacobian = 0.5 * matvec(jacobian, theta), jacobian[..., :-1, :]
        loglik, score, weights, expected, slope = self.link(guess, self.successes, self.trials)
        curvature = self.curvature(layout, sigma, weights)
        measured = curvature if expected is weights else self.curvature(layout, sigma, expected)
        log_determinant, slopes, leverage = measured.determinant()

        gap = beta.dot(self.x.T) + self.offset - guess
        modes = curvature.times(layout.z_t(score - weights * gap))
        step = gap + layout.z(modes)
        residual = score - weights * step
        # The determinant moves with the weights, and so with the modes: `pull` carries that back.
        direct = slope * leverage
        pull = 0.5 * (weights * layout.z(curvature.times(layout.z_t(direct))) - direct)
        dual = np.zeros((*guess.shape[:-1], layout.effects + 1))
        dual[..., :-1] = scaled = layout.z_t(residual)
        modes_by_sigma = dual.take(layout.partners, -1)
        by_sigma = vecmat(0.5 * scaled + layout.z_t(pull), modes_by_sigma) - 0.5 * slopes
        twice = vecdot(score + residual - direct, step) - vecdot(scaled, modes)
        value = loglik + (twice - log_determinant) / 2
        by_beta = (residual + pull).dot(self.x)
        gradient = np.concatenate([by_beta, vecmat(by_sigma, jacobian)], -1)
        if self.precision is not None:
            gradient -= (restoring := parameters.dot(self.precision))
            value -= vecdot(restoring, parameters) / 2
        moved = abs(step.item(idamax(step.ravel())))
        return Point(
            parameters, value, gradient, guess, guess + step, moved, modes, weights, curvature,
            modes_by_sigma, by_sigma, jacobian,
        )  # fmt: skip

    def settle(self, parameters: Floats, guess: Floats, within: float) -> Point:
        """Expand again until the modes move by less than `within`. Long steps are damped."""
        point = self.expand(parameters, guess)
        for _ in range(60):
            if not point.moved > within:
                break
            share = 1 if point.moved < 1 else (1 + np.log(point.moved)) / point.moved
            point = self.expand(parameters, point.guess + share * (point.eta - point.guess))
        return point

    def linearise(self, point: Point) -> tuple[Floats, Floats]:
        """How the modes' predictor moves with each parameter (one a row), and the average information.

        The latter (Gilmour, Thompson and Cullis's) is a cheap stand-in for the curvature.
        """
        layout, fixed = self.layout, self.fixed
        direct = np.concatenate([self.x.T, layout.z(point.modes_by_sigma.dot(point.jacobian).T)])
        weighted = direct * point.weights
        total = direct - layout.z(point.curvature.times(layout.z_t(weighted)))
        information = weighted.dot(total.T)
        by_theta = information[fixed:, fixed:]
        by_theta *= 0.5
        by_theta -= self.squares[:-1].T.dot(point.by_sigma)
        if self.precision is not None:
            information += self.precision
        return total, information

    def information_slopes(self, point: Point, moves: Floats) -> Floats:
        """The derivative of the fixed effects' information by each theta, with the weights held."""
        scaled = self.layout.z_t(moves[: self.fixed] * point.weights).T
        padded = np.concatenate([scaled, np.zeros((1, self.fixed))])
        by_sigma = np.array([scaled.T.dot(padded.take(partner, 0)) for partner in self.layout.partners.T])
        return -by_sigma.reshape(-1, self.fixed, self.fixed).T.dot(point.jacobian).T
