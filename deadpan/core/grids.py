"""A table's file as a grid of text, before anything is known of its header."""

import csv
import io
import json
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import IO
from xml.etree import ElementTree

import pandas as pd

from deadpan.core import limits
from deadpan.core.errors import DeadpanError, suggest

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
TOP_ROWS = 100
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,9})"[^>]*(?<!/)>')
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ODS_FILLED = {"{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type", f"{_ODS}formula"}


def _require_few(path: Path, rows: int, columns: int, most: int = limits.CELLS) -> None:
    remedy = "Delete the rows and columns that are not needed, and any stray cell far from the rest."
    limits.require_within(path, columns, limits.COLUMNS, "columns", remedy)
    limits.require_within(path, rows * columns, most, "cells", remedy)


def _text(path: Path) -> str:
    return limits.read_text(path, limits.TABLE_MB, "Save it as 'CSV UTF-8' or as xlsx.")


def _delimited(path: Path) -> pd.DataFrame:
    text = re.sub(r"(?m)^```.*", "", _text(path).replace("\0", ""))
    widths = {
        separator: Counter(
            map(len, islice(csv.reader(text[:100_000].splitlines(True), delimiter=separator), TOP_ROWS))
        )
        for separator in "\t;,|"
    }
    # The separator is the one that splits the most rows alike.
    separator = max(widths, key=lambda s: max((n for width, n in widths[s].items() if width > 1), default=0))
    width = max(widths[separator], default=0)
    _require_few(path, text.count("\n"), width)
    return pd.read_csv(
        io.StringIO(text),
        sep=separator,
        names=range(width + 1),
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    )


def _xlsx_extent(sheet: bytes) -> tuple[int, int]:
    rows, names = 0, {b"A"}
    for cell in _FILLED_CELL.finditer(sheet):
        rows = max(rows, int(cell[2]))
        names.add(cell[1])
    return rows, max(sum((c - 64) * 26**n for n, c in enumerate(name[::-1])) for name in names)


def _ods_extents(content: IO[bytes]) -> Iterator[tuple[int, int]]:
    """Each sheet's last filled row and column. One element stands for a run of like rows or cells."""
    row = rows = columns = 0
    for _, element in ElementTree.iterparse(content):
        if element.tag == f"{_ODS}table-row":
            row += int(element.get(f"{_ODS}number-rows-repeated", 1))
            column = 0
            for cell in element:
                column += int(cell.get(f"{_ODS}number-columns-repeated", 1))
                if _ODS_FILLED & {*cell.attrib}:
                    rows, columns = row, max(columns, column)
            element.clear()
        elif element.tag == f"{_ODS}table":
            yield rows, columns
            row = rows = columns = 0


def _require_small_workbook(path: Path) -> None:
    """calamine fills the whole rectangle round a sheet's cells, and ends the process if that is too large."""
    limits.require_size(path, limits.TABLE_MB)
    if not zipfile.is_zipfile(path):
        return
    with limits.open_archive(path, limits.TABLE_MB) as archive:
        extents: list[tuple[int, int]] = []
        for member in archive.infolist():
            if "worksheets/" in member.filename:
                extents.append(_xlsx_extent(archive.open(member).read(member.file_size)))
            elif member.filename == "content.xml":
                extents += _ods_extents(archive.open(member))
    for rows, columns in extents:
        _require_few(path, rows, columns, limits.SHEET_CELLS)


def _sheet(path: Path, sheet: str | None) -> pd.DataFrame:
    from python_calamine import CalamineError

    try:
        _require_small_workbook(path)
        sheets = pd.read_excel(path, None, header=None, dtype=object, na_filter=False, engine="calamine")
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, OSError) as error:
        raise ValueError(error) from None
    if sheet and sheet not in sheets:
        raise DeadpanError(f"{path} has no sheet '{sheet}'. {suggest(sheet, sheets)}")
    tables = [sheet] if sheet else [name for name, grid in sheets.items() if min(grid.shape) > 1]
    if len(tables) > 1:
        raise DeadpanError(
            f"{path} has tables on several sheets ({', '.join(tables)}). Name one with --sheet, or save it alone."
        )
    return sheets[tables[0]] if tables else next(iter(sheets.values()))


def _records(path: Path) -> pd.DataFrame:
    records = json.loads(_text(path))
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise ValueError("it is not a list of records")
    names = list(dict.fromkeys(name for record in records for name in record))
    _require_few(path, len(records), len(names))
    return pd.DataFrame([names, *([record.get(name) for name in names] for record in records)], dtype=object)


def read_grid(path: Path, sheet: str | None) -> pd.DataFrame:
    try:
        if path.suffix.lower() in WORKBOOKS:
            return _sheet(path, sheet).map(str)
        return _records(path).fillna("").map(str) if path.suffix.lower() == ".json" else _delimited(path)
    except (ValueError, RecursionError, csv.Error, ElementTree.ParseError) as error:
        raise DeadpanError(
            f"{path} cannot be read as a table ({str(error).strip()}). Save it again."
        ) from None
