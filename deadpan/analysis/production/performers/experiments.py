"""The experiments: each model on each fold, scored take by take."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from deadpan.analysis.production.performers import markings, sequence
from deadpan.analysis.production.performers.best import best
from deadpan.analysis.production.performers.data import Take
from deadpan.analysis.production.performers.folds import Setting, folds, usable
from deadpan.analysis.production.performers.jobs import Job, run_jobs
from deadpan.analysis.production.performers.marking_features import Split
from deadpan.analysis.production.targets import Target
from deadpan.music.arrays import Floats

Task = Literal["sequence", "markings"]
Grid = Literal["default", "thesis"]
MODELS: dict[Task, tuple[str, ...]] = {
    "sequence": ("persistence", "lstm", "best"),
    "markings": ("mlp", "rf", "knn", "best"),
}
# The features that stand for a model where it gets one figure: the thesis's fullest or best.
HEADLINE = {"persistence": "own", "lstm": "own+other+metre", "best": "all"} | dict.fromkeys(
    markings.GRIDS, "A"
)


@dataclass(frozen=True)
class Plan:
    task: Task
    cache: Path
    grid: Grid = "default"
    split: Split = "whole"
    seed: int = 0


@dataclass(frozen=True, eq=False)
class Prediction:
    """One take as one model expected it. Both curves are NaN at the beats that are not scored."""

    setting: Setting
    target: Target
    model: str
    features: str
    take: Take
    expected: Floats
    observed: Floats


def eligible(takes: Sequence[Take], setting: Setting, target: Target, task: Task) -> list[Take]:
    """The takes that have something to predict, and enough company to be predicted from."""

    def scored(take: Take) -> bool:
        known = np.isfinite(take.values[target])
        # A curve with few values has no true maximum to be scaled by.
        return bool(known.mean() >= 0.5 and (task == "sequence" or known[take.piece.marked[target]].any()))

    return usable([take for take in takes if scored(take)], setting)


def _jobs(takes: Sequence[Take], setting: Setting, target: Target, model: str, plan: Plan) -> list[Job]:
    if model in markings.GRIDS:
        return markings.tuned_jobs(
            folds(takes, setting),
            target,
            model,
            plan.split,
            nested=plan.grid == "thesis",
            seed=plan.seed,
            cache=plan.cache,
        )
    parts = folds(takes, setting, blocks=True, pooled=model == "best")
    if model == "best":
        return [Job(best, fold, target, (plan.task == "markings",), plan.seed) for fold in parts]
    if model == "persistence":
        return [Job(sequence.persistence, fold, target) for fold in parts]
    scores = all(take.piece.notes for take in takes)
    combinations = tuple(name for name in sequence.COMBINATIONS if scores or "rhythm" not in name)
    return [
        Job(sequence.lstm, fold, target, (combinations, sequence.GRIDS[plan.grid]), plan.seed)
        for fold in parts
    ]


def predict(
    takes: Sequence[Take], setting: Setting, target: Target, model: str, plan: Plan
) -> Iterator[Prediction]:
    """Cross-validate one model on takes that are `eligible`."""
    jobs = _jobs(takes, setting, target, model, plan)
    for job, outcome in zip(jobs, run_jobs(jobs, plan.cache, f"{model}, {setting}, {target}"), strict=True):
        ends = np.cumsum([len(take.piece) for take in job.fold.test])
        for take, end in zip(job.fold.test, ends, strict=True):
            truth = take.truth(target, bar=plan.task == "markings")
            asked = np.isin(np.arange(len(truth)), take.piece.marked[target]) | (plan.task == "sequence")
            for features, values in outcome.items():
                expected = values[end - len(truth) : end]
                scored = asked & ~np.isnan(expected + truth)
                if scored.any():
                    curves = (np.where(scored, curve, np.nan) for curve in (expected, truth))
                    yield Prediction(setting, target, model, features, take, *curves)


def error_table(predictions: Sequence[Prediction]) -> pd.DataFrame:
    """A row for each take under each model, with its `mse`."""
    return pd.DataFrame(
        {name: getattr(p, name) for name in ("setting", "target", "model", "features")}
        | {"piece": p.take.piece.name, "performer": p.take.performer, "take": p.take.name}
        | {"beats": np.isfinite(p.observed).sum(), "mse": np.nanmean((p.expected - p.observed) ** 2)}
        for p in predictions
    )
