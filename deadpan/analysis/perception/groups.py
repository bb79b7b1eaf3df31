"""Sensitivity and bias by group of listeners."""

import numpy as np
import pandas as pd

from deadpan.analysis.perception.default_model import fit_or_shrink, fixed_terms, probit_model, random_terms
from deadpan.analysis.perception.measures import Tables, Task, against_first
from deadpan.study.rows import UNKNOWN_GROUP

_TESTS = ["measure", "estimate", "lower", "upper", "df", "p", "p_holm", "p_equivalence", "equivalent"]


def compare_groups(
    table: pd.DataFrame, task: Task, margin: float, notes: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A second model, of the listeners whose group is known, with a cell for each group and condition."""
    table = table[table["group"] != UNKNOWN_GROUP]
    sizes = table.groupby("group", observed=True)["participant"].nunique()
    kinds = table.groupby(["group", "condition"], observed=False)["signal"].nunique().groupby("group").min()
    names = sorted(name for name, size in sizes.items() if size > 1 and kinds[name] == 2)
    if len(sizes) > 1 and (small := [name for name in sizes.index if name not in names]):
        notes.append(
            f"Not compared as groups, for want of two listeners or of trials in every condition: {', '.join(small)}."
        )
    if len(names) < 2:
        return (
            pd.DataFrame(columns=["group", "condition", *_TESTS]),
            pd.DataFrame(columns=["group", "reference", *_TESTS, "claimed"]),
        )
    table, conditions = table[table["group"].isin(names)], list(table["condition"].cat.categories)
    number = table["group"].cat.set_categories(names).cat.codes.astype(int) * len(conditions)
    table = table.assign(cell=pd.Categorical(number + table["condition"].cat.codes))
    fit = fit_or_shrink(probit_model(fixed_terms(table, "cell"), random_terms(table)[0], table))
    if not fit.converged:
        notes.append("The model of the groups did not converge, so its numbers cannot be trusted.")
    if fit.prior_sd:
        notes.append(
            "In some group a rate is at or near 0 or 1, so weak priors steady the groups' estimates."
        )
    tables = Tables(fit, task, max(table["participant"].nunique() - len(names), 1), margin)
    weights = against_first(len(names)).repeat(len(conditions), axis=1) / len(conditions)
    return (
        tables.cells({"group": np.repeat(names, len(conditions)), "condition": conditions * len(names)}),
        tables.contrasts({"group": names[1:], "reference": names[0]}, weights),
    )
