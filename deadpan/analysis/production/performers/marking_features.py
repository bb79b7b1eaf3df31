"""The rows of chapter 4 of Vaquero (2019): one for each marking of a take."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from sklearn.feature_extraction import DictVectorizer

from deadpan.analysis.production.performers.data import Piece, Take, known_mean, shifted
from deadpan.analysis.production.performers.folds import Fold
from deadpan.analysis.production.targets import TARGETS, Target
from deadpan.music.arrays import Array, Floats, Ints

Split = Literal["whole", "thesis"]
# The curves whose two preceding bars join the six score features.
FEATURE_SETS: dict[str, tuple[Target, ...]] = {
    "B": (),
    "L": ("loudness",),
    "T": ("tempo",),
    "A": ("loudness", "tempo"),
}


class Rows(NamedTuple):
    """`place` is each row's beat, counted through all the takes; `rank` and `total` place it in its take."""

    score: list[dict[str, str | float]]
    before: dict[Target, Floats]
    y: Floats
    place: Ints
    rank: Ints
    total: Ints


class Problem(NamedTuple):
    """`x` and `test_x` are by feature set."""

    x: dict[str, Floats]
    y: Floats
    test_x: dict[str, Floats]
    test_y: Floats
    place: Ints


@lru_cache(256)
def score_features(piece: Piece, target: Target) -> list[dict[str, str | float]]:
    """Each marking, its neighbours of the same kind, their distances as a share of the piece, and any other words."""
    events, words = piece.marked[target], piece.markings
    own = words[words["kind"] == target].drop_duplicates("event")
    others = words.drop(own.index).groupby("event")["marking"].agg("+".join)
    names = ["none", *own["marking"], "none"]
    gaps = np.diff([0, *events, len(piece)]) / len(piece)
    return [
        {
            "marking": names[index + 1],
            "previous": names[index],
            "next": names[index + 2],
            "additional": others.get(event, "none"),
            "since": gaps[index],
            "until": gaps[index + 1],
        }
        for index, event in enumerate(events)
    ]


@lru_cache(1024)
def _take_rows(take: Take, target: Target, width: int) -> Rows:
    y = take.truth(target, bar=True)[take.piece.marked[target]]
    known = np.flatnonzero(~np.isnan(y))
    events, lags = take.piece.marked[target][known], np.arange(1, width + 1)
    near = lags <= 2 * take.piece.beats_in_bar[events, None]
    before = {name: np.where(near, shifted(take.values[name], lags)[events], np.nan) for name in TARGETS}
    score = [score_features(take.piece, target)[index] for index in known]
    return Rows(score, before, y[known], events, np.arange(len(known)), np.full(len(known), len(known)))


def _rows(takes: Sequence[Take], target: Target, width: int) -> Rows:
    parts = [_take_rows(take, target, width) for take in takes]
    starts = np.cumsum([0, *(len(take.piece) for take in takes[:-1])])
    return Rows(
        [row for part in parts for row in part.score],
        {name: np.concatenate([part.before[name] for part in parts]) for name in TARGETS},
        np.concatenate([part.y for part in parts]),
        np.concatenate([part.place + start for part, start in zip(parts, starts, strict=True)]),
        np.concatenate([part.rank for part in parts]),
        np.concatenate([part.total for part in parts]),
    )


def _turns(train: Rows, test: Rows, split: Split, validating: bool) -> Iterator[tuple[Array, Array]]:
    """Masks of the rows to train on and to predict."""
    if split == "whole":
        yield train.rank >= 0, test.rank >= 0
        return
    middle = (test.total + 1) // 2
    late = test.rank >= middle
    # A half's markings go to testing and validation by turns, so that a lone one is tested.
    quarter = (test.rank - late * middle) % 2 == validating
    for half in (False, True):
        yield (train.rank >= (train.total + 1) // 2) != half, (late == half) & quarter


def problems(fold: Fold, target: Target, split: Split, *, validating: bool = False) -> Iterator[Problem]:
    """One problem, or with the thesis's split one for each half. Unknown inputs get the training mean."""
    width = 2 * int(np.ceil(max(take.piece.beats_in_bar.max() for take in fold.train + fold.test)))
    train, test = _rows(fold.train, target, width), _rows(fold.test, target, width)
    for learn, ask in _turns(train, test, split, validating):
        if not (learn.any() and ask.any()):
            continue
        coder = DictVectorizer(sparse=False).fit([train.score[index] for index in np.flatnonzero(learn)])
        usual = {name: np.nan_to_num(known_mean(train.before[name][learn], 0)) for name in TARGETS}
        sets = []
        for rows, mask in ((train, learn), (test, ask)):
            score = coder.transform(rows.score)
            bars = {name: np.where(np.isnan(x), usual[name], x) for name, x in rows.before.items()}
            sets.append(
                {s: np.hstack([score, *(bars[n] for n in add)])[mask] for s, add in FEATURE_SETS.items()}
            )
        yield Problem(sets[0], train.y[learn], sets[1], test.y[ask], test.place[ask])
