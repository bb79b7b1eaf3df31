"""The markers of withdrawn sessions, and erasing what was made from them."""

import csv
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from deadpan.core.files import write_file
from deadpan.study.folder import Kind, Study
from deadpan.study.recruits import erase_recruit

_ELSEWHERE = ".output-folders"


def marker_file(study: Study, kind: Kind, participant: str, session: str) -> Path:
    return study.data_dir(kind) / f"{participant}.{session}.withdrawn"


def withdrawn_sessions(study: Study, kind: Kind) -> dict[str, str]:
    """The participant's id by session."""
    names = (path.name.split(".") for path in study.data_files(kind, "*.*.withdrawn"))
    return {session: participant for participant, session, *_ in names}


def _own_folders(study: Study) -> list[Path]:
    return [study.results_dir, study.root / "export"]


def output_elsewhere(study: Study) -> list[Path]:
    """The folders that `note_output` was told of, and that still exist."""
    record = study.root / _ELSEWHERE
    names = record.read_text(encoding="utf-8").splitlines() if record.exists() else []
    return [Path(name) for name in names if Path(name).is_dir()]


def note_output(study: Study, folder: Path) -> None:
    """Remember that listeners' answers are written to `folder`, so that a withdrawal can name it."""
    if not any(folder.resolve().is_relative_to(own.resolve()) for own in _own_folders(study)):
        folders = dict.fromkeys([*output_elsewhere(study), folder.resolve()])
        with suppress(OSError):  # a read-only study is one reason to write elsewhere
            write_file(study.root / _ELSEWHERE, "\n".join(map(str, folders)))


def sorted_output(study: Study) -> tuple[list[Path], list[Path]]:
    """The files of listening reports and exports, and those of unknown origin. Other reports are in neither."""
    files = {path for folder in _own_folders(study) for path in folder.rglob("*") if path.is_file()}
    listening, listed = set(), set()
    # Beside each report and export is a list of the files that belong to it.
    for record in (path for path in files if path.match(".*.files")):
        names = record.read_text(encoding="utf-8").splitlines()
        listed |= (own := files & {record, *(record.parent / name for name in names)})
        if "trials.csv" in names:
            listening |= own
    return sorted(listening), sorted(files - listed)


def erase_derived(study: Study) -> list[Path]:
    """Only what deadpan wrote: a user's own file may hold an id such as 001 by chance."""
    derived = sorted_output(study)[0]
    for path in derived:
        path.unlink()
    # An export has a folder named after each participant.
    for folder in sorted({parent for path in derived for parent in path.parents}, reverse=True):
        if study.root in folder.parents and not any(folder.iterdir()):
            folder.rmdir()
    return derived


def erase_outdated(study: Study, kind: Kind, withdrawn: Collection[str]) -> None:
    """Reports and exports that list a withdrawn participant go. Those made since do not, and stay."""
    gone = {(name + pooled, kind) for name in withdrawn for pooled in ("", f"-{kind}")}
    with suppress(OSError):  # a read-only copy is still read
        for path in sorted_output(study)[0] if gone else ():
            if path.name in ("sessions.csv", "listeners.csv"):
                lines = path.read_text("utf-8-sig", errors="replace").splitlines()
                if any((row.get("participant"), row.get("kind")) in gone for row in csv.DictReader(lines)):
                    erase_derived(study)
                    return


def erase_returned(study: Study, kind: Kind, journal: Path, session: str, ids: Collection[str]) -> None:
    """`ids` are those that this copy has had, which need not be the one that was withdrawn."""
    erase_outdated(study, kind, ids)
    with suppress(OSError):  # a read-only copy is still read without the session
        erase_recruit(study, session)
        journal.unlink()
