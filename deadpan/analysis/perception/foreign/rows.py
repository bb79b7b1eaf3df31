"""From the cells of other software's tables to a trial table."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from deadpan.analysis.perception.foreign import doubts
from deadpan.analysis.perception.foreign.own import is_export, is_of_study, task_of
from deadpan.core.cells import MISSING, as_labels, as_numbers, each, fault, find_name, fold, number
from deadpan.core.errors import DeadpanError, suggest
from deadpan.study.mapping import ROLES, TableMapping

_NO_ANSWER = {fold(cell) for cell in MISSING} | {"none"}
_FLAGS = dict.fromkeys(["1", "true", "yes"], True) | dict.fromkeys(["0", "false", "no"], False)
LABELS = ("participant", "condition", "group", "excerpt", "performer_1", "performer_2", "front_end", "kind")


class MissingColumn(DeadpanError):
    """The table lacks a column that the mapping needs."""


def verbatim(cells: pd.Series) -> pd.Series:
    return cells.astype(object).mask(cells == "")


def _unlisted(cell: str) -> str:
    """PsychoPy may save one key or time as a list."""
    return re.sub(r"^\[['\"]?([^,]*?)['\"]?\]$", r"\1", cell)


def _one_number(cell: str) -> str:
    """A list of several times does not say which was the answer's."""
    return "" if (one := _unlisted(cell)).startswith("[") else one


def _code(cell: str) -> str:
    """One spelling for 38 and 38.0, and for z, Z and ['z']."""
    cell = _unlisted(cell)
    return fold(cell) or cell if pd.isna(value := number(cell)) else f"{value:z.15g}"


def _column(cells: pd.DataFrame, name: str, path: Path) -> str:
    found = find_name(name, cells)
    if found is None:
        raise MissingColumn(f"{path} has no column '{name}'. {suggest(name, cells)}")
    if f"{found}.1" in cells and not cells[found].equals(cells[f"{found}.1"]):
        raise DeadpanError(f"{path} has two different columns called '{found}'. Rename one.")
    return found


def _roles(cells: pd.DataFrame, mapping: TableMapping, path: Path) -> dict[str, list[str]]:
    """The columns of each role: as mapped, or else by a usual name."""
    roles = {
        role: [_column(cells, name, path) for name in names if name]
        for role, names in mapping.columns.items()
    }
    taken = {name for names in roles.values() for name in names}
    usual = ROLES | ({"rt_ms": ("rt",)} if find_name("time_elapsed", cells) else {})  # jsPsych's unit
    for name in (name for name in roles.get("response", ()) if name.endswith(".keys")):
        # PsychoPy keeps a time and a score for each keyboard component.
        usual |= {"rt_s": (name.replace(".keys", ".rt"),), "correct": (name.replace(".keys", ".corr"),)}
    for role, others in usual.items():
        found = next(filter(None, (find_name(name, cells) for name in (role, *others))), None)
        # Elsewhere these names mean other things, such as musical training.
        if role in ("training", "kind", "excluded") and not ("front_end" in cells or is_export(cells)):
            continue
        if role not in roles and found and found not in taken:
            roles[role] = [_column(cells, found, path)]
    roles = {role: names for role, names in roles.items() if names}
    lacking = [role for role in ("response", "correct_answer") if role not in roles]
    needed = ["participant"] * ("participant" not in roles) + lacking * (len(lacking) > ("correct" in roles))
    if needed:
        raise MissingColumn(
            f"{path}: say which column is which, with {' '.join(f'--column {role}=NAME' for role in needed)}. "
            f"Its columns are: {', '.join(cells.columns[:60])}."
        )
    return roles


def select_rows(
    cells: pd.DataFrame, mapping: TableMapping, path: Path, dropped: Counter[str]
) -> pd.DataFrame:
    """The rows that `keep` and `drop` leave. The others are counted in `dropped`."""
    for rules, keep in ((mapping.keep, True), (mapping.drop, False)):
        for name, values in rules.items():
            kept = each(cells[_column(cells, name, path)], _code).isin(list(map(_code, values))) == keep
            dropped[f"{name} is {'not ' * keep}{' or '.join(values) or 'empty'}"] += int((~kept).sum())
            cells = cells[kept]
    return cells


