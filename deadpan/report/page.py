"""A report as sections of text, tables and figures, written as one self-contained HTML page."""

import base64
import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

import jinja2
import pandas as pd
from markupsafe import Markup

from deadpan import __version__
from deadpan.core.tables import table_text
from deadpan.report.outputs import replace_files

LONG_TABLE_ROWS = 16
SHOWN_ROWS = 300


@dataclass(frozen=True)
class Text:
    """A paragraph. `style` is "", "finding", "note" or "code"."""

    text: str
    style: str = ""


@dataclass(frozen=True, eq=False)
class Table:
    """All of `frame` goes to `<name>.csv`. The page shows the columns in `headings`, or all of them."""

    name: str
    caption: str
    frame: pd.DataFrame
    headings: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    digits: int = 2

    @property
    def columns(self) -> Mapping[str, str]:
        return self.headings or {name: str(name).replace("_", " ") for name in self.frame.columns}

    def is_numeric(self, column: str) -> bool:
        return self.frame[column].dtype.kind in "iuf"

    @property
    def rows(self) -> list[list[tuple[str, bool]]]:
        records = self.frame.head(SHOWN_ROWS).to_dict("records")
        return [
            [(self._cell(name, row[name]), self.is_numeric(name)) for name in self.columns] for row in records
        ]

    def _cell(self, column: str, value: object) -> str:
        if value is None or value is pd.NA:
            return "–"
        if isinstance(value, bool):
            return "yes" if value else "no"
        if isinstance(value, float):
            return format_p(value) if str(column).split("_")[0] == "p" else number(value, self.digits)
        return self.labels.get(str(value), str(value))


@dataclass(frozen=True)
class Figure:
    name: str
    caption: str
    svg: bytes
    png: Callable[[], bytes] | None = None

    @property
    def uri(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.svg).decode()


@dataclass(frozen=True)
class Html:
    """Markup that a template has already escaped."""

    markup: Markup


@dataclass(frozen=True)
class Playlist:
    """Sentences, each with sound files that play from where they lie."""

    caption: str
    entries: Sequence[tuple[str, Sequence[Path]]]


Block = Text | Table | Figure | Html | Playlist


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


def number(value: float, digits: int = 2) -> str:
    if math.isnan(value):
        return "–"
    return f"{value:z.{digits}f}".replace("-", "−").replace("inf", "∞")


def format_p(p: float) -> str:
    return "< 0.001" if p < 0.001 else number(p, 3)


def templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("deadpan.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def _address(file: Path, page: Path) -> str:
    """Relative, so that it holds when the study's folder is moved."""
    file, folder = file.resolve(), page.parent.resolve()
    return (
        quote(Path(os.path.relpath(file, folder)).as_posix()) if file.drive == folder.drive else file.as_uri()
    )


def page_files(
    path: Path,
    title: str,
    sections: Sequence[Section],
    *,
    subtitle: str = "",
    banner: str = "",
    figure_files: bool = False,
) -> dict[str, str | bytes]:
    """The page, each of its tables as CSV and, if asked, each figure as SVG and PNG."""
    page = templates().get_template("page.html")
    files: dict[str, str | bytes] = {
        path.name: page.render(
            address=lambda file: _address(file, path),
            title=title,
            subtitle=subtitle,
            banner=banner,
            sections=sections,
            figure_files=figure_files,
            version=__version__,
            long=LONG_TABLE_ROWS,
            shown=SHOWN_ROWS,
        )
    }
    for block in (block for section in sections for block in section.blocks):
        if isinstance(block, Table):
            files[f"{block.name}.csv"] = table_text(block.frame)
        elif isinstance(block, Figure) and block.png and figure_files:
            files |= {f"figures/{block.name}.svg": block.svg, f"figures/{block.name}.png": block.png()}
    return files


def write_page(
    path: Path,
    title: str,
    sections: Sequence[Section],
    *,
    subtitle: str = "",
    banner: str = "",
    spare_others: bool = True,
) -> Path:
    """Write the page, and each of its tables as CSV beside it, as `replace_files` does."""
    files = page_files(path, title, sections, subtitle=subtitle, banner=banner)
    replace_files(path.parent, path.name, files, spare_others=spare_others)
    return path
