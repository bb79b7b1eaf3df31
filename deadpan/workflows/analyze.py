"""From responses to their report: load and exclude, analyse, and write the page."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from deadpan.analysis.perception.foreign.files import Source
from deadpan.analysis.perception.responses import Responses
from deadpan.core.errors import DeadpanError
from deadpan.core.files import StrPath
from deadpan.report.account import account, data_section, mapping_text, subtitle
from deadpan.report.checks import diagnostics_part, front_ends_part
from deadpan.report.listening import listening_part
from deadpan.report.methods import methods_paragraph
from deadpan.report.outputs import replace_files
from deadpan.report.page import Section, Text, page_files
from deadpan.report.paradigms import paradigm_part
from deadpan.report.part import Part
from deadpan.study.erasure import note_output
from deadpan.workflows.linking import linking_part
from deadpan.workflows.responses import load_responses

# The main analysis of each paradigm.
ANALYSES: dict[str, Callable[[Responses], Part]] = {
    "same-different": listening_part,
    "yes-no": listening_part,
    "two-choice": listening_part,
    **dict.fromkeys(("abx", "oddity", "original", "similarity"), paradigm_part),
}
# Further analyses. Each is given the main one, and returns None where it does not apply.
ADDITIONS: list[Callable[[Responses, Part], Part | None]] = [
    linking_part,
    front_ends_part,
    diagnostics_part,
]


@dataclass(frozen=True, eq=False)
class Report:
    path: Path
    responses: Responses
    parts: Sequence[Part]

    def __repr__(self) -> str:
        findings = (f"- {sentence}" for sentence in self.findings)
        return "\n".join(filter(None, [self.banner, *self.account, *findings, f"Report: {self.path}"]))

    @property
    def banner(self) -> str:
        return self.responses.banner

    @property
    def account(self) -> list[str]:
        return account(self.responses)

    @property
    def findings(self) -> list[str]:
        return [sentence for part in self.parts for sentence in part.findings]

    @property
    def methods(self) -> str:
        return methods_paragraph(
            self.responses, [sentence for part in self.parts for sentence in part.method]
        )

    @property
    def results(self) -> Any:
        """The main analysis."""
        return self.parts[0].results

    def to_dict(self) -> dict[str, Any]:
        responses = self.responses
        return {
            "report": self.path,
            "paradigm": responses.paradigm,
            "simulated": "simulated" in responses.kinds,
            "pilot": "pilot" in responses.kinds,
            "listeners": len(responses.listeners),
            "trials": len(responses.trials),
            "dropped": responses.dropped,
            "excluded": responses.excluded,
            "notes": responses.notes,
            "findings": self.findings,
            "methods": self.methods,
            **{key: value for part in self.parts for key, value in part.json.items()},
        }


def analyse_responses(responses: Responses) -> list[Part]:
    if responses.paradigm not in ANALYSES:
        raise DeadpanError(f"There is no analysis of the paradigm '{responses.paradigm}'. Upgrade deadpan.")
    main = ANALYSES[responses.paradigm](responses)
    return [main, *filter(None, (addition(responses, main) for addition in ADDITIONS))]


def _holds_real(folder: Path) -> bool:
    """Whether its table of trials has the kind `real`."""
    return (table := folder / "trials.csv").is_file() and bool(re.search(rb"\breal\b", table.read_bytes()))


def output_folder(responses: Responses, output: StrPath | None, name: str) -> Path:
    """`output`, or else the folder `name` in the study, or in the working folder."""
    folder = Path(output) if output else (responses.study.root if responses.study else Path()) / name
    if responses.study and not output and "real" not in responses.kinds and _holds_real(folder):
        folder /= "-".join(sorted(responses.kinds))  # a rehearsal must not replace the real results
    for file in responses.files:
        if file.resolve().parent == folder.resolve():
            raise DeadpanError(f"{file} lies in the folder that would be written. Choose another with -o.")
    if output and responses.study:
        note_output(responses.study, folder)
    return folder


def _sections(report: Report) -> list[Section]:
    """The main analysis's first section leads, then the additions, then its details."""
    main, *additions = report.parts
    first, *details = main.sections()
    early, late = (
        [s for part in additions if part.late == when for s in part.sections()] for when in (False, True)
    )
    methods = Section("Methods", [Text(report.methods), Text("Also in methods.txt.", "note")])
    return [first, *early, *details, *late, methods, data_section(report.responses)]


def analyze(*sources: Source, output: StrPath | None = None, **options: Any) -> Report:
    """Write report.html, with its tables and figures, in place of the last report in `output`.

    `output` is results/ in the study, or in the working folder. The rest is as for `load_responses`.
    """
    responses = load_responses(*sources, **options)
    folder = output_folder(responses, output, "results")
    report = Report(folder / "report.html", responses, analyse_responses(responses))
    files = page_files(
        report.path,
        responses.title,
        _sections(report),
        figure_files=True,
        subtitle=subtitle(responses),
        banner=responses.banner,
    )
    files["methods.txt"] = report.methods + "\n"
    if responses.mapping:
        files["mapping.toml"] = mapping_text(responses)
    replace_files(folder, report.path.name, files, spare_others=bool(output or not responses.study))
    return report
