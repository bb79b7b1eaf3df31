"""The values of a formula's variables: a table's columns, and functions of them."""

import operator
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from deadpan.analysis.perception.glmm.syntax import Node
from deadpan.core.errors import DeadpanError, suggest
from deadpan.music.arrays import Floats, Ints

_LABELS = pd.StringDtype, pd.CategoricalDtype
_SHORT = 1000  # rows; a shorter column is coded sooner than pandas can be called


class Factor(NamedTuple):
    """The first level is the reference. While a table is read, a missing value has the code -1."""

    codes: Ints
    levels: list[str]

    def trimmed(self) -> Factor:
        """Without the levels that do not occur."""
        used = np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:] > 0
        if used.all():
            return self
        return Factor((used.cumsum() - 1)[self.codes], [self.levels[i] for i in np.flatnonzero(used)])


Values = Factor | np.ndarray


def _label(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def as_factor(values: Values) -> Factor:
    if isinstance(values, Factor):
        return values
    if values.dtype == bool:
        return Factor(values.astype(int), ["FALSE", "TRUE"]).trimmed()
    codes, levels = pd.factorize(values, sort=True)
    return Factor(codes, [_label(level) for level in levels.tolist()])


def _text(array: Any) -> Factor:
    if len(array) > _SHORT or not isinstance(array.dtype, pd.StringDtype):
        codes, found = pd.factorize(array)
        # 1 and "1" are one level, as when tables from two programs are stacked.
        factor = _sorted([*(_label(level) for level in found), None])
        return Factor(factor.codes[codes], factor.levels)
    return _sorted(array.tolist())


def _sorted(cells: list[Any]) -> Factor:
    """What is not text is missing."""
    levels = sorted({cell for cell in cells if isinstance(cell, str)}, key=_alphabetical)
    code = {level: n for n, level in enumerate(levels)}
    return Factor(np.array([code.get(cell, -1) for cell in cells], dtype=int), levels)


def _alphabetical(level: str) -> tuple[str, str]:
    """Ignoring case, as R sorts in an English locale."""
    return level.casefold(), level.swapcase()


def _plain(column: pd.Series) -> Any:
    """Objects as the type that they share. Decimals are numbers, as are numbers mixed with their own text."""
    column = column.astype(object).convert_dtypes()
    if pd.api.types.infer_dtype(column) in ("decimal", "mixed", "mixed-integer", "mixed-integer-float"):
        with suppress(ValueError, TypeError):
            numbers = pd.to_numeric(column, dtype_backend="numpy_nullable")
            if numbers.nunique() == len(set(map(_label, column.dropna().unique()))):  # 1 is not "01"
                return numbers.array
    return column.values


def _column(column: pd.Series) -> tuple[Values, Any]:
    """Its values, and which of them are missing."""
    if (array := column.values).dtype.kind == "O" and not isinstance(array.dtype, _LABELS):
        array = _plain(column)
    if array.dtype.kind == "m":
        array = pd.Series(array).dt.total_seconds().values
    if array.dtype.kind in "biuf":
        if isinstance(array, np.ndarray):
            return array, array != array
        values = np.asarray(array.fillna(False if array.dtype.kind == "b" else 0))
        return values, np.asarray(array.isna()) | (values != values)
    if isinstance(array, pd.Categorical):
        factor = Factor(array.codes.astype(int), [str(level) for level in array.categories])
        return factor.trimmed(), factor.codes < 0
    return (factor := _text(array)), factor.codes < 0


def read_columns(data: pd.DataFrame, names: list[str]) -> tuple[dict[str, Values], int]:
    """The named columns, in the rows where none of them is missing, and the number of those rows."""
    columns: dict[str, Values] = {}
    missing: Any = False
    for name in dict.fromkeys(names):
        if (column := data.get(name)) is None:
            raise DeadpanError(f"The table has no column '{name}'. {suggest(name, map(str, data.columns))}")
        if not isinstance(column, pd.Series):
            raise DeadpanError(f"The table has several columns called '{name}'. Rename them.")
        columns[name], gaps = _column(column)
        missing = missing | gaps
    rows = len(data) - (dropped := int(np.count_nonzero(missing)))
    if not rows:
        raise DeadpanError("No row has a value in every column of the formula.")
    if dropped:
        for name, values in columns.items():
            columns[name] = (
                Factor(values[0][~missing], values[1]).trimmed()
                if isinstance(values, Factor)
                else values[~missing]
            )
    return columns, rows


def _poly(x: Floats, degree: Floats) -> Floats:
    if not 1 <= degree[0] < min(len(np.unique(x)), 20):
        raise DeadpanError(
            "The degree of poly() must be 1 to 19, and less than the number of different values."
        )
    basis, triangle = np.linalg.qr(np.vander((x - x.mean()) / x.std(), int(degree[0]) + 1, increasing=True))
    return (basis * np.sign(triangle.diagonal()))[:, 1:]


def _relevel(factor: Factor, reference: str) -> Factor:
    if reference not in factor.levels:
        raise DeadpanError(f"relevel() finds no level '{reference}'. {suggest(reference, factor.levels)}")
    order = np.argsort([level != reference for level in factor.levels], kind="stable")
    return Factor(np.argsort(order)[factor.codes], [factor.levels[i] for i in order])


_ARITHMETIC: dict[tuple[str, int], Callable[..., Any]] = {
    **{(name, 1): getattr(np, name) for name in ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs")},
    ("scale", 1): lambda x: (x - x.mean()) / np.sqrt(x.var() * len(x) / np.float64(len(x) - 1)),
    ("poly", 2): _poly,
    ("as.numeric", 1): np.positive,
    ("+", 1): np.positive,
    ("-", 1): np.negative,
    ("+", 2): np.add,
    ("-", 2): np.subtract,
    ("*", 2): np.multiply,
    ("/", 2): np.divide,
    ("^", 2): np.power,
    ("&", 2): np.logical_and,
    ("|", 2): np.logical_or,
    ("==", 2): operator.eq,
    ("!=", 2): operator.ne,
    ("<", 2): operator.lt,
    (">", 2): operator.gt,
    ("<=", 2): operator.le,
    (">=", 2): operator.ge,
}
FUNCTIONS = ["I", "factor", "as.factor", "relevel", *(name for name, _ in _ARITHMETIC if name[0].isalpha())]


class Variables:
    """Evaluates expressions over the complete rows of a table."""

    def __init__(self, data: pd.DataFrame, names: list[str]) -> None:
        self.columns, self.rows = read_columns(data, names)

    def numbers(self, node: Node) -> Floats:
        values = self.single(node)
        if isinstance(values, Factor):
            raise DeadpanError(
                f"'{node}' holds text, such as '{values.levels[-1]}', where numbers are needed."
            )
        return values.astype(float)

    def single(self, node: Node) -> Values:
        values = self(node)
        if not isinstance(values, Factor) and values.ndim > 1:
            raise DeadpanError(f"'{node}' has several columns, so it can only be a predictor by itself.")
        return values

    def __call__(self, node: Node) -> Values:
        if node.kind == "name":
            return self.columns[node.value]
        if node.kind == "number":
            return np.full(self.rows, float(node.value))
        name = node.value if node.kind == "call" else node.kind
        named = {"relevel": "ref", "poly": "degree"}.get(name)
        args = [arg.args[1] if arg.kind == "=" and arg.args[0].value == named else arg for arg in node.args]
        form = name, len(args)
        if form in (("(", 1), ("I", 1)):
            return self(args[0])
        if form in (("factor", 1), ("as.factor", 1)):
            return as_factor(self.single(args[0]))
        if form == ("relevel", 2):
            return _relevel(as_factor(self.single(args[0])), args[1].value)
        if form in (("==", 2), ("!=", 2)) and args[1].kind == "text":
            codes, levels = as_factor(self.single(args[0]))
            if args[1].value not in levels:
                raise DeadpanError(f"'{args[0]}' is never {args[1]}. {suggest(args[1].value, levels[:50])}")
            return _ARITHMETIC[form](codes, levels.index(args[1].value))
        if form not in _ARITHMETIC:
            raise DeadpanError(
                f"'{node}' cannot be used there, or with those options. Compute it as a column."
            )
        numbers = [self.numbers(arg) for arg in args]
        with np.errstate(all="ignore"):
            return _ARITHMETIC[form](*(finite(x, arg) for x, arg in zip(numbers, args, strict=True)))


def finite(values: Floats, name: object) -> Floats:
    if not np.isfinite(values).all():
        raise DeadpanError(
            f"'{name}' has infinite or undefined values. Remove those rows, or change the term."
        )
    return values
