"""From a study's journals to its report."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from deadpan.analysis.perception.listening import ListeningResults, analyze_trials
from deadpan.core.errors import DeadpanError
from deadpan.core.files import StrPath
from deadpan.report.findings import findings
from deadpan.report.listening import listening_sections
from deadpan.report.page import Block, Section, Table, Text, write_page
from deadpan.study.folder import Kind, Study
from deadpan.study.journal import Journal, read_journals
from deadpan.study.trials import listener_table, trial_table


@dataclass(frozen=True, eq=False)
class Report:
    path: Path
    banner: str
    findings: list[str]
    results: ListeningResults

    def to_dict(self) -> dict[str, Any]:
        return {
            "report": self.path,
            "simulated": bool((self.results.trials["kind"] == "simulated").any()),
            "findings": self.findings,
            **self.results.to_dict(),
        }


def _journals(study: Study, kind: Kind, builds: Sequence[str]) -> list[Journal]:
    journals = read_journals(study, kind)
    if not journals:
        hint = "Add --simulated for its simulated listeners." if study.journal_files("simulated") else ""
        raise DeadpanError(f"{study.root} has no {kind} sessions yet. {hint}".strip())
    heard = Counter(journal.header.build for journal in journals)
    if set(builds) - set(heard) or (len(heard) > 1 and not builds):
        listed = ", ".join(f"{build} ({count} sessions)" for build, count in heard.items())
        raise DeadpanError(
            f"The sessions of {study.root} heard these builds: {listed}. "
            "Choose one with --build, or repeat --build to pool several."
        )
    return [journal for journal in journals if journal.header.build in (builds or heard)]


def _banner(study: Study, kind: Kind) -> str:
    simulated = ["pianists"] * study.spec.simulated_performers + ["listeners"] * (kind == "simulated")
    return f"The {' and the '.join(simulated)} in this report are simulated." if simulated else ""


def analyze(folder: StrPath, *, simulated: bool = False, builds: Sequence[str] = ()) -> Report:
    """Write results/report.html and its tables, from the real sessions or else the simulated ones."""
    study = Study.open(folder)
    kind: Kind = "simulated" if simulated else "real"
    journals = _journals(study, kind, builds)
    answered, listeners = trial_table(journals), listener_table(journals)
    if answered.empty or answered["training"].all():
        raise DeadpanError(f"No session of {study.root} has got past its training yet.")
    results = analyze_trials(answered[~answered["training"]], listeners, list(study.spec.conditions))
    trials, states = results.trials, listeners["state"].value_counts()
    account = (
        f"Sessions: {', '.join(f'{count} {state}' for state, count in states.items())}. Every answered trial "
        f"after training is analysed, including {trials['interrupted'].sum()} that were interrupted and "
        f"played again. Build: {', '.join(trials['build'].unique())}."
    )
    shown = ["participant", "trial", "excerpt", "condition", "correct_answer", "response", "rt_s"]
    data: list[Block] = [
        Text(account),
        Table("sessions", "Sessions", listeners),
        Table("trials", "Trials", trials, {name: name.replace("_", " ") for name in shown}),
        *[Text(str(study.spec.credit), "note")] * bool(study.spec.credit),
    ]
    subtitle = (
        f"Listeners: {trials['participant'].nunique()} · Trials: {len(trials)} · "
        f"Excerpts: {trials['excerpt'].nunique()} · "
        f"Performers: {trials.filter(like='performer_').stack().nunique()}"
    )
    banner = _banner(study, kind)
    sections = [*listening_sections(results), Section("The data", data)]
    path = write_page(
        study.results_dir / "report.html", study.spec.title, sections, subtitle=subtitle, banner=banner
    )
    return Report(path, banner, findings(results.sensitivity), results)
