"""Which of a study's sessions are analysed together."""

from collections import Counter
from collections.abc import Sequence
from typing import get_args

from deadpan.analysis.perception.responses import counted
from deadpan.core.errors import DeadpanError, suggest
from deadpan.core.files import hash_value
from deadpan.study.data_folder import read_journals
from deadpan.study.folder import Kind, Study
from deadpan.study.journal import Journal
from deadpan.study.procedure import task_changes


def _journals(study: Study, kind: Kind) -> list[Journal]:
    if kind not in get_args(Kind):
        raise DeadpanError(f"There are no sessions of the kind '{kind}'. {suggest(kind, get_args(Kind))}")
    if not (journals := read_journals(study, kind)):
        others: list[Kind] = ["pilot", "simulated"]
        hints = [
            f"Add --{other} for its {other} listeners." for other in others if study.journal_files(other)
        ]
        raise DeadpanError(" ".join([f"{study.root} has no {kind} sessions yet.", *hints]))
    return journals


def _of_builds(study: Study, journals: list[Journal], builds: Sequence[str]) -> list[Journal]:
    """Where the task was edited between sessions, each of its versions counts as a build of its own."""
    tasks = task_changes([journal.header for journal in journals])
    names = [
        journal.header.build + (f".{hash_value(task)[:4]}" if task else "")
        for journal, task in zip(journals, tasks, strict=True)
    ]
    rows = [(journal, name, journal.header.build) for journal, name in zip(journals, names, strict=True)]
    chosen = [journal for journal, *own in rows if not builds or {*own, "all"} & {*builds}]
    plain = {build for _, _, build in rows}
    # A build's plain id, or none at all, must stand for one version.
    implied = {name for _, name, build in rows if not builds or build in builds}
    mixed = "all" not in builds and len(implied) > max(len(plain & {*builds}), 1)
    if mixed or {*builds} - {*names, *plain, "all"} or len({j.header.paradigm for j in chosen}) > 1:
        heard = Counter(zip(names, tasks, strict=True))
        listed = ", ".join(
            f"{name} (sessions: {n}{task and '; '}{task})" for (name, task), n in heard.items()
        )
        raise DeadpanError(
            f"The sessions of {study.root} heard these builds{' and tasks' * any(tasks)}: {listed}. "
            "Choose one with --build, or pool those of one paradigm: repeat --build, or give --build all."
        )
    return chosen


def chosen_sessions(
    study: Study, kinds: list[Kind], builds: Sequence[str]
) -> tuple[list[Journal], list[str]]:
    """The sessions to analyse, and notes on the others."""
    begun = [journal for kind in kinds for journal in _journals(study, kind)]
    found = [journal for journal in begun if journal.consented]
    journals = _of_builds(study, found, builds)
    left = {
        "they ended without consent": len(begun) - len(found),
        "they had another build or task": len(found) - len(journals),
    }
    notes = [f"Sessions left out, as {why}: {count}." for why, count in left.items() if count]
    if any(tasks := Counter(task_changes([journal.header for journal in journals]))):
        notes.append(f"On request, sessions with different tasks are pooled: {counted(tasks)}.")
    return journals, notes
