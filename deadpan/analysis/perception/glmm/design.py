"""A formula and a table as the arrays of a model, with lme4's names and conventions."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from formulaic import Formula
from formulaic.errors import FormulaicError
from formulaic.transforms import TRANSFORMS

from deadpan.analysis.perception.glmm.formula import Bar, parse_formula
from deadpan.core.errors import DeadpanError, suggest
from deadpan.music.arrays import Floats, Ints

_R_NAMES = {"factor": TRANSFORMS["C"], "sqrt": np.sqrt, "abs": np.abs}


@dataclass(frozen=True, eq=False)
class RandomTerm:
    """Correlated effects `z` (rows by effects) that vary over the levels of one group."""

    group: str
    levels: list[str]
    codes: Ints
    names: list[str]
    z: Floats


@dataclass(frozen=True, eq=False)
class Design:
    successes: Floats
    trials: Floats
    x: Floats
    names: list[str]
    terms: list[RandomTerm]
    dropped_rows: int = 0


def _matrix(formula: Formula, data: pd.DataFrame) -> tuple[Floats, list[str]]:
    matrix = formula.get_model_matrix(data, context=_R_NAMES, output="numpy", na_action="raise")
    names = [
        "(Intercept)" if name == "Intercept" else re.sub(r"\[(?:T\.)?(.*?)\](?=:|$)", r"\1", name)
        for name in matrix.model_spec.column_names
    ]
    values = np.asarray(matrix, dtype=float)
    for name, finite in zip(names, np.isfinite(values).all(axis=0), strict=True):
        if not finite:
            raise DeadpanError(f"'{name}' has infinite values. Remove those rows.")
    return values, names


def _as_factors(data: pd.DataFrame) -> pd.DataFrame:
    """Text becomes a factor whose first level, alphabetically and ignoring case as R does, is the reference."""
    data = data.copy()
    for name, column in data.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            data[name] = column.cat.remove_unused_categories()
        elif not pd.api.types.is_numeric_dtype(column := column.infer_objects()):
            text = column.astype(str)
            data[name] = pd.Categorical(
                text, sorted(text.unique(), key=lambda s: (s.casefold(), s.swapcase()))
            )
        else:
            data[name] = column
    return data


def _response(parts: list[str], data: pd.DataFrame) -> tuple[Floats, Floats]:
    name = parts[0].strip("`")
    if len(parts) == 1 and name in data and isinstance(data[name].dtype, pd.CategoricalDtype):
        if len(levels := data[name].cat.categories) != 2:
            raise DeadpanError(f"The response '{name}' must have two values, not {list(levels[:6])}.")
        return data[name].cat.codes.to_numpy(float), np.ones(len(data))
    counts = np.hstack([_matrix(Formula(f"0 + I({part})"), data)[0] for part in parts])
    if len(parts) == 1:
        counts = np.hstack([counts, 1 - counts])
    if counts.shape[1] != 2 or (counts < 0).any() or (counts % 1).any():
        raise DeadpanError(
            "The response must be 0 or 1, or whole counts given as cbind(successes, failures)."
        )
    return counts[:, 0], counts.sum(axis=1)


def _random_terms(bar: Bar, data: pd.DataFrame) -> list[RandomTerm]:
    grouped = data.groupby(list(bar.groups), observed=True)
    levels = [":".join(map(str, np.atleast_1d(level))) for level in grouped.size().index]
    group, codes = ":".join(bar.groups), grouped.ngroup().to_numpy()
    if len(levels) < 2:
        raise DeadpanError(f"'{group}' has only one level, so it cannot have a variance. Drop its term.")
    effects = Formula(bar.effects)
    parts = [effects] if bar.correlated else [Formula([term]) for term in effects]
    matrices = [_matrix(part, data) for part in parts]
    return [RandomTerm(group, levels, codes, names, z) for z, names in matrices if names]


def build_design(formula: str, data: pd.DataFrame) -> Design:
    """Rows with a missing value in a column of the formula are dropped, and counted."""
    parsed = parse_formula(formula)
    try:
        fixed = Formula(parsed.fixed)
        parts = [fixed, *(Formula(f"I({part})") for part in parsed.response)]
        parts += [Formula(bar.effects) for bar in parsed.bars]
        used = {str(name) for part in parts for name in part.required_variables} - set(_R_NAMES)
        used |= {name for bar in parsed.bars for name in bar.groups}
        for name in sorted(used - set(data.columns)):
            raise DeadpanError(f"The table has no column '{name}'. {suggest(name, map(str, data.columns))}")
        complete = _as_factors(data[sorted(used)].dropna())
        if complete.empty:
            raise DeadpanError("No row has a value in every column of the formula.")
        return Design(
            *_response(parsed.response, complete),
            *_matrix(fixed, complete),
            [term for bar in parsed.bars for term in _random_terms(bar, complete)],
            len(data) - len(complete),
        )
    except (FormulaicError, SyntaxError, ValueError) as error:
        raise DeadpanError(f"The formula '{formula}' cannot be used: {str(error).splitlines()[0]}") from None
