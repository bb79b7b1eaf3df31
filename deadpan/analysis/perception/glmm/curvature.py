"""The random effects given the responses: their covariance C = Σ(I + MΣ)⁻¹, where M = Z'WZ.

This form never inverts Σ, so a variance of zero needs no special care.
"""

from functools import lru_cache

import numpy as np

from deadpan.analysis.perception.glmm.layout import Layout
from deadpan.music.arrays import Floats, Ints

_identity = lru_cache(maxsize=2)(np.eye)


class _Blocks:
    """Independent blocks with information `m`, which all have the Σ that `template` lays out."""

    def __init__(self, m: Floats, template: Ints, padded: Floats) -> None:
        self.m, self.template, self.sigma = m, template, padded[template]
        single = len(template) == 1
        self.product = np.multiply if single else np.matmul
        self.k = self.product(m, self.sigma) + _identity(len(template))
        self.inverse = np.reciprocal(self.k) if single else np.linalg.inv(self.k)
        self.covariance = self.product(self.sigma, self.inverse)

    def log_determinant(self) -> float:
        return (np.log(self.k) if len(self.template) == 1 else np.linalg.slogdet(self.k)[1]).sum()

    def slopes(self, count: int, less: Floats | float = 0.0) -> Floats:
        """The log determinant's derivative by each of `count` covariance parameters."""
        total = self.product(self.inverse, self.m).sum(axis=0) - less
        return np.bincount(self.template.ravel(), total.ravel(), count + 1)[:count]  # type: ignore[return-value]


class Curvature:
    """The head is eliminated block by block, which leaves the tail as one block."""

    def __init__(self, layout: Layout, padded: Floats, weights: Floats) -> None:
        """`padded` is the covariance parameters, followed by a zero."""
        self.layout, size, tail, cut = layout, layout.size, layout.tail, layout.cut
        flat = layout.products_t @ weights
        self.head = _Blocks(
            flat[: cut * size].reshape(layout.blocks, size, size), layout.head_template, padded
        )
        if tail:
            self.cross = flat[cut * size : -tail * tail].reshape(layout.blocks, size, tail)
            self.coupling = self.head.product(self.head.covariance, self.cross).reshape(cut, tail)
            rest = (
                flat[-tail * tail :].reshape(1, tail, tail) - self.cross.reshape(cut, tail).T @ self.coupling
            )
            self.tail = _Blocks(rest, layout.tail_template, padded)

    def times(self, vectors: Floats) -> Floats:
        """C times a vector or matrix."""
        layout, head = self.layout, vectors[: self.layout.cut]
        columns = vectors.shape[1] if vectors.ndim > 1 else 1
        alone = self.head.product(
            self.head.covariance, head.reshape(layout.blocks, layout.size, columns)
        ).reshape(head.shape)
        if not layout.tail:
            return alone
        tail = self.tail.covariance[0].dot(vectors[layout.cut :] - self.coupling.T.dot(head))
        return np.concatenate([alone - self.coupling.dot(tail), tail])

    def determinant(self) -> tuple[float, Floats, Floats]:
        """log |I + MΣ|, and its derivatives by the covariance parameters and by each cell's weight."""
        layout, head = self.layout, self.head
        if not layout.tail:
            return (
                head.log_determinant(),
                head.slopes(layout.count),
                layout.products @ head.covariance.ravel(),
            )
        tail, shape = self.tail, self.cross.shape
        passed = head.product(head.inverse, self.cross)
        spread = passed.reshape(-1, layout.tail).dot(tail.covariance[0]).reshape(shape)
        through_tail = spread @ passed.mT
        own = head.covariance + head.product(head.product(head.sigma, through_tail), head.sigma)
        parts = [own.ravel(), head.product(-2 * head.sigma, spread).ravel(), tail.covariance.ravel()]
        return (
            head.log_determinant() + tail.log_determinant(),
            head.slopes(layout.count, through_tail.sum(axis=0)) + tail.slopes(layout.count),
            layout.products @ np.concatenate(parts),
        )
