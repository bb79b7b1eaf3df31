"""The chronotopological map: three inter-onset intervals as a point in a triangle of side 1.

Three equal intervals are the origin. Each corner is the rhythm in which one interval takes all the time.
"""

import math
import re

import numpy as np
from numpy.typing import ArrayLike

from deadpan.core.errors import DeadpanError
from deadpan.music.arrays import Floats

Ratio = tuple[int, ...]

# Lower left, lower right, top.
CORNERS = np.array([[-0.5, -(3**0.5) / 6], [0.5, -(3**0.5) / 6], [0, 3**0.5 / 3]])
_RATIO = re.compile(r"\s*[-:]\s*".join(["0*([1-9][0-9]{0,2})"] * 3))


def intervals_to_point(intervals: ArrayLike) -> Floats:
    """(..., 3) intervals in any unit, to (..., 2) points."""
    lengths = np.asarray(intervals, dtype=float)
    return lengths / lengths.sum(axis=-1, keepdims=True) @ CORNERS


def point_to_intervals(point: ArrayLike) -> Floats:
    """(..., 2) points, to (..., 3) shares of the whole, which sum to 1."""
    return 1 / 3 + 2 * np.asarray(point, dtype=float) @ CORNERS.T


def lowest_terms(*lengths: int) -> Ratio:
    return tuple(length // math.gcd(*lengths) for length in lengths)


def read_ratio(text: str) -> Ratio:
    """'1:2:1', '1-2-1' and '2:4:2' are one rhythm."""
    if not (found := _RATIO.fullmatch(text.strip())):
        raise DeadpanError(f"'{text}' is not a rhythm. Write three whole numbers from 1 to 999, as in 1:2:1.")
    return lowest_terms(*map(int, found.groups()))


def ratio_name(ratio: Ratio) -> str:
    return ":".join(map(str, ratio))