def values_met(cells: pd.DataFrame, mapping: TableMapping) -> set[tuple[str, str]]:
    """Each column and value of `keep` and `drop` that some row has."""
    met = set()
    for name, values in (*mapping.keep.items(), *mapping.drop.items()):
        present = set(map(_code, cells[column].unique())) if (column := find_name(name, cells)) else ()
        met |= {(name, value) for value in values if _code(value) in present}
    return met


def as_flags(cells: pd.Series, path: Path) -> pd.Series:
    codes = each(cells, _code)
    if (bad := ~codes.isin({*_FLAGS, *_NO_ANSWER})).any():
        raise fault(cells, bad, path, "should be true or false, or 1 or 0.")
    return codes.map(_FLAGS).astype("boolean")


def _answers(cells: pd.Series, role: str, answers: Mapping[str, list[str]], path: Path) -> pd.Series:
    """A code such as 'response:1' holds for one role only."""
    other = "correct_answer:" if role == "response" else "response:"
    meanings: dict[str, str] = {}
    for answer, codes in answers.items():
        for code in (_code(code.removeprefix(f"{role}:")) for code in codes if not code.startswith(other)):
            if meanings.setdefault(code, answer) != answer:
                raise DeadpanError(f"The code '{code}' is given for both answers. Give it for one.")
    meanings = {_code(answer): answer for answer in answers} | meanings
    found = each(cells, _code)
    if (bad := ~found.isin({*meanings, *_NO_ANSWER})).any():
        raise fault(
            cells,
            bad,
            path,
            f"is not a code for {' or '.join(answers)}. Say what the codes {', '.join(cells[bad].unique()[:8])} "
            f"mean with --answer NAME=CODE,CODE, or leave out the file, or such rows with --keep or --drop.",
        )
    return found.map(meanings).astype(object)


def _levels(cells: pd.Series, role: str, path: Path) -> pd.Series:
    """Labels, with numbers in one spelling unless that would merge two, such as the items 1.1 and 1.10."""
    labels = as_labels(cells, path).dropna().astype(object)
    labels = each(labels, lambda label: re.sub(r"^(-?\d+)\.0$", r"\1", label))
    counts = labels.value_counts()
    values = pd.Series(
        [number(label, bool(re.fullmatch(r"[^,]*,\d\d?", label))) for label in counts.index],
        counts.index,
        float,
    )
    numeric = values.dropna()
    # An id keeps its zeros: 01 and 1 may be two listeners.
    if role != "participant" and len(numeric):
        stray = counts.index[values.isna() & (4 * counts < counts[numeric.index].median())]
        if len(stray) and counts[numeric.index].sum() > 0.8 * len(labels):
            raise fault(labels, labels.isin(stray), path, "is not a number like the rest. Correct it.")
        if numeric.is_unique:
            labels = labels.map(numeric.map("{:z.15g}".format)).fillna(labels)
    return labels.astype(object).reindex(cells.index)


def _label(cells: pd.DataFrame, role: str, names: Sequence[str], path: Path) -> pd.Series:
    """Several columns are joined under their `names`, as in 'octave 3, offset 0'."""
    parts = [_levels(column, role, path) for _, column in cells.items()]
    if len(parts) == 1:
        return parts[0]
    first, *rest = (f"{name} " + part.astype("string") for name, part in zip(names, parts, strict=True))
    return first.str.cat(rest, sep=", ").astype(object)


def _scored(
    cells: pd.DataFrame,
    roles: dict[str, list[str]],
    answers: dict[str, list[str]],
    path: Path,
    *,
    rated: bool,
) -> pd.DataFrame:
    """The right answer and the response, either of which may follow from the other and `correct`."""
    pair = ("correct_answer", "response")
    found = {}
    for role in (role for role in pair if role in roles):
        # A row without a right answer is no trial, whatever key was pressed in it.
        found[role] = _answers(cells[roles[role][0]], role, answers, path)
        cells = cells[found[role].notna()] if role == "correct_answer" and not rated else cells
    if len(found) == 1:
        (known,) = found.values()
        right = as_flags(cells[roles["correct"][0]], path).reindex(known.index)
        opposite = known.map(dict(zip(answers, reversed(answers), strict=True)))
        found = dict.fromkeys(pair, known.where(right.fillna(True), opposite).where(right.notna())) | found
    return pd.DataFrame(found) if rated else pd.DataFrame(found).dropna(subset="correct_answer")


