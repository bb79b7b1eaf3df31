"""A formula and a table as the arrays of a model, with lme4's names and conventions."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import formulaic
import numpy as np
import pandas as pd

from deadpan.analysis.perception.glmm.formula import Bar, Term, parse_formula
from deadpan.analysis.perception.glmm.syntax import Node
from deadpan.analysis.perception.glmm.variables import Factor, Values, Variables, as_factor, finite
from deadpan.core.errors import DeadpanError
from deadpan.music.arrays import Floats, Ints

MOST_COLUMNS = 500
_WORTH_MERGING = 1000
_INTERCEPT = "(Intercept)"
_PART = re.compile(r"v(\d+)(?:\[(?:T\.)?(\d+)\])?")
Part = tuple[int, int]  # a variable, and one of its levels or columns


@dataclass(frozen=True, eq=False)
class RandomTerm:
    """Correlated effects `z` (cells by effects) that vary over the levels of one group."""

    group: str
    levels: list[str]
    codes: Ints
    names: list[str]
    z: Floats


@dataclass(frozen=True, eq=False)
class Design:
    """Rows of the table that are alike in every predictor may share a cell; `cells` gives each row's.

    `successes` and `trials` are by row, and the other arrays by cell.
    """

    formula: str
    successes: Floats
    trials: Floats
    cells: Ints
    x: Floats
    names: list[str]
    offset: Floats
    terms: list[RandomTerm]
    dropped_rows: int
    notes: list[str]


def _response(parts: tuple[Node, ...], variables: Variables) -> tuple[Floats, Floats, list[str]]:
    if len(parts) == 1 and isinstance(factor := variables(parts[0]), Factor):
        if len(factor.levels) != 2:
            raise DeadpanError(f"The response '{parts[0]}' must have two values, not {factor.levels[:6]}.")
        note = (
            f"The model is of the chance that {parts[0]} is '{factor.levels[1]}', not '{factor.levels[0]}'."
        )
        return factor.codes.astype(float), np.ones(variables.rows), [note]
    counts = [finite(variables.numbers(part), part) for part in parts]
    both = np.array(counts if len(counts) == 2 else [counts[0], 1 - counts[0]])
    if (np.abs(both.round()) != both).any() or not 0 < both.max() < 1e12:
        raise DeadpanError(
            "The response must be 0 or 1, or whole counts given as cbind(successes, failures)."
        )
    return both[0], both[0] + both[1], []


def _combinations(factors: Iterable[Factor]) -> tuple[Ints, Ints]:
    """Each row's combination of levels, numbered in sorted order, and a row that has each."""
    codes: Ints = np.zeros(1, dtype=int)
    count = 1
    for factor in factors:
        codes, count = codes * len(factor.levels) + factor.codes, count * len(factor.levels)
        if count > 2**31:
            codes, count = np.unique(codes, return_inverse=True)[1], len(codes)
    _, examples, codes = np.unique(codes, return_index=True, return_inverse=True)
    return codes, examples


@lru_cache(maxsize=256)
def _coding(terms: tuple[tuple[int, ...], ...], kinds: tuple[tuple[bool, int], ...]) -> list[list[Part]]:
    """The parts that each column multiplies. `kinds` says if each variable is a factor, and its width.

    formulaic codes the contrasts. They do not depend on the values, so it sees one row, under safe names.
    """
    named = {
        f"v{n}": pd.Categorical([0], range(width)) if factor else np.ones((1, width))
        for n, (factor, width) in enumerate(kinds)
    }
    formula = formulaic.Formula([":".join(f"v{n}" for n in term) or "1" for term in terms])
    frame = pd.DataFrame({name: column for name, column in named.items() if column.ndim == 1}, [0])
    matrix = formula.get_model_matrix(frame, context=named, output="numpy", na_action="ignore")
    return [
        [(int(variable), int(part or 0)) for variable, part in _PART.findall(name)]
        for name in matrix.model_spec.column_names
    ]


