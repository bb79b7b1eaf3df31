"""Gathering the trials of many tables into one."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from deadpan.analysis.perception.exclusions import OF_LISTENER
from deadpan.analysis.perception.foreign import doubts
from deadpan.analysis.perception.foreign.own import is_export
from deadpan.analysis.perception.foreign.rows import (
    MissingColumn,
    as_flags,
    map_trials,
    select_rows,
    values_met,
    verbatim,
)
from deadpan.analysis.perception.responses import counted
from deadpan.core.cells import as_labels, as_numbers, find_name, number
from deadpan.core.errors import DeadpanError, suggest
from deadpan.core.files import StrPath
from deadpan.core.progress import progress
from deadpan.core.tables import SUFFIXES, frame_cells, read_cells, respelt
from deadpan.study.mapping import TableMapping
from deadpan.study.rows import UNKNOWN_GROUP

type Source = StrPath | pd.DataFrame


@dataclass(frozen=True, eq=False)
class ReadTrials:
    trials: pd.DataFrame
    paradigm: str
    files: list[Path]
    dropped: Counter[str]
    notes: list[str]


def _tables_in(folder: Path) -> list[Path]:
    # Excel keeps a lock file beginning with ~ beside an open workbook.
    files = sorted(path for path in folder.glob("[!.~]*") if path.is_file())
    for suffixes in (SUFFIXES, (".json",)):
        if tables := [path for path in files if path.suffix.lower() in suffixes]:
            return tables
    raise DeadpanError(f"{folder} holds no study.toml, and no CSV, TSV, xlsx or JSON table.")


def _tables(sources: Sequence[Source], sheet: str | None) -> Iterator[tuple[Path, pd.DataFrame, bool]]:
    """Each table once, and whether it was only found in a folder."""
    paths = [Path(source) for source in sources if not isinstance(source, pd.DataFrame)]
    files = {
        file.resolve(): file for path in paths for file in (_tables_in(path) if path.is_dir() else [path])
    }
    for file in progress(files.values(), "Reading"):
        if not file.exists():
            raise DeadpanError(f"{file} does not exist. Name a study folder, a table or a folder of tables.")
        yield file, read_cells(file, sheet), file not in paths
    for place, source in enumerate(sources, 1):
        if isinstance(source, pd.DataFrame):
            yield Path(f"data frame {place}"), frame_cells(source), False


def _each_table(
    sources: Sequence[Source],
    mapping: TableMapping,
    take: Callable[[pd.DataFrame, Path, Counter[str]], pd.DataFrame],
) -> tuple[dict[Path, pd.DataFrame], Counter[str], list[str]]:
    """What `take` makes of each table, the rows dropped by reason, and notes.

    A table in a folder is passed over if it lacks a column. One that was named never is.
    """
    tables, skipped, dropped, met = {}, [], Counter[str](), set()
    for file, cells, found in _tables(sources, mapping.sheet):
        dropped += cells.attrs.pop("dropped", {})
        cells = cells if find_name("file", cells) else cells.assign(file=file.stem)
        try:
            counts = Counter[str]()
            tables[file] = take(cells, file, counts)
            dropped += counts
            met |= values_met(cells, mapping)
        except MissingColumn as error:
            if not found:
                raise
            skipped.append(str(error))
            dropped[f"in {file.name}, which lacks a column"] += len(cells)
    if not tables:
        raise DeadpanError(skipped[0])
    if not (filled := {file: table for file, table in tables.items() if len(table)}):
        raise DeadpanError(f"No row of {next(iter(tables))} is a trial. Dropped: {counted(dropped)}.")
    idle = [
        f"Nothing was {done} by {name} = {value or 'empty'}, as no row has that."
        for done, rules in (("kept", mapping.keep), ("dropped", mapping.drop))
        for name, values in rules.items()
        for value in values
        if (name, value) not in met
    ]
    return filled, dropped, [f"Passed over: {message}" for message in skipped] + idle


def _analysed(cells: pd.DataFrame, mapping: TableMapping, dropped: Counter[str]) -> pd.DataFrame:
    """Of deadpan's own export, the rows that it analyses, unless others are asked for."""
    if not is_export(cells) or find_name("excluded", [*mapping.keep, *mapping.drop]):
        return cells
    left_out = cells["excluded"] != ""
    dropped.update(cells.loc[left_out, "excluded"])
    return cells[~left_out]


