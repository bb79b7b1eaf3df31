"""The parametric bootstrap: new levels and responses drawn from a fit, and the model fitted to each."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np

from deadpan.analysis.perception.glmm.design import Design
from deadpan.analysis.perception.glmm.fit import Model
from deadpan.analysis.perception.glmm.inference import ALPHA
from deadpan.analysis.perception.glmm.links import CHANCE, Link
from deadpan.analysis.perception.glmm.result import GlmmFit
from deadpan.analysis.perception.glmm.separation import Separation
from deadpan.core.errors import DeadpanError
from deadpan.core.limits import FEWEST_REFITS, MOST_REFITS
from deadpan.core.parallel import parallel_map
from deadpan.core.seeds import stream
from deadpan.music.arrays import Floats

_BATCH = 50
Refit = Callable[[Model, Floats], GlmmFit]


def simulate_successes(model: Model, fit: GlmmFit, rng: np.random.Generator) -> Floats:
    design = model.design
    eta = design.x[:, model.kept] @ fit.estimates + design.offset
    for (white, back), term in zip(model.terms, fit.random_effects, strict=True):
        effects = rng.normal(size=term.values.shape) @ np.linalg.solve(back, term.root).T
        eta += (white.z * effects[white.codes]).sum(axis=1)
    return rng.binomial(design.trials.astype(int), CHANCE[model.link](eta)[design.cells]).astype(float)


def _refits(design: Design, link: Link, fit: GlmmFit, seed: int, refit: Refit, runs: range) -> Floats:
    model, estimates = Model(design, link), np.full((len(runs), len(fit.names)), np.nan)
    for row, run in enumerate(runs):
        with suppress(Separation):
            again = refit(model, simulate_successes(model, fit, stream(seed, "bootstrap", run)))
            estimates[row] = again.estimates if again.converged else np.nan
    return estimates


def bootstrap_estimates(model: Model, fit: GlmmFit, refit: Refit, count: int, seed: int) -> Floats:
    """The coefficients of `count` refits, a row each, with NaN where there is no finite estimate."""
    if not FEWEST_REFITS <= count <= MOST_REFITS:
        raise DeadpanError(f"A bootstrap takes {FEWEST_REFITS} to {MOST_REFITS} refits; 1000 is usual.")
    if fit.separated or not fit.converged:
        raise DeadpanError("A bootstrap needs a fit that converged, with no separation. Simplify the model.")
    batches = [range(start, min(start + _BATCH, count)) for start in range(0, count, _BATCH)]
    work = partial(_refits, model.design, model.link, fit, seed, refit)
    return np.vstack(parallel_map(work, batches, "Bootstrap", serial=count * fit.n_obs < 200_000))


def percentile_intervals(draws: Floats) -> dict[str, Floats]:
    """A draw with no value counts against both ends, so that failures can only widen an interval."""
    lower = np.quantile(np.where(np.isnan(draws), -np.inf, draws), ALPHA / 2, axis=0, method="lower")
    upper = np.quantile(np.where(np.isnan(draws), np.inf, draws), 1 - ALPHA / 2, axis=0, method="higher")
    return {"boot_lower": lower, "boot_upper": upper}
