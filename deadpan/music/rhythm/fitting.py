"""Ellipses from listeners' categorisation responses."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from deadpan.core.errors import DeadpanError
from deadpan.music.arrays import Array, Floats
from deadpan.music.rhythm.categories import Categories, Category
from deadpan.music.rhythm.space import CORNERS, Ratio, intervals_to_point, ratio_name

_FEWEST_RHYTHMS = 4
_FEWEST_RESPONSES = 10
_CLEARANCE = 0.98
# On the map's edge an interval is zero, so no category is heard. This closes those at the edge of the stimuli.
_EDGE = np.linspace(CORNERS, np.roll(CORNERS, 1, axis=0), 20, endpoint=False).reshape(-1, 2)


def _ellipse(ratio: Ratio, points: Floats, chosen: Array, heard: Array) -> Category:
    """The most likely ellipse, where the chance of the response falls logistically with distance."""
    weights = chosen**3 / heard**2
    centre = np.average(points, axis=0, weights=weights)
    size = np.sqrt(2 * np.average(np.sum((points - centre) ** 2, axis=1), weights=weights)) + 0.01
    places = (np.vstack([points, _EDGE]) - centre) / size
    yes, no = np.append(chosen, np.zeros(len(_EDGE))), np.append(heard - chosen, np.ones(len(_EDGE)))

    def to_disc(theta: Floats) -> Floats:
        return np.array([[np.exp(theta[2]), 0], [theta[3], np.exp(theta[4])]])

    def cost(theta: Floats) -> float:
        relative = (places - theta[:2]) @ to_disc(theta) + 1e-12
        distance = np.linalg.norm(relative, axis=1)
        # How far inside the ellipse on the map itself, to first order, so that it is equally blurred all round.
        depth = (1 - distance) * distance / np.linalg.norm(relative @ to_disc(theta).T, axis=1)
        # A floor for stray answers, without which one far slip would stretch the ellipse.
        stray = expit(theta[6])
        chance = stray + (1 - 2 * stray) * expit(np.exp(theta[5]) * depth)
        return float(-(yes @ np.log(chance) + no @ np.log1p(-chance)) / chosen.sum())

    bounds = [(-3, 3), (-3, 3), (-3, 4), (-30, 30), (-3, 4), (0, 4), (-12, -2)]
    theta = minimize(cost, [0, 0, 0, 0, 0, 1, -5], bounds=bounds).x
    from_disc = size * np.linalg.inv(to_disc(theta))
    return Category.from_spread(ratio, centre + size * theta[:2], from_disc.T @ from_disc)


def fit_categories(intervals: Floats, responses: Sequence[Ratio], counts: Floats, source: str) -> Categories:
    """An ellipse encloses the rhythms that draw its response more than half of the time.

    `intervals` is (rows, 3). An empty ratio is a response that names no category.
    """
    _, first, stimulus = np.unique(
        intervals_to_point(intervals).round(9), axis=0, return_index=True, return_inverse=True
    )
    rhythms, heard = intervals[first], np.bincount(stimulus, counts)
    rows: dict[Ratio, list[int]] = {}
    for row, ratio in enumerate(responses):
        rows.setdefault(ratio, []).append(row)
    fitted, scarce, shrunk = [], [], []
    for ratio in sorted(filter(None, rows), key=lambda ratio: (sum(ratio), ratio)):
        chosen = np.bincount(stimulus[rows[ratio]], counts[rows[ratio]], len(heard))
        if chosen.sum() >= _FEWEST_RESPONSES and np.count_nonzero(chosen) >= _FEWEST_RHYTHMS:
            category = _ellipse(ratio, intervals_to_point(rhythms), chosen, heard)
            inside = category.distance(rhythms) <= 1
            is_majority = 2 * chosen[inside].sum() > heard[inside].sum()
            if inside.sum() >= _FEWEST_RHYTHMS and is_majority and category.room > 0:
                if category.room <= 1:
                    shrunk.append(category.name)
                    category = replace(category, shape=category.shape * category.room * _CLEARANCE)
                fitted.append(category)
                continue
        scarce.append(ratio_name(ratio))
    need = f"at least {_FEWEST_RESPONSES} responses, and the majority at {_FEWEST_RHYTHMS} or more rhythms"
    if not fitted:
        raise DeadpanError(f"No category can be fitted from {source}. Each needs {need}.")
    remarks = {f"Left out, as a category needs {need}": scarce, "Shrunk to stay on the map": shrunk}
    return Categories(
        tuple(fitted),
        f"fitted to {counts.sum():,.0f} responses in {source}",
        remarks=tuple(f"{what}: {', '.join(names)}." for what, names in remarks.items() if names),
    )
