"""The mixed models of ABX, oddity, two-interval choice and similarity ratings.

Each gives a condition one `effect` on the probit scale, which is 0 for a listener who guesses. The
paradigm's d′ rises with it, so tests are made on the effect, and its interval maps to that of d′.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from deadpan.analysis.perception.default_model import (
    fit_or_shrink,
    fixed_terms,
    item_table,
    model_table,
    most_df,
    probit_model,
    random_terms,
)
from deadpan.analysis.perception.glmm.inference import t_tests
from deadpan.analysis.perception.glmm.result import GlmmFit
from deadpan.analysis.perception.measures import Contrasts, planned_contrasts
from deadpan.analysis.perception.responses import SIGNAL_FIRST
from deadpan.analysis.perception.sdt import SQRT2, dprime_forced_choice
from deadpan.core.errors import DeadpanError

_ODDITY_CHANCE = float(ndtri(1 / 3))


def _two_answers(signal: str, trials: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """The slope is z(hits) - z(false alarms), so a liking for one answer does not lower it."""
    table = model_table(trials, signal)
    return table, fixed_terms(table)


def _accuracy(trials: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    table = item_table(trials).assign(said_signal=trials["correct"].to_numpy(int))
    return table, "0 + condition" if table["condition"].nunique() > 1 else "1"


def _ratings(trials: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """A sequential ordinal model: a rating is a run of decisions to go one step higher, until one to stop."""
    points, rank = np.unique(trials["response"].astype(int), return_inverse=True)
    if len(points) < 2:
        raise DeadpanError(f"Every rating is {points[0]}, so there is nothing to model yet.")
    same = np.where(trials["performer_1"] == trials["performer_2"], "same", "different")
    row, step = np.nonzero(np.arange(len(points) - 1) <= rank[:, None])
    table = model_table(trials.assign(correct_answer=same), "same").iloc[row].reset_index(drop=True)
    table = table.assign(
        said_signal=(rank[row] > step).astype(int), step=pd.Categorical(points[step].astype(str))
    )
    several = table["condition"].nunique() > 1
    steps = ["step"] * (len(points) > 2)
    return table, " + ".join(["0 + condition", *steps, "condition:signal"] if several else [*steps, "signal"])


def _through_accuracy(task: str, to_z: Callable[[float], float]) -> Callable[[float], float]:
    return lambda effect: dprime_forced_choice(task, float(ndtr(to_z(effect))))


@dataclass(frozen=True)
class _Analysis:
    """The table and fixed terms, whose last coefficients less `chance` are the conditions' effects."""

    prepare: Callable[[pd.DataFrame], tuple[pd.DataFrame, str]]
    measures: dict[str, Callable[[float], float]]
    chance: float = 0.0


_RULES = ("differencing", "independent")
ANALYSES = {
    "abx": _Analysis(
        partial(_two_answers, SIGNAL_FIRST["abx"][0]),
        {f"dprime_abx_{rule}": _through_accuracy(f"abx_{rule}", lambda e: e / 2) for rule in _RULES},
    ),
    "oddity": _Analysis(
        _accuracy,
        {
            f"dprime_oddity_{rule}": _through_accuracy(f"oddity_{rule}", lambda e: e + _ODDITY_CHANCE)
            for rule in _RULES
        },
        _ODDITY_CHANCE,
    ),
    "original": _Analysis(
        partial(_two_answers, SIGNAL_FIRST["original"][0]), {"dprime_2afc": lambda effect: effect / SQRT2}
    ),
    "similarity": _Analysis(_ratings, {"same_performer_effect": float}),
}


@dataclass(frozen=True, eq=False)
class ParadigmResults:
    """`conditions` has a row per condition and measure. `contrasts` is on the scale of the effect."""

    fit: GlmmFit
    table: pd.DataFrame
    varies_over: list[str]
    conditions: pd.DataFrame
    contrasts: pd.DataFrame

    @property
    def shrunk(self) -> bool:
        return self.fit.prior_sd is not None


def analyse_paradigm(
    paradigm: str, trials: pd.DataFrame, contrasts: Contrasts | None = None
) -> ParadigmResults:
    analysis = ANALYSES[paradigm]
    table, fixed = analysis.prepare(trials)
    names = list(table["condition"].cat.categories)
    terms, varies_over = random_terms(table)
    fit = fit_or_shrink(probit_model(fixed, terms, table))
    pick = np.eye(len(fit.estimates))[-len(names) :]
    effects = t_tests(fit, pick, most_df(table), pick @ fit.estimates - analysis.chance)
    tests = pd.DataFrame({"condition": names, "effect": effects["estimate"], **effects}).drop(
        columns="p_equivalence"
    )
    bounds = ["estimate", "lower", "upper"]
    conditions = [
        tests.assign(measure=measure, **tests[bounds].map(convert))
        for measure, convert in analysis.measures.items()
    ]
    labels, weights = planned_contrasts(names, contrasts)
    differences = pd.DataFrame(labels | t_tests(fit, weights @ pick, most_df(table))).drop(
        columns="p_equivalence"
    )
    return ParadigmResults(fit, table, varies_over, pd.concat(conditions, ignore_index=True), differences)
