"""Reading back the tables that deadpan wrote."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from deadpan.analysis.perception.responses import SIGNAL_FIRST
from deadpan.core.tables import SUFFIXES
from deadpan.study.mapping import TableMapping

EXPORTED_MAPPING = "trials.mapping.toml"
# The paradigms that a mapping cannot describe: how many sounds a trial has, and the answers.
_PARADIGMS: dict[str, tuple[int, Sequence[str]]] = {
    "abx": (3, SIGNAL_FIRST["abx"]),
    "oddity": (3, ("first", "second", "third")),
    "original": (2, SIGNAL_FIRST["original"]),
    "similarity": (2, list("1234567")),
}


def is_export(cells: pd.DataFrame) -> bool:
    """Whether deadpan wrote the table. Its names are then exact, be they NA or 1.10."""
    of_study, of_tables = {"front_end"}, {"participant", "correct_answer", "group", "row"}
    return "excluded" in cells and (of_study <= set(cells) or of_tables <= set(cells))


def is_of_study(cells: pd.DataFrame) -> bool:
    return {"front_end", "sound_1", "correct_answer", "response"} <= set(cells)


def task_of(cells: pd.DataFrame, mapping: TableMapping) -> tuple[str, dict[str, list[str]]]:
    """The paradigm, and its answers with their codes. A study's trials tell their own, unless a task is named."""
    if is_of_study(cells) and not mapping.task:
        given = {cell.removesuffix(".0") for cell in cells["response"].unique()}
        sounds = sum(f"sound_{place}" in cells for place in (1, 2, 3))
        for name, (count, answers) in _PARADIGMS.items():
            if count == sounds and given & set(answers):
                return name, {answer: [] for answer in answers}
    return mapping.paradigm, mapping.answers


def export_folder(source: object) -> Path | None:
    """The export that this is, or whose trials this is, if its mapping is there and no table was added."""
    if not isinstance(source, str | Path):
        return None
    folder = path.parent if (path := Path(source)).name == "trials.csv" else path
    if not (folder / EXPORTED_MAPPING).is_file():
        return None
    tables = {file.name for file in path.glob("[!.~]*") if file.suffix.lower() in SUFFIXES}
    return None if tables - {"trials.csv", "listeners.csv", "dictionary.csv"} else folder
