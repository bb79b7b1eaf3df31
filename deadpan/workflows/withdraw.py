"""The two changes that may be made to the data: withdrawing a participant, and mending a clash of ids."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from deadpan.core.errors import DeadpanError, suggest
from deadpan.core.files import StrPath, write_file
from deadpan.experiment.station import Station, session_lock
from deadpan.experiment.writer import now, relabel_journal, sync_folder
from deadpan.study.data_folder import DataFolder, scan
from deadpan.study.erasure import erase_derived, marker_file, output_elsewhere, sorted_output
from deadpan.study.folder import Kind, Study
from deadpan.study.journal import id_in_name, local_time, read_header, read_journal
from deadpan.study.recruits import erase_recruit, sessions_of


@dataclass(frozen=True)
class Withdrawal:
    """`kept` are for a person to check: other output folders, unknown files, and a pilot of the same id."""

    participant: str
    marker: Path
    removed: list[Path]
    kept: list[Path]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def _meant(study: Study, data: DataFolder, name: str) -> str:
    """The participant whose id, former id, session code or recruitment id this is."""
    owners = data.withdrawn | {j.header.session: j.header.participant for j in data.journals}
    own = {session for session, owner in owners.items() if name.casefold() in (owner.casefold(), session)}
    had = {j.header.session: j for j in data.journals if name.casefold() in map(str.casefold, data.ids(j))}
    if had.keys() - own and len(own | had.keys()) > 1:
        listed = [f"{s} (now {owners[s]}, started {local_time(j.header.started)})" for s, j in had.items()]
        listed += [f"{session} (withdrawn)" for session in own - had.keys()]
        raise DeadpanError(
            f"Nothing was removed, as '{name}' has been the id of the sessions {' and '.join(listed)}. "
            "Give one session's code in its place."
        )
    if name.casefold() not in data.problems:  # or else a journal that cannot be read may have the id now
        own |= had.keys()
    online = sessions_of(study, name) & owners.keys()
    if own and online - own:
        raise DeadpanError(
            f"Nothing was removed, as '{name}' is both the id of session {min(own)} and the recruitment id of "
            f"session {min(online - own)}. Give that session's code in its place."
        )
    return owners[min(own | online)] if own | online else name


def _unknown_data(study: Study, kind: Kind) -> list[Path]:
    """Such as a zipped backup, or a journal saved as text."""
    ours = {*study.journal_files(kind), *study.stray_journal_files(kind)}
    return [
        p for p in study.data_files(kind, "*") if p.is_file() and p.suffix != ".withdrawn" and p not in ours
    ]


def withdraw(
    folder: StrPath, participant: str, *, pilot: bool = False, confirm: Callable[[str], object] | None = None
) -> Withdrawal:
    """Delete a participant's session and the listening reports and exports, and leave a marker against its return.

    `confirm` is first given a description of the session, and may raise to prevent it.
    """
    kind: Kind = "pilot" if pilot else "real"
    study = Study.open(folder)
    data = scan(study, kind)
    known = [journal.header.participant for journal in data.journals]
    wanted = _meant(study, data, participant).casefold()
    others = study.journal_files("real" if pilot else "pilot")
    namesakes = [path for path in others if id_in_name(path).casefold() == wanted]
    headers = [j.header for j in data.journals if j.header.participant.casefold() == wanted]
    files = [copy.path for header in headers for copy in data.copies[header.session]]
    files += [path for header in headers for path in data.strays[header.session]]
    readable = {copy.path for copies in data.copies.values() for copy in copies} | {*files}
    for path in {*study.journal_files(kind), *study.stray_journal_files(kind)} - readable:
        if id_in_name(path).casefold() == wanted:  # damage must not keep anyone from withdrawing
            files.append(path)
            headers += filter(None, [read_header(path)])
    sessions = {header.session: header.participant for header in headers}
    sessions |= {session: name for session, name in data.withdrawn.items() if name.casefold() == wanted}
    if not sessions and not files and namesakes:
        raise DeadpanError(f"Only {namesakes[0]} has that id. {'Leave out' if pilot else 'Add'} --pilot.")
    if not sessions and not files:
        raise DeadpanError(
            f"{study.data_dir(kind)} has no session of '{participant}'. If it is on another computer, "
            f"merge the data first. {suggest(participant, known)}"
        )
    if len(sessions) > 1 or any(name.casefold() != wanted for name in sessions.values()):
        raise DeadpanError(f"Nothing was removed, as it might be someone else's. {data.problems[wanted]}")
    session, name = next(iter(sessions.items()), ("unreadable", participant))
    if confirm:
        about = "".join(f" ({h.front_end}, started {local_time(h.started)})" for h in headers[:1])
        confirm(name + about)
    with ExitStack() as stack:
        for header in headers[:1]:
            stack.enter_context(session_lock(study, header))
        # The marker comes first: from then on, any command that reads the data finishes the job.
        marker = write_file(marker_file(study, kind, name, session), f"Withdrawn on {now()[:10]}.\n")
        sync_folder(marker.parent)
        derived = erase_recruit(study, session if sessions else name) + erase_derived(study)
        for path in files:
            path.unlink(missing_ok=True)
        scan(study, kind)  # erases the journal also if its session has renamed it since it was listed
    kept = [*output_elsewhere(study), *sorted_output(study)[1], *_unknown_data(study, kind), *namesakes]
    return Withdrawal(name, marker, [*files, *derived], kept)


def relabel(folder: StrPath, session: str, participant: str, *, pilot: bool = False) -> Path:
    """Give a session, named by its id or by the code that `status` shows, a free id. Returns its journal."""
    station = Station(folder, "pilot" if pilot else "real")
    data = scan(station.study, station.kind)
    found = [
        j for j in data.journals if session.casefold() in (j.header.session, j.header.participant.casefold())
    ]
    if len(found) != 1:
        problem = "More than one session has the id" if found else "There is no session"
        raise DeadpanError(f"{problem} '{session}'. 'deadpan status' gives the codes of those that clash.")
    overruled = data.unseen(found[0])
    confirmed = overruled and participant.casefold() == found[0].header.participant.casefold()
    if not confirmed and station.find(participant):
        raise DeadpanError(f"{participant} is in use. The next free id is {station.next_id()}.")
    with session_lock(station.study, found[0].header):
        return relabel_journal(read_journal(found[0].path), participant, overruled)
