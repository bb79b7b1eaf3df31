"""Appending to a journal, so that an acknowledged line survives a kill or a power cut."""

import os
import secrets
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from deadpan.core.errors import DeadpanError
from deadpan.core.files import atomic
from deadpan.study.integrity import whole_bytes
from deadpan.study.journal import Event, Header, Journal, read_journal


class NotSaved(DeadpanError):
    """The disk refused a line. The journal is as it was, and the same call may be made again."""


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def _append(path: Path, record: Header | Event, *, sync: bool, create: bool = False) -> None:
    line = record.model_dump_json().encode() + b"\n"
    try:
        # Unbuffered, so that closing cannot write the rest of a line that has been taken back.
        with path.open("x+b" if create else "r+b", buffering=0) as file:
            if end := file.seek(0, os.SEEK_END):
                file.seek(end - 1)
                line = line if file.read(1) == b"\n" else b"\n" + line  # an editor may leave none at the end
            try:
                while line:
                    line = line[file.write(line) :]
                if sync:
                    os.fsync(file.fileno())
            except OSError:
                file.truncate(end)
                raise
    except OSError as error:
        raise NotSaved(
            f"{path.parent} cannot be written to ({error.strerror}). Free some disk space, or put the "
            "folder back, and try again."
        ) from None


def sync_folder(folder: Path) -> None:
    """A new name survives a power cut only once its folder is on the disk."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        os.fsync(descriptor)
        os.close(descriptor)


def create_journal(path: Path, header: Header) -> Journal:
    """Simulated sessions can be made again, so only people's are forced to the disk."""
    if path.exists():
        raise DeadpanError(f"{path} already exists. Choose another participant id.")
    sync = header.kind != "simulated"
    with atomic(path) as scratch:
        _append(scratch, header, sync=sync, create=True)
    if sync:
        sync_folder(path.parent)
    return Journal(path, header)


def unique_name(participant: str) -> str:
    """No two machines make the same name, so merging data folders by copying overwrites nothing."""
    return f"{participant}.{secrets.token_hex(4)}"


def rename_journal(journal: Journal) -> None:
    """Done whenever a closed journal grows again, so that an older copy can never be copied over it."""
    journal.path = journal.path.rename(journal.path.with_stem(unique_name(journal.header.participant)))
    sync_folder(journal.path.parent)


def outdate_copies(journal: Journal) -> None:
    """A copy may have been taken while it grew, and must not be copied back over it."""
    with suppress(OSError):  # the answers are saved, whatever becomes of the name
        rename_journal(journal)


def relabel_journal(journal: Journal, participant: str, overruled: Sequence[tuple[str, str]]) -> Path:
    """The old file goes last, and until then is only an older copy of the new one.

    `overruled` are other copies' relabellings. Taking them in makes those copies older ones too.
    """
    path = journal.path.with_stem(unique_name(participant))
    with atomic(path) as scratch:
        scratch.write_bytes(whole_bytes(journal.path))
        for time, name in (*overruled, (now(), participant)):
            _append(
                scratch, Event(event="relabelled", step=journal.position, time=time, value=name), sync=True
            )
    sync_folder(path.parent)
    journal.path.unlink()
    return path


def drop_torn_line(path: Path) -> None:
    """Remove a last line that was cut short, which the next one would otherwise run into."""
    os.truncate(path, len(whole_bytes(path)))


def append_event(journal: Journal, event: Event) -> None:
    _append(journal.path, event, sync=journal.header.kind != "simulated")
    journal.events.append(event)


def reclaim_journal(known: Journal) -> Journal:
    """Its file under a new name, and made whole again if an older copy has been copied over it."""
    drop_torn_line(known.path)
    journal = read_journal(known.path)
    if journal.events == known.events[: len(journal.events)]:
        for event in known.events[len(journal.events) :]:
            append_event(journal, event)
    rename_journal(journal)
    return journal