def stack_cells(sources: Sequence[Source], mapping: TableMapping, names: Sequence[str]) -> pd.DataFrame:
    """The selected rows of plain tables, as `read_cells` gives one table's. All must have the same `names`."""

    def take(cells: pd.DataFrame, file: Path, dropped: Counter[str]) -> pd.DataFrame:
        cells = respelt(cells, names)
        if cells.columns.intersection(names).empty:
            raise MissingColumn(f"{file} has no column '{names[0]}'. {suggest(names[0], cells)}")
        return _analysed(select_rows(cells, mapping, file, dropped), mapping, dropped)

    tables, dropped, notes = _each_table(sources, mapping, take)
    if len(tables) > 1:
        tables = {
            file: cells.set_axis([f"{row} of {file.name}" for row in cells.index])
            for file, cells in tables.items()
        }
    stacked = pd.concat(tables.values()).fillna("")
    for file, cells in tables.items():
        for name in stacked.columns.intersection(names).difference(cells.columns):
            raise DeadpanError(f"{file} has no column '{name}', unlike the other tables. Leave it out.")
    if is_export(stacked) and (kinds := {"pilot", "simulated"} & set(stacked.get("kind", ()))):
        notes.append(f"The table holds {' and '.join(sorted(kinds))} sessions.")
    stacked.attrs |= {"dropped": dict(dropped), "notes": notes}
    return stacked


def _joined(tables: dict[Path, pd.DataFrame], mapping: TableMapping) -> pd.DataFrame:
    exact = all(table.attrs["exact"] for table in tables.values())
    trials = pd.concat(tables.values(), ignore_index=True)
    for role in trials.columns.intersection(["condition", "group", "excerpt"]):
        if lacking := [file for file, table in tables.items() if role not in table]:
            raise DeadpanError(f"{lacking[0]} has no column for the {role}, unlike the other tables.")
        if not exact:
            trials[role] = as_labels(trials[role].fillna("").set_axis(trials["row"]), "The tables").to_numpy()
    trials = trials.assign(condition=trials.get("condition", "all trials"), group=trials.get("group"))
    numbered = not pd.isna([number(name) for name in trials["condition"].unique()]).any()
    if numbered and not exact:
        trials["condition"] = mapping.columns.get("condition", ["condition"])[0] + " " + trials["condition"]
    groups = trials.groupby("participant")["group"]
    if (several := groups.nunique() > 1).any():
        raise DeadpanError(
            f"Listener '{several.idxmax()}' is in more than one group. Correct the table, map the column to "
            "condition instead, or make it part of the id: --column participant=GROUP,ID."
        )
    return trials.assign(group=groups.transform("first").fillna(UNKNOWN_GROUP))


def read_trials(sources: Sequence[Source], mapping: TableMapping) -> ReadTrials:
    tables, dropped, notes = _each_table(sources, mapping, partial(map_trials, mapping))
    paradigms = {table.attrs["paradigm"]: file for file, table in tables.items()}
    if len(paradigms) > 1:
        listed = " and ".join(f"{name} ({file})" for name, file in paradigms.items())
        raise DeadpanError(f"The tables hold different tasks: {listed}. Analyse each by itself.")
    if (paradigm := min(paradigms)) != mapping.paradigm:
        notes.append(f"These are trials of deadpan's {paradigm} paradigm, and are analysed as such.")
    trials = _joined(tables, mapping)
    spread = trials[trials.groupby("participant")["file"].transform("nunique") > 1]
    doubts.refuse_copied_files(spread)
    if not all(table.attrs["exact"] for table in tables.values()):
        doubts.refuse_mostly_empty(trials, dropped)
        doubts.refuse_near_names(trials)
        doubts.refuse_missing_codes(trials)
        doubts.refuse_wrong_unit(trials)
        doubts.refuse_copied_rows(trials)
    if len(spread):
        notes.append(
            f"Each taken as one listener, though in several files: {', '.join(spread['participant'].unique())}."
        )
    return ReadTrials(trials, paradigm, list(tables), dropped, notes)


def listeners_of(trials: pd.DataFrame) -> pd.DataFrame:
    own = trials.columns.intersection(["group", "kind", "front_end", "screening_passed"])
    listeners = trials.groupby("participant", sort=False)[list(own)].first()
    if "catch" in trials:
        listeners["catch_accuracy"] = (
            trials[trials["catch"].fillna(False)].groupby("participant")["correct"].mean()
        )
    if "excluded" in trials:
        reasons, who = trials["excluded"].fillna(""), trials["participant"]
        personal = reasons.str.removeprefix(OF_LISTENER).where(reasons.str.startswith(OF_LISTENER))
        listeners["excluded"] = personal.groupby(who).first().mask((reasons == "").groupby(who).any(), "")
    return listeners.reset_index()


def with_exported(listeners: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Add what only an export's table of listeners has: their forms, and those excluded before any trial."""
    cells = read_cells(path)
    if not {"participant", "excluded"} <= set(cells) or cells["participant"].duplicated().any():
        raise DeadpanError(f"{path} has been changed. Export again, or move it away from trials.csv.")
    cells = cells[cells["participant"].isin(listeners["participant"]) | (cells["excluded"] != "")]
    readers = {"screening_passed": as_flags, "catch_accuracy": as_numbers}
    saved = pd.DataFrame(
        {
            name: readers[name](cells[name], path) if name in readers else verbatim(cells[name])
            for name in cells
        }
    )
    return listeners.set_index("participant").combine_first(saved.set_index("participant")).reset_index()
