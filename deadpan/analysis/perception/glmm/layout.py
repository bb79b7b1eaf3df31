"""How the random effects are ordered so that the large part of the problem is block diagonal.

One group, usually the listeners, is the head. Its effects and those of groups nested in it form
`blocks` independent blocks of `size` effects. All the others form one dense tail. Time and memory
are then linear in the number of listeners.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from deadpan.analysis.perception.glmm.design import RandomTerm
from deadpan.core.errors import DeadpanError
from deadpan.music.arrays import Floats, Ints

LARGEST_TAIL = 5000


def _seats(term: RandomTerm, head: Ints) -> tuple[Ints, Ints] | None:
    """If the term is nested in the head: each level's block, and its rank within that block."""
    block = np.zeros(len(term.levels), dtype=int)
    block[term.codes] = head
    if (block[term.codes] != head).any():
        return None
    order = np.argsort(block, kind="stable")
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order)) - np.searchsorted(block[order], block[order])
    return block, rank


def _sizes(terms: Sequence[RandomTerm], head: Ints) -> tuple[int, int, int]:
    size = tail = 0
    for term in terms:
        if seats := _seats(term, head):
            size += len(term.names) * (seats[1].max() + 1)
        else:
            tail += len(term.names) * len(term.levels)
    return head.max() + 1, size, tail


def _cost(blocks: int, size: int, tail: int) -> float:
    return float(blocks) * size * (size + tail) ** 2 + float(tail) ** 3


@dataclass(frozen=True, eq=False)
class Layout:
    """`theta_head` and `theta_tail` say which parameter fills each entry of the Cholesky factors (-1: none).

    `positions` holds, for each term, the place of each level's effects in the vector of all effects.
    `products.T @ w` gives the head, cross and tail parts of Z'WZ, flattened.
    """

    blocks: int
    size: int
    tail: int
    theta_head: Ints
    theta_tail: Ints
    positions: list[Ints]
    z: sparse.csr_array
    products: sparse.csr_array

    def split(self, flat: Floats) -> tuple[Floats, Floats, Floats]:
        blocks, size, tail = self.blocks, self.size, self.tail
        head, cross, rest = np.split(flat, [blocks * size * size, blocks * size * (size + tail)])
        return head.reshape(blocks, size, size), cross.reshape(blocks, size, tail), rest.reshape(tail, tail)


def _rows(columns: Ints, values: Floats, width: int) -> sparse.csr_array:
    starts = np.arange(len(columns) + 1) * columns.shape[1]
    return sparse.csr_array((values.ravel(), columns.ravel(), starts), shape=(len(columns), width))


def _products(
    columns: Ints, values: Floats, in_head: Ints, blocks: int, size: int, tail: int
) -> sparse.csr_array:
    heads, tails = np.flatnonzero(in_head), np.flatnonzero(~in_head)
    local = np.where(in_head, columns % max(size, 1), columns - blocks * size)
    parts = [
        (heads, heads, columns, size, 0),
        (heads, tails, columns, tail, blocks * size * size),
        (tails, tails, local, tail, blocks * size * (size + tail)),
    ]
    rows = len(columns)
    places = [
        (row[:, a, None] * width + local[:, None, b] + start).reshape(rows, -1)
        for a, b, row, width, start in parts
    ]
    products = [(values[:, a, None] * values[:, None, b]).reshape(rows, -1) for a, b, *_ in parts]
    return _rows(np.hstack(places), np.hstack(products), blocks * size * (size + tail) + tail * tail)


def arrange(terms: Sequence[RandomTerm], rows: int) -> Layout:
    """Parameters run term by term, each the lower triangle of its factor, row by row."""
    heads = list({term.group: term.codes for term in terms}.values()) or [np.zeros(rows, dtype=int)]
    head = min(heads, key=lambda codes: _cost(*_sizes(terms, codes)))
    blocks, size, tail = _sizes(terms, head)
    if max(size, tail) > LARGEST_TAIL:
        raise DeadpanError(
            f"Besides its largest group, the model has {max(size, tail)} random effects; the limit is "
            f"{LARGEST_TAIL}. Check that each group is a label and not a measurement."
        )
    templates = {True: np.full((size, size), -1), False: np.full((tail, tail), -1)}
    filled, first, positions, in_head = {True: 0, False: 0}, 0, [], []
    for term in terms:
        k, seats = len(term.names), _seats(term, head)
        nested = seats is not None
        base, rank = (seats[0] * size, seats[1]) if seats else (blocks * size, np.arange(len(term.levels)))
        positions.append((base + filled[nested] + rank * k)[:, None] + np.arange(k))
        lower = np.tril_indices(k)
        corners = filled[nested] + k * np.arange(rank.max() + 1)[:, None]
        templates[nested][corners + lower[0], corners + lower[1]] = first + np.arange(len(lower[0]))
        filled[nested] += k * len(corners)
        first += len(lower[0])
        in_head += [nested] * k
    empty = np.zeros((rows, 0), dtype=int)
    columns = np.hstack([empty, *(place[term.codes] for place, term in zip(positions, terms, strict=True))])
    values = np.hstack([empty.astype(float), *(term.z for term in terms)])
    return Layout(
        blocks,
        size,
        tail,
        templates[True],
        templates[False],
        positions,
        _rows(columns, values, blocks * size + tail),
        _products(columns, values, np.array(in_head, dtype=bool), blocks, size, tail),
    )
