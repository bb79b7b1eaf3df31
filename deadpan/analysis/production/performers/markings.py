"""The bar at a marking, as in chapter 4 of Vaquero (2019): an MLP, a random forest and nearest neighbours."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import sklearn
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import ParameterGrid
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor

from deadpan.analysis.production.performers.data import Take
from deadpan.analysis.production.performers.folds import WITHIN, Fold, grouped, inner_folds
from deadpan.analysis.production.performers.jobs import Job, Outcome, run_jobs
from deadpan.analysis.production.performers.marking_features import FEATURE_SETS, Problem, Split, problems
from deadpan.analysis.production.targets import Target
from deadpan.core.seeds import stream
from deadpan.music.arrays import Array, Floats

Settings = dict[str, Any]
_TRIALS = 8

# Table 4.4, largest first. A split needs two samples, so the thesis's 1 becomes 2; and a limit on
# splits no greater than two leaves changes nothing, so it is tried once.
GRIDS: dict[str, list[Settings]] = {
    "mlp": list(
        ParameterGrid({"hidden_layer_sizes": [50, 100, 200], "max_iter": [400, 200], "beta_1": [0.9, 0.5]})
    ),
    "rf": [
        {"n_estimators": trees, "max_features": most, "min_samples_leaf": leaf, "min_samples_split": split}
        for trees in (15, 10, 5)
        for most in (20, 10, 3, 1)
        for leaf in (1, 3, 10)
        for split in (2, 3, 10)
        if split == 2 or split > 2 * leaf
    ],
    "knn": [{"n_neighbors": k} for k in (1, 3, 5, 10, 20)],
}


def _fit_mlp(settings: Settings, x: Array, y: Array, seed: int) -> MLPRegressor:
    """scikit-learn answers Ctrl-C with a warning and a half-trained model, which must not reach the cache."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the grid fixes the iterations
        warnings.filterwarnings("error", "Training interrupted", UserWarning)
        try:
            return MLPRegressor(**settings, random_state=seed).fit(x, y)
        except UserWarning as warning:
            raise warning.__context__ or warning from None


def _fit(model: str, settings: Settings, x: Array, y: Array, seed: int) -> Any:
    if model == "mlp":
        return _fit_mlp(settings, x, y, seed)
    if model == "rf":
        limited = settings | {"max_features": min(settings["max_features"], x.shape[1])}
        return RandomForestRegressor(**limited, random_state=seed).fit(x, y)
    neighbours = min(settings["n_neighbors"], len(y))
    return KNeighborsRegressor(neighbours, weights="distance", algorithm="kd_tree").fit(x, y)


def predictions(model: str, grid: Sequence[Settings], problem: Problem, features: str, seed: int) -> Floats:
    """(candidate, test row). A smaller forest is the first trees of a larger, and an MLP often stops early."""
    x, test_x = (sets[features].astype(np.float32) for sets in (problem.x, problem.test_x))
    fitted: dict[str, Any] = {}
    rows = []
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        for settings in grid:
            kin = repr(settings | {"n_estimators": 0, "max_iter": 0})
            if kin not in fitted or (model == "mlp" and fitted[kin].n_iter_ > settings["max_iter"]):
                fitted[kin] = _fit(model, settings, x, problem.y.astype(np.float32), seed)
            members = fitted[kin].estimators_[: settings["n_estimators"]] if model == "rf" else [fitted[kin]]
            rows.append(np.mean([member.predict(test_x) for member in members], axis=0))
    return np.array(rows)


def try_grid(fold: Fold, target: Target, rng: np.random.Generator, model: str, split: Split) -> Outcome:
    """By feature set, each candidate's validation error (0 for all, where nothing can be validated)."""
    errors = {features: np.zeros(len(GRIDS[model])) for features in FEATURE_SETS}
    seed = int(rng.integers(2**31))
    for problem in problems(fold, target, split, validating=True):
        for features, error in errors.items():
            error += ((predictions(model, GRIDS[model], problem, features, seed) - problem.test_y) ** 2).mean(
                1
            )
    return errors


def at_markings(
    fold: Fold,
    target: Target,
    rng: np.random.Generator,
    model: str,
    split: Split,
    chosen: dict[str, Settings],
) -> Outcome:
    beats = sum(len(take.piece) for take in fold.test)
    outcome = {features: np.full(beats, np.nan) for features in chosen}
    seed = int(rng.integers(2**31))
    for problem in problems(fold, target, split):
        for features, settings in chosen.items():
            outcome[features][problem.place] = predictions(model, [settings], problem, features, seed)[0]
    return outcome


def tuned_jobs(
    folds: Sequence[Fold], target: Target, model: str, split: Split, *, nested: bool, seed: int, cache: Path
) -> list[Job]:
    """A job for each fold, with the settings that did best on takes other than the fold's test takes.

    Those are its own training takes if `nested`. Otherwise the pieces (or performers) are dealt into two
    halves, and each half gets the settings that did best on four of the other, which needs far fewer fits.
    """
    setting = folds[0].setting
    groups = grouped([take for fold in folds for take in fold.test], WITHIN[setting])
    half = {take: index % 2 for index, group in enumerate(groups) for take in group}

    def trial(takes: Sequence[Take]) -> Job:
        inner = inner_folds(takes, setting, stream(seed, *(take.name for take in takes)))[0]
        return Job(try_grid, inner, target, (model, split), seed)

    shared = not nested and len(groups) > 1
    trials = [trial(takes) for takes in (groups[:_TRIALS] if shared else [fold.train for fold in folds])]
    errors = run_jobs(trials, cache, f"Tuning {model}")
    jobs = []
    for index, fold in enumerate(folds):
        evidence = errors[1 - half[fold.test[0]] :: 2] if shared else [errors[index]]
        chosen = {s: GRIDS[model][np.sum([e[s] for e in evidence], axis=0).argmin()] for s in FEATURE_SETS}
        jobs.append(Job(at_markings, fold, target, (model, split, chosen), seed))
    return jobs