def _refuse_doubtful(
    trials: pd.DataFrame, cells: pd.DataFrame, roles: dict[str, list[str]], mapping: TableMapping, path: Path
) -> None:
    listener, answered = trials["participant"], trials["response"].notna()
    for name in (name for role in ("condition", "excerpt") for name in roles.get(role, ())):
        doubts.refuse_planned_spellings(cells[name], as_labels(cells[name], path), listener, path)
    if "response" not in mapping.columns:
        codes = [_code(code) for name, codes in mapping.answers.items() for code in (name, *codes)]
        keys = cells.filter(regex=r"\.keys$").apply(lambda column: each(column, _code).isin(codes))
        doubts.refuse_other_keyboard(keys, answered, path)
    if "training" not in roles:
        mapped = (name for names in mapping.columns.values() for name in names if name)
        doubts.refuse_practice(cells[answered], [*mapping.keep, *mapping.drop, *mapped], listener, path)
    if {"response", "correct_answer", "correct"} <= roles.keys():
        scores = cells.loc[answered, roles["correct"][0]]
        said = each(scores, _code).map(_FLAGS).astype("boolean")
        doubts.refuse_contradiction(scores, said, trials["correct"][answered], path)


def map_trials(mapping: TableMapping, cells: pd.DataFrame, path: Path, dropped: Counter[str]) -> pd.DataFrame:
    """One file's trials, followed by its other columns. Rows that are not trials are counted in `dropped`."""
    roles = _roles(cells, mapping, path)
    paradigm, answers = task_of(cells, mapping)
    cells = select_rows(cells, mapping, path, dropped)
    scored = _scored(cells, roles, answers, path, rated=paradigm == "similarity")
    dropped["no right answer"] += len(cells) - len(scored)
    cells = cells.loc[scored.index]
    labels = {
        role: verbatim(cells[role])
        if is_export(cells) and roles[role] == [role]
        else _label(cells[roles[role]], role, mapping.columns.get(role, ()), path)
        for role in LABELS
        if role in roles
    }
    trials = pd.DataFrame(labels).join(scored)
    for role in trials.columns.intersection(["participant", "condition", "excerpt"]):
        dropped[f"no {role}"] += int(trials[role].isna().sum())
        trials = trials[trials[role].notna()]
    cells = cells.loc[trials.index]
    for role in ("catch", "training", "screening_passed"):
        if role in roles:
            trials[role] = as_flags(cells[roles[role][0]], path)
    readers = {"timed_out": as_flags, "interrupted": as_flags, "underruns": as_numbers}
    recorded = cells.columns.intersection(list(readers) if is_of_study(cells) else [])
    trials = trials.assign(**{name: readers[name](cells[name], path) for name in recorded})
    if "excluded" in roles:
        trials["excluded"] = cells[roles["excluded"][0]]
    for role, name, unit in (("confidence", "confidence", 1), ("rt_ms", "rt_s", 1000), ("rt_s", "rt_s", 1)):
        if role in roles and (name not in trials or role in mapping.columns):
            trials[name] = as_numbers(each(cells[roles[role][0]], _one_number), path) / unit
    if "response" not in roles and "rt_s" in trials:
        # PsychoPy scores an unanswered trial as wrong, and only the missing time tells.
        untimed, wrong = trials["rt_s"].isna(), trials["response"] != trials["correct_answer"]
        if (~wrong).any() and not (untimed & ~wrong).any():
            trials["response"] = trials["response"].mask(untimed)
    trials["correct"] = trials["response"] == trials["correct_answer"]
    if paradigm == "similarity":
        trials["correct"] = trials["correct"].astype("boolean").mask(trials["correct_answer"].isna())
    if not is_export(cells):
        _refuse_doubtful(trials, cells, roles, mapping, path)
    read = ["file", *roles.keys() & trials, *recorded, *["row"] * is_export(cells)]
    rest = cells.loc[:, (cells != "").any()].drop(columns=read, errors="ignore")
    ours = {*ROLES, "row", *readers, "state", *["build"] * (not is_of_study(cells))}
    rest = rest.rename(columns=lambda name: f"source_{name}" if name in ours else name)
    trials = pd.concat([trials.assign(file=str(path), row=trials.index), rest], axis=1)
    trials.attrs = {"exact": is_export(cells), "paradigm": paradigm}
    return trials
