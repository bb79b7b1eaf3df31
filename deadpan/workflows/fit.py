"""Any binomial mixed model, on data frames, tables in files, or a study's trials."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from deadpan.analysis.perception.foreign.files import Source
from deadpan.analysis.perception.glmm.bootstrap import bootstrap_estimates, percentile_intervals
from deadpan.analysis.perception.glmm.design import Design, build_design
from deadpan.analysis.perception.glmm.fit import Model
from deadpan.analysis.perception.glmm.formula import parse_formula
from deadpan.analysis.perception.glmm.inference import compare_models
from deadpan.analysis.perception.glmm.links import Link
from deadpan.analysis.perception.glmm.lme4 import fit_with_lme4
from deadpan.analysis.perception.glmm.result import GlmmFit
from deadpan.core.errors import DeadpanError, blaming
from deadpan.workflows.fit_table import fit_table

Sources = Source | Sequence[Source]


def _read(table: Sources, formulas: Sequence[str], options: dict[str, Any]) -> tuple[pd.DataFrame, list[str]]:
    """The table, and the columns that the formulas name."""
    if not all(isinstance(formula, str) for formula in formulas):
        raise DeadpanError("Give the table first, and then the formula as text.")
    parsed = [parse_formula(formula) for formula in formulas]
    names = [name for formula in parsed for side in formula.columns for name in side]
    bars = [bar for formula in parsed for bar in formula.bars]
    terms = [term for formula in parsed for term in formula.fixed] + [
        term for bar in bars for term in bar.effects
    ]
    groups = {node.value for bar in bars for node in bar.groups if node.kind == "name"}
    labels = groups - {name for term in terms for node in term for name in node.names()}
    sources: Any = table if isinstance(table, list | tuple) else [table]
    return fit_table(sources, list(dict.fromkeys(names)), labels, **options), names


def fit(
    table: Sources,
    formula: str,
    *,
    link: Link = "logit",
    compare: Sequence[str] = (),
    bootstrap: int = 0,
    seed: int = 0,
    **options: Any,
) -> GlmmFit:
    """Fit an lme4 formula. Terms that separation makes infinite are NaN, and listed in `separated`.

    `compare` lists other formulas, for the table of `compare_fits` in `comparison`.
    `bootstrap` is a number of parametric refits, which give `fixed_effects` percentile intervals.
    `options` say which responses to take and how to read them, as for `analyze`.
    """
    data, _ = _read(table, [formula], options)
    model = Model(build_design(formula, data), link)
    found = model.fit_what_is_finite()
    skipped = [
        f"Rows left out ({reason}): {count}." for reason, count in data.attrs.get("dropped", {}).items()
    ]
    found = replace(found, messages=[*filter(None, data.attrs.get("notes", [])), *skipped, *found.messages])
    if compare:
        found = replace(found, comparison=compare_fits(table, [formula, *compare], link=link, **options))
    if not bootstrap:
        return found
    draws = bootstrap_estimates(model, found, Model.fit_what_is_finite, bootstrap, seed)
    if failed := int(np.isnan(draws).any(axis=1).sum()):
        found.messages.append(
            f"{failed} refits had an infinite or unsure estimate, which widens its interval."
        )
    return replace(found, bootstrap=percentile_intervals(draws))


def fit_lme4(table: Sources, formula: str, *, link: Link = "logit", **options: Any) -> dict[str, Any]:
    """The same fit by R's lme4: `logLik`, `singular`, `fixed_effects`, `messages` and `version`."""
    return fit_with_lme4(formula, _read(table, [formula], options)[0], link)


def _nested(small: Design, large: Design) -> bool:
    inner = np.column_stack([small.x[small.cells], small.offset[small.cells] - large.offset[large.cells]])
    outer = large.x[large.cells] / np.abs(large.x).max(axis=0).clip(1e-300)
    left = inner - outer @ np.linalg.lstsq(outer, inner)[0]
    return bool((np.abs(left) <= 1e-7 * np.abs(inner).max(axis=0)).all()) and all(
        any(term.group == other.group and set(term.names) <= set(other.names) for other in large.terms)
        for term in small.terms
    )


def compare_fits(
    table: Sources, formulas: Sequence[str], *, link: Link = "logit", **options: Any
) -> pd.DataFrame:
    """An AIC table, on the rows that every formula can use.

    Each model that is nested in the one with the most parameters has its likelihood-ratio test against it.
    """
    if len({parse_formula(formula).response for formula in formulas}) != 1:
        raise DeadpanError("Only models of one response can be compared.")
    data, names = _read(table, formulas, options)
    data = data.dropna(subset=[name for name in names if name in data])
    designs, fits = {}, {}
    for formula in formulas:
        with blaming(formula):
            designs[formula] = build_design(formula, data)
            fits[formula] = Model(designs[formula], link).fit_what_is_finite()
    largest = max(fits, key=lambda formula: fits[formula].df)
    compared = compare_models(fits, against=largest)
    apart = [not _nested(designs[formula], designs[largest]) for formula in compared["model"]]
    compared.loc[apart, ["chi2", "df", "p"]] = np.nan
    return compared
