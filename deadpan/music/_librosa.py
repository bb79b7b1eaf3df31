"""librosa, loaded by one process at a time."""

from functools import cache
from importlib import import_module
from typing import Any

from filelock import FileLock


@cache
def load_librosa() -> Any:
    """Its first import compiles kernels into a cache. Two at once mix their files, and every later use crashes."""
    import pooch

    with FileLock(pooch.os_cache("deadpan") / "librosa.lock"):
        for part in ("core.spectrum", "core.pitch", "sequence"):
            import_module(f"librosa.{part}")
    return import_module("librosa")
