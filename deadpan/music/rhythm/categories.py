"""Rhythm categories as ellipses on the map."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from deadpan.core.errors import DeadpanError
from deadpan.music.arrays import Floats
from deadpan.music.rhythm.space import (
    CORNERS,
    Ratio,
    intervals_to_point,
    lowest_terms,
    point_to_intervals,
    ratio_name,
)

# In logarithms of the intervals, as timing is heard in proportion. The listed ellipses just stay apart.
_CONSTRUCTED_RADIUS = 0.14


@dataclass(frozen=True, eq=False)
class Category:
    """The points `modal + shape @ u`, for every relative position `u` in the unit disc.

    `shape` is symmetric: it stretches without turning, so a direction means the same in every category.
    """

    ratio: Ratio
    modal: Floats
    shape: Floats

    @classmethod
    def from_axes(cls, ratio: Ratio, modal: Floats, major: float, minor: float, angle_deg: float) -> Category:
        cos, sin = np.cos(np.radians(angle_deg)), np.sin(np.radians(angle_deg))
        turn = np.array([[cos, -sin], [sin, cos]])
        return cls(ratio, modal, turn * [major, minor] @ turn.T)

    @classmethod
    def from_spread(cls, ratio: Ratio, modal: Floats, spread: Floats) -> Category:
        """From the square of `shape`."""
        squares, axes = np.linalg.eigh(spread)
        return cls(ratio, modal, axes * np.sqrt(squares) @ axes.T)

    @classmethod
    def constructed(cls, ratio: Ratio) -> Category:
        """Centred on the integer ratio, and wider along longer intervals. Not a measurement."""
        shares = np.divide(ratio, sum(ratio))
        stretch = _CONSTRUCTED_RADIUS * (np.diag(shares) - np.outer(shares, shares)) @ CORNERS
        return cls.from_spread(ratio, intervals_to_point(ratio), stretch.T @ stretch)

    @property
    def name(self) -> str:
        return ratio_name(self.ratio)

    @property
    def metronomic(self) -> Floats:
        return intervals_to_point(self.ratio)

    @property
    def room(self) -> float:
        """How many times larger the ellipse would be when it touched the map's edge."""
        return float(
            np.min(point_to_intervals(self.modal) / np.linalg.norm(2 * CORNERS @ self.shape, axis=1))
        )

    def point(self, position: ArrayLike) -> Floats:
        """Relative positions, as complex numbers in the unit disc, to points on the map."""
        relative = np.asarray(position, dtype=complex)
        return self.modal + np.stack([relative.real, relative.imag], axis=-1) @ self.shape

    def distance(self, intervals: ArrayLike) -> Floats:
        """Of (..., 3) rhythms: 0 at the modal centre, and 1 on the ellipse."""
        return np.linalg.norm(
            (intervals_to_point(intervals) - self.modal) @ np.linalg.inv(self.shape), axis=-1
        )

    def to_row(self) -> dict[str, str | float]:
        (minor, major), axes = np.linalg.eigh(self.shape)
        modal = {f"modal_{n}": share for n, share in enumerate(point_to_intervals(self.modal), 1)}
        angle_deg = np.degrees(np.arctan2(axes[1, 1], axes[0, 1])).round(6) % 180
        return {"category": self.name, **modal, "major": major, "minor": minor, "angle_deg": angle_deg}


@dataclass(frozen=True, eq=False)
class Categories:
    """`source` says where they come from. A `constructed` set also has a category for any unlisted ratio."""

    listed: tuple[Category, ...]
    source: str
    constructed: bool = False
    remarks: tuple[str, ...] = ()

    @cached_property
    def _by_ratio(self) -> dict[Ratio, Category]:
        return {category.ratio: category for category in self.listed}

    def find(self, ratio: Ratio) -> Category | None:
        if self.constructed and ratio not in self._by_ratio:
            self._by_ratio[ratio] = Category.constructed(ratio)
        return self._by_ratio.get(ratio)

    def __getitem__(self, ratio: Ratio) -> Category:
        if not (category := self.find(ratio)):
            raise DeadpanError(
                f"There is no category {ratio_name(ratio)} among those {self.source}. "
                f"Choose from: {', '.join(listed.name for listed in self.listed)}."
            )
        return category

    def to_frame(self) -> pd.DataFrame:
        """The table that `read_categories` reads."""
        return pd.DataFrame([category.to_row() for category in self.listed])


def _divisions(wholes: Iterable[int]) -> list[Ratio]:
    cuts = ((whole, *cut) for whole in wholes for cut in itertools.combinations(range(1, whole), 2))
    return list(dict.fromkeys(lowest_terms(a, b - a, whole - b) for whole, a, b in cuts))


BUILT_IN = Categories(
    tuple(map(Category.constructed, _divisions([3, 4, 6, 8]))),
    "constructed around integer ratios, not measured from listeners",
    constructed=True,
)
