"""Products with the part of a matrix that joins the head's blocks to the tail.

Such a part is an array of blocks by head effects by `width` tail effects.
"""

import numpy as np
from scipy import sparse

from deadpan.music.arrays import Floats, Ints

_SMALL_TAIL = 200


class Crossing:
    """Every block keeps a column for every tail effect. `places` are the columns of each row's tail effects."""

    def __init__(self, places: Ints, tail: int) -> None:
        self.places, self.width = places, tail

    def gram(self, left: Floats, right: Floats) -> Floats:
        return _joined(left).mT @ _joined(right)

    def times(self, part: Floats, columns: Floats) -> Floats:
        return _joined(part) @ columns

    def transposed_times(self, part: Floats, columns: Floats) -> Floats:
        return _joined(part).mT @ columns

    def within(self, part: Floats, square: Floats) -> Floats:
        """`part` times a matrix of the tail's size, in the columns that each block keeps."""
        return self.times(part, square).reshape(part.shape)


class SparseCrossing(Crossing):
    """Each block keeps only the tail effects that it meets: a listener hears few of many items."""

    def __init__(self, places: Ints, tail: int, met: Ints) -> None:
        super().__init__(places, met.shape[1])
        self.tail, self.met, self.pairs = tail, met, met[:, :, None] * tail + met[:, None, :]
        self.gather = sparse.csc_array(
            (np.ones(met.size), (met.ravel(), np.arange(met.size))), (tail, met.size)
        )

    def gram(self, left: Floats, right: Floats) -> Floats:
        sums = np.bincount(self.pairs.ravel(), (left.mT @ right).ravel(), self.tail**2)
        return sums.reshape(self.tail, self.tail)  # type: ignore[return-value]

    def times(self, part: Floats, columns: Floats) -> Floats:
        return _joined(part @ columns[self.met])

    def transposed_times(self, part: Floats, columns: Floats) -> Floats:
        return self.gather @ _joined(part.mT @ columns.reshape(*part.shape[:2], -1))

    def within(self, part: Floats, square: Floats) -> Floats:
        return part @ square.take(self.pairs)


def _joined(part: Floats) -> Floats:
    return part.reshape(*part.shape[:-3], -1, part.shape[-1])


def crossing(block: Ints, size: int, effects: Ints, tail: int) -> Crossing:
    """The cheaper form, given each row's block and its tail effects."""
    if tail > _SMALL_TAIL:
        met, entry = np.unique(block[:, None] * tail + effects, return_inverse=True)
        owner = met // tail
        rank = np.arange(len(met)) - np.searchsorted(owner, owner)
        # Gathering a number costs about as much as 100 steps of a dense product.
        if 100 * (rank.max() + 1) ** 2 < size * tail**2:
            kept = np.zeros((owner[-1] + 1, rank.max() + 1), dtype=int)
            kept[owner, rank] = met % tail
            return SparseCrossing(rank[entry], tail, kept)
    return Crossing(effects, tail)
