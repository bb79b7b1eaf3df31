"""Which column of a file of marks holds the times, the loudness and the labels."""

import re
from functools import cache
from pathlib import Path

import pandas as pd

from deadpan.core.cells import number
from deadpan.core.errors import DeadpanError

_MILLISECONDS = re.compile(r"^(?!.*\b(s|secs?|seconds)\b).*\b(ms|msec|milliseconds)\b")
_TIME = re.compile(r"times?\b|onset|\b(time|frame|start)|\b(t|s|secs?|seconds|zeit|temps)\b")
_OTHER_TIME = re.compile(r"inter|ioi|duration|period|length|signature|\b(end|stop|offset|score)")
_TIME_UNIT = re.compile(r"(in )?(s|secs?|seconds|ms|msec|milliseconds)")
_LOUDNESS = re.compile(r"loudness|dynamics|lufs|\b(sones?|db|dbfs)\b")
# A title must say what the values are, as "Timing and dynamics" and "recorded at -6 dB" do not.
_LOUDNESS_TITLE = re.compile(
    r"(?!.*(tempo|timing|bpm)).*\b(loudness( per | at | of |$)|(in|loudness|dynamics|level) (db|sone|lufs))"
)
_MILLISECONDS_TITLE = re.compile(r"\b(time|onset|beat|mark)s? (in )?(ms|msec|milliseconds)\b")


def _words(text: str) -> str:
    """'onsetMs', 'onset_ms' and 'Onset (ms)' are all 'onset ms'."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z][a-z])", " ", re.sub("['’]", "", text))
    return " ".join(re.findall(r"[^\W\d_]+|\d+", spaced.casefold()))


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


def _counts_bars(column: pd.Series) -> bool:
    return bool(column.str.isdigit().all() and column.map(mark_number).diff()[1:].isin([0, 1]).mean() > 0.8)


def _could_be_times(column: pd.Series) -> bool:
    falls = (column.map(mark_number).diff() < 0).mean()
    return falls < 0.2 and not _counts_beats(column) and not _counts_bars(column)


def _headings(above: list[list[str]], width: int) -> list[list[str]]:
    """The rows that could be a header, the nearest first. A row of units joins the one above it."""
    rows = [list(map(_words, row)) for row in above if len(row) >= min(2, width)]
    if len(rows) > 1 and len(rows[-2]) == len(rows[-1]):
        units = [cell if _TIME_UNIT.fullmatch(cell) or _LOUDNESS.match(cell) else "" for cell in rows[-1]]
        pairs = list(zip(rows[-2], units, strict=True))
        if units == rows[-1] or any(unit and _TIME.search(name) for name, unit in pairs):
            rows[-2:] = [[f"{name} {unit}".strip() for name, unit in pairs]]
    return rows[::-1]


def _oddness(name: str) -> tuple[bool, int]:
    """How far a heading is from plainly naming the time of a mark."""
    plain = ("time", "times", "timestamp", "onset", "onsets", "start", "t")
    others = [word for word in name.split() if word not in plain and not _TIME_UNIT.fullmatch(word)]
    return bool(_OTHER_TIME.search(name)), len(others)


def time_column(cells: pd.DataFrame, above: list[list[str]], path: Path) -> tuple[int, list[str]]:
    """And the columns' names, if a row `above` is a header and not a title."""
    headings = _headings(above, cells.shape[1])
    plausible = cache(lambda place: _could_be_times(cells[place]))
    for names in headings:
        timed = [place for place, name in enumerate(names) if _TIME.search(name) and place in cells]
        if timed:
            place = min(timed, key=lambda p: (not plausible(p), _oddness(names[p])))
            whole = cells[0].str.isdigit().all()
            if not place or plausible(place) or whole or not plausible(0):
                return place, names
    if above and above[-1][0].casefold().startswith("value"):
        raise DeadpanError(f"{path} has values but no times. Export it with timestamps.")
    if _counts_beats(cells[0]):
        raise DeadpanError(
            f"{path}: its first column counts bars and beats. Add a first row that calls the column of times 'time'."
        )
    full = [
        names for names in headings if len(names) == cells.shape[1] and any(map(_LOUDNESS.match, names[1:]))
    ]
    return 0, full[0] if full else []


def in_milliseconds(names: list[str], place: int, width: int, preamble: str) -> bool:
    """By the heading of the column of times or, if that gives no unit, by a title."""
    if names and any(map(_TIME_UNIT.fullmatch, names[place].split())):
        return bool(_MILLISECONDS.match(names[place]))
    # The header's other units are other columns'. A title split at its spaces has more words than columns.
    header = "" if len(names) > width == 1 else " ".join(names)
    return any(
        _MILLISECONDS_TITLE.search(line) for line in map(_words, preamble.splitlines()) if line != header
    )


def is_loudness(name: str) -> bool:
    return bool(_LOUDNESS.search(_words(name)))


def loudness(others: pd.DataFrame, names: list[str], preamble: str) -> pd.Series | None:
    """A column of values may as well hold tempo, so it is loudness only where a heading or a title says so."""
    places = [place for place, name in enumerate(names) if _LOUDNESS.search(name)]
    unnamed = [place for place, name in enumerate(names) if name.startswith("value")] if names else [1]
    lines = preamble.splitlines()
    if any("###" in line and is_loudness(line) for line in lines):
        places += unnamed
    elif not places and any(_LOUDNESS_TITLE.match(_words(line)) for line in lines):
        places = [place for place in unnamed if place in others and not _counts_bars(others[place])]
    for place in others.columns.intersection(places):
        values = others[place].str.replace(r"(?i)\s*(db|sones?|lufs)$", "", regex=True).map(mark_number)
        if values.notna().mean() > 0.5 and not _counts_beats(others[place]):
            return values
    return None


def _named_labels(others: pd.DataFrame, names: list[str]) -> pd.Series | str:
    """Of the columns that are named as labels, bars and beats, or plainly count them, the one that says most."""

    def named(pattern: str) -> list[pd.Series]:
        return [others[p] for p, name in enumerate(names) if re.fullmatch(pattern, name) and p in others]

    found, bars = named("label|bar beat"), named("(no )?(bar|measure|takt)( number| no)?")
    for bar, beat in zip(bars, named("(no )?beat( number| no)?"), strict=False):
        bar, beat = bar.map(mark_number).ffill(), beat.map(mark_number)
        found.append(bar.map("{:g}.".format) + (beat + (beat.min() == 0)).map("{:g}".format))
    found += [column for _, column in others.items() if _counts_beats(column)]
    # A position in whole numbers may as well count beats or samples.
    found += [column for column in named("position") if "beat" in labelled_bars(column)]
    return max([*found, *bars], key=lambda column: len(labelled_bars(column)), default="")


def labels(others: pd.DataFrame, names: list[str], path: Path) -> pd.Series | str:
    """Unnamed: the column that counts bars and beats, else one that counts bars, else the last."""
    if names or others.empty:
        return _named_labels(others, names)
    found = {place: labelled_bars(column) for place, column in others.items()}
    counting = [p for p, read in found.items() if read and read["bar"].diff()[1:].isin([0, 1]).mean() > 0.5]
    best = [place for place in counting if "beat" in found[place]] or counting or [others.columns[-1]]
    if not all(others[place].equals(others[best[0]]) for place in best):
        raise DeadpanError(
            f"{path} has several columns that could number the bars. Delete the others, or add a first row "
            "that names the columns, with 'time' and 'label' among them."
        )
    return others[best[0]]
