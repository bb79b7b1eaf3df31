"""The markers of withdrawn sessions, and erasing what was made from them."""

from contextlib import suppress
from pathlib import Path

from deadpan.study.folder import Kind, Study
from deadpan.study.recruits import erase_recruit

# Averages name nobody, so every table, page and figure must go, whoever made it.
_RESULTS = {".html", ".csv", ".tsv", ".json", ".png", ".svg", ".pdf"}


def marker_file(study: Study, kind: Kind, participant: str, session: str) -> Path:
    return study.data_dir(kind) / f"{participant}.{session}.withdrawn"


def withdrawn_sessions(study: Study, kind: Kind) -> dict[str, str]:
    """The participant's id by session."""
    names = (path.name.split(".") for path in study.data_dir(kind).glob("[!.]*.*.withdrawn"))
    return {session: participant for participant, session, *_ in names}


def output_files(study: Study) -> list[Path]:
    folders = study.results_dir, study.root / "export"
    return sorted(path for folder in folders for path in folder.rglob("*") if path.is_file())


def _mentions(study: Study, path: Path, participant: str) -> bool:
    return participant in str(path.relative_to(study.root)) or participant.encode() in path.read_bytes()


def erase_derived(study: Study, participant: str) -> list[Path]:
    files = output_files(study)
    # Beside each report and export is a list of the files that belong to it.
    lists = [path for path in files if path.match(".*.files")]
    own = {path.parent / name for path in lists for name in path.read_text(encoding="utf-8").splitlines()}
    derived = [p for p in files if p in own or p.suffix in _RESULTS or _mentions(study, p, participant)]
    derived += [path for path in lists if path not in derived]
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
        if any(_mentions(study, path, participant) for path in output_files(study)):
            erase_derived(study, participant)
        erase_recruit(study, session)
        journal.unlink()
