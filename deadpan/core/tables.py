"""Reading users' tables, and writing tables that are safe to open in a spreadsheet."""

from pathlib import Path

import pandas as pd

from deadpan.core.errors import DeadpanError
from deadpan.core.files import write_file


def read_table(path: Path) -> pd.DataFrame:
    try:
        return pd.read_csv(path, sep=None, engine="python", encoding="utf-8-sig")
    except (ValueError, pd.errors.ParserError) as error:
        raise DeadpanError(f"{path} is not a table that can be read ({error}). Save it as CSV.") from None


def _as_text(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if is_formula else cell


def write_table(table: pd.DataFrame, path: Path) -> Path:
    """Write CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = table.copy()
    for column in safe.columns:
        if not pd.api.types.is_numeric_dtype(safe[column]):
            safe[column] = safe[column].astype(object).map(_as_text)
    header = [str(_as_text(column)) for column in safe.columns]
    return write_file(path, safe.to_csv(index=False, header=header, lineterminator="\n"))
