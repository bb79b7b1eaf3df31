"""Signs that a table does not mean what it seems to. Each ends in a message, as no guess would be safe."""

import re
import shlex
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from deadpan.core.cells import MISSING, each, fault, find_name, fold
from deadpan.core.errors import DeadpanError

_PRACTICE = re.compile(r"(?<![a-z])(pract|training$|warm.?up)", re.IGNORECASE)
_PRACTICE_COLUMN = re.compile(
    r"(is.?)?(practi[cs]e|training|warm.?up)(.?(trial|block|phase|loop)s?)?(?P<counter>\.this\w+)?",
    re.IGNORECASE,
)
_CODES = (9, 77, 88, 97, 98, 99, 777, 888, 997, 998, 999, 9999)
_FEWEST_ALIKE = 10
_QUICKEST_MEDIAN_S, _SLOWEST_MEDIAN_S = 0.02, 200


def refuse_practice(cells: pd.DataFrame, declared: Sequence[str], listener: pd.Series, path: Path) -> None:
    """Rows that call themselves practice, in a cell or by a column's name, must not slip in among the trials."""
    for name, column in cells.drop(columns=[find_name(name, cells) for name in declared]).items():
        marked = column.isin([cell for cell in column.unique() if len(cell) < 30 and _PRACTICE.search(cell)])
        if not marked.any() and (named := _PRACTICE_COLUMN.fullmatch(str(name))):
            unset = () if named["counter"] else ("0", "0.0", "false", "no", "n")  # a loop counts from 0
            marked = ~(column.isin(MISSING) | each(column, fold).isin(unset))
        if marked.any() and (marked.groupby(listener).nunique() > 1).any():
            keep = shlex.quote(f"{name}={','.join(column[~marked].unique()[:20])}")
            problem = f"looks like practice. Name the real trials (these too, if they are real), as in --keep {keep}"
            raise fault(column, marked, path, problem)


def refuse_planned_spellings(cells: pd.Series, labels: pd.Series, listener: pd.Series, path: Path) -> None:
    """Spellings of a label are merged as slips, but slips do not come equally often for every listener."""
    for label, written in cells.groupby(labels):
        if written.nunique() > 1:
            counts = pd.crosstab(listener[written.index], written)
            even = (counts.nunique(axis=1) == 1) & (counts.min(axis=1) > 1)
            if even.mean() > 0.8 and counts.shape[1] == 2:
                raise DeadpanError(
                    f"{path}, column '{cells.name}': '{counts.columns[0]}' and '{counts.columns[1]}' come equally "
                    f"often, so they may not both mean '{label}'. Spell them alike, or apart in more than case."
                )


def refuse_contradiction(cells: pd.Series, said: pd.Series, right: pd.Series, path: Path) -> None:
    """`said` is what the column `cells` says of each answer, and `right` what the other two columns do."""
    if (bad := (said != right).fillna(False)).any():
        problem = (
            f"contradicts the response and the right answer, as in {bad.sum()} rows in all. Check --answer, and "
            "whether the keys differed between listeners. Then switch off the column that is not to be trusted, "
            "with --column correct= or --column response="
        )
        raise fault(cells, bad, path, problem)


def _bare(label: str) -> str:
    """Without leading zeros, or separators other than those between digits."""
    joined = re.sub(r"(?<=[^\W\d_])[-_ ](?=[^\W_])|(?<=\d)[-_ ](?=[^\W\d_])", "", fold(label))
    return re.sub(r"(?<![\d.])0+(?=\d)", "", joined)


def refuse_near_names(trials: pd.DataFrame) -> None:
    for role in ("participant", "group"):
        seen: dict[str, str] = {}
        for name in trials[role].unique():
            first = seen.setdefault(_bare(name), name)
            # Single letters in two cases are ids by design.
            if first != name and len(name) > 1:
                raise DeadpanError(
                    f"'{first}' and '{name}' may be one {role}. Spell them alike if so, and further apart if not."
                )


def _coded_ratings(ratings: pd.Series) -> pd.Series:
    """Codes that lie further from the scale than it is long, or are set off from it: -1 without 0, 9 without 8."""
    rest = ratings[~ratings.abs().isin(_CODES) & (ratings != -1)]
    reach = max(rest.max() - rest.min(), 3)
    # An 8 may go unused by chance, but hardly above two neighbouring points that are in common use.
    ends_early = rest.max() < 8 and all((rest == rest.max() - n).sum() >= _FEWEST_ALIKE for n in (0, 1))
    return (
        (ratings >= rest.max() + reach)
        | ((ratings == 9) & ends_early)
        | (ratings <= rest.min() - reach)
        | ((ratings == -1) & (rest.min() == 1) & (rest.nunique() > 1))
    )


