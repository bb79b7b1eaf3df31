"""Onset marks as Sonic Visualiser exports them: a text or CSV file of instants, or an .svl layer."""

import csv
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from deadpan.core import limits
from deadpan.core.cells import number
from deadpan.core.errors import DeadpanError

ANNOTATION_SUFFIXES = (".txt", ".csv", ".tsv", ".lab", ".svl")

_LOUDNESS = re.compile(r"loudness|dynamics|sones?\b|\bdb\b", re.IGNORECASE)
_MARK = r'"?\.?\d'
_COMMENT = re.compile(r'"?#(?!N/A|[A-Z/0]+[!?])')  # but not a spreadsheet's #DIV/0!
_FEWEST_FRAMES_APART = 2000


def _layer(path: Path) -> pd.DataFrame:
    limits.require_size(path, limits.MARKS_MB)
    try:
        root = ElementTree.parse(path).getroot()
        (model,) = root.iter("model")
        rate = float(model.attrib["sampleRate"])
        rows = [(float(point.attrib["frame"]) / rate, point.get("label", "")) for point in root.iter("point")]
    except (ElementTree.ParseError, ValueError, LookupError, ZeroDivisionError):
        raise DeadpanError(
            f"{path} is not one layer of instants. Export the annotation layer again."
        ) from None
    return pd.DataFrame(rows, columns=["time_s", "label"], index=range(1, len(rows) + 1))