class _Cells:
    """The value of each variable in each cell."""

    def __init__(self, variables: Variables, nodes: list[Node], predictors: list[str]) -> None:
        self.of_row = np.arange(variables.rows)
        self.values = {node: variables(node) for node in nodes}
        self.count = variables.rows
        if variables.rows > _WORTH_MERGING and predictors:
            columns = (variables.columns[name] for name in dict.fromkeys(predictors))
            self.of_row, rows = _combinations(
                column if isinstance(column, Factor) else Factor(*pd.factorize(column)) for column in columns
            )
            self.count = len(rows)
            for node, value in self.values.items():
                self.values[node] = (
                    Factor(value[0][rows], value[1]) if isinstance(value, Factor) else value[rows]
                )

    def _predictor(self, node: Node) -> tuple[Ints | Floats, list[str]]:
        """A factor's codes or a matrix of numbers, and the name of each level or column."""
        value, name = self.values[node], str(node)
        if not isinstance(value, Factor) and value.dtype != bool:
            numbers = finite(value.astype(float), node).reshape(self.count, -1)
            return numbers, [name] if value.ndim == 1 else [f"{name}{n + 1}" for n in range(value.shape[1])]
        codes, levels = as_factor(value)
        if not 2 <= len(levels) <= MOST_COLUMNS:
            raise DeadpanError(
                f"A predictor that holds text needs 2 to {MOST_COLUMNS} different values, and '{node}' has "
                f"{len(levels)}, such as '{levels[-1]}'. Drop it, or correct it if it should hold numbers."
            )
        return codes, [name + level for level in levels]

    def matrix(self, terms: list[Term]) -> tuple[Floats, list[str]]:
        if terms == [()]:
            return np.ones((self.count, 1)), [_INTERCEPT]
        nodes = list(dict.fromkeys(node for term in terms for node in term))
        ready = [self._predictor(node) for node in nodes]
        numbered = tuple(tuple(map(nodes.index, term)) for term in terms)
        if sum(math.prod(max(len(ready[n][1]) - 1, 1) for n in term) for term in numbered) > MOST_COLUMNS:
            raise DeadpanError(f"The model has more than {MOST_COLUMNS} coefficients. Use fewer terms.")
        coding = _coding(numbered, tuple((values.ndim == 1, len(names)) for values, names in ready))
        columns = np.ones((len(coding), self.count))
        for column, parts in zip(columns, coding, strict=True):
            for variable, part in parts:
                values = ready[variable][0]
                column *= values == part if values.ndim == 1 else values[:, part]
        return columns.T, [":".join(ready[n][1][m] for n, m in parts) or _INTERCEPT for parts in coding]

    def _group(self, node: Node) -> Factor:
        value: Values = self.values[node]
        if not isinstance(value, Factor):
            if value.ndim > 1:
                raise DeadpanError(f"'{node}' has several columns, so it cannot be a group.")
            value = as_factor(finite(value, node))
        return value

    def random_term(self, bar: Bar) -> RandomTerm:
        group, factors = ":".join(map(str, bar.groups)), [self._group(node) for node in bar.groups]
        codes, levels = factors[0]
        if len(factors) > 1:
            codes, rows = _combinations(factors)
            labels = [[factor.levels[code] for code in factor.codes[rows].tolist()] for factor in factors]
            levels = [":".join(parts) for parts in zip(*labels, strict=True)]
        if len(levels) < 2:
            raise DeadpanError(f"'{group}' has only one level, so it cannot have a variance. Drop its term.")
        z, names = self.matrix(bar.effects)
        return RandomTerm(group, levels, codes, names, z)


def build_design(formula: str, data: pd.DataFrame) -> Design:
    """Rows with a missing value in a column of the formula are dropped, and counted."""
    parsed = parse_formula(formula)
    left, right = parsed.columns
    variables = Variables(data, left + right)
    successes, trials, notes = _response(parsed.response, variables)
    cells = _Cells(variables, parsed.variables, right)
    offset = np.zeros(cells.count)
    if parsed.offsets:
        offset[cells.of_row] = sum(finite(variables.numbers(node), node) for node in parsed.offsets)
    random = [cells.random_term(bar) for bar in parsed.bars]
    x, names = cells.matrix(parsed.fixed)
    dropped = len(data) - variables.rows
    return Design(formula, successes, trials, cells.of_row, x, names, offset, random, dropped, notes)
