"""The default analysis, run on many simulated sets of responses to one schedule."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from deadpan.analysis.perception.default_model import (
    fit_or_shrink,
    fixed_terms,
    model_table,
    most_df,
    probit_model,
    random_terms,
)
from deadpan.analysis.perception.glmm.inference import ALPHA
from deadpan.analysis.perception.measures import Scale, against_first, claimed, contrasted
from deadpan.core.parallel import parallel_map
from deadpan.core.seeds import stream
from deadpan.music.arrays import Floats

# Draws a new set of listeners and items, and gives each trial's chance of the answer "different".
Respond = Callable[[pd.DataFrame, np.random.Generator], Floats]
_BATCH = 25


def _runs(
    trials: pd.DataFrame, table: pd.DataFrame, terms: list[str], respond: Respond, seed: int, runs: range
) -> dict[str, np.ndarray]:
    model, cap = probit_model(fixed_terms(table), terms, table), most_df(table)
    weights, rows = against_first(table["condition"].nunique()), []
    for run in runs:
        rng = stream(seed, "power", run)
        chances = respond(trials, rng)
        fit = fit_or_shrink(model, (rng.random(len(chances)) < chances).astype(float))
        scales = [Scale(fit, name, cap) for name in contrasted("same-different")[:-1]]
        cells, contrasts = scales[0].cells(), [scale.contrasts(weights) for scale in scales]
        rows.append(
            {
                "converged": fit.converged,
                "lower": cells["lower"],
                "upper": cells["upper"],
                "detected": fit.converged * np.sign(cells["estimate"]) * (cells["p_holm"] < ALPHA),
                "claimed": fit.converged * np.sign(contrasts[0]["estimate"]) * claimed(contrasts),
                "rejected": fit.converged * np.sign(contrasts[0]["estimate"]) * claimed(contrasts, "p"),
            }
        )
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def simulate_analyses(
    trials: pd.DataFrame, respond: Respond, runs: int, seed: int, label: str = "Simulating"
) -> dict[str, np.ndarray]:
    """What each of `runs` simulated studies concludes, as arrays with a row per study.

    `trials` is a same/different trial table without responses. By condition: `lower` and `upper` bound
    the yes/no d′, and `detected` is its sign where it differs from 0. By contrast with the first condition:
    `claimed` is the sign of a claimed difference, and `rejected` the same before Holm's correction.
    """
    table = model_table(trials.assign(response=trials["correct_answer"]))
    batches = [range(start, min(start + _BATCH, runs)) for start in range(0, runs, _BATCH)]
    parts = parallel_map(partial(_runs, trials, table, random_terms(table)[0], respond, seed), batches, label)
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
