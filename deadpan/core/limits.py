"""How large an input may be. Anything larger is refused before the work starts."""

import io
import math
import zipfile
from pathlib import Path

from deadpan.core.errors import DeadpanError

RULES_BYTES = 20_000
TOML_MB = 1
MIDI_MB = 2
MARKS_MB = 20
SCORE_MB = 100
JOURNAL_MB = 100
TABLE_MB = 500
NOTES = 200_000
ALIGNED_NOTES = 30_000
TAKE_S = 3 * 3600
RENDERED_S = 3600
RECORDING_S = 24 * 3600
SAMPLES = 700_000_000  # an hour in stereo at 96 kHz
STIMULI = 50_000
TRIALS = 10_000
SEQUENCES = 2_000_000
COLUMNS = 5000
CELLS = 100_000_000
SHEET_CELLS = 20_000_000
FEWEST_REFITS, MOST_REFITS = 100, 100_000


def require_within(
    what: object, amount: float, limit: float, unit: str, remedy: str = "Cut it to the part you need."
) -> None:
    if not amount <= limit:
        raise DeadpanError(f"{what} runs to {amount:,.0f} {unit}, over the limit of {limit:,}. {remedy}")


def require_size(path: Path, limit_mb: int) -> None:
    require_within(path, math.ceil(path.stat().st_size / 1e6), limit_mb, "MB")


def open_archive(path: Path, limit_mb: int) -> zipfile.ZipFile:
    """A zip file, provided that it unpacks to no more than the limit."""
    archive = zipfile.ZipFile(path)
    size = sum(member.file_size for member in archive.infolist())
    require_within(f"Unpacked, {path}", math.ceil(size / 1e6), limit_mb, "MB")
    return archive


def read_limited(path: Path, limit_mb: int) -> bytes:
    try:
        require_size(path, limit_mb)
        return path.read_bytes()
    except FileNotFoundError:
        raise DeadpanError(f"{path} does not exist.") from None
    except OSError as error:
        raise DeadpanError(f"{path} cannot be read ({error.strerror}).") from None


def read_text(path: Path, limit_mb: int, remedy: str = "Save it again with the encoding UTF-8.") -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(read_limited(path, limit_mb)), "utf-8-sig").read()
    except UnicodeDecodeError:
        raise DeadpanError(f"{path} is not UTF-8 text. {remedy}") from None
