"""Which column of a file of marks holds the times, the loudness and the labels."""

import re
from pathlib import Path

import pandas as pd

from deadpan.core.cells import number
from deadpan.core.errors import DeadpanError

Names = list[set[str]]  # the words of each column's heading

_SECONDS = {"s", "sec", "secs", "seconds"}
MILLISECONDS = {"ms", "msec", "milliseconds"}
_LOUDNESS = {"loudness", "dynamics", "sone", "sones", "db", "lufs"}
_TIMES = {"time", "times", "timestamp", "frame", "frames", "onset", "onsets", "start", "t", "zeit"} | _SECONDS
_NO_TIMES = {"interval", "inter", "ioi", "duration", "period", "length", "end", "stop", "offset", "signature"}


def words(text: str) -> set[str]:
    return set(re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z][a-z])", " ", text).casefold()))


def mark_number(cell: str) -> float:
    return number(cell, decimal_comma="," in cell)


def labelled_bars(labels: pd.Series) -> dict[str, pd.Series]:
    """`bar` and `beat` from labels like 12.3 (a two-level counter), `bar` from whole numbers, or neither."""
    if labels.str.fullmatch(r"\d{1,6}(\.0)?").all():
        return {"bar": labels.astype(float).astype(int)} if not labels.duplicated().mean() > 0.5 else {}
    if not labels.str.fullmatch(r"\d{1,6}[.,]\d{1,3}").all():
        return {}
    bar, beat = (part.astype(int) for _, part in labels.str.split("[.,]", expand=True).items())
    # Decimal values look the same, but do not count up. A count may have a gap.
    counts = (beat.eq(1) | (bar.diff().eq(0) & beat.diff().eq(1)))[1:]
    return {"bar": bar, "beat": beat - 1} if not counts.mean() <= 0.8 else {}


def _counts_beats(column: pd.Series) -> bool:
    """Times a tenth of a second apart count up too, but pass through .0."""
    beats = labelled_bars(column).get("beat")
    return beats is not None and len(column) > 3 and beats.min() == 0 and (beats == 0).sum() > 1


def _could_be_times(column: pd.Series) -> bool:
    return not _counts_beats(column) and (column.map(mark_number).diff() < 0).mean() < 0.2


def time_column(cells: pd.DataFrame, above: list[list[str]], path: Path) -> tuple[int, Names]:
    """And the headings, if a row `above` is a header, not a title. A row of units below it adds to them."""
    for at, row in reversed(list(enumerate(above))):
        names = [words(name) for name in row]
        timed = [p for p, name in enumerate(names) if name & _TIMES and not name & _NO_TIMES and p in cells]
        if not timed or len(row) < min(2, cells.shape[1]):
            continue
        place = min(timed, key=lambda p: (not _could_be_times(cells[p]), len(names[p] - _TIMES)))
        if at and names[place] <= _SECONDS and len(above[at - 1]) == len(row):
            names = [name | words(upper) for name, upper in zip(names, above[at - 1], strict=True)]
        elif above[at + 1 :] and len(above[at + 1]) == len(row):
            names = [name | words(unit) for name, unit in zip(names, above[at + 1], strict=True)]
        whole = cells[0].str.isdigit().all()
        if not place or _could_be_times(cells[place]) or whole or not _could_be_times(cells[0]):
            return place, names
    if above and above[-1][0].casefold().startswith("value"):
        raise DeadpanError(f"{path} has values but no times. Export it with timestamps.")
    if _counts_beats(cells[0]):
        raise DeadpanError(
            f"{path}: its first column counts bars and beats. Add a first row that calls the column of times 'time'."
        )
    return 0, []


def loudness(others: pd.DataFrame, names: Names, preamble: str) -> pd.Series | None:
    """A column of values may as well hold tempo, so it is loudness only where a heading or a ### line says so."""
    said = any("###" in line and words(line) & _LOUDNESS for line in preamble.splitlines())
    places = [place for place, name in enumerate(names) if name & _LOUDNESS] or [1] * (said and not names)
    for place in others.columns.intersection(places):
        values = others[place].str.replace(r"(?i)\s*(db|sones?|lufs)$", "", regex=True).map(mark_number)
        if values.notna().mean() > 0.5 and not _counts_beats(others[place]):
            return values
    return None


def labels(others: pd.DataFrame, names: Names, path: Path) -> pd.Series | str:
    """Unnamed: the column that counts bars and beats, else one that counts bars, else the last."""
    if names:
        named = {frozenset(name - {"number", "no"}): others[p] for p, name in enumerate(names) if p in others}
        label, both, bar, measure, beat = (
            named.get(frozenset(name.split())) for name in ("label", "bar beat", "bar", "measure", "beat")
        )
        bar = measure if bar is None else bar
        if bar is not None and beat is not None:
            return bar + "." + beat
        return next((column for column in (label, both, bar) if column is not None), "")
    if others.empty:
        return ""
    found = {place: labelled_bars(column) for place, column in others.items()}
    counting = [p for p, read in found.items() if read and read["bar"].diff()[1:].isin([0, 1]).mean() > 0.5]
    best = [place for place in counting if "beat" in found[place]] or counting or [others.columns[-1]]
    if not all(others[place].equals(others[best[0]]) for place in best):
        raise DeadpanError(
            f"{path} has several columns that could number the bars. Delete the others, or add a first row "
            "that names the columns, with 'time' and 'label' among them."
        )
    return others[best[0]]
