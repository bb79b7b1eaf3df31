"""How large a take or score may be. Anything larger is refused before the work starts."""

from pathlib import Path

from deadpan.core.errors import DeadpanError

MIDI_MB = 2
SCORE_MB = 100
NOTES = 200_000
TAKE_S = 3 * 3600
ALIGNED_NOTES = 30_000
RENDERED_S = 3600


def require_within(what: object, amount: float, limit: int, unit: str) -> None:
    if amount > limit:
        raise DeadpanError(
            f"{what} runs to {amount:,.0f} {unit}, over the limit of {limit:,}. Cut it to the part you need."
        )


def read_limited(path: Path, limit_mb: int) -> bytes:
    try:
        require_within(path, -(-path.stat().st_size // 10**6), limit_mb, "MB")
        return path.read_bytes()
    except FileNotFoundError:
        raise DeadpanError(f"{path} does not exist.") from None
    except OSError as error:
        raise DeadpanError(f"{path} cannot be read ({error.strerror}).") from None
