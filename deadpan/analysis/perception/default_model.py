"""The default probit mixed model of a two-answer task: its table, its formula, and its fit."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd

from deadpan.analysis.perception.glmm.design import build_design
from deadpan.analysis.perception.glmm.fit import Model, Separation
from deadpan.analysis.perception.glmm.prior import Prior
from deadpan.analysis.perception.glmm.result import GlmmFit
from deadpan.core.errors import DeadpanError
from deadpan.music.arrays import Floats
from deadpan.study.rows import UNKNOWN_GROUP

PRIOR = Prior(sd=2.5, spread_sd=0.35, apart_sd=1.5)
PRIOR_METHOD = (
    f"As some rates, pooled or of single listeners, were at or near 0 or 1, the fit had normal priors, with SD {PRIOR.sd} on the conditions' mean, "
    f"{PRIOR.apart_sd} on their departures from it and {PRIOR.spread_sd} on the random effects' SDs (probit scale)."
)
ONE_CONDITION = "all"
_UNWAVERING_SHARE = 0.2


def _labels(column: pd.Series) -> pd.Categorical:
    """In order of appearance, unless the column has an order. Missing values share a label."""
    if isinstance(column.dtype, pd.CategoricalDtype) and column.notna().all():
        return column.cat.remove_unused_categories().cat.rename_categories(str).array
    return pd.Categorical.from_codes(*pd.factorize(column.astype("string").fillna(UNKNOWN_GROUP).astype(str)))


def item_table(trials: pd.DataFrame) -> pd.DataFrame:
    """`participant`, `condition` and `group`, and where the trials have them `excerpt` and the `pair` of performers."""
    table = pd.DataFrame({"participant": _labels(trials["participant"]), "condition": ONE_CONDITION})
    table["condition"] = _labels(trials.get("condition", table["condition"]))
    table["group"] = _labels(trials.get("group", pd.Series(UNKNOWN_GROUP, table.index)))
    if "excerpt" in trials:
        table["excerpt"] = _labels(trials["excerpt"])
    if {"performer_1", "performer_2"} <= set(trials.columns):
        heard = trials.filter(regex=r"^performer_\d+$").to_numpy(object).tolist()
        table["pair"] = _labels(pd.Series([" & ".join(sorted(set(map(str, names)))) for names in heard]))
    return table


def model_table(trials: pd.DataFrame, signal: str = "different") -> pd.DataFrame:
    """With `signal` coded ±0.5, a condition's slope is its yes/no d′ and its intercept is -c."""
    table = item_table(trials).assign(
        signal=np.where(trials["correct_answer"].astype(str) == signal, 0.5, -0.5),
        said_signal=(trials["response"].astype(str) == signal).to_numpy(int),
    )
    kinds = table.groupby("condition", observed=True)["signal"].nunique()
    if (kinds < 2).any():
        raise DeadpanError(
            f"'{kinds.idxmin()}' has not had trials both with and without the right answer '{signal}' yet, "
            "so it has no d′. Collect more data, or leave it out. Conditions that share one baseline need "
            "'deadpan fit' with a formula of your own."
        )
    return table


def random_terms(table: pd.DataFrame) -> tuple[list[str], list[str]]:
    """The random terms, and the groups that they generalise over.

    Bias, and sensitivity if the table has a `signal`, vary over listeners and items, overall and within
    each condition. A term is left out where the design cannot tell it from another.
    """

    def count(*columns: str) -> int:
        return int(table.groupby(list(columns), observed=True).ngroups)

    groups = [name for name in ("participant", "excerpt", "pair") if name in table and count(name) > 1]
    if "pair" in groups and sum(" & " in pair for pair in table["pair"].unique()) < 2:
        groups.remove("pair")
    terms = []
    for group in groups:
        for columns in ([group], [group, "condition"])[: 1 + (count(group, "condition") > count(group))]:
            # A pair is always same or always different, so it has no slope.
            slope = "signal" in table and count(*columns, "signal") > count(*columns)
            terms.append(f"({'1 + signal ||' if slope else '1 |'} {':'.join(columns)})")
    return terms, groups


def fixed_terms(table: pd.DataFrame, cell: str = "condition") -> str:
    """An intercept for each cell, and then a slope for each."""
    return f"0 + {cell} + {cell}:signal" if table[cell].nunique() > 1 else "signal"


def probit_model(fixed: str, terms: list[str], table: pd.DataFrame) -> Model:
    return Model(build_design("said_signal ~ " + " + ".join([fixed, *terms]), table), "probit")


def most_df(table: pd.DataFrame) -> float:
    return table["participant"].nunique() - 1 or np.inf


def _is_near_ceiling(model: Model, successes: Floats | None) -> bool:
    """Whether some kind of trial got one of the answers only a handful of times, or many listeners never waver."""
    design = model.design
    yes = design.successes if successes is None else successes
    kind = np.unique(design.x, axis=0, return_inverse=True)[1][design.cells]
    answers = pd.DataFrame({"yes": yes, "no": design.trials - yes})
    pooled = answers.groupby(kind).sum()
    if (pooled.min(axis=1) < np.minimum(10, pooled.sum(axis=1) / 10)).any():
        return True
    listeners = (term.codes[design.cells] for term in design.terms if term.group == "participant")
    rarer = answers.groupby([next(listeners, 0 * kind), kind]).sum().min(axis=1)
    return bool((rarer.groupby(level=0).max() == 0).mean() >= _UNWAVERING_SHARE)


def _is_unsteady(fit: GlmmFit) -> bool:
    spreads = (abs(term.root[0, 0]) / (1 + (term.names == ["signal"])) for term in fit.random_effects)
    df = fit.satterthwaite(np.eye(len(fit.names)))[1]
    return not fit.converged or max(spreads, default=0) > 0.5 or df.min() < 3


def fit_or_shrink(model: Model, successes: Floats | None = None, *, in_cells: bool = True) -> GlmmFit:
    """Under separation, or where a few errors would decide the variances, weak priors steady the fit.

    Its `prior_sd` says so. Without `in_cells` the predictors are continuous, and only separation counts.
    """
    with suppress(Separation):
        fit = model.fit(successes)
        if not (in_cells and _is_unsteady(fit) and _is_near_ceiling(model, successes)):
            return fit
    kinds = [
        re.sub(r"^(condition|cell).*?(:signal)?$", r"\1\2", name, flags=re.DOTALL) for name in model.names
    ]
    return model.fit(successes, prior=PRIOR._replace(kinds=kinds))
