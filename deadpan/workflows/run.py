"""A session in the lab."""

import itertools
import re

from filelock import FileLock, Timeout

from deadpan.core.errors import DeadpanError
from deadpan.core.files import StrPath
from deadpan.experiment.lab.presenter import Lab
from deadpan.experiment.plan import plan_session
from deadpan.experiment.schedule import Scheduler
from deadpan.experiment.session import Session
from deadpan.experiment.sounds import verify_sounds
from deadpan.experiment.writer import create_journal
from deadpan.study.folder import Study
from deadpan.study.journal import Header, Journal, read_journals
from deadpan.study.manifest import current_manifest


def _plan(study: Study, participant: str, earlier: list[Journal]) -> Header:
    stimuli = current_manifest(study)
    build = stimuli[0].build
    for journal in earlier:
        if journal.header.build not in (build, *stimuli[0].replaces.split()):
            raise DeadpanError(
                f"{journal.path} was run on a different build from {study.build_dir}. "
                "Copy the build folder from the machine where the study was built."
            )
    taken = {journal.header.slot for journal in earlier if journal.state != "declined"}
    slot = next(slot for slot in itertools.count() if slot not in taken)
    scheduler = Scheduler(study.spec, stimuli)
    return plan_session(
        scheduler, participant=participant, kind="real", front_end="lab", slot=slot, build=build
    )


def run(folder: StrPath, participant: str) -> Journal:
    """Present the session of `participant`, or resume it if it is unfinished."""
    study = Study.open(folder)
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}", participant):
        raise DeadpanError(f"'{participant}' cannot be an id. Use a code of letters, digits, '-' and '_'.")
    study.data_dir("real").mkdir(exist_ok=True)
    try:
        lock = FileLock(study.data_dir("real") / ".lock").acquire(blocking=False)
    except Timeout:
        raise DeadpanError(
            f"Another session of {study.root} is open on this machine. Close it first."
        ) from None
    with lock:
        earlier = read_journals(study, "real")
        own = next((j for j in earlier if j.header.participant.casefold() == participant.casefold()), None)
        session = Session.resume(own.path) if own else None
        header = own.header if own else _plan(study, participant, earlier)
        verify_sounds(study, header.sounds)
        with Lab(study) as lab:
            session = session or Session(create_journal(study.journal_file("real", participant), header))
            lab.present(session)
    return session.journal
