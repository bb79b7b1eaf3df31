"""How the random effects are ordered so that the large part of the problem is block diagonal.

One group, usually the listeners, is the head. Its effects and those of groups nested in it form
`blocks` independent blocks of `size` effects. All the others form one dense tail. Time and memory
are then linear in the number of listeners.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from operator import methodcaller
from typing import NamedTuple

import numpy as np
from scipy import sparse

from deadpan.analysis.perception.glmm.crossing import crossing
from deadpan.analysis.perception.glmm.design import RandomTerm
from deadpan.core.errors import DeadpanError
from deadpan.music.arrays import Array, Floats, Ints

LARGEST_TAIL = 5000
MOST_ENTRIES = 300_000_000
MOST_VARIANCES = 200
_DENSE = 20_000
Product = Callable[[Floats], Floats]  # of a matrix with a vector, or with each row of an array
_Part = tuple[list[list[int]], int]  # a term's `lower_numbers`, and how many of its levels a block holds


class _Seats(NamedTuple):
    """Each level's block and its rank there, and the most levels in a block."""

    block: Ints
    rank: Ints | int
    copies: int


class _Seating(NamedTuple):
    """Only a term that is nested in the head has `seats`."""

    blocks: int
    size: int
    tail: int
    seats: list[_Seats | None]

    def cost(self) -> float:
        return float(self.blocks) * self.size * (self.size + self.tail) ** 2 + float(self.tail) ** 3


def _seats(term: RandomTerm, head: RandomTerm) -> _Seats | None:
    count = len(term.levels)
    if term.group == head.group:
        return _Seats(np.arange(count), 0, 1)
    block = np.zeros(count, dtype=int)
    block[term.codes] = head.codes
    if (block[term.codes] != head.codes).any():
        return None
    order = np.argsort(block, kind="stable")
    rank = np.empty_like(order)
    rank[order] = np.arange(count) - np.searchsorted(block[order], block[order])
    return _Seats(block, rank, int(rank.max()) + 1)


def _seating(terms: Sequence[RandomTerm], head: RandomTerm) -> _Seating:
    seats, size, tail = [_seats(term, head) for term in terms], 0, 0
    for term, seat in zip(terms, seats, strict=True):
        if seat:
            size += len(term.names) * seat.copies
        else:
            tail += len(term.names) * len(term.levels)
    return _Seating(len(head.levels), size, tail, seats)


def _matrix(columns: Ints, values: Floats, width: int) -> tuple[Product, Product]:
    """Multiplication by the matrix with these entries in each row, and by its transpose."""
    rows = len(columns)
    if rows * width < _DENSE:
        dense = np.zeros((rows, width))
        dense[np.arange(rows)[:, None], columns] = values
        return methodcaller("dot", dense.T), methodcaller("dot", dense)
    starts = np.arange(rows + 1) * columns.shape[1]
    matrix = sparse.csr_array((values.ravel(), columns.ravel(), starts), (rows, width), copy=True)
    matrix.eliminate_zeros()
    transposed = matrix.T
    return lambda vectors: (matrix @ vectors.T).T, lambda vectors: (transposed @ vectors.T).T


class Template:
    """Which covariance parameter fills each entry of a block of Σ (`count`: none), or of its diagonal alone."""

    def __init__(self, terms: list[_Part], count: int) -> None:
        self.diagonal = all(len(numbers) == 1 for numbers, _ in terms)
        if self.diagonal:
            self.numbers = np.array(
                [[[numbers[0][0] for numbers, copies in terms for _ in range(copies)]]], int
            )
        else:
            size = sum(len(numbers) * copies for numbers, copies in terms)
            self.numbers, start = np.full((1, size, size), count), 0
            for numbers, copies in terms:
                local = start + np.arange(copies * len(numbers)).reshape(copies, -1)
                self.numbers[0, local[:, :, None], local[:, None, :]] = numbers
                start += local.size
        flat = self.numbers.ravel()
        self.filled = (flat < count).nonzero()[0]
        self.by_parameter = np.eye(count).take(flat[self.filled], 0)


