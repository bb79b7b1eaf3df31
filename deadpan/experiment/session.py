"""The session: one state machine with no screen, sound or clock of its own.

A front end shows `step`, calls `playing` as a trial's sounds start, and calls `answer`.
"""

import math
from pathlib import Path
from typing import Any

from deadpan.core.errors import DeadpanError
from deadpan.experiment.plan import CLOSE, DECLINE
from deadpan.experiment.questionnaire import classify
from deadpan.experiment.writer import append_event, drop_torn_line, now
from deadpan.study.journal import Event, Journal, read_journal
from deadpan.study.steps import Feedback, Page, Question, Trial


class InvalidAnswer(DeadpanError):
    """The message is for the listener. Nothing was journaled."""


def _number(question: Question, text: str) -> str | None:
    if not text.strip() and question.optional:
        return None
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        number = math.nan
    if not question.minimum <= number <= question.maximum:
        raise InvalidAnswer(f"Please type a number from {question.minimum:g} to {question.maximum:g}.")
    return f"{number:g}"


class Session:
    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.index = len(journal.answers)
        self.over = journal.state != "unfinished"
        self._played = False

    @classmethod
    def resume(cls, path: Path) -> "Session":
        """Continue at the first unanswered step."""
        session = cls(read_journal(path))
        if session.over:
            raise DeadpanError(f"{path.stem} has already taken part ({path}). Choose another participant id.")
        drop_torn_line(path)
        session._log("resumed")
        return session

    @property
    def step(self) -> Page | Trial | Question:
        """What to present now. Once the session is `over`, a closing page that takes no answer."""
        plan = self.journal.header.plan
        if self.over and self.journal.state == "declined":
            return Page(role="end", text=self.journal.header.declined_text, options=CLOSE)
        step = plan[self.index]
        if not isinstance(step, Feedback):
            return step
        right = self.journal.answers[self.index - 1].details["correct"]
        return Page(role="feedback", text=step.right if right else step.wrong, options=step.options)

    def playing(self) -> None:
        """Journal that the trial's sounds are starting, so that one heard twice can be told."""
        self._log("played")
        self._played = True

    def answer(self, value: str, rt_s: float | None = None) -> None:
        """Journal the answer and move on. When this returns, the answer is on the disk."""
        step = self.step
        if self.over or (isinstance(step, Trial) and not self._played):
            raise RuntimeError("An answer came after the end, or before playing() for its trial.")
        stored: str | None = value
        details: dict[str, Any] = {}
        if isinstance(step, Question) and not step.options:
            stored = _number(step, value)
        elif value not in [option.value for option in step.options]:
            raise InvalidAnswer("Please choose one of the answers shown.")
        if isinstance(step, Trial):
            details["correct"] = value == step.correct_answer
        elif isinstance(step, Question):
            if group := classify(self.journal.form | {step.name: stored}):
                details["group"] = group
        elif step.role == "consent" and value == DECLINE.value:
            details["declined"] = True
        self._log("answer", value=stored, rt_s=rt_s, details=details)
        self.index += 1
        self.over = "declined" in details or self.index == len(self.journal.header.plan) - 1
        self._played = False

    def _log(self, event: Any, **fields: Any) -> None:
        append_event(self.journal, Event(event=event, step=self.index, time=now(), **fields))
