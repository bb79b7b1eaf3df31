"""A folder of journals, as merges and withdrawals leave it."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from deadpan.core.errors import DeadpanError
from deadpan.study.erasure import erase_outdated, erase_returned, marker_file, withdrawn_sessions
from deadpan.study.folder import Kind, Study
from deadpan.study.journal import Journal, id_in_name, local_time, read_header, read_journal


@dataclass
class DataFolder:
    """One journal per session, whatever copies a merge has left, and what is wrong by lower-case id.

    `strays` are a session's copies that are not counted, being in a subfolder or under another suffix.
    """

    journals: list[Journal] = field(default_factory=list)
    copies: dict[str, list[Journal]] = field(default_factory=lambda: defaultdict(list))
    strays: dict[str, list[Path]] = field(default_factory=lambda: defaultdict(list))
    withdrawn: dict[str, str] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)

    def ids(self, journal: Journal) -> set[str]:
        """All that the session has had, in any copy."""
        copies = self.copies[journal.header.session]
        return {name for copy in copies for name in (copy.header.participant, *copy.former_ids)}

    def unseen(self, journal: Journal) -> list[tuple[str, str]]:
        """The relabellings that only other copies of the session hold, the earliest first."""
        copies = self.copies[journal.header.session]
        return sorted({given for copy in copies for given in copy.relabellings} - journal.relabellings)


@lru_cache(maxsize=1024)
def _parsed(path: Path, *version: int) -> Journal:
    """Starting a session looks at every other one several times."""
    return read_journal(path)


def _erase(study: Study, kind: Kind, path: Path, *ids: str) -> None:
    if first := read_header(path):
        erase_returned(study, kind, path, first.session, {first.participant, id_in_name(path), *ids})


def _journal_files(study: Study, kind: Kind) -> Iterator[Path]:
    """Then those that have come meanwhile, as a session in another process keeps changing its name."""
    seen: set[Path] = set()
    while fresh := [path for path in study.journal_files(kind) if path not in seen]:
        seen.update(fresh)
        yield from fresh


def _gather(study: Study, kind: Kind) -> DataFolder:
    data = DataFolder(withdrawn=withdrawn_sessions(study, kind))
    for path in _journal_files(study, kind):
        try:
            file = path.stat()
            journal = _parsed(path, file.st_dev, file.st_ino, file.st_size, file.st_mtime_ns)
        except FileNotFoundError:
            if path.is_symlink():
                raise
            continue
        except DeadpanError as error:
            if (owner := read_header(path)) and owner.session in data.withdrawn:
                _erase(study, kind, path)
            else:
                data.problems[id_in_name(path).casefold()] = str(error)
            continue
        if (header := journal.header).session in data.withdrawn:
            _erase(study, kind, path, *journal.former_ids)
        elif (header.kind, header.participant) != (kind, id_in_name(path)):
            data.problems[id_in_name(path).casefold()] = (
                f"{path} holds the {header.kind} session of '{header.participant}'. "
                "It has been renamed, moved or copied: put it back, or take it out of the data folder."
            )
        else:
            data.copies[header.session].append(replace(journal, events=list(journal.events)))
    return data


def _name_strays(study: Study, kind: Kind, data: DataFolder) -> None:
    """A backup is harmless, but answers that are only there would go uncounted."""
    for path in study.stray_journal_files(kind):
        with suppress(DeadpanError):
            stray = read_journal(path)
            if (session := stray.header.session) in data.withdrawn:
                _erase(study, kind, path)
                continue
            data.strays[session].append(path)
            if any(len(copy.events) >= len(stray.events) for copy in data.copies.get(session, ())):
                continue
        data.problems[id_in_name(path).casefold()] = (
            f"{path} is not counted, as its name does not end in .jsonl. Rename it"
            if path.parent == study.data_dir(kind)
            else f"{path} lies in a subfolder, where it is not counted. Move all that is in {path.parent} "
            f"into {study.data_dir(kind)}"
        ) + ", or take it out of the data folder."


def scan(study: Study, kind: Kind) -> DataFolder:
    """Read a data folder, and erase any withdrawn session that a merge has brought back."""
    data = _gather(study, kind)
    _name_strays(study, kind, data)
    erase_outdated(study, kind, data.withdrawn.values())
    for session, name in data.withdrawn.items():
        with suppress(OSError):  # a marker in a subfolder would go when that is cleared away
            if not (marker := marker_file(study, kind, name, session)).exists():
                marker.write_text("Withdrawn.\n")
    holders = {name.casefold(): "one that was withdrawn" for name in data.withdrawn.values()}
    for session, copies in data.copies.items():
        journal = max(copies, key=lambda copy: (len(copy.course), len(copy.events)))
        data.journals.append(journal)
        name = journal.header.participant
        this = f"{journal.path} (session {session}, started {local_time(journal.header.started)})"
        for copy in copies:
            if copy.header.participant != name and copy.relabellings - journal.relabellings:
                data.problems[name.casefold()] = (
                    f"One session is {name} in one copy, and was relabelled {copy.header.participant} in another. "
                    f"Say which id is right, as in: deadpan relabel {study.root} {session} {copy.header.participant}"
                )
            if len(copies) > 1 and copy.course != journal.course[: len(copy.course)]:
                data.problems[name.casefold()] = (
                    f"The session of {name} was continued in two places: {journal.path} ({len(journal.answers)} "
                    f"answers) and {copy.path} ({len(copy.answers)}). Take the one that is not to count out of the data folder."
                )
        if (other := holders.setdefault(name.casefold(), this)) != this:
            data.problems[name.casefold()] = (
                f"Two sessions have the id {name}: {other} and {this}. "
                f"Give one a new id with: deadpan relabel {study.root} {session} NEW_ID"
            )
    return data


def read_journals(study: Study, kind: Kind) -> list[Journal]:
    data = scan(study, kind)
    if data.problems:
        raise DeadpanError("\n".join(data.problems.values()))
    return data.journals
