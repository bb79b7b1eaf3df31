"""The next beat, as in chapter 5 of Vaquero (2019): persistence, and an LSTM on six combinations of features."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from deadpan.analysis.production.networks import Lstm
from deadpan.analysis.production.performers.data import OTHER, Take, shifted
from deadpan.analysis.production.performers.folds import Fold, inner_folds
from deadpan.analysis.production.performers.jobs import Outcome
from deadpan.analysis.production.targets import Target
from deadpan.analysis.production.training import Example, Recipe, train
from deadpan.music.arrays import Floats

# "own" is the curve being predicted, and "other" the other of tempo and loudness.
COMBINATIONS = ("own", "own+other", "own+rhythm", "own+other+rhythm", "own+metre", "own+other+metre")
Candidates = Sequence[tuple[Lstm, Recipe]]

GRIDS: dict[str, Candidates] = {
    "default": [(Lstm(20), Recipe(learning_rate=0.02, l2=l2, epochs=40, patience=3)) for l2 in (0, 0.0003)],
    "thesis": [
        (Lstm(units), Recipe(optimiser, rate, l2, dropout, average=False, epochs=1000, patience=30))  # type: ignore[arg-type]
        for units, dropout, l2, (optimiser, rate) in product(
            (20, 40), (0, 0.2), (0, 0.001), (("sgd", 0.01), ("adam", 0.001))
        )
    ],
}


def inputs(take: Take, target: Target, combination: str) -> Floats:
    """At each beat: how the beat before was played, and what the score says of this one."""
    columns = {
        "own": shifted(take.values[target], [1]),
        "other": shifted(take.values[OTHER[target]], [1]),
        "metre": take.piece.metre,
        "rhythm": take.piece.rhythm,
    }
    return np.column_stack([columns[name] for name in combination.split("+")])


def persistence(fold: Fold, target: Target, rng: np.random.Generator) -> Outcome:
    """Each beat is like the last one known. The first is the training takes' mean."""
    first = np.nanmean(np.concatenate([take.values[target] for take in fold.train]))
    expected = []
    for take in fold.test:
        before = np.append(first, take.values[target][:-1])
        expected.append(before[np.maximum.accumulate(np.arange(len(before)) * ~np.isnan(before))])
    return {"own": np.concatenate(expected)}


def lstm(
    fold: Fold, target: Target, rng: np.random.Generator, combinations: Sequence[str], candidates: Candidates
) -> Outcome:
    """For each combination, the candidate with the least error on a sixth of the training takes."""
    inner, outcome = inner_folds(fold.train, fold.setting, rng)[0], {}
    for combination in combinations:
        examples, validation = (
            [Example(inputs(take, target, combination), take.values[target]) for take in part]
            for part in (inner.train, inner.test)
        )
        models = [train(network, recipe, examples, validation, rng) for network, recipe in candidates]
        model = min(models, key=lambda model: model.validation_mse)
        outcome[combination] = np.concatenate(
            [model.predict(inputs(t, target, combination)) for t in fold.test]
        )
    return outcome
