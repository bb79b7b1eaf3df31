"""The markers of withdrawn sessions, and erasing what was made from them."""

import re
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
    names = (path.name.split(".") for path in study.data_dir(kind).glob("[!.]*.*.withdrawn"))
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


def _mentions(study: Study, path: Path, participant: str) -> bool:
    name = re.compile(f"(?i)(?<![a-z0-9]){re.escape(participant)}(?![a-z0-9])".encode())
    if name.search(bytes(path.relative_to(study.root))):
        return True
    content = path.read_bytes()
    return b"\0" not in content and bool(name.search(content))  # any short id occurs in a picture by chance


def erase_derived(study: Study, participant: str) -> list[Path]:
    listening, unknown = sorted_output(study)
    derived = listening + [path for path in unknown if _mentions(study, path, participant)]
    for path in derived:
        path.unlink()
    # An export may have a folder named after the participant.
    for folder in sorted({parent for path in derived for parent in path.parents}, reverse=True):
        if study.root in folder.parents and not any(folder.iterdir()):
            folder.rmdir()
    return derived


def erase_returned(study: Study, journal: Path, participant: str, session: str) -> None:
    """Results made since the withdrawal do not name the participant, and stay."""
    with suppress(OSError):  # a read-only copy is still read without the session
        if any(_mentions(study, path, participant) for paths in sorted_output(study) for path in paths):
            erase_derived(study, participant)
        erase_recruit(study, session)
        journal.unlink()
