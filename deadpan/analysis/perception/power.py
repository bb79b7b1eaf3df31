"""The default analysis, run on many simulated sets of responses to one schedule."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from deadpan.analysis.perception.default_model import (
    fit_or_shrink,
    fixed_terms,
    model_table,
    most_df,
    probit_model,
    random_terms,
)
from deadpan.analysis.perception.glmm.inference import ALPHA
from deadpan.analysis.perception.measures import Contrasts, Scale, claimed, contrasted, planned_contrasts
from deadpan.core.parallel import parallel_map
from deadpan.core.seeds import stream
from deadpan.music.arrays import Floats

# Draws a new set of listeners and items, and gives each trial's chance of the answer "different".
Respond = Callable[[pd.DataFrame, np.random.Generator], Floats]
FEWEST_LISTENERS = 4
_BATCH = 25


def _runs(
    trials: pd.DataFrame,
    table: pd.DataFrame,
    terms: list[str],
    weights: Floats,
    respond: Respond,
    seed: int,
    runs: range,
) -> dict[str, np.ndarray]:
    model, cap, rows = probit_model(fixed_terms(table), terms, table), most_df(table), []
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
    trials: pd.DataFrame,
    respond: Respond,
    runs: int,
    seed: int,
    *,
    contrasts: Contrasts | None = None,
    label: str = "Simulating",
) -> dict[str, np.ndarray]:
    """What each of `runs` simulated studies concludes, as arrays with a row per study.

    `trials` is a same/different trial table without responses. By condition: `lower` and `upper` bound
    the yes/no d′, and `detected` is its sign where it differs from 0. By planned contrast:
    `claimed` is the sign of a claimed difference, and `rejected` the same before Holm's correction.
    """
    table = model_table(trials.assign(response=trials["correct_answer"]))
    weights = planned_contrasts(list(table["condition"].cat.categories), contrasts)[1]
    batches = [range(start, min(start + _BATCH, runs)) for start in range(0, runs, _BATCH)]
    parts = parallel_map(
        partial(_runs, trials, table, random_terms(table)[0], weights, respond, seed), batches, label
    )
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


class Size(NamedTuple):
    listeners: int
    excerpts: int
    performers: int


@dataclass(frozen=True)
class Rate:
    """The share of `runs` simulated studies in which something happened."""

    share: float
    runs: int

    @property
    def mc_error(self) -> float:
        """The standard error, kept above 0 at shares of 0 and 1."""
        share = (self.share * self.runs + 0.5) / (self.runs + 1)
        return float(np.sqrt(share * (1 - share) / self.runs))


@dataclass(frozen=True, eq=False)
class Outcome:
    """One simulated design. `effects` has each planted effect's chance of being claimed, in its direction."""

    size: Size
    hours: float
    effects: Mapping[str, Rate]
    failed: int

    @property
    def power(self) -> Rate:
        """That of the effect that is hardest to find."""
        return min(self.effects.values(), key=lambda rate: rate.share)

    def to_dict(self) -> dict[str, Any]:
        return {
            **self.size._asdict(),
            "pairs": self.size.performers * (self.size.performers - 1) // 2,
            "hours": self.hours,
            "power": self.power.share,
            "mc_error": self.power.mc_error,
            "not_converged": self.failed,
        }


def fewest_listeners(power_of: Callable[[int], Rate], start: int, target: float, most: int) -> int | None:
    """The fewest of those tried that reach `target`: the number is doubled or halved, and then interpolated."""
    low = high = start
    while power_of(high).share < target:
        if high >= most:
            return None
        low, high = high, min(2 * high, most)
    while power_of(low).share >= target:
        if low <= FEWEST_LISTENERS:
            return low
        low, high = max(low // 2, FEWEST_LISTENERS), low
    for _ in range(3):
        below, above = power_of(low), power_of(high)
        if high - low < 2 or above.share - target < above.mc_error / 2:
            break
        # The probit of power is nearly linear in the root of the sample size.
        ends = ndtri(np.clip([below.share, above.share], 1e-4, 1 - 1e-4))
        guess = int(
            np.clip(np.ceil(np.interp(ndtri(target), ends, np.sqrt([low, high])) ** 2), low + 1, high - 1)
        )
        low, high = (guess, high) if power_of(guess).share < target else (low, guess)
    return high


@dataclass(frozen=True, eq=False)
class PowerStudy:
    """`outcomes` are all the designs simulated. `false_positives` is for `smallest`, or else `planned`."""

    planned: Outcome
    smallest: Outcome | None
    outcomes: list[Outcome]
    false_positives: Rate
    target: float
    assumed: dict[str, Any]
    notes: list[str]

    @property
    def designs(self) -> pd.DataFrame:
        return pd.DataFrame(outcome.to_dict() for outcome in self.outcomes)

    def curve(self, over: str) -> pd.DataFrame:
        """The designs that differ from the planned one only in their listeners, excerpts or performers."""
        designs, held = (
            self.designs,
            {name: n for name, n in self.planned.size._asdict().items() if name != over},
        )
        return designs[(designs[list(held)] == pd.Series(held)).all(axis=1)].reset_index(drop=True)
