"""Running one model on every fold: in parallel, and never the same fit twice."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from deadpan import __version__
from deadpan.analysis.production.performers.folds import Fold
from deadpan.analysis.production.targets import Target
from deadpan.core.files import atomic, hash_value
from deadpan.core.parallel import parallel_stream
from deadpan.core.seeds import stream
from deadpan.music.arrays import Array

# By feature set: a prediction for each beat of the fold's test takes, end to end (NaN where none is made).
Outcome = dict[str, Array]


@lru_cache(1)
def _code() -> str:
    """Two installs from git can share a version, and must not share fits."""
    return hash_value([path.read_text("utf-8") for path in sorted(Path(__file__).parents[1].rglob("*.py"))])


@dataclass(frozen=True)
class Job:
    """`function(fold, target, rng, *options)`. The options' `repr` must say all about them."""

    function: Callable[..., Outcome]
    fold: Fold
    target: Target
    options: tuple[Any, ...] = ()
    seed: int = 0

    def __call__(self) -> Outcome:
        rng = stream(self.seed, self.target, *(take.name for take in self.fold.test))
        # On a Dask worker, scikit-learn would otherwise send each tree of a forest back to the cluster.
        with joblib.parallel_config(backend="sequential"):
            return self.function(self.fold, self.target, rng, *self.options)

    @property
    def key(self) -> str:
        takes = [[take.digest for take in part] for part in (self.fold.train, self.fold.test)]
        what = [self.function.__name__, self.fold.setting, self.target, repr(self.options), self.seed]
        return hash_value([__version__, _code(), what, takes])


def run_jobs(jobs: Sequence[Job], cache: Path, label: str) -> list[Outcome]:
    """Each outcome is stored as it arrives, so an interrupted run continues where it stopped."""
    paths = [cache / f"{job.key}.npz" for job in jobs]
    missing = {path: job for path, job in zip(paths, jobs, strict=True) if not path.is_file()}
    for outcome, path in zip(
        parallel_stream(Job.__call__, list(missing.values()), label), missing, strict=True
    ):
        with atomic(path) as scratch, scratch.open("wb") as file:
            np.savez(file, allow_pickle=False, **outcome)
    return [_read(path) for path in paths]


def _read(path: Path) -> Outcome:
    with np.load(path) as stored:
        return dict(stored)
