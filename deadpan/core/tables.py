"""Reading users' tables, and writing tables that are safe to open in a spreadsheet."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

import pandas as pd

from deadpan.core.cells import (
    MISSING,
    as_labels,
    as_numbers,
    each,
    find_name,
    number,
    share_of_numbers,
)
from deadpan.core.errors import DeadpanError
from deadpan.core.files import StrPath, write_file
from deadpan.core.grids import TOP_ROWS, WORKBOOKS, read_grid

SUFFIXES = (".csv", ".tsv", *WORKBOOKS)
_FORMULA = ("=", "+", "-", "@", "\t", "\r")
_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)


def _clean(cell: str) -> str:
    cell = unicodedata.normalize("NFC", cell).strip()
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA) else cell


def read_cells(path: Path, sheet: str | None = None) -> pd.DataFrame:
    """A CSV, TSV, workbook or JSON table as text, indexed by row number, with "" in empty cells.

    `attrs["dropped"]` counts, by reason, the filled rows that are not data.
    """
    grid = pd.DataFrame({place: each(cells, _clean) for place, cells in read_grid(path, sheet).items()})
    grid.index += 1
    filled = grid != ""
    grid = grid.loc[filled.any(axis=1), filled.any(axis=0)]
    if len(grid) < 2:
        raise DeadpanError(f"{path} has no rows of data below a row of column names.")
    # Titles and export details fill few cells. The first column, which may hold row names, is not counted.
    spans = (grid.iloc[:TOP_ROWS, 1:] != "").sum(axis=1)
    top = int((spans >= 0.6 * spans.max()).argmax())
    header, body = grid.iloc[top], grid.iloc[top + 1 :]
    beyond = (body.loc[:, (header != "")[::-1].cumsum()[::-1] == 0] != "").any(axis=1)
    if beyond.any():
        raise DeadpanError(
            f"{path}, row {beyond.idxmax()}, has more cells than row {header.name} has column names. "
            "Name every column, and put quotes round values that hold the separator."
        )
    repeated = (body == header).all(axis=1)
    body = body[~repeated]
    if body.empty:
        raise DeadpanError(f"{path} has no rows of data below its column names in row {header.name}.")
    label = body.iloc[-1, 0]
    total = int(bool(_SUMMARY.fullmatch(label)) and (body.iloc[:, 0] == label).sum() == 1)
    seen: Counter[str] = Counter()
    names = []
    for place, name in enumerate(header):
        names.append(f"{name}.{seen[name]}" if name and seen[name] else name or f"Unnamed: {place}")
        seen[name] += 1
    table = body.iloc[: len(body) - total].set_axis(names, axis=1)
    dropped = {"above the header": top, "repeated header": int(repeated.sum()), "row of totals": total}
    table.attrs["dropped"] = {reason: count for reason, count in dropped.items() if count}
    return table


def frame_cells(frame: pd.DataFrame) -> pd.DataFrame:
    """A data frame in the form that `read_cells` gives."""
    cells = {
        str(name): each(column, lambda cell: "" if pd.isna(cell) else _clean(str(cell)))
        for name, column in frame.reset_index(drop=True).items()
    }
    return pd.DataFrame(cells).set_axis(range(1, len(frame) + 1))


def _typed(cells: pd.Series, path: object, used: bool) -> pd.Series:
    present = cells.mask(cells.isin(MISSING))
    words = {cell.casefold() for cell in present.dropna().unique()}
    if words and words <= {"true", "false"}:
        return present.str.casefold().map({"true": True, "false": False})
    share = share_of_numbers(cells)
    if used:
        return as_numbers(cells, path) if share > 0.8 else as_labels(cells, path)
    if share == 1:
        with suppress(DeadpanError):
            return as_numbers(cells, path)
    return present.infer_objects()


def respelt(cells: pd.DataFrame, wanted: Collection[str]) -> pd.DataFrame:
    """Columns that are nearly called as `wanted` take that spelling."""
    spelt = {find_name(name, cells): name for name in wanted}
    return cells.rename(columns={old: new for old, new in spelt.items() if old not in wanted})


def typed_table(
    cells: pd.DataFrame, source: object, names: Iterable[str], text: Collection[str]
) -> pd.DataFrame:
    """Cells as columns of numbers, booleans or text. See `read_table`."""
    wanted = [*names, *text]
    table = pd.DataFrame(
        {
            name: as_labels(column, source) if name in text else _typed(column, source, name in wanted)
            for name, column in respelt(cells, wanted).items()
        }
    ).reset_index(drop=True)
    table.attrs = cells.attrs
    return table


def read_table(
    path: StrPath, names: Iterable[str] = (), *, text: Collection[str] = (), sheet: str | None = None
) -> pd.DataFrame:
    """A table as people save it, with columns of numbers, booleans or text.

    `names` and `text` are the columns that the caller will use, where present. They are found in any letter
    case and take the caller's spelling, and a doubtful cell in one is an error. Those in `text` stay labels.
    """
    return typed_table(read_cells(Path(path), sheet), path, names, text)


def _as_text(cell: object) -> object:
    is_formula = isinstance(cell, str) and len(cell) > 1 and cell.startswith(_FORMULA)
    return f"'{cell}" if is_formula and pd.isna(number(str(cell))) else cell


def table_text(table: pd.DataFrame, separator: str = ",", missing: str = "") -> str:
    """CSV in which text that a spreadsheet would run as a formula has a leading apostrophe."""
    safe = table.copy()
    for column in safe.columns:
        if not pd.api.types.is_numeric_dtype(safe[column]):
            safe[column] = safe[column].astype(object).map(_as_text)
    header = [str(_as_text(column)) for column in safe.columns]
    return str(safe.to_csv(sep=separator, na_rep=missing, index=False, header=header, lineterminator="\n"))


def write_table(table: pd.DataFrame, path: Path) -> Path:
    return write_file(path, table_text(table))
