"""Atomic writes and content hashes."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from deadpan.core.errors import DeadpanError

StrPath = str | os.PathLike[str]
AUDIO_SUFFIXES = (".wav", ".flac", ".aif", ".aiff", ".ogg", ".opus", ".mp3", ".caf", ".w64")

# 64 bits: short enough for a file name, and a million sounds collide once in 40 million studies.
_HASH_LENGTH = 16


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield scratch
        scratch.replace(path)
    except OSError as error:
        # Users know the file by its own name. A failed write has none.
        if error.strerror and error.filename in (None, str(scratch)):
            error.filename = str(path)
        raise
    finally:
        scratch.unlink(missing_ok=True)


def require_apart(outputs: Iterable[StrPath], inputs: Iterable[StrPath | None]) -> None:
    """Refuse to write over a file that is being read."""
    written = [Path(path) for path in outputs if Path(path).exists()]
    for given in filter(None, inputs):
        if Path(given).exists() and any(path.samefile(given) for path in written):
            raise DeadpanError(f"{given} is an input and would be written over. Choose another output.")


def write_file(path: Path, content: str | bytes) -> Path:
    """Write the whole of `content` (text as UTF-8) or nothing."""
    with atomic(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def hash_bytes(content: bytes) -> str:
    """The first 16 hexadecimal digits of the SHA-256."""
    return hashlib.sha256(content).hexdigest()[:_HASH_LENGTH]


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:_HASH_LENGTH]


def hash_value(value: object) -> str:
    """The hash of anything that JSON can hold."""
    return hash_bytes(json.dumps(value, sort_keys=True).encode())
