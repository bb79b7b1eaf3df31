"""The one way into partitura."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from deadpan.core.errors import DeadpanError


@contextmanager
def reading(path: Path, kind: str) -> Iterator[Any]:
    """Yield partitura, silenced, and report whatever it raises as a fault of the file."""
    if not path.is_file():
        raise DeadpanError(f"{path} does not exist.")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import partitura

        try:
            yield partitura
        except DeadpanError:
            raise
        except Exception as error:  # its parsers raise every kind of exception on malformed files
            raise DeadpanError(f"{path} cannot be read as {kind} ({error}). Export it again.") from error
