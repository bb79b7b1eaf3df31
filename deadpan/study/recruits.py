"""Who an online session belongs to. It is kept outside the data folder, so that data can be shared."""

import os
from pathlib import Path

from pydantic import ValidationError

from deadpan.core.errors import DeadpanError
from deadpan.core.files import atomic
from deadpan.study.folder import Study
from deadpan.study.steps import Record


class Recruit(Record):
    """`key` is the hash of the secret that the listener's browser holds."""

    key: str
    session: str
    participant: str
    recruitment_id: str = ""


def _folder(study: Study) -> Path:
    return study.root / "recruitment"


def save_recruit(study: Study, recruit: Recruit) -> Path:
    _folder(study).mkdir(mode=0o700, exist_ok=True)
    path = _folder(study) / f"{recruit.key}.json"
    with atomic(path) as scratch, scratch.open("wb", buffering=0) as file:
        file.write(recruit.model_dump_json().encode())
        os.fsync(file.fileno())
    return path


def read_recruits(study: Study) -> list[Recruit]:
    recruits = []
    for path in _folder(study).glob("[!.]*.json"):
        try:
            recruits.append(Recruit.model_validate_json(path.read_bytes()))
        except ValidationError:
            raise DeadpanError(f"{path} is damaged. Restore it from a copy, or delete it.") from None
    return recruits


def sessions_of(study: Study, recruitment_id: str) -> set[str]:
    wanted = recruitment_id.casefold()
    return {r.session for r in read_recruits(study) if wanted and r.recruitment_id.casefold() == wanted}


def erase_recruit(study: Study, name: str) -> list[Path]:
    """`name` is the session's code or, where damage has hidden that, the participant's id."""
    # By its bytes, so that a damaged or half-written file goes too.
    paths = [path for path in _folder(study).glob("*") if f'"{name}"'.encode() in path.read_bytes()]
    for path in paths:
        path.unlink()
    return paths
