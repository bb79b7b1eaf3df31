"""The work of a build that is out of date: the stimuli, then their audit."""

from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock

from deadpan.core.errors import DeadpanError, blaming
from deadpan.core.files import write_file
from deadpan.experiment.paradigms.standard import Original, SameDifferent
from deadpan.experiment.schedule import Scheduler
from deadpan.report.audit import Audit, write_audit
from deadpan.stimuli.audit.confounds import COLUMNS, Confounds
from deadpan.stimuli.audit.levels import level_drop
from deadpan.stimuli.audit.summaries import mean_sones, note_error_table, take_table, unaltered_rows
from deadpan.stimuli.build import Build, build_study
from deadpan.stimuli.conditions import study_chains
from deadpan.stimuli.instruments import default_instrument, open_instrument
from deadpan.stimuli.instruments.base import Instrument
from deadpan.stimuli.recipes import chain_files
from deadpan.stimuli.state import State, fingerprint, source_files, stamps
from deadpan.study.folder import Study
from deadpan.study.spec import StudySpec
from deadpan.study.stimulus_spec import InstrumentSpec
from deadpan.workflows.init import with_instrument
from deadpan.workflows.readiness import not_ready, quick_problems

_SCHEDULES = 3


def _name_instrument(study: Study) -> Study:
    """Write a defaulted instrument into the study file, so that it never changes unseen."""
    named, unused = study.spec.instrument, all(excerpt.is_audio for excerpt in study.spec.excerpts.values())
    if unused or (named and (named.soundfont or named.synth == "builtin")):
        return study
    text = study.file.read_text(encoding="utf-8-sig")
    write_file(study.file, with_instrument(text, default_instrument(named.synth if named else None)))
    return Study.open(study.root)


def _confounds(spec: StudySpec, build: Build) -> pd.DataFrame:
    confounds, conditions = Confounds(build), list(spec.conditions)
    # Every task about who is playing rests on the pairs that the same/different task would use.
    task = spec.task.model_copy(update={"keys": {}})
    for name in (name for name, excerpt in spec.excerpts.items() if not excerpt.training):
        takes = [row for row in build.rows if row.excerpt == name and row.condition == conditions[0]]
        if task.paradigm == Original.name:
            confounds.add_choices(name, conditions, Original(task).candidates(takes, "first"))
            continue
        same, different = (SameDifferent(task).candidates(takes, kind) for kind in ("same", "different"))
        if same and different:
            confounds.add_pairs(name, conditions, same, different)
    played = any(row.performance for row in build.rows)
    return confounds.table({} if played else {"duration": "make the files equally long"})


def _session(scheduler: Scheduler) -> tuple[int, float]:
    """A listener's number of trials, and the seconds for which they sound."""
    sessions = [[trial for block in scheduler.blocks(slot) for trial in block] for slot in range(_SCHEDULES)]
    seconds = [
        sum(sum(s.duration_s for s in t.sounds) + t.gap_s * (len(t.sounds) - 1) for t in trials)
        for trials in sessions
    ]
    return len(sessions[0]), float(np.mean(seconds))


def _audit(study: Study, build: Build, instrument: Instrument, *, sones: bool) -> Audit:
    problems, session, confounds = list(build.bad_takes), None, pd.DataFrame(columns=COLUMNS)
    try:
        # Takes that are excluded or unusable can leave too few for the task.
        session = _session(Scheduler(study.spec, build.rows))
        confounds = _confounds(study.spec, build)
    except DeadpanError as error:
        problems.append(f"{study.file}: {error}")
    played = [performance for performance in build.performances if performance]
    return Audit(
        build=build,
        problems=problems,
        confounds=confounds,
        drop=level_drop(instrument, played) if played else None,
        session=session,
        takes=take_table(build, mean_sones(study, unaltered_rows(build), measure=sones)),
        note_errors=note_error_table(build.takes),
    )


def rebuild(study: Study, *, new: bool, sones: bool) -> dict[str, Any]:
    """Build and audit, and return the fields of a `Summary`."""
    if problems := quick_problems(study):
        raise not_ready(study.root, problems)
    study = _name_instrument(study)
    study.build_dir.mkdir(exist_ok=True)
    with FileLock(study.build_dir / ".lock"):
        # Inputs are stamped before they are read, so that one saved during the build is not taken for built.
        with blaming(f"{study.file}, instrument"):
            identity, inputs = fingerprint(study), stamps(source_files(study))
            named = study.spec.instrument or InstrumentSpec(synth="builtin")
            instrument = open_instrument(named, study.spec.stimuli.rate, study.root)
        chains = study_chains(study)
        inputs |= stamps(path for links in chains.values() for path in chain_files(study, links))
        build = build_study(study, chains, instrument, State.read(study), new=new)
        audit = _audit(study, build, instrument, sones=sones)
        outputs = [*write_audit(study, audit), study.manifest_file]
        outputs += [study.build_dir / name for row in build.rows for name in row.files]
        summary = {
            "build": build.rows[0].build,
            "gain_db": build.rows[0].gain_db,
            "synth": max(row.synth for row in build.rows),
            "count": len(build.rows),
            "rendered": build.rendered,
            "note_errors": len(audit.note_errors),
            "excluded": audit.excluded,
            "session_minutes": audit.session_minutes,
            "sones": sones,
            "confounds": audit.confounds.to_dict("records"),
            "flags": audit.flags(study),
            "problems": audit.problems,
        }
        State(identity, inputs | stamps(outputs), summary).write(study)
    return summary
