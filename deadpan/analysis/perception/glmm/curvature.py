"""The random effects given the responses: their covariance C = Σ(I + MΣ)⁻¹, where M = Z'WZ.

This form never inverts Σ, so a variance of zero needs no special care. Arrays may have a leading axis,
to work at several parameter values at once.
"""

from functools import lru_cache

import numpy as np

from deadpan.analysis.perception.glmm.layout import Layout, Template
from deadpan.music.arrays import Floats

_identity = lru_cache(maxsize=2)(np.eye)


class _Blocks:
    """Independent blocks with information `m`, which all have the Σ that `template` lays out."""

    def __init__(self, m: Floats, template: Template, padded: Floats) -> None:
        self.m, self.template, self.sigma = m, template, padded.take(template.numbers, -1)
        self.single = single = m.shape[-1] == 1
        self.product = np.multiply if single else np.matmul
        self.k = self.product(m, self.sigma) + _identity(m.shape[-1])
        self.inverse = np.reciprocal(self.k) if single else np.linalg.inv(self.k)
        self.covariance = self.product(self.sigma, self.inverse)

    def log_determinant(self) -> Floats:
        return np.add.reduce(np.log(self.k[..., 0, 0]) if self.single else np.linalg.slogdet(self.k)[1], -1)

    def slopes(self, less: Floats | None = None) -> Floats:
        """The log determinant's derivative by each covariance parameter."""
        each = self.product(self.inverse, self.m)
        total = np.add.reduce(each if less is None else each - less, -3).reshape(*self.m.shape[:-3], -1)
        return total.take(self.template.filled, -1).dot(self.template.by_parameter)


class Curvature:
    """The head is eliminated block by block, which leaves the tail as one block."""

    def __init__(self, layout: Layout, padded: Floats, weights: Floats) -> None:
        """`padded` is the covariance parameters, followed by a zero."""
        self.layout, size, tail, cut = layout, layout.size, layout.tail, layout.cut
        flat, self.lead = layout.products_t(weights), weights.shape[:-1]
        self.shape = shape = *self.lead, layout.blocks, size
        self.head = _Blocks(flat[..., : cut * size].reshape(*shape, size), layout.head_template, padded)
        if layout.tail_template:
            self.cross = flat[..., cut * size : -tail * tail].reshape(*shape, tail)
            joined = *self.lead, cut, tail
            self.coupling = self.head.product(self.head.covariance, self.cross).reshape(joined)
            own = flat[..., -tail * tail :].reshape(*self.lead, tail, tail)
            rest = own - self.cross.reshape(joined).mT @ self.coupling
            self.tail = _Blocks(rest[..., None, :, :], layout.tail_template, padded)

    def times(self, vectors: Floats) -> Floats:
        """C times each row."""
        layout, lead = self.layout, self.lead
        if self.head.single and not layout.tail:
            return self.head.covariance[..., 0, 0] * vectors
        columns = vectors[..., None] if vectors.shape[:-1] == lead else vectors.T
        head = columns[..., : layout.cut, :]
        blocks = head.reshape(*self.shape, columns.shape[-1])
        result = self.head.product(self.head.covariance, blocks).reshape(head.shape)
        if layout.tail:
            passed = columns[..., layout.cut :, :] - self.coupling.mT @ head
            tail = self.tail.covariance[..., 0, :, :] @ passed
            result = np.concatenate([result - self.coupling @ tail, tail], -2)
        return result.mT.reshape(vectors.shape)

    def determinant(self) -> tuple[Floats, Floats, Floats]:
        """log |I + MΣ|, and its derivatives by the covariance parameters and by each cell's weight."""
        layout, head, lead = self.layout, self.head, self.lead
        if not layout.tail:
            return head.log_determinant(), head.slopes(), layout.products(head.covariance.reshape(*lead, -1))
        tail = self.tail
        passed = head.product(head.inverse, self.cross)
        spread = (passed.reshape(self.coupling.shape) @ tail.covariance[..., 0, :, :]).reshape(passed.shape)
        through_tail = spread @ passed.mT
        own = head.covariance + head.product(head.product(head.sigma, through_tail), head.sigma)
        parts = own, head.product(-2 * head.sigma, spread), tail.covariance
        return (
            head.log_determinant() + tail.log_determinant(),
            head.slopes(through_tail) + tail.slopes(),
            layout.products(np.concatenate([part.reshape(*lead, -1) for part in parts], -1)),
        )