def _cells(path: Path) -> tuple[pd.DataFrame, list[str], str]:
    """The rows of marks by line number, the column names (if any), and the text above the marks."""
    text = limits.read_text(path, limits.MARKS_MB, "Export the annotation layer again.")
    lines = [line.rstrip().lstrip(" ") for line in text.splitlines()]
    # A tab before only some of the marks is an empty cell, and before all of them a margin.
    if not any(re.match(_MARK, line) for line in lines):
        lines = [line.removeprefix("\t") for line in lines]
    filled = {
        place: line for place, line in enumerate(lines, 1) if line.strip(",;|") and not _COMMENT.match(line)
    }
    marks = [line for line in filled.values() if re.match(_MARK, line)]
    if not marks:
        raise DeadpanError(f"{path} holds no marks. Each line should begin with a time in seconds.")
    # A comma comes last where it may be a decimal comma, and the space always does.
    separator = next(
        (s for s in "\t;|," if any(re.match(rf'"?[\d.,]+([eE][-+]?\d+)?"? *[{s}]', line) for line in marks)),
        " ",
    )
    rows = {
        place: [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
        for place, line in filled.items()
    }
    first = next((place for place, row in rows.items() if np.isfinite(_number(row[0]))), min(rows))
    if first - 1 in rows and _is_spoilt(rows[first - 1], rows[first], spaced=separator == " "):
        first -= 1
    above = [row for place, row in rows.items() if place < first]
    body = {place: row for place, row in rows.items() if place >= first}
    width = max(map(len, body.values()))
    limits.require_within(path, width * len(body), limits.SHEET_CELLS, "cells")
    cells = pd.DataFrame([row + [""] * (width - len(row)) for row in body.values()], list(body))
    return cells, [name.casefold() for name in above[-1]] if above else [], " ".join(lines[: first - 1])


def _is_spoilt(row: list[str], mark: list[str], spaced: bool) -> bool:
    """Whether the row above the first mark is a mark with a bad time, rather than a heading."""
    numbered = len(row) == len(mark) and any(np.isfinite(_number(cell)) for cell in row[1:])
    return bool(re.fullmatch(r"\d+[.,]\S+", row[0])) or (numbered and not spaced)


def _number(cell: str) -> float:
    return number(cell, decimal_comma="," in cell)


def _text(path: Path, rate: int | None) -> pd.DataFrame:
    cells, names, preamble = _cells(path)
    timed = [place for place, name in enumerate(names) if re.search("time|frame|onset|sec|start", name)]
    if not timed and names and names[0].startswith("value"):
        raise DeadpanError(f"{path} has values but no times. Export it with timestamps.")
    written = cells.reindex(columns=[timed[0] if timed else 0], fill_value="").iloc[:, 0]
    times = written.map(_number)
    if (bad := ~(times >= 0)).any():
        raise DeadpanError(
            f"{path}, line {bad.idxmax()}: '{written[bad].iloc[0][:40]}' is not a time. Correct it or delete the line."
        )
    if written.str.isdigit().all():
        if not rate or not times.sort_values().diff().median() >= _FEWEST_FRAMES_APART:
            raise DeadpanError(
                f"{path} has whole numbers for times, so their unit is unclear. Export times in seconds "
                "with a decimal point or, for sample frames, give the recording too."
            )
        times /= rate
    marks = pd.DataFrame({"time_s": times, "label": ""})
    # A column of values may as well hold tempo, so it is loudness only where the file says so.
    values = [place for place, name in enumerate(names) if _LOUDNESS.search(name) and place in cells]
    if not values and cells.shape[1] >= 3 and _LOUDNESS.search(preamble):
        values = [1]
    if values:
        marks["loudness"] = cells[values[0]].map(_number)
    others = cells.drop(columns=[written.name, *values], errors="ignore")
    if "label" in names and names.index("label") in others:
        marks["label"] = others[names.index("label")]
    elif not timed and not others.empty:
        marks["label"] = _unnamed_labels(path, others.loc[times.sort_values().index])
    return marks


def _unnamed_labels(path: Path, cells: pd.DataFrame) -> pd.Series:
    """The column that counts bars and beats, else one that counts bars, else the last, as Sonic Visualiser has it."""
    found = {place: labelled_bars(column) for place, column in cells.items()}
    counting = [p for p, read in found.items() if read and read["bar"].diff()[1:].isin([0, 1]).mean() > 0.5]
    best = [place for place in counting if "beat" in found[place]] or counting or [cells.columns[-1]]
    if not all(cells[place].equals(cells[best[0]]) for place in best):
        raise DeadpanError(
            f"{path} has several columns that could number the bars. Delete the others, or add a first row "
            "that names the columns, with 'time' and 'label' among them."
        )
    return cells[best[0]]


def read_annotations(path: Path, rate: int | None = None) -> pd.DataFrame:
    """`time_s` and `label` in time order, with `loudness` if the file names such a column.

    `rate` is the recording's, which times in sample frames need.
    """
    marks = (_layer(path) if path.suffix.lower() == ".svl" else _text(path, rate)).sort_values("time_s")
    remedy = "Give times in seconds from the start of the recording."
    limits.require_within(
        path, np.abs(marks["time_s"].to_numpy(float)).max(initial=0), limits.RECORDING_S, "s", remedy
    )
    if (twice := marks["time_s"].duplicated()).any():
        raise DeadpanError(f"{path} has two marks at {marks['time_s'][twice].iloc[0]:g} s. Delete one.")
    return marks.reset_index(drop=True)


def labelled_bars(labels: pd.Series) -> dict[str, pd.Series]:
    """`bar` and `beat` from labels like 12.3 (a two-level counter), `bar` from whole numbers, or neither."""
    if labels.str.fullmatch(r"\d{1,6}(\.0)?").all():
        return {"bar": labels.astype(float).astype(int)} if not labels.duplicated().mean() > 0.5 else {}
    if not labels.str.fullmatch(r"\d{1,6}[.,]\d{1,3}").all():
        return {}
    bar, beat = (part.astype(int) for _, part in labels.str.split("[.,]", expand=True).items())
    # Decimal values look the same, but do not count up.
    counts = (beat.eq(1) | (bar.diff().eq(0) & beat.diff().eq(1)))[1:]
    return {"bar": bar, "beat": beat - 1} if counts.all() else {}
