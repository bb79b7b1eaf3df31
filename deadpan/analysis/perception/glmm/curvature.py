"""The random effects given the responses: their covariance C = Σ(I + MΣ)⁻¹, where M = Z'WZ.

This form never inverts Σ, so a variance of zero needs no special care. Arrays may have a leading axis,
to work at several parameter values at once.
"""

from functools import lru_cache

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri

from deadpan.analysis.perception.glmm.layout import Layout, Template
from deadpan.music.arrays import Floats

_identity = lru_cache(maxsize=2)(np.eye)
_WORTH_FACTORING = 30


def _by_cholesky(m: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """The inverse of I + MΣ and its pivots, in a third of the steps: with S² = Σ, it is S⁻¹(I + SMS)S."""
    sd = np.sqrt(variances + 1e-100)
    factor = dpotrf((m * sd * sd[:, None] + _identity(len(sd))).T, overwrite_a=True)[0]
    pivots = factor.diagonal() ** 2
    upper = dpotri(factor, overwrite_c=True)[0]
    whole = upper + upper.T
    np.fill_diagonal(whole, upper.diagonal())
    return (whole * sd / sd[:, None])[None], pivots


class _Blocks:
    """Independent blocks with information `m`, which all have the Σ that `template` lays out."""

    pivots: Floats | None = None

    def __init__(self, m: Floats, template: Template, padded: Floats) -> None:
        self.m, self.template, self.sigma = m, template, padded.take(template.numbers, -1)
        self.product = np.multiply if (size := m.shape[-1]) == 1 else np.matmul
        if size == 1:
            self.k = m * self.sigma + 1.0
            self.inverse, self.pivots = np.reciprocal(self.k), self.k[..., 0, 0]
        elif template.diagonal and size > _WORTH_FACTORING and m.size == size * size:
            self.inverse, self.pivots = _by_cholesky(m[0], self.sigma[0, 0])
        else:
            self.k = (m * self.sigma if template.diagonal else m @ self.sigma) + _identity(size)
            self.inverse = np.linalg.inv(self.k)
        self.covariance = self.sigma_times(self.inverse)

    def sigma_times(self, blocks: Floats) -> Floats:
        return self.sigma.mT * blocks if self.template.diagonal else self.sigma @ blocks

    def log_determinant(self) -> Floats:
        return np.add.reduce(np.linalg.slogdet(self.k)[1] if self.pivots is None else np.log(self.pivots), -1)

    def slopes(self, less: Floats | None = None) -> Floats:
        """The log determinant's derivative by each covariance parameter."""
        if self.template.diagonal:
            each = np.add.reduce(self.inverse * self.m, -1)
            total = np.add.reduce(each if less is None else each - less.diagonal(0, -1, -2), -2)
            return total.dot(self.template.by_parameter)
        each = self.inverse @ self.m
        total = np.add.reduce(each if less is None else each - less, -3).reshape(*self.m.shape[:-3], -1)
        return total.take(self.template.filled, -1).dot(self.template.by_parameter)


class Diagonal:
    """A model with one variance, whose effects are independent given the responses too."""

    def __init__(self, layout: Layout, padded: Floats, weights: Floats) -> None:
        self.layout, self.m, variance = layout, layout.products_t(weights), padded[..., :1]
        self.k = self.m * variance + 1.0
        self.variances = variance / self.k

    def times(self, vectors: Floats) -> Floats:
        return self.variances * vectors

    def determinant(self) -> tuple[Floats, Floats, Floats]:
        slopes = np.add.reduce(self.m / self.k, -1, keepdims=True)
        return np.add.reduce(np.log(self.k), -1), slopes, self.layout.products(self.variances)


class Curvature:
    """The head is eliminated block by block, which leaves the tail as one block."""

    def __init__(self, layout: Layout, padded: Floats, weights: Floats) -> None:
        """`padded` is the covariance parameters, followed by a zero."""
        self.layout, size, tail, cut = layout, layout.size, layout.tail, layout.cut
        flat, self.lead = layout.products_t(weights), weights.shape[:-1]
        self.shape = shape = *self.lead, layout.blocks, size
        self.head = _Blocks(flat[..., : cut * size].reshape(*shape, size), layout.head_template, padded)
        if layout.tail:
            self.cross = flat[..., cut * size : -tail * tail].reshape(*shape, -1)
            self.coupling = self.head.product(self.head.covariance, self.cross)
            own = flat[..., -tail * tail :].reshape(*self.lead, tail, tail)
            rest = own - layout.crossing.gram(self.cross, self.coupling)
            self.tail = _Blocks(rest[..., None, :, :], layout.tail_template, padded)

    def times(self, vectors: Floats) -> Floats:
        """C times each row."""
        layout, lead = self.layout, self.lead
        columns = vectors[..., None] if vectors.shape[:-1] == lead else vectors.T
        head = columns[..., : layout.cut, :]
        blocks = head.reshape(*self.shape, columns.shape[-1])
        result = self.head.product(self.head.covariance, blocks).reshape(head.shape)
        if layout.tail:
            passed = columns[..., layout.cut :, :] - layout.crossing.transposed_times(self.coupling, head)
            tail = self.tail.covariance[..., 0, :, :] @ passed
            result = np.concatenate([result - layout.crossing.times(self.coupling, tail), tail], -2)
        return result.mT.reshape(vectors.shape)

    def determinant(self) -> tuple[Floats, Floats, Floats]:
        """log |I + MΣ|, and its derivatives by the covariance parameters and by each cell's weight."""
        layout, head, lead = self.layout, self.head, self.lead
        if not layout.tail:
            return head.log_determinant(), head.slopes(), layout.products(head.covariance.reshape(*lead, -1))
        tail = self.tail
        passed = head.product(head.inverse, self.cross)
        spread = layout.crossing.within(passed, tail.covariance[..., 0, :, :])
        through_tail = spread @ passed.mT
        own = head.covariance + head.sigma_times(head.sigma_times(through_tail).mT)
        parts = own, -2 * head.sigma_times(spread), tail.covariance
        return (
            head.log_determinant() + tail.log_determinant(),
            head.slopes(through_tail) + tail.slopes(),
            layout.products(np.concatenate([part.reshape(*lead, -1) for part in parts], -1)),
        )
