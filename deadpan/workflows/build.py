"""Checking a study and building its stimuli. An unchanged study is recognised before anything heavy is imported."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from deadpan.core.errors import DeadpanError
from deadpan.core.files import StrPath
from deadpan.stimuli.state import State
from deadpan.study.folder import Study
from deadpan.study.manifest import read_manifest

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Summary:
    """What a build has to say. `rendered` counts the sounds that this call made."""

    build: str
    gain_db: float
    synth: str
    count: int
    rendered: int
    note_errors: int
    excluded: list[str]
    session_minutes: float | None
    sones: bool
    confounds: list[dict[str, Any]]
    flags: list[str]
    problems: list[str]

    def raise_problems(self) -> None:
        if self.problems:
            opening = f"{self.count} stimuli are built, but mend or remove the following:"
            raise DeadpanError("\n  ".join([opening, *self.problems]))


def check(folder: StrPath) -> list[str]:
    """Everything that is missing or wrong in a study, short of rendering its sounds. Empty if it is ready."""
    from deadpan.workflows.readiness import all_problems

    return all_problems(Study.open(folder))


def update(folder: StrPath, *, new: bool = False, sones: bool = False) -> Summary:
    """Bring the stimuli, the manifest and the audit page up to date."""
    study = Study.open(folder)
    if not new and (state := State.read(study)).holds(study) and (state.summary["sones"] or not sones):
        return replace(Summary(**state.summary), rendered=0)
    from deadpan.workflows.rebuild import rebuild

    return Summary(**rebuild(study, new=new, sones=sones))


def manifest_rows(folder: StrPath) -> list[dict[str, Any]]:
    return [row.model_dump() for row in read_manifest(Study.open(folder).manifest_file)]


def build(folder: StrPath, *, new: bool = False, sones: bool = False) -> pd.DataFrame:
    """Make the stimuli and the audit page, and return the manifest, with the audit's flags in `attrs["flags"]`.

    Once a real session has heard a build it can only grow. `new` starts a separate one instead.
    A take that cannot be used raises an error that names it, after the rest has been built.
    """
    import pandas as pd

    summary = update(folder, new=new, sones=sones)
    summary.raise_problems()
    manifest = pd.DataFrame(manifest_rows(folder))
    manifest.attrs["flags"] = summary.flags
    return manifest


def audit(folder: StrPath) -> pd.DataFrame:
    """Build if need be, and return a row per condition and confound: its AUC, flag and remedy."""
    import pandas as pd

    summary = update(folder)
    summary.raise_problems()
    return pd.DataFrame(summary.confounds)
