"""The best model: ridge regressions and boosted trees on `context`, chosen and blended on inner folds."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import nnls
from sklearn.ensemble import HistGradientBoostingRegressor

from deadpan.analysis.production.dynamics.context import context
from deadpan.analysis.production.dynamics.data import Piece
from deadpan.analysis.production.targets import Target
from deadpan.music.arrays import Array, Floats

_PENALTIES = (0.01, 0.1, 0.4, 1.5)
# Measured curves may be smoothed. MazurkaBL's are, by a window that grows with the recording.
_SMOOTHINGS = (0, 0.004)
_INNER_FOLDS = 3
_TREE_FEATURES = 100
# A rare sign must not become enormous in a piece that is full of it.
_LEAST_SPREAD = 0.02
# The correlation between the errors at one event and the next.
_DRIFT = 0.5


def _views(predictions: Floats) -> Floats:
    """Each column centred, and also standardised as the target is."""
    centred = predictions - predictions.mean(0)
    return np.hstack([centred, centred / np.maximum(centred.std(0), 0.1)])


def _ridges(x: Array, y: Floats, weight: Floats, fold: Array) -> list[Floats]:
    """Generalised least squares, as (feature, penalty): without each inner fold in turn, and then with all."""
    table = np.column_stack([x, y]).astype(np.float32)
    table = (table[1:] - _DRIFT * table[:-1]) * np.sqrt(weight[1:, None] / (1 - _DRIFT**2), dtype=np.float32)
    parts = (table[fold[1:] == index] for index in range(_INNER_FOLDS))
    grams, found = np.array([part.T @ part for part in parts], float), []
    for out in range(_INNER_FOLDS + 1):
        gram = grams[np.arange(_INNER_FOLDS) != out].sum(0) / weight[fold != out].sum()
        values, vectors = np.linalg.eigh(gram[:-1, :-1])
        found.append(vectors @ ((gram[-1, :-1] @ vectors)[:, None] / (values[:, None] + _PENALTIES)))
    return found


def _trees(x: Array, y: Floats, slopes: Floats, rng: np.random.Generator) -> Callable[[Array], Floats]:
    """On the features that the ridge weighs most."""
    columns = np.argsort(-abs(slopes))[:_TREE_FEATURES]
    trees = HistGradientBoostingRegressor(
        learning_rate=0.07,
        max_iter=80,
        max_depth=4,
        min_samples_leaf=40,
        max_features=0.2,
        max_bins=32,
        early_stopping=False,
        random_state=int(rng.integers(2**31)),
    ).fit(x[:, columns], y)
    return lambda rows: trees.predict(rows[:, columns])


def fit_best(pieces: Sequence[Piece], target: Target, rng: np.random.Generator) -> Callable[[Piece], Floats]:
    curves = [piece.mean(target) for piece in pieces]
    owner, y = np.repeat(np.arange(len(pieces)), list(map(len, curves))), np.concatenate(curves)
    known = np.isfinite(y)
    y, owner = y[known], owner[known]
    weight = 1 / np.bincount(owner)[owner]
    # Inner folds are of whole pieces; too few pieces are cut into stretches instead.
    unit = owner if len(pieces) >= _INNER_FOLDS else np.arange(len(y)) * 2 * _INNER_FOLDS // len(y)
    fold = rng.permutation(unit.max() + 1)[unit] % _INNER_FOLDS

    def blended(guesses: Floats) -> tuple[Floats, float]:
        """The weights for these predictions of the inner folds, a column each, and the error that is left."""
        views = np.vstack([_views(own) for own in np.split(guesses, np.flatnonzero(np.diff(owner)) + 1)])
        return nnls(views * np.sqrt(weight)[:, None], y * np.sqrt(weight))

    def ridges(smoothing: float) -> tuple[float, Array, Floats, list[Floats], Floats]:
        x = np.concatenate([context(piece, smoothing) for piece in pieces])[known]
        x /= (spread := np.maximum(x.std(0), _LEAST_SPREAD))
        slopes = _ridges(x, y, weight, fold)
        guesses = (x @ np.array(slopes, np.float32))[fold, np.arange(len(y))]
        return smoothing, x, spread, slopes, guesses

    smoothing, x, spread, slopes, linear = min(map(ridges, _SMOOTHINGS), key=lambda fit: blended(fit[-1])[1])
    boosted, forests = np.zeros(len(y)), []
    for index in range(_INNER_FOLDS):
        held = fold == index
        forests.append(_trees(x[~held], y[~held], slopes[index][:, -1], rng))
        boosted[held] = forests[-1](x[held])
    blend = blended(np.column_stack([linear, boosted]))[0]

    def predict(piece: Piece) -> Floats:
        rows = context(piece, smoothing) / spread
        forest = np.mean([trees(rows) for trees in forests], 0)
        return _views(np.column_stack([rows @ slopes[-1], forest])) @ blend

    return predict
