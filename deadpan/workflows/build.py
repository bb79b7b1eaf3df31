"""Checking a study and building its stimuli."""

import pandas as pd
from filelock import FileLock

from deadpan.core.errors import DeadpanError
from deadpan.core.files import StrPath, write_file
from deadpan.experiment.paradigms import paradigm_for
from deadpan.experiment.schedule import Scheduler
from deadpan.music.scorefile import read_score
from deadpan.stimuli.build import build_study
from deadpan.stimuli.check import source_problems
from deadpan.stimuli.excerpts import blaming, passages
from deadpan.stimuli.instruments import default_instrument, open_instrument
from deadpan.stimuli.sources import find_sources, score_file
from deadpan.study.folder import Study
from deadpan.workflows.init import with_instrument


def _problems(study: Study) -> list[str]:
    problems = source_problems(study)
    try:
        paradigm = paradigm_for(study.spec.task)
    except DeadpanError as error:
        return [*problems, str(error)]
    for name in study.spec.excerpts:
        sources = find_sources(study, name)
        if sources and not paradigm.can_use(sources):
            problems.append(f"excerpts.{name}: the task needs {paradigm.needs}.")
    return problems


def check(folder: StrPath) -> list[str]:
    """Everything that is missing or wrong in a study, short of aligning its takes. Empty if it is ready."""
    study = Study.open(folder)
    problems = _problems(study)
    for name, excerpt in study.spec.excerpts.items():
        try:
            if (path := score_file(study, name)).is_file():
                passages(excerpt, read_score(path))
        except DeadpanError as error:
            problems.append(f"excerpts.{name}: {error}")
    try:
        open_instrument(study.spec.instrument or default_instrument(), study.spec.stimuli.rate, study.root)
    except DeadpanError as error:
        problems.append(f"instrument: {error}")
    return problems


def not_ready(folder: StrPath, problems: list[str]) -> DeadpanError:
    return DeadpanError("\n  ".join([f"{Study.open(folder).file} is not ready:", *problems]))


def _name_instrument(study: Study) -> Study:
    """Write a defaulted instrument into the study file, so that it never changes unseen."""
    named = study.spec.instrument
    if named and (named.soundfont or named.synth == "builtin"):
        return study
    text = study.file.read_text(encoding="utf-8-sig")
    write_file(study.file, with_instrument(text, default_instrument(named.synth if named else None)))
    return Study.open(study.root)


def build(folder: StrPath, *, new: bool = False) -> pd.DataFrame:
    """Make the stimuli and return the manifest.

    Once a real session has heard a build it can only grow. `new` starts a separate one instead.
    """
    study = Study.open(folder)
    if problems := _problems(study):
        raise not_ready(folder, problems)
    study = _name_instrument(study)
    assert study.spec.instrument
    with blaming(f"{study.file}, instrument"):
        instrument = open_instrument(study.spec.instrument, study.spec.stimuli.rate, study.root)
    study.build_dir.mkdir(exist_ok=True)
    with FileLock(study.build_dir / ".lock"):
        stimuli = build_study(study, instrument, new=new)
    with blaming(study.file):
        Scheduler(study.spec, stimuli)  # excluded takes can leave too few for the task
    return pd.DataFrame([stimulus.model_dump() for stimulus in stimuli])
