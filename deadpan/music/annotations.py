"""Onset marks as Sonic Visualiser exports them: a text or CSV file of instants, or an .svl layer."""

import csv
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from deadpan.core import limits
from deadpan.core.errors import DeadpanError
from deadpan.music import mark_columns as columns
from deadpan.music.mark_columns import mark_number

ANNOTATION_SUFFIXES = (".txt", ".csv", ".tsv", ".lab", ".svl")

_MARK = r'"?\.?\d'
_COMMENT = re.compile(r'"?#(?!N/A|[A-Z/0]+[!?])|\\\t')  # not a sheet's #DIV/0!, but Audacity's frequencies
_FEWEST_FRAMES_APART = 2000


def _layer(path: Path) -> pd.DataFrame:
    limits.require_size(path, limits.MARKS_MB)
    try:
        root = ElementTree.parse(path).getroot()
        (model,) = root.iter("model")
        rate = float(model.attrib["sampleRate"])
        points = list(root.iter("point"))
        rows = [(float(point.attrib["frame"]) / rate, point.get("label", "")) for point in points]
    except ElementTree.ParseError, ValueError, LookupError, ZeroDivisionError:
        raise DeadpanError(
            f"{path} is not one layer of instants. Export the annotation layer again."
        ) from None
    marks = pd.DataFrame(rows, columns=["time_s", "label"], index=range(1, len(rows) + 1))
    titles = [model.get("name", ""), *(layer.get("presentationName", "") for layer in root.iter("layer"))]
    if columns.is_loudness(model.get("units") or " ".join(titles)):
        marks["loudness"] = [mark_number(point.get("value", "")) for point in points]
    return marks


def _cells(path: Path) -> tuple[pd.DataFrame, list[list[str]], str]:
    """The rows of marks by line number, the rows above them, and all the text above, comments too."""
    text = limits.read_text(path, limits.MARKS_MB)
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
    begins = next(place for place, line in filled.items() if re.match(_MARK, line))
    first = next((place for place, row in rows.items() if np.isfinite(mark_number(row[0]))), begins)
    if first - 1 in rows and _is_spoilt(rows[first - 1], rows[first], spaced=separator == " "):
        first -= 1
    above = [row for place, row in rows.items() if place < first]
    body = {place: row for place, row in rows.items() if place >= first}
    width = max(map(len, body.values()))
    # numpy writes a header as a comment. Other comments are wordier, or do not fit the columns.
    comments = (line[2:].split(separator) for line in lines[: first - 1] if line.startswith("# "))
    above = above or [row for row in comments if len(row) == width and all(len(c.split()) < 4 for c in row)]
    limits.require_within(path, width * len(body), limits.SHEET_CELLS, "cells")
    cells = pd.DataFrame([row + [""] * (width - len(row)) for row in body.values()], list(body))
    return cells, above, "\n".join(lines[: first - 1])


def _is_spoilt(row: list[str], mark: list[str], spaced: bool) -> bool:
    """Whether the row above the first mark is a mark with a bad time, rather than a heading."""
    numbered = len(row) == len(mark) and any(np.isfinite(mark_number(cell)) for cell in row[1:])
    return bool(re.fullmatch(r"\d+[.,]\S+", row[0])) or (numbered and not spaced)


def _text(path: Path, rate: int | None) -> pd.DataFrame:
    cells, above, preamble = _cells(path)
    place, names = columns.time_column(cells, above, path)
    written = cells.pop(place)
    times = written.map(mark_number)
    if (bad := ~(times >= 0)).any():
        raise DeadpanError(
            f"{path}, line {bad.idxmax()}: '{written[bad].iloc[0][:40]}' is not a time. Correct it or delete the line."
        )
    if columns.in_milliseconds(names, place, cells.shape[1] + 1, preamble):
        times /= 1000
    elif written.str.isdigit().all():
        if not rate or not times.sort_values().diff().median() >= _FEWEST_FRAMES_APART:
            raise DeadpanError(
                f"{path} has whole numbers for times, or only decimal commas, so their unit is unclear. Export times "
                f"in seconds with a decimal point{' or, for sample frames, give the recording too' * (not rate)}."
            )
        times /= rate
    marks = pd.DataFrame({"time_s": times})
    if (values := columns.loudness(cells, names, preamble)) is not None:
        marks["loudness"] = values
        del cells[values.name]
    return marks.assign(label=columns.labels(cells.loc[times.sort_values().index], names, path))


def read_annotations(path: Path, rate: int | None = None) -> pd.DataFrame:
    """`time_s` and `label` in time order, with `loudness` if the file says that its values are that.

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
