"""A turtle that reads a word and walks in the unit disc, which each category stretches to its ellipse."""

import cmath
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from deadpan.core.errors import DeadpanError
from deadpan.core.seeds import stream
from deadpan.music.rhythm.categories import Categories
from deadpan.music.rhythm.lsystem import MOST_SYMBOLS
from deadpan.music.rhythm.space import Ratio, point_to_intervals, ratio_name

# The turtle turns back just short of the ellipse, so that rounding to MIDI ticks cannot put a rhythm outside.
RIM = 0.98


@dataclass(frozen=True)
class Action:
    """`amount` is in radii of the ellipse, or for a turn in degrees to the left."""

    verb: Literal["forward", "move", "turn", "random-turn", "category"]
    amount: float = 0.0
    ratio: Ratio = ()


@dataclass(frozen=True)
class Step:
    """One rhythm: its category, and its relative position as a complex number."""

    ratio: Ratio
    position: complex


def _advance(position: complex, heading: complex, length: float) -> tuple[complex, complex]:
    """What overshoots the rim is folded back, and the heading is mirrored in it."""
    position += length * heading
    if abs(position) <= RIM:
        return position, heading
    outward = position / abs(position)
    mirrored = cmath.rect(1, math.pi + 2 * cmath.phase(outward) - cmath.phase(heading))
    return outward * (2 * RIM - abs(position)), mirrored


def walk(word: str, meanings: Mapping[str, Sequence[Action]], start: Ratio, seed: int = 0) -> list[Step]:
    """A step for each `forward`. The turtle starts at the modal centre, facing right."""
    actions = sum(count * len(meanings.get(symbol, ())) for symbol, count in Counter(word).items())
    if actions > MOST_SYMBOLS:
        raise DeadpanError(
            f"the last word asks for {actions:,} actions; the limit is {MOST_SYMBOLS:,}. "
            "Ask for fewer generations."
        )
    rng, steps = stream(seed, "turtle"), []
    ratio, position, heading = start, 0j, 1 + 0j
    for action in (action for symbol in word for action in meanings.get(symbol, ())):
        if action.verb == "category":
            ratio = action.ratio
        elif action.verb in ("forward", "move"):
            position, heading = _advance(position, heading, action.amount)
        else:
            degrees = action.amount if action.verb == "turn" else rng.uniform(0, 360)
            heading *= cmath.rect(1, math.radians(degrees))
        if action.verb == "forward":
            steps.append(Step(ratio, position))
    if not steps:
        raise DeadpanError(
            "the last word has no symbol that means 'forward', so there is no rhythm. "
            "Add a line such as 'A = forward 0.3'."
        )
    return steps


def steps_to_rhythms(steps: Sequence[Step], categories: Categories, bar_s: float) -> pd.DataFrame:
    """A row for each bar: its category, its point on the map, and its three intervals."""
    points = np.array([categories[step.ratio].point(step.position) for step in steps])
    intervals = point_to_intervals(points) * bar_s
    return pd.DataFrame(
        {
            "bar": np.arange(1, len(steps) + 1),
            "category": [ratio_name(step.ratio) for step in steps],
            "x": points[:, 0],
            "y": points[:, 1],
            "distance": [abs(step.position) for step in steps],
            **{f"ioi_{n}_s": column for n, column in enumerate(intervals.T, 1)},
        }
    )
