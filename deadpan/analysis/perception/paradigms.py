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
from deadpan.analysis.perception.glmm.fit import Model
from deadpan.analysis.perception.glmm.inference import t_tests
from deadpan.analysis.perception.glmm.ordinal import OrdinalModel
from deadpan.analysis.perception.glmm.result import GlmmFit
from deadpan.analysis.perception.measures import Contrasts, planned_contrasts
from deadpan.analysis.perception.responses import SIGNAL_FIRST
from deadpan.analysis.perception.sdt import SQRT2, dprime_forced_choice

_ODDITY_CHANCE = float(ndtri(1 / 3))


def _two_answers(signal: str, trials: pd.DataFrame) -> tuple[pd.DataFrame, Model]:
    """The slope is z(hits) - z(false alarms), so a liking for one answer does not lower it."""
    table = model_table(trials, signal)
    return table, probit_model(fixed_terms(table), random_terms(table)[0], table)


def _accuracy(trials: pd.DataFrame) -> tuple[pd.DataFrame, Model]:
    table = item_table(trials).assign(said_signal=trials["correct"].to_numpy(int))
    fixed = "0 + condition" if table["condition"].nunique() > 1 else "1"
    return table, probit_model(fixed, random_terms(table)[0], table)


def _ratings(trials: pd.DataFrame) -> tuple[pd.DataFrame, Model]:
    """One scale serves all conditions, so rating a whole condition higher does not change its effect."""
    same = np.where(trials["performer_1"] == trials["performer_2"], "same", "different")
    table = model_table(trials.assign(correct_answer=same), "same").drop(columns="said_signal")
    table["rating"] = trials["response"].to_numpy().astype(int)
    fixed = "condition + condition:signal" if table["condition"].nunique() > 1 else "signal"
    return table, OrdinalModel(" + ".join([f"rating ~ {fixed}", *random_terms(table)[0]]), table)


def _through_accuracy(task: str, to_z: Callable[[float], float]) -> Callable[[float], float]:
    return lambda effect: dprime_forced_choice(task, float(ndtr(to_z(effect))))


@dataclass(frozen=True)
class _Analysis:
    """The table and its model, whose last coefficients less `chance` are the conditions' effects."""

    prepare: Callable[[pd.DataFrame], tuple[pd.DataFrame, Model]]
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
    table, model = analysis.prepare(trials)
    names = list(table["condition"].cat.categories)
    fit, varies_over = fit_or_shrink(model), random_terms(table)[1]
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
