"""Reading a table of categories, or of listeners' responses."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from deadpan.core.cells import as_numbers, each, fault, find_name, fold, number
from deadpan.core.errors import DeadpanError
from deadpan.core.tables import read_cells
from deadpan.music.arrays import Floats
from deadpan.music.rhythm.categories import Categories, Category
from deadpan.music.rhythm.space import Ratio, intervals_to_point, read_ratio

_ELLIPSE = ("category", "modal_1", "modal_2", "modal_3", "major", "minor", "angle_deg")
_RESPONSE = ("response", "ioi_1", "ioi_2", "ioi_3")
_COUNT = re.compile(r"n|counts|freq(uency)?|weight|(n|num|number)([ _]of)?[ _.]?(responses|answers)")


def _columns(cells: pd.DataFrame, wanted: Sequence[str]) -> list[pd.Series]:
    return [cells[name] for name in (find_name(name, cells) for name in wanted) if name is not None]


def _numbers(cells: pd.Series, path: Path, *, above: float = 0) -> Floats:
    values = as_numbers(cells, path)
    if (bad := ~(values > above)).any():
        raise fault(cells, bad, path, "must be a number above 0." if above == 0 else "must be a number.")
    return values.to_numpy(dtype=float)


def _ratios(cells: pd.Series, path: Path, *, other: bool = False) -> list[Ratio]:
    ratios = {}
    for cell in cells.unique():
        try:
            ratios[cell] = () if other and fold(cell) == "other" else read_ratio(cell)
        except DeadpanError:
            remedy = "Write three whole numbers, as in 1:2:1" + (", or 'other'." if other else ".")
            raise fault(cells, cells == cell, path, f"is not a rhythm. {remedy}") from None
    return [ratios[cell] for cell in cells]


def _from_ellipses(columns: Sequence[pd.Series], path: Path) -> Categories:
    names, ratios = columns[0], _ratios(columns[0], path)
    if (twice := pd.Series(ratios, names.index).duplicated()).any():
        raise fault(names, twice, path, "is the same rhythm as an earlier row. Keep one of them.")
    *modal, major, minor = (_numbers(column, path) for column in columns[1:6])
    centres, angles = intervals_to_point(np.column_stack(modal)), _numbers(columns[6], path, above=-np.inf)
    listed = tuple(map(Category.from_axes, ratios, centres, major, minor, angles, strict=True))
    if (outside := pd.Series([category.room <= 1 for category in listed], names.index)).any():
        problem = (
            "reaches the map's edge, where an interval is 0. Shorten its half-axes: the map's side is 1."
        )
        raise fault(names, outside, path, problem)
    return Categories(listed, f"read from {path.name}")


def _count_column(cells: pd.DataFrame, path: Path) -> list[str]:
    """The name of the column of counts, if there is one. 'n' may as well number trials or listeners."""
    if name := find_name("count", cells):
        return [name]
    answers = pd.concat(_columns(cells, _RESPONSE), axis=1)
    tallied = not answers.duplicated().any() and answers.iloc[:, 1:].duplicated().any()
    numbers = {name: each(cells[name], number).astype(float) for name in cells.columns.drop(answers.columns)}
    possible = [name for name, n in numbers.items() if n.notna().mean() > 0.5 and n.diff().eq(1).mean() < 0.8]
    named = [name for name in possible if _COUNT.fullmatch(fold(name))]
    if tallied and len(named) == 1:
        return named
    if doubtful := named or possible * bool(tallied):
        raise DeadpanError(
            f"{path}: the column '{doubtful[0]}' may say how often each response was given. "
            "If so, call it 'count'; if not, add a column 'count' of ones."
        )
    return []


def _from_responses(cells: pd.DataFrame, path: Path) -> Categories:
    from deadpan.music.rhythm.fitting import fit_categories

    cells = cells[_columns(cells, _RESPONSE)[0] != ""]
    count = _count_column(cells, path)
    for column in _columns(cells, count):
        cells = cells[as_numbers(column, path) != 0]
    if cells.empty:
        raise DeadpanError(f"{path} holds no responses.")
    responses, *intervals = _columns(cells, _RESPONSE)
    counts = [_numbers(column, path) for column in _columns(cells, count)] or [np.ones(len(cells))]
    rhythms = np.column_stack([_numbers(column, path) for column in intervals])
    return fit_categories(rhythms, _ratios(responses, path, other=True), counts[0], path.name)


def read_categories(path: Path) -> Categories:
    """From a row for each ellipse, or fitted from a row for each response. Its columns say which it is."""
    cells = read_cells(path)
    if len(columns := _columns(cells, _ELLIPSE)) == len(_ELLIPSE):
        return _from_ellipses(columns, path)
    if len(_columns(cells, _RESPONSE)) == len(_RESPONSE):
        return _from_responses(cells, path)
    raise DeadpanError(
        f"{path} has the columns {', '.join(cells)}. A table of categories needs {', '.join(_ELLIPSE)}; "
        f"a table of responses needs {', '.join(_RESPONSE)}."
    )
