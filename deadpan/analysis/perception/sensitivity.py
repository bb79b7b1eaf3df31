"""The default analysis of a two-answer task: sensitivity and bias from a probit mixed model of the response."""

from contextlib import suppress
from dataclasses import dataclass
from typing import get_args

import numpy as np
import pandas as pd

from deadpan.analysis.perception.default_model import (
    PRIOR_METHOD,
    fit_or_shrink,
    fixed_terms,
    model_table,
    most_df,
    probit_model,
    random_terms,
)
from deadpan.analysis.perception.glmm.bootstrap import bootstrap_estimates
from deadpan.analysis.perception.glmm.fit import Model, Separation
from deadpan.analysis.perception.glmm.inference import ALPHA, REML_METHOD, compare_models
from deadpan.analysis.perception.glmm.result import GlmmFit, effects_text
from deadpan.analysis.perception.groups import compare_groups
from deadpan.analysis.perception.measures import (
    MEASURES,
    Contrasts,
    Tables,
    Task,
    planned_contrasts,
    values,
)
from deadpan.core.errors import DeadpanError, suggest

FULL_MODEL = "full"
_OVER = {"participant": "listeners", "excerpt": "excerpts", "pair": "pairs of performers"}


@dataclass(frozen=True, eq=False)
class Sensitivity:
    """docs/statistics.md describes the tables. `table` is what `fit` was fitted to."""

    fit: GlmmFit
    table: pd.DataFrame
    task: Task
    signal: str
    margin: float
    varies_over: list[str]
    conditions: pd.DataFrame
    contrasts: pd.DataFrame
    groups: pd.DataFrame
    group_contrasts: pd.DataFrame
    listeners: pd.DataFrame
    comparison: pd.DataFrame
    notes: list[str]

    def __repr__(self) -> str:
        left_out = ["df", "p", "p_equivalence"]
        tables = (table.drop(columns=left_out) for table in (self.conditions, self.contrasts) if len(table))
        return "\n".join([*map(effects_text, tables), *self.notes])

    @property
    def measures(self) -> list[str]:
        return MEASURES[self.task]

    @property
    def shrunk(self) -> bool:
        return self.fit.prior_sd is not None

    @property
    def method(self) -> str:
        over = " and ".join(_OVER[group] for group in self.varies_over)
        sentences = {
            "Responses were analysed with a probit model (maximum likelihood, Laplace approximation), with the "
            f"signal (“{self.signal}”) coded ±0.5, which gives each condition a d′ and a criterion c.": True,
            f"They varied at random over {over}, without correlations ({self.fit.formula}).": over,
            PRIOR_METHOD: self.shrunk,
            "Estimates and planned contrasts were tested with two-sided t tests on Satterthwaite's degrees of "
            f"freedom, at most the number of listeners less one, with Holm's correction (α = {ALPHA}).": True,
            REML_METHOD: over,
            "Same/different d′ was derived by the delta method, and a difference in sensitivity was claimed only "
            "if it was significant for both the yes/no and the differencing d′.": self.task
            == "same-different",
            f"Equivalence was tested with two one-sided tests against ±{self.margin:g} in d′.": True,
        }
        return " ".join(sentence for sentence, applies in sentences.items() if applies)


def _answers(trials: pd.DataFrame, signal: str | None, task: Task | None) -> tuple[str, Task]:
    for name in ("participant", "correct_answer", "response"):
        if name not in trials or trials.empty or trials[name].isna().any():
            raise DeadpanError(f"The analysis needs trials, each with a value in the column '{name}'.")
    answers = sorted(
        {str(answer) for name in ("correct_answer", "response") for answer in trials[name].unique()}
    )
    if len(answers) != 2:
        raise DeadpanError(
            f"The right answers and the responses must take the same two values, not {answers[:6]}."
        )
    signal = (
        next((name for name in ("different", "yes") if name in answers), answers[1])
        if signal is None
        else signal
    )
    if signal not in answers:
        raise DeadpanError(f"The signal '{signal}' is not one of the answers. {suggest(signal, answers)}")
    task = task or ("same-different" if answers == ["different", "same"] else "yes-no")
    if task not in get_args(Task):
        raise DeadpanError(f"There is no task '{task}'. {suggest(task, get_args(Task))}")
    if task == "same-different" and signal == "same":
        raise DeadpanError(
            "Same/different d′ needs 'different' as the signal. For 'same', use the task yes-no."
        )
    return signal, task


