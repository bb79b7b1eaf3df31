"""The two changes that may be made to the data: withdrawing a participant, and mending a clash of ids."""

from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from deadpan.core.errors import DeadpanError, suggest
from deadpan.core.files import StrPath, write_file
from deadpan.experiment.station import Station, session_lock
from deadpan.experiment.writer import now, relabel_journal, sync_folder
from deadpan.study.erasure import erase_derived, marker_file, output_elsewhere, sorted_output
from deadpan.study.folder import Kind, Study
from deadpan.study.integrity import whole_lines
from deadpan.study.journal import Header, id_in_name, read_journal, scan
from deadpan.study.recruits import erase_recruit, sessions_of


@dataclass(frozen=True)
class Withdrawal:
    """`kept` are for a person to check: output folders outside results/ and export/, and unknown files inside."""

    participant: str
    marker: Path
    removed: list[Path]
    kept: list[Path]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def withdraw(folder: StrPath, participant: str, *, pilot: bool = False) -> Withdrawal:
    """Delete a participant's session and the listening reports and exports, and leave a marker against its return."""
    kind: Kind = "pilot" if pilot else "real"
    study, wanted = Study.open(folder), participant.casefold()
    data = scan(study, kind)
    known = [journal.header.participant for journal in data.journals]
    if wanted not in map(str.casefold, known):  # an online listener knows only their recruitment id
        own = sessions_of(study, participant)
        names = (j.header.participant for j in data.journals if j.header.session in own)
        wanted = next(names, participant).casefold()
    headers = [j.header for j in data.journals if j.header.participant.casefold() == wanted]
    files = [copy.path for header in headers for copy in data.copies[header.session]]
    files += [path for header in headers for path in data.strays[header.session]]
    readable = {copy.path for copies in data.copies.values() for copy in copies} | {*files}
    for path in {*study.journal_files(kind), *study.stray_journal_files(kind)} - readable:
        if id_in_name(path).casefold() == wanted:  # damage must not keep anyone from withdrawing
            files.append(path)
            with suppress(ValueError, IndexError, DeadpanError):
                headers.append(Header.model_validate_json(whole_lines(path)[0][1]))
    sessions = {header.session: header.participant for header in headers}
    sessions |= {session: name for session, name in data.withdrawn.items() if name.casefold() == wanted}
    if not sessions and not files:
        raise DeadpanError(
            f"{study.data_dir(kind)} has no session of '{participant}'. If it is on another computer, "
            f"merge the data first. {suggest(participant, known)}"
        )
    if len(sessions) > 1 or any(name.casefold() != wanted for name in sessions.values()):
        raise DeadpanError(f"Nothing was removed, as it might be someone else's. {data.problems[wanted]}")
    session, name = next(iter(sessions.items()), ("unreadable", participant))
    with ExitStack() as stack:
        for header in headers[:1]:
            stack.enter_context(session_lock(study, header))
        # The marker comes first: from then on, any command that reads the data finishes the job.
        marker = write_file(marker_file(study, kind, name, session), f"Withdrawn on {now()[:10]}.\n")
        sync_folder(marker.parent)
        derived = erase_recruit(study, session if sessions else name) + erase_derived(study, name)
        for path in files:
            path.unlink(missing_ok=True)
    return Withdrawal(name, marker, [*files, *derived], output_elsewhere(study) + sorted_output(study)[1])


def relabel(folder: StrPath, session: str, participant: str, *, pilot: bool = False) -> Path:
    """Give a session, named by the code that `status` shows, a free id. Returns its journal."""
    station = Station(folder, "pilot" if pilot else "real")
    copies = scan(station.study, station.kind).copies
    if session not in copies:
        raise DeadpanError(f"There is no session '{session}'. 'deadpan status' names those that clash.")
    if station.find(participant):
        raise DeadpanError(f"{participant} is in use. The next free id is {station.next_id()}.")
    longest = max(copies[session], key=lambda copy: len(copy.events))
    with session_lock(station.study, longest.header):
        return relabel_journal(read_journal(longest.path), participant)
