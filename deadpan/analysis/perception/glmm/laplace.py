"""The Laplace approximation to the log-likelihood, with its exact gradient.

The random effects are b = Λu with u standard normal. For probit the determinant uses the expected
information, as lme4's does.
"""

import numpy as np

from deadpan.analysis.perception.glmm.layout import Layout
from deadpan.analysis.perception.glmm.links import LINKS, Derivatives, Link
from deadpan.music.arrays import Floats


class Factor:
    """Λ, the Cholesky factor of the random effects' covariance."""

    def __init__(self, layout: Layout, theta: Floats) -> None:
        padded = np.append(theta, 0)
        self.layout, self.head, self.tail = layout, padded[layout.theta_head], padded[layout.theta_tail]

    def parts(self, vectors: Floats) -> tuple[Floats, Floats]:
        """A vector or matrix over all effects, as (blocks, size, columns) and (tail, columns)."""
        layout, columns = self.layout, 1 if vectors.ndim == 1 else vectors.shape[1]
        cut = layout.blocks * layout.size
        return vectors[:cut].reshape(layout.blocks, layout.size, columns), vectors[cut:].reshape(-1, columns)

    @staticmethod
    def joined(head: Floats, tail: Floats, like: Floats) -> Floats:
        return np.concatenate([head.ravel(), tail.ravel()]).reshape(like.shape)

    def times(self, vectors: Floats) -> Floats:
        head, tail = self.parts(vectors)
        return self.joined(self.head @ head, self.tail @ tail, vectors)

    def transposed_times(self, vectors: Floats) -> Floats:
        head, tail = self.parts(vectors)
        return self.joined(self.head.T @ head, self.tail.T @ tail, vectors)


class Curvature:
    """H = I + Λ'Z'WZΛ, with the head eliminated block by block."""

    def __init__(self, factor: Factor, weights: Floats) -> None:
        layout, self.factor = factor.layout, factor
        self.raw = head, cross, tail = layout.split(weights @ layout.products)
        self.head = factor.head.T @ head @ factor.head + np.eye(layout.size)
        cross = factor.head.T @ cross @ factor.tail
        self.head_inverse = np.linalg.inv(self.head)
        self.coupling = self.head_inverse @ cross
        self.schur = (
            factor.tail.T @ tail @ factor.tail + np.eye(layout.tail) - _sum_blocks(cross, self.coupling)
        )
        self.schur_inverse = np.linalg.inv(self.schur)

    def solve(self, vectors: Floats) -> Floats:
        head, tail = self.factor.parts(vectors)
        tail = self.schur_inverse @ (tail - _sum_blocks(self.coupling, head))
        return self.factor.joined(self.head_inverse @ head - self.coupling @ tail, tail, vectors)

    def log_determinant(self) -> float:
        return float(np.linalg.slogdet(self.head)[1].sum() + np.linalg.slogdet(self.schur)[1])

    def inverse_blocks(self) -> tuple[Floats, Floats, Floats]:
        cross = -self.coupling @ self.schur_inverse
        return self.head_inverse - cross @ self.coupling.mT, cross, self.schur_inverse


def _sum_blocks(left: Floats, right: Floats) -> Floats:
    """The sum over blocks of left' @ right."""
    rows = left.shape[0] * left.shape[1]
    return left.reshape(rows, left.shape[2]).T @ right.reshape(rows, right.shape[2])


class Laplace:
    """Parameters are the fixed effects followed by theta. Each call starts from the last call's modes."""

    def __init__(self, layout: Layout, x: Floats, successes: Floats, trials: Floats, link: Link) -> None:
        self.layout, self.x = layout, x
        self._link = lambda eta: LINKS[link](eta, successes, trials)
        self.modes = np.zeros(layout.z.shape[1])
        self.weights = self._link(np.zeros(len(x))).expected

    def _find_modes(self, factor: Factor, offset: Floats) -> Derivatives:
        """Newton's method with step halving; the objective is strictly concave."""
        z, u = self.layout.z, self.modes
        at = self._link(offset + z @ factor.times(u))
        for _ in range(200):
            slope = factor.transposed_times(at.score @ z) - u
            step = Curvature(factor, at.observed).solve(slope)
            gain, before = float(slope @ step), at.loglik - u @ u / 2
            for _ in range(40):
                at = self._link(offset + z @ factor.times(u + step))
                if gain < 1e-6 or at.loglik - (u + step) @ (u + step) / 2 >= before:
                    break
                step = step / 2
            u = u + step
            if gain < 1e-10:
                break
        self.modes, self.weights = u, at.expected
        return at

    def __call__(self, parameters: Floats) -> tuple[float, Floats]:
        """The log-likelihood, without its binomial coefficients, and its gradient."""
        layout, fixed = self.layout, self.x.shape[1]
        factor = Factor(layout, parameters[fixed:])
        at = self._find_modes(factor, self.x @ parameters[:fixed])
        u, curvature = self.modes, Curvature(factor, at.expected)
        loglik = at.loglik - (u @ u + curvature.log_determinant()) / 2

        # The determinant moves with the weights, and so with the modes: `pull` carries that back.
        head, cross, tail = curvature.inverse_blocks()
        covariance = [
            factor.head @ head @ factor.head.T,
            2 * factor.head @ cross @ factor.tail.T,
            factor.tail @ tail @ factor.tail.T,
        ]
        direct = -0.5 * at.slope * (layout.products @ np.concatenate([part.ravel() for part in covariance]))
        observed = curvature if at.observed is at.expected else Curvature(factor, at.observed)
        pull = observed.solve(factor.transposed_times(direct @ layout.z))
        by_row = at.score + direct - at.observed * (layout.z @ factor.times(pull))

        left = factor.parts(np.column_stack([by_row @ layout.z, at.score @ layout.z]))
        right = factor.parts(np.column_stack([u, pull]))
        raw_head, raw_cross, raw_tail = curvature.raw
        by_head = left[0] @ right[0].mT - raw_head @ factor.head @ head - raw_cross @ factor.tail @ cross.mT
        by_tail = (
            left[1] @ right[1].T - raw_tail @ factor.tail @ tail - _sum_blocks(raw_cross, factor.head @ cross)
        )
        by_theta = np.zeros(len(parameters) - fixed + 1)
        np.add.at(by_theta, layout.theta_head, by_head.sum(axis=0))
        np.add.at(by_theta, layout.theta_tail, by_tail)
        return float(loglik), np.append(by_row @ self.x, by_theta[:-1])

    def information(self, theta: Floats) -> Floats:
        """The fixed effects' information at `theta`, with the weights of the last call."""
        factor, weighted = Factor(self.layout, theta), self.x * self.weights[:, None]
        shared = factor.transposed_times(self.layout.z.T @ weighted)
        return self.x.T @ weighted - shared.T @ Curvature(factor, self.weights).solve(shared)
