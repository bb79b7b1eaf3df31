"""Appending to a journal, so that an acknowledged line survives a kill or a power cut."""

import os
from datetime import UTC, datetime
from pathlib import Path

from deadpan.core.errors import DeadpanError
from deadpan.core.files import atomic
from deadpan.study.journal import Event, Header, Journal


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def _append(path: Path, record: Header | Event, *, sync: bool) -> None:
    with path.open("ab") as file:
        file.write(record.model_dump_json().encode() + b"\n")
        file.flush()
        if sync:
            os.fsync(file.fileno())


def create_journal(path: Path, header: Header) -> Journal:
    """Simulated sessions can be made again, so only people's are forced to the disk."""
    if path.exists():
        raise DeadpanError(f"{path} already exists. Choose another participant id.")
    sync = header.kind != "simulated"
    with atomic(path) as scratch:
        _append(scratch, header, sync=sync)
    if sync and os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        os.fsync(folder)
        os.close(folder)
    return Journal(path, header)


def drop_torn_line(path: Path) -> None:
    """Remove a last line that was cut short, which the next one would otherwise run into."""
    os.truncate(path, path.read_bytes().rfind(b"\n") + 1)


def append_event(journal: Journal, event: Event) -> None:
    _append(journal.path, event, sync=journal.header.kind != "simulated")
    journal.events.append(event)
