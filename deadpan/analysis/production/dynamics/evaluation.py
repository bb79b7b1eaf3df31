"""Leave-one-piece-out R² and r (Table 2)."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from deadpan.analysis.production.dynamics.data import Piece
from deadpan.analysis.production.targets import Target
from deadpan.core.parallel import parallel_map
from deadpan.core.seeds import stream
from deadpan.music.arrays import Floats

MODELS = ("linear", "ffnn", "birnn", "best")


def fit(
    model: str, pieces: Sequence[Piece], target: Target, rng: np.random.Generator
) -> Callable[[Piece], Floats]:
    if model == "best":
        from deadpan.analysis.production.dynamics.best import fit_best

        return fit_best(pieces, target, rng)
    from deadpan.analysis.production.dynamics.networks import fit_network

    return fit_network(model, pieces, target, rng)


def accuracy(measured: Floats, predicted: Floats) -> tuple[float, float]:
    """R² and Pearson's r, over the events that were measured. A constant prediction has an r of 0."""
    known = np.isfinite(measured)
    y, guess = measured[known], predicted[known]
    if len(y) < 2 or not np.ptp(y):
        return np.nan, np.nan
    r = np.corrcoef(y, guess)[0, 1] if np.ptp(guess) else 0
    return float(1 - np.mean((y - guess) ** 2) / y.var()), float(r)


def _folds(pieces: Sequence[Piece], target: Target, seed: int, job: tuple[str, Sequence[int]]) -> list[Any]:
    rows = []
    for held in (pieces[index] for index in job[1]):
        predicted = fit(job[0], held.others(pieces), target, stream(seed, held.name))(held)
        rows += [
            (job[0], held.name, played.name, *accuracy(played.standardised(target), predicted))
            for played in held.played
        ]
    return rows


def leave_one_out(pieces: Sequence[Piece], models: Sequence[str], target: Target, seed: int) -> pd.DataFrame:
    """`r2` and `r` for each `model`, `piece` and `performance`."""
    # Several folds go in a job, as each job is sent every piece.
    jobs = [(model, range(len(pieces))[at : at + 5]) for model in models for at in range(0, len(pieces), 5)]
    done = parallel_map(partial(_folds, pieces, target, seed), jobs, "Folds", serial=len(pieces) <= 5)
    return pd.DataFrame(
        [row for rows in done for row in rows], columns=["model", "piece", "performance", "r2", "r"]
    )


def by_piece(results: pd.DataFrame) -> pd.DataFrame:
    return results.groupby(["model", "piece"], sort=False, as_index=False)[["r2", "r"]].mean()


def by_model(results: pd.DataFrame) -> pd.DataFrame:
    """Means over a piece's performances, and then over pieces."""
    return by_piece(results).groupby("model", sort=False, as_index=False)[["r2", "r"]].mean()