def _listeners(model: Model, fit: GlmmFit, table: pd.DataFrame, headline: str) -> pd.DataFrame:
    """Each listener's conditional modes, which shrink towards the condition's mean."""
    rows = table[["participant", "condition"]].drop_duplicates().sort_values(["participant", "condition"])
    own = fit.estimates.reshape(2, -1)[:, rows["condition"].cat.codes]
    for (term, _), effects in zip(model.terms, fit.random_effects, strict=True):
        if term.group.startswith("participant"):
            own[int(term.names == ["signal"])] += effects.values[
                term.codes[model.design.cells[rows.index]], 0
            ]
    return rows.assign(**{name: values(name, own.ravel()) for name in (headline, "c")}).reset_index(drop=True)


def _comparison(model: Model, fit: GlmmFit, terms: list[str], table: pd.DataFrame) -> pd.DataFrame:
    smaller = {"no sensitivity": "1"}
    if table["condition"].nunique() > 1:
        smaller = {
            "one d′ for all conditions": "condition + signal",
            "one bias for all conditions": "condition:signal",
            "one d′ and one bias": "signal",
            "no sensitivity": "condition",
        }
    fits = {}
    with suppress(Separation):  # no coefficient at all is finite
        fits[FULL_MODEL] = model.fit_what_is_finite() if fit.prior_sd else fit
        for name, fixed in smaller.items():
            fits[name] = probit_model(fixed, terms, table).fit_what_is_finite()
    return compare_models(fits, against=FULL_MODEL if fits else None).reindex(
        columns=["model", "parameters", "loglik", "aic", "delta_aic", "chi2", "df", "p"]
    )


def estimate_sensitivity(
    trials: pd.DataFrame,
    *,
    signal: str | None = None,
    task: Task | None = None,
    contrasts: Contrasts | None = None,
    margin: float = 0.3,
    bootstrap: int = 0,
    seed: int = 0,
) -> Sensitivity:
    """d′ and bias by condition, group and listener, with planned contrasts and tests of equivalence.

    `trials` needs `participant`, `correct_answer` and `response`, and may have `condition`, `group`, `excerpt`,
    `performer_1` and `performer_2`. `contrasts` maps a name to weights by condition; without it each condition
    is set against the first. `margin` is the smallest d′ that matters, and `bootstrap` a number of refits.
    """
    signal, task = _answers(trials, signal, task)
    if not 0 < margin < np.inf:
        raise DeadpanError("The margin of an equivalence test must be above 0.")
    table = model_table(trials, signal)
    names = list(table["condition"].cat.categories)
    labels, weights = planned_contrasts(names, contrasts)
    terms, varies_over = random_terms(table)
    model = probit_model(fixed_terms(table), terms, table)
    fit = fit_or_shrink(model)
    draws = (
        bootstrap_estimates(model, fit, fit_or_shrink, bootstrap, seed)
        if bootstrap and fit.converged
        else None
    )
    tables, notes = Tables(fit, task, most_df(table), margin, draws), list(fit.messages)
    groups, group_contrasts = compare_groups(table, task, margin, notes)
    return Sensitivity(
        fit=fit,
        table=table,
        task=task,
        signal=signal,
        margin=margin,
        varies_over=varies_over,
        conditions=tables.cells({"condition": names}),
        contrasts=tables.contrasts(labels, weights),
        groups=groups,
        group_contrasts=group_contrasts,
        listeners=_listeners(model, fit, table, MEASURES[task][0]),
        comparison=_comparison(model, fit, terms, table),
        notes=notes,
    )
