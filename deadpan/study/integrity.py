"""Which of a journal's bytes count, and whether its lines make sense together."""

import codecs
import json
import math
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from deadpan.core import limits
from deadpan.study.steps import Listening, Page, Question, Step

if TYPE_CHECKING:
    from deadpan.study.journal import Event, Header, Journal

_DETAILS = {"skips": int, "count": int, "correct": bool, "passed": bool, "group": str, "ended": str}


def _is_torn(line: bytes) -> bool:
    if line.endswith((b"\n", b"\r")):
        return b"\0" in line
    try:
        json.loads(line.decode("utf-8-sig"))
    except ValueError, RecursionError:
        return True
    return False


def whole_bytes(path: Path) -> bytes:
    """Without a last line that was cut short, or holds the zeros of a power cut. That was never acknowledged."""
    limits.require_size(path, limits.JOURNAL_MB)
    lines = path.read_bytes().splitlines(keepends=True)
    return b"".join(lines[:-1] if lines and _is_torn(lines[-1]) else lines)


def whole_lines(path: Path) -> list[tuple[int, bytes]]:
    """The filled lines with their numbers, however an editor has saved them."""
    lines = whole_bytes(path).removeprefix(codecs.BOM_UTF8).splitlines()
    return [(number, line) for number, line in enumerate(lines, 1) if line.strip()]


def require_sound_header(header: Header) -> None:
    datetime.fromisoformat(header.started)
    if not (header.plan and isinstance(last := header.plan[-1], Page) and last.role == "end"):
        raise ValueError("its plan has no end")


def _is_answer(step: Step, value: str | None) -> bool:
    if value is None:
        return isinstance(step, Listening | Question)
    if isinstance(step, Question) and step.entry != "choice":
        return step.entry == "text" or math.isfinite(float(value))
    return any(option.value == value for option in step.options)


def require_next(journal: Journal, event: Event) -> None:
    """Steps may be missing, as when a damaged line has been deleted. `lost_steps` finds those."""
    datetime.fromisoformat(event.time)
    plan, details = journal.header.plan, event.details
    if any(type(value) is not _DETAILS.get(key, type(value)) for key, value in details.items()):
        raise ValueError("its details are not of the right kind")
    if details.get("ended", "declined") not in ("declined", "screened-out") or details.get("skips", 0) < 0:
        raise ValueError("its details are impossible")
    if event.step < journal.position:
        raise ValueError(f"step {event.step} is already done")
    if event.step + details.get("skips", 0) + (event.event in ("answer", "skipped")) >= len(plan):
        raise ValueError(f"the session has no step {event.step} to take")
    if event.event == "relabelled" and not event.value:
        raise ValueError("it names no id")
    if event.event == "answer" and not _is_answer(plan[event.step], event.value):
        raise ValueError(f"{event.value!r} is no answer to step {event.step}")


def lost_steps(journal: Journal) -> list[int]:
    """Those that the session has passed, but of which no line tells."""
    done = {
        event.step + ahead
        for event in journal.events
        if event.event in ("answer", "skipped")
        for ahead in range(1 + event.details.get("skips", 0))
    }
    return [step for step in range(journal.position) if step not in done]
