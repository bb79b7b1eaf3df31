"""What the text in a table's cells means: names, labels and numbers as people type them."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from deadpan.core.errors import DeadpanError

# "None" is absent, because it is a common name for a condition.
MISSING = frozenset({"", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "#N/A", "<NA>"})
_NO_NUMBER = MISSING | {"None", "none", "na", ".", "-", "--", "[]"}
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([, '’]\d{3})+(\.\d*)?")
_NEGATIVE = re.compile(r"^\(([\d.,]+)\)$|^([\d.,]+)-$")  # as accountants write it
_SWAP = str.maketrans(",.", ".,")


def each(cells: pd.Series, read: Callable[[Any], Any]) -> pd.Series:
    """Map `cells`, reading each distinct value once."""
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    values = np.array([read(cell) for cell in distinct], dtype=object)
    return pd.Series(values[codes], cells.index, object, cells.name)


def fold(text: str) -> str:
    """One spelling for labels that differ only in case, width, spacing or a full stop."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")


def find_name(wanted: str, names: Iterable[str]) -> str | None:
    """The column called `wanted`, or else the only one spelt nearly so."""
    names = list(names)
    for spell in (str, fold, lambda name: re.sub(r"[\W_]", "", fold(name))):
        if len(found := [name for name in names if spell(name) == spell(wanted)]) == 1:
            return found[0]
    return None


def number(cell: str, decimal_comma: bool = False) -> float:
    """NaN if the cell holds no finite number."""
    text = unicodedata.normalize("NFKC", cell).replace("−", "-")
    text = _NEGATIVE.sub(r"-\1\2", text)
    text = text.translate(_SWAP) if decimal_comma else text
    text = re.sub("[, '’]", "", text) if _GROUPED.fullmatch(text) else text
    return value if _NUMBER.fullmatch(text) and np.isfinite(value := float(text)) else np.nan


def natural(label: str) -> list[tuple[float, str]]:
    """A sort key that orders numbers by value, also within 'octave 3, offset -15'."""
    words = label.replace(", ", " ").split()
    return [(np.inf, word.casefold()) if np.isnan(number(word)) else (number(word), "") for word in words]


def fault(cells: pd.Series, bad: pd.Series, source: object, problem: str) -> DeadpanError:
    """An error about the first bad cell. Cells are indexed by their row in the file."""
    first = cells[bad]
    return DeadpanError(
        f"{source}, row {first.index[0]}, column '{cells.name}': '{first.iloc[0][:60]}' {problem}"
    )


def _readings(cells: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The column read with a decimal point and with a decimal comma."""
    point = each(cells, number).astype(float)
    if not any("," in cell for cell in cells.unique()):
        return point, point
    return point, each(cells, lambda cell: number(cell, True)).astype(float)


def share_of_numbers(cells: pd.Series) -> float:
    """Among the cells that are filled; 1 if none is."""
    filled = cells[~cells.isin(_NO_NUMBER)]
    return max(reading.notna().mean() for reading in _readings(filled)) if len(filled) else 1.0


def as_numbers(cells: pd.Series, source: object) -> pd.Series:
    """Numbers, with NaN for missing ones. Anything else, or a doubtful comma, is an error."""
    point, comma = _readings(cells)
    best = comma if comma.count() > point.count() else point
    if (bad := best.isna() & ~cells.isin(_NO_NUMBER)).any():
        raise fault(cells, bad, source, "is not a number like the rest. Correct it, or empty the cell.")
    if comma.count() == point.count() and (bad := point.notna() & (comma != point)).any():
        problem = "may have a decimal comma or a thousands comma. Save the numbers with a decimal point."
        raise fault(cells, bad, source, problem)
    return best.astype(int) if ((best % 1 == 0) & (best.abs() < 2**53)).all() else best


def as_labels(cells: pd.Series, source: object) -> pd.Series:
    """Text, with NaN for missing cells. The spellings of a word become the commonest one."""
    counts = cells[~cells.isin(MISSING)].value_counts()
    usual: dict[str, str] = {}
    labels = {}
    for label, count in counts.items():
        first = usual.setdefault(fold(label), label)
        # Case can be all that tells short labels apart, as in the intervals m3 and M3.
        is_word = sum(map(str.isalpha, label)) >= 3
        if not is_word and 4 * count < counts[first]:
            raise fault(cells, cells == label, source, f"may be a slip for '{first}'. Respell one of them.")
        labels[label] = first if is_word else label
    return cells.map(labels)