class Layout:
    """The covariance parameters run term by term, each the lower triangle of its matrix, row by row.

    `positions` holds, for each term, the place of each level's effects in the vector of all effects.
    `partners[i, m]` is the effect j for which Σ[i, j] is parameter m (`effects`: none).
    `products_t(w)` gives the head, cross and tail parts of Z'WZ, flattened.
    """

    def __init__(self, terms: Sequence[RandomTerm], rows: int) -> None:
        heads = {term.group: term for term in terms}.values()
        seating = min(
            (_seating(terms, head) for head in heads), key=_Seating.cost, default=_Seating(0, 0, 0, [])
        )
        self.blocks, self.size, self.tail = blocks, size, tail = seating[:3]
        self.count = count = sum(len(term.names) * (len(term.names) + 1) // 2 for term in terms)
        if count > MOST_VARIANCES:
            raise DeadpanError(
                f"The model has {count} variances and correlations; the limit is {MOST_VARIANCES}."
            )
        if max(size, tail) > LARGEST_TAIL or blocks * size * (size + tail) > MOST_ENTRIES:
            raise DeadpanError(
                f"The model crosses {blocks * size} random effects with {max(size, tail)} others; the limits are "
                f"{LARGEST_TAIL} others and {MOST_ENTRIES:,} crossings. Check that each group is a label and "
                "not a measurement."
            )
        self.cut, self.effects = blocks * size, blocks * size + tail
        self.partners = np.full((self.effects, count), self.effects)
        self.positions: list[Ints] = []
        self._parts: tuple[list[_Part], list[_Part]] = [], []  # of the tail, and of the head
        filled, first = [self.cut, 0], 0
        for term, seat in zip(terms, seating.seats, strict=True):
            k, nested = len(term.names), seat is not None
            copies = seat.copies if seat else len(term.levels)
            starts = seat.block * size + seat.rank * k if seat else np.arange(0, copies * k, k)
            self.positions.append(places := starts[:, None] + np.arange(filled[nested], filled[nested] + k))
            self._parts[nested].append((numbers := lower_numbers(k, first), copies))
            self.partners[places[:, :, None], numbers] = places[:, None, :]
            filled[nested], first = filled[nested] + copies * k, first + k * (k + 1) // 2
        order = sorted(range(len(terms)), key=lambda n: seating.seats[n] is None)
        columns = _side_by_side([self.positions[n].take(terms[n].codes, 0) for n in order], rows)
        values = _side_by_side([terms[n].z for n in order], rows)
        self.z, self.z_t = _matrix(columns, values, self.effects)
        in_head = sum(len(numbers) for numbers, _ in self._parts[True])
        self.products, self.products_t = self._products(columns, values, in_head)

    @cached_property
    def head_template(self) -> Template:
        return Template(self._parts[True], self.count)

    @cached_property
    def tail_template(self) -> Template:
        return Template(self._parts[False], self.count)

    def _products(self, columns: Ints, values: Floats, in_head: int) -> tuple[Product, Product]:
        cut, size, tail, rows = self.cut, self.size, self.tail, len(columns)
        heads = columns[:, :in_head], values[:, :in_head]
        parts, length = [(heads, (heads[0] % max(size, 1), heads[1]), size, 0)], cut * size
        if tail:
            tails = columns[:, in_head:] - cut, values[:, in_head:]
            self.crossing = across = crossing(columns[:, 0] // size, size, tails[0], tail)
            parts.append((heads, (across.places, tails[1]), across.width, length))
            parts.append((tails, tails, tail, length + cut * across.width))
            length += cut * across.width + tail * tail
        places = [
            (a[0][:, :, None] * width + start + b[0][:, None]).reshape(rows, -1)
            for a, b, width, start in parts
        ]
        products = [(a[1][:, :, None] * b[1][:, None]).reshape(rows, -1) for a, b, *_ in parts]
        return _matrix(_side_by_side(places, rows), _side_by_side(products, rows), length)


def _side_by_side(parts: list[Array], rows: int) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate([np.zeros((rows, 0), dtype=int), *parts], axis=1)


def lower_numbers(k: int, first: int) -> list[list[int]]:
    """Numbers the entries of a symmetric matrix from `first`, by their place in its lower triangle."""
    return [[first + max(i, j) * (max(i, j) + 1) // 2 + min(i, j) for j in range(k)] for i in range(k)]