def _coded_times(seconds: pd.Series) -> pd.Series:
    """A key may come a few milliseconds early, but not again and again by just as many."""
    coded = (-seconds).isin([1, *_CODES]) | (-1000 * seconds).round(6).isin([1, *_CODES])
    return coded & ((seconds < -0.9) | (seconds.map(seconds[coded].value_counts()) > 2))


def refuse_missing_codes(trials: pd.DataFrame) -> None:
    """A code for "no value", such as -99, would pass for the least sure rating or the quickest answer."""
    answered = trials[trials["response"].notna()]
    for name, what, find in (
        ("confidence", "confidence", _coded_ratings),
        ("rt_s", "time in seconds", _coded_times),
    ):
        for row in answered[find(answered[name])].head(1).to_dict("records") if name in trials else ():
            raise DeadpanError(
                f"{row['file']}, row {row['row']}: the {what} {row[name]:g} looks like a code for a missing value. "
                "Empty such cells, or switch the column off with --column ROLE="
            )


def refuse_wrong_unit(trials: pd.DataFrame) -> None:
    median = trials["rt_s"].abs().median() if "rt_s" in trials else 0
    if 0 < median < _QUICKEST_MEDIAN_S or median > _SLOWEST_MEDIAN_S:
        raise DeadpanError(
            f"The median response time is {median:g} s. Give a column of seconds as --column rt_s=NAME, and one "
            "of milliseconds as --column rt_ms=NAME."
        )


def refuse_mostly_empty(trials: pd.DataFrame, dropped: Counter[str]) -> None:
    for role in ("participant", "condition", "excerpt"):
        if (count := dropped[f"no {role}"]) > len(trials):
            raise DeadpanError(
                f"{count} of the trials, which is most, have no {role}. If cells are merged, or filled only where "
                "they change, fill every row. Or leave such rows out with --drop COLUMN="
            )


def refuse_other_keyboard(keys: pd.DataFrame, answered: pd.Series, path: Path) -> None:
    """PsychoPy gives each routine's keyboard a column, and the one with the usual name may be the practice's.

    `keys` says, for each such column, where it holds the code of an answer.
    """
    for name, count in keys[~answered].sum().items():
        if count > answered.sum():
            raise DeadpanError(
                f"{path}: {count} trials have no response but a key in '{name}'. Name the right column with "
                "--column response=NAME."
            )


def refuse_copied_files(spread: pd.DataFrame) -> None:
    """One listener's answers in two files would count twice."""
    seen: dict[tuple[object, ...], str] = {}
    for (listener, file), rows in spread.groupby(["participant", "file"], sort=False):
        answers = (listener, *rows["response"].fillna(""), *rows["correct_answer"])
        if len(rows) >= _FEWEST_ALIKE and (first := seen.setdefault(answers, file)) != file:
            raise DeadpanError(f"{first} and {file} hold the same answers of '{listener}'. Leave one out.")


def refuse_copied_rows(trials: pd.DataFrame) -> None:
    """Two trials may well be alike, but not many with the same finely measured response time."""
    if "rt_s" not in trials:
        return
    timed = trials[trials["rt_s"].notna()]
    again = timed.drop(columns=["file", "row"]).duplicated()
    counts = timed[~again].groupby("participant")["rt_s"].agg(["size", "nunique"])
    copies = again.groupby(timed["participant"]).sum()
    fine = (counts["nunique"] >= _FEWEST_ALIKE) & (counts["nunique"] > 0.8 * counts["size"])
    # Times that coincide in unlike rows show how often chance does it.
    suspect = fine & (copies >= _FEWEST_ALIKE) & (copies > 3 * (counts["size"] - counts["nunique"]))
    for row in timed[again & timed["participant"].map(suspect)].head(1).itertuples():
        raise DeadpanError(
            f"{row.file}, row {row.row} repeats an earlier trial of '{row.participant}' down to its response "
            f"time, as do {copies[row.participant] - 1} more. Remove the copies."
        )
    seen: dict[bytes, object] = {}
    for listener, times in timed[timed["participant"].map(fine)].groupby("participant", sort=False)["rt_s"]:
        if (first := seen.setdefault(times.to_numpy().tobytes(), listener)) != listener:
            raise DeadpanError(
                f"'{first}' and '{listener}' have all the same response times. Leave the copy out."
            )
