"""Recordings with their labels: a user's own files, or a selection from MazurkaBL."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import pandas as pd

from deadpan.core.cells import as_labels, as_numbers, fault, find_name, fold
from deadpan.core.errors import DeadpanError, suggest
from deadpan.core.tables import read_cells
from deadpan.music.batches import read_batch
from deadpan.music.curves import Curves
from deadpan.music.recordings import find_sources
from deadpan.music.scorefile import read_score

Labelled = list[tuple[Curves, str]]

_KEYS = ("recording", "performer", "piece", "year")


def spelt(wanted: Iterable[str], known: Iterable[str], what: str) -> list[str]:
    """The known names that are `wanted`, in any letter case."""
    names = {fold(name): name for name in sorted(set(known))}
    for name in wanted:
        if fold(name) not in names:
            raise DeadpanError(f"There is no {what} '{name}'. {suggest(name, names.values())}")
    return [names[fold(name)] for name in wanted]


def read_labels(path: Path, label: str | None) -> pd.DataFrame:
    """The table's known columns, and its labels as `label`. Rows without a label are left out."""
    cells = read_cells(path)
    known = {name: found for name in (*_KEYS, "file", "score", "audio") if (found := find_name(name, cells))}
    others = [name for name in cells if name not in known.values()] or [known.get("performer", "")]
    column = find_name(label or others[0], cells)
    if column is None or (label is None and len(others) > 1):
        raise DeadpanError(
            f"Name the column of {path} that holds the labels with --label. {suggest(label or '', cells)}"
        )
    table = (
        cells[list(known.values())].set_axis(list(known), axis=1).assign(label=as_labels(cells[column], path))
    )
    return table.dropna(subset="label")


def own_recordings(table: pd.DataFrame, path: Path) -> Labelled:
    """Each row names a `file` and its `performer`, and may add the `piece`, its `score`, and `audio`."""
    if "performer" not in table:
        raise DeadpanError(
            f"{path} needs a column 'performer', so that no performer is on both sides of a split."
        )
    table = table.reindex(columns=["file", "performer", "piece", "score", "audio", "label"], fill_value="")
    for name in ("file", "performer"):
        if (empty := table[name] == "").any():
            raise fault(table[name], empty, path, "is empty. Fill it in.")
    for name in ("file", "score", "audio"):
        if (missing := table[name].map(lambda file: bool(file) and not (path.parent / file).is_file())).any():
            raise fault(table[name], missing, path, "does not exist. Give its path from the table's folder.")
    if (twice := table["file"].map(lambda file: (path.parent / file).resolve()).duplicated()).any():
        raise fault(table["file"], twice, path, "is listed twice. Keep one row.")
    sources = table["file"].map(lambda file: find_sources([path.parent / file])[0])
    if (unscored := sources.map(lambda source: not source.marks) & (table["score"] == "")).any():
        raise fault(table["file"], unscored, path, "needs its score. Name that in a column 'score'.")
    for name in ("performer", "piece"):
        table[name] = as_labels(table[name], path).astype(object).fillna(table[name])
    scores, jobs = cache(read_score), []
    for row, source in zip(table.itertuples(), sources, strict=True):
        audio = path.parent / row.audio if row.audio else source.audio
        named = replace(source, name=row.file, performer=row.performer, audio=audio)
        jobs.append((named, scores(path.parent / row.score) if row.score else None, row.piece or row.score))
    return list(zip(read_batch(jobs), table["label"], strict=True))


def by_table(recordings: Sequence[Curves], table: pd.DataFrame, path: Path) -> Labelled:
    """A row labels every recording that agrees with its filled cells."""
    if not (keys := [key for key in _KEYS if key in table]):
        raise DeadpanError(f"{path} needs a column 'file', or for MazurkaBL any of: {', '.join(_KEYS)}.")
    known = pd.DataFrame(
        [(curves.name, curves.performer, curves.piece, str(curves.year)) for curves in recordings],
        columns=_KEYS,
    ).map(fold)
    if "year" in keys:
        table = table.assign(year=as_numbers(table["year"], path).map("{:.0f}".format).replace("nan", ""))
    labels: dict[int, str] = {}
    for number, row in table.iterrows():
        filled = [key for key in keys if row[key]]
        matches = known.index[(known[filled] == row[filled].map(fold)).all(axis=1)]
        if not filled or matches.empty:
            hints = [
                suggest(row[key], known[key].unique())
                for key in filled
                if fold(row[key]) not in set(known[key])
            ]
            raise DeadpanError(
                f"{path}, row {number}, names no recording in the corpus. {''.join(hints[:1])}"
            )
        for index in matches:
            if labels.setdefault(index, row["label"]) != row["label"]:
                raise DeadpanError(
                    f"{path}, row {number}, gives {recordings[index].name} a second label. Keep one."
                )
    return [(recordings[index], label) for index, label in labels.items()]


def by_period(recordings: Sequence[Curves], until: int, since: int) -> Labelled:
    if until >= since:
        raise DeadpanError(f"The early period must end ({until}) before the late one begins ({since}).")
    dated = [(curves, curves.year) for curves in recordings if curves.year]
    return [
        (curves, "early" if year <= until else "late") for curves, year in dated if not until < year < since
    ]
