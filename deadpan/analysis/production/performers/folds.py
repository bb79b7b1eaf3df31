"""Which takes a model learns from, and which it is tested on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from deadpan.analysis.production.performers.data import Take

Setting = Literal["score", "performer"]
SETTINGS: tuple[Setting, ...] = ("score", "performer")
# One to test on, one to validate on and one to train on.
FEWEST = 3
_BLOCKS = 6


def _piece(take: Take) -> str:
    return take.piece.name


def _performer(take: Take) -> str:
    return take.performer


# A score-based model stays within a piece and leaves performers out; a performer-based model does the reverse.
WITHIN: dict[Setting, Callable[[Take], str]] = {"score": _piece, "performer": _performer}
LEFT_OUT: dict[Setting, Callable[[Take], str]] = {"score": _performer, "performer": _piece}


@dataclass(frozen=True)
class Fold:
    setting: Setting
    train: tuple[Take, ...]
    test: tuple[Take, ...]


def grouped(takes: Sequence[Take], key: Callable[[Take], str]) -> list[list[Take]]:
    """In order of first appearance."""
    groups: dict[str, list[Take]] = {}
    for take in takes:
        groups.setdefault(key(take), []).append(take)
    return list(groups.values())


def usable(takes: Sequence[Take], setting: Setting) -> list[Take]:
    """The takes of pieces with enough performers, or of performers with enough pieces."""
    groups = grouped(takes, WITHIN[setting])
    return [take for group in groups if len(grouped(group, LEFT_OUT[setting])) >= FEWEST for take in group]


def _leave_out(takes: Sequence[Take], setting: Setting, blocks: int) -> list[Fold]:
    units = grouped(takes, LEFT_OUT[setting])
    tests = [tuple(take for unit in units[start::blocks] for take in unit) for start in range(blocks)]
    trains = [tuple(take for take in takes if take not in test) for test in tests]
    return [Fold(setting, train, test) for train, test in zip(trains, tests, strict=True) if train and test]


def folds(
    takes: Sequence[Take], setting: Setting, *, blocks: bool = False, pooled: bool = False
) -> list[Fold]:
    """Leave one performer out of each piece, or one piece out of each performer's takes.

    With `blocks`, a performer-based fold holds every sixth piece. With `pooled`, a score-based fold
    holds all pieces.
    """
    groups = [takes] if pooled and setting == "score" else grouped(takes, WITHIN[setting])
    count = _BLOCKS if blocks and setting == "performer" else None
    return [
        fold
        for group in groups
        for fold in _leave_out(group, setting, count or len(grouped(group, LEFT_OUT[setting])))
    ]


def inner_folds(takes: Sequence[Take], setting: Setting, rng: np.random.Generator) -> list[Fold]:
    """Up to six ways, in random order, to set aside a sixth of the performers or pieces for validation."""
    inner = _leave_out(takes, setting, _BLOCKS)
    return [inner[index] for index in rng.permutation(len(inner))]
