"""Scapes (Sapp, 2007): the correlation of two curves in every window of every length."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from deadpan.core.errors import DeadpanError
from deadpan.music.arrays import Array, Floats, Ints


def _rows(reference: ArrayLike, others: ArrayLike, lengths: Sequence[int] | None) -> Iterator[Floats]:
    """For each length, Pearson's r as others by the window's first event."""
    x, y = np.asarray(reference, float), np.atleast_2d(np.asarray(others, float))
    count = len(x)
    wanted = list(range(2, count + 1) if lengths is None else lengths)
    if y.shape[1] != count or count < 2:
        raise DeadpanError(f"A scape needs curves of one length, 2 or more, not {count} and {y.shape[1]}.")
    if not wanted or wanted != sorted(set(wanted)) or wanted[0] < 2 or wanted[-1] > count:
        raise DeadpanError(f"Window lengths must rise, from 2 or more to {count} at most.")
    known = np.isfinite(x) & np.isfinite(y)
    pair = np.where(known, np.stack(np.broadcast_arrays(x, y)), np.nan)
    # Each window's sums are taken about its own first value. Nothing then cancels, and a constant
    # stretch has a variance of exactly 0.
    origin = pd.DataFrame(pair.reshape(-1, count).T).bfill().fillna(0).to_numpy().T.reshape(pair.shape).copy()
    pair = np.nan_to_num(pair)
    sums, squares, products, size = (
        np.zeros_like(pair),
        np.zeros_like(pair),
        np.zeros_like(y),
        np.zeros_like(y),
    )
    keep = set(wanted)
    for length in range(1, wanted[-1] + 1):
        live = np.s_[..., : count - length + 1]
        newest = (pair[..., length - 1 :] - origin[live]) * known[:, length - 1 :]
        size[live] += known[:, length - 1 :]
        sums[live] += newest
        squares[live] += newest * newest
        products[live] += newest[0] * newest[1]
        if length in keep:
            with np.errstate(invalid="ignore", divide="ignore"):
                mean = sums[live] / size[live]
                spread = np.sqrt(squares[live] - sums[live] * mean)
                r = (products[live] - sums[0][live] * mean[1]) / (spread[0] * spread[1])
            yield np.clip(r, -1, 1)


def _stack(rows: Iterator[Array], height: int, width: int, fill: float) -> Array:
    table = np.full((max(height, 0), width), fill)
    for index, row in enumerate(rows):
        table[index, : len(row)] = row
    return table


def scape(a: ArrayLike, b: ArrayLike, lengths: Sequence[int] | None = None) -> Floats:
    """Pearson's r with a row per window length (2 to n, or `lengths`) and a column per first event.

    Missing values are left out. NaN where a curve is constant, or the window would pass the end.
    """
    rows, count = (row[0] for row in _rows(a, b, lengths)), np.size(a)
    return _stack(rows, count - 1 if lengths is None else len(lengths), count, np.nan)


def nearest_scape(reference: ArrayLike, others: pd.DataFrame, lengths: Sequence[int] | None = None) -> Ints:
    """Laid out as `scape`: which column of `others` correlates best with `reference`.

    -1 where none does, or where several tie, as most do over two events.
    """

    def best(r: Floats) -> Ints:
        top = r >= np.fmax.reduce(r, axis=0) - 1e-12
        return np.where(top.sum(axis=0) == 1, top.argmax(axis=0), -1)

    rows, count = map(best, _rows(reference, others.T, lengths)), np.size(reference)
    return _stack(rows, count - 1 if lengths is None else len(lengths), count, -1)
