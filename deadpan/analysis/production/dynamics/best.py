"""The best model: ridge regression and boosted trees on `context`, tuned and blended on inner folds."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import nnls
from sklearn.ensemble import HistGradientBoostingRegressor

from deadpan.analysis.production.dynamics.context import context
from deadpan.analysis.production.dynamics.data import Piece, Target
from deadpan.music.arrays import Array, Floats

_PENALTIES = (0.03, 0.1, 0.3, 1, 3)
_INNER_FOLDS = 3
_TREE_FEATURES = 70


def _views(*predictions: Floats) -> Floats:
    """Each prediction centred, and also standardised as the target is."""
    centred = np.column_stack(predictions) - np.mean(predictions, axis=1)
    return np.hstack([centred, centred / np.maximum(centred.std(0), 0.1)])


def _ridges(gram: Floats, moment: Floats) -> Floats:
    values, vectors = np.linalg.eigh(gram)
    return vectors @ ((vectors.T @ moment)[:, None] / (values[:, None] + np.array(_PENALTIES)))


def fit_best(pieces: Sequence[Piece], target: Target, rng: np.random.Generator) -> Callable[[Piece], Floats]:
    curves = [piece.mean(target) for piece in pieces]
    whole = np.concatenate([context(piece) for piece in pieces])
    spread = np.maximum(whole.std(0), 0.05)
    owner, y = np.repeat(np.arange(len(pieces)), list(map(len, curves))), np.concatenate(curves)
    known = np.isfinite(y)
    x, y, owner = (whole / spread)[known], y[known], owner[known]
    weight = 1 / np.bincount(owner)[owner]
    # Inner folds are of whole pieces; too few pieces are cut into stretches instead.
    unit = owner if len(pieces) >= _INNER_FOLDS else np.arange(len(y)) * 2 * _INNER_FOLDS // len(y)
    fold = rng.permutation(unit.max() + 1)[unit] % _INNER_FOLDS

    def ridges(rows: Array) -> Floats:
        weighted = x[rows].T * (weight[rows] / weight[rows].sum()).astype(np.float32)
        return _ridges((weighted @ x[rows]).astype(float), weighted @ y[rows])

    linear, boosted, forests = np.zeros((len(y), len(_PENALTIES))), np.zeros(len(y)), []
    for held in (fold == index for index in range(_INNER_FOLDS)):
        slopes = ridges(~held)
        linear[held] = x[held] @ slopes
        columns = np.argsort(-abs(slopes[:, -2]))[:_TREE_FEATURES]
        trees = HistGradientBoostingRegressor(
            learning_rate=0.07,
            max_iter=80,
            max_depth=4,
            min_samples_leaf=40,
            max_features=0.2,
            max_bins=32,
            early_stopping=False,
            random_state=int(rng.integers(2**31)),
        ).fit(x[~held][:, columns], y[~held])
        boosted[held] = trees.predict(x[held][:, columns])
        forests.append((trees, columns))
    penalty = np.argmin(weight @ (linear - y[:, None]) ** 2)
    views = np.vstack(
        [_views(linear[owner == at, penalty], boosted[owner == at]) for at in range(len(pieces))]
    )
    blend = nnls(views * np.sqrt(weight)[:, None], y * np.sqrt(weight))[0]
    slope = ridges(np.ones(len(y), bool))[:, penalty]

    def predict(piece: Piece) -> Floats:
        rows = context(piece) / spread
        return (
            _views(rows @ slope, np.mean([trees.predict(rows[:, own]) for trees, own in forests], 0)) @ blend
        )

    return predict
