"""Who has done what. Accuracy is left out, so that whoever runs the sessions stays blind to results."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

from deadpan.core.files import StrPath
from deadpan.study.data_folder import scan
from deadpan.study.folder import Kind, Study
from deadpan.study.integrity import lost_steps
from deadpan.study.journal import Journal
from deadpan.study.procedure import task_changes
from deadpan.study.rows import listener_row, response_rows, trials_done

_ENOUGH_TRIALS, _ONE_ANSWER, _HASTY_S = 10, 0.9, 0.15
_SHOWN = ("participant", "station", "slot", "state", "started", "group", "screening_passed", "catch_accuracy")


@dataclass(frozen=True)
class Status:
    """`sessions` has a row for each, ready for `pandas.DataFrame`. `groups` counts the finished ones."""

    kind: Kind
    sessions: list[dict[str, Any]]
    states: dict[str, int]
    groups: dict[str, int]
    screening_failures: list[str]
    withdrawn: list[str]
    problems: list[str]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def _flags(journal: Journal) -> list[str]:
    rows = [row for row in response_rows(journal) if not row["training"]]
    counts = {
        "heard twice": sum(row["interrupted"] for row in rows),
        "with audio underruns": sum(row["underruns"] > 0 for row in rows),
        "timed out": sum(row["timed_out"] for row in rows),
        "catch missed": sum(row["catch"] and not row["correct"] for row in rows),
        "left the tab": sum(event.event == "paused" and event.value == "hidden" for event in journal.events),
        "missing from the journal": len(lost_steps(journal)),
    }
    flags = [f"{count} {what}" for what, count in counts.items() if count]
    answered = [row for row in rows if not row["timed_out"] and not row["catch"]]
    if len(answered) >= _ENOUGH_TRIALS:
        answer, count = Counter(row["response"] for row in answered).most_common(1)[0]
        if count >= _ONE_ANSWER * len(answered):
            flags.append(f"nearly always '{answer}'")
        if sum(row["rt_s"] is not None and row["rt_s"] < _HASTY_S for row in answered) > len(answered) / 2:
            flags.append("hasty answers")
    if any(event.event == "paused" and event.value == "audio" for event in journal.events):
        flags.append("the sound failed")
    return flags


def session_status(journal: Journal) -> dict[str, Any]:
    listener, (answered, trials) = listener_row(journal), trials_done(journal)
    return {name: listener[name] for name in _SHOWN} | {
        "session": journal.header.session,
        "build": journal.header.build,
        "answered": answered,
        "trials": trials,
        "flags": _flags(journal),
    }


def status(folder: StrPath, *, kind: Kind = "real") -> Status:
    """The sessions of one kind ("real", "pilot" or "simulated"), and what is wrong with the data folder."""
    data = scan(Study.open(folder), kind)
    journals = sorted(data.journals, key=lambda journal: journal.header.started)
    sessions, headers = list(map(session_status, journals)), [journal.header for journal in journals]
    for what, values in (("build", [header.build for header in headers]), ("task", task_changes(headers))):
        for usual, _ in Counter(values).most_common(1):
            for row, value in zip(sessions, values, strict=True):
                row["flags"] += [f"another {what} than most"] * (value != usual)
    return Status(
        kind=kind,
        sessions=sessions,
        states=dict(Counter(row["state"] for row in sessions)),
        groups=dict(Counter(row["group"] for row in sessions if row["state"] == "finished")),
        screening_failures=[row["participant"] for row in sessions if row["screening_passed"] is False],
        withdrawn=sorted(data.withdrawn.values()),
        problems=list(data.problems.values()),
    )
