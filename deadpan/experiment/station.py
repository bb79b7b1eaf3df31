"""A station: one machine's ids and slots, and the only way to start or resume a person's session."""

import itertools
import platform
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from deadpan.core.errors import DeadpanError
from deadpan.core.files import StrPath, hash_value
from deadpan.experiment.plan import plan_session
from deadpan.experiment.schedule import STATION_SLOTS, Scheduler
from deadpan.experiment.session import Session
from deadpan.experiment.sounds import verify_sounds
from deadpan.experiment.writer import create_journal, outdate_copies, rename_journal, unique_name
from deadpan.study.data_folder import DataFolder, scan
from deadpan.study.folder import Kind, Study
from deadpan.study.journal import Header, Journal
from deadpan.study.manifest import current_manifest
from deadpan.study.spec import StudySpec

_CONSONANTS = "BCDGHJLMNPRSTVXZ"  # one for each hexadecimal digit


def check_id(participant: str) -> None:
    if not re.fullmatch(r"(?=.*[0-9])[A-Za-z0-9][A-Za-z0-9_-]{0,39}", participant):
        raise DeadpanError(
            f"'{participant}' cannot be an id. Use a code with a number in it, such as P012, and never a name."
        )


@contextmanager
def locked(study: Study, name: str, busy: str, wait_s: float = 0) -> Iterator[None]:
    """The system frees the lock when its process dies, so a crash leaves nothing to clear away."""
    lock = FileLock(study.data_dir("real") / ".locks" / name, thread_local=False)
    try:
        lock.acquire(timeout=wait_s)
    except Timeout:
        raise DeadpanError(busy) from None
    try:
        yield
    finally:
        lock.release()


def session_lock(study: Study, header: Header) -> AbstractContextManager[None]:
    busy = f"The session of {header.participant} is open in another window. Close that first."
    return locked(study, header.session, busy)


def lab_lock(study: Study) -> AbstractContextManager[None]:
    return locked(study, "lab", f"{study.root} is open in another window on this computer. Close that first.")


@contextmanager
def _renaming(session: Session) -> Iterator[Session]:
    """After each answer too, as a killed process gets no chance to at the end."""
    session.after_answer = outdate_copies
    try:
        yield session
    finally:
        outdate_copies(session.journal)


class Station:
    """Unless it is named, a station is three letters that follow from the computer's name."""

    def __init__(self, folder: StrPath, kind: Kind = "real", name: str | None = None) -> None:
        own = "".join(_CONSONANTS[int(digit, 16)] for digit in hash_value(platform.node())[:3])
        self.kind, self.name = kind, (name or own).upper()
        if not re.fullmatch("[A-Z]{1,3}", self.name):
            raise DeadpanError(f"'{name}' cannot name a station. Use one to three letters, such as A.")
        try:
            self.study = Study.open(folder)
        except DeadpanError:
            # A session under way needs nothing from the study file. `plan` reads it again, and fails.
            self.study = Study(Path(folder), StudySpec())
            if not self.study.journal_files(kind):
                raise

    def _next_id(self, data: DataFolder) -> str:
        prefix = f"pilot-{self.name}" if self.kind == "pilot" else self.name
        used = [*(j.header.participant for j in data.journals), *data.withdrawn.values(), *data.problems]
        found = (re.fullmatch(f"{prefix}([0-9]+)", name, re.IGNORECASE) for name in used)
        return f"{prefix}{max((int(match[1]) for match in found if match), default=0) + 1:03}"

    def next_id(self) -> str:
        return self._next_id(scan(self.study, self.kind))

    def latest_unfinished(self) -> Journal | None:
        """The session that was last in use here, if it is unfinished."""
        own = (j for j in scan(self.study, self.kind).journals if j.header.station == self.name)
        latest = max(own, key=lambda j: j.events[-1].time if j.events else j.header.started, default=None)
        return latest if latest and latest.state == "unfinished" else None

    def _find(self, data: DataFolder, participant: str) -> Journal | None:
        check_id(participant)
        wanted = participant.casefold()
        if wanted in data.problems:
            raise DeadpanError(data.problems[wanted])
        if wanted in map(str.casefold, data.withdrawn.values()):
            raise DeadpanError(f"{participant} has withdrawn. The next free id is {self._next_id(data)}.")
        journal = next((j for j in data.journals if j.header.participant.casefold() == wanted), None)
        if journal and journal.state != "unfinished":
            raise DeadpanError(
                f"{participant} has already taken part. The next free id is {self._next_id(data)}."
            )
        return journal

    def find(self, participant: str) -> Journal | None:
        """The id's unfinished session, or None if the id is free. Any other id is refused."""
        return self._find(scan(self.study, self.kind), participant)

    def plan(self, participant: str | None, front_end: str, **more: Any) -> Header:
        """The next session as it would start now, with its sounds checked. Nothing is written."""
        study, data = Study.open(self.study.root), scan(self.study, self.kind)
        if participant is not None and self._find(data, participant):
            raise DeadpanError(f"{participant} is in use. The next free id is {self._next_id(data)}.")
        stimuli = current_manifest(study)
        build = stimuli[0].build
        for journal in data.journals if self.kind == "real" else ():
            if journal.header.build not in (build, *stimuli[0].replaces.split()):
                raise DeadpanError(
                    f"{journal.path} was run on a different build from {study.build_dir}. "
                    "Copy the build folder from the machine where the study was built."
                )
        # The slot of someone who heard no trial is given again, which keeps a counterbalanced design whole.
        taken = {j.header.slot for j in data.journals if j.state in ("finished", "unfinished")}
        first = (int(self.name, 36) - int("A", 36)) * STATION_SLOTS
        header = plan_session(
            Scheduler(study.spec, stimuli),
            participant=participant or self._next_id(data),
            kind=self.kind,
            front_end=front_end,
            slot=next(slot for slot in itertools.count(first) if slot not in taken),
            build=build,
            station=self.name,
            **more,
        )
        verify_sounds(study, header.sounds)
        return header

    @contextmanager
    def start(self, participant: str | None, front_end: str, **more: Any) -> Iterator[Session]:
        """A new session, under the next free id if none is given, held against other processes."""
        with ExitStack() as held:
            with locked(self.study, "start", "Another session is being started. Try again.", wait_s=60):
                header = self.plan(participant, front_end, **more)
                held.enter_context(session_lock(self.study, header))
                path = self.study.journal_file(self.kind, unique_name(header.participant))
                journal = create_journal(path, header)
            yield held.enter_context(_renaming(Session(journal)))

    @contextmanager
    def resume(self, journal: Journal, /, **details: Any) -> Iterator[Session]:
        """Continue what `find` gave. The caller must first make sure that the listener is the same."""
        with session_lock(self.study, journal.header), ExitStack() as held:
            verify_sounds(self.study, journal.header.sounds)
            # It may have moved on since it was found.
            current = self.find(journal.header.participant)
            if not current or current.header.session != journal.header.session:
                raise DeadpanError(f"{journal.path} is gone. Put it back, or start a new session.")
            rename_journal(current)
            yield held.enter_context(_renaming(Session.resume(current.path, **details)))
