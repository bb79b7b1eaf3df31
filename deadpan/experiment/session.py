"""The session: one state machine with no screen, sound or clock of its own.

A front end shows `step`, calls `playing` as a step's sounds start, and calls `answer`. All state is in
the journal, so a `Session` made from a journal that was read again carries on where the last one stood.
"""

import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from deadpan.core.errors import DeadpanError
from deadpan.experiment.forms import InvalidAnswer, read_entry
from deadpan.experiment.questionnaire import classify
from deadpan.experiment.writer import append_event, drop_torn_line, now
from deadpan.study.journal import Event, Journal, read_journal
from deadpan.study.steps import Feedback, Listening, Option, Page, Question, Screening, Trial

__all__ = ["InvalidAnswer", "Session"]


def _is_confidence(step: object) -> bool:
    return isinstance(step, Page) and step.role == "confidence"


class Session:
    def __init__(self, journal: Journal) -> None:
        self.journal, self.texts, self._plan = journal, journal.header.texts, journal.header.plan
        self.after_answer: Callable[[Journal], None] | None = None

    @classmethod
    def resume(cls, path: Path, **details: Any) -> Session:
        """Continue at the first unanswered step."""
        session = cls(read_journal(path))
        if session.over:
            raise DeadpanError(
                f"{session.journal.header.participant} has already taken part. Choose another participant id."
            )
        drop_torn_line(path)
        session._log("resumed", details=details)
        if _is_confidence(session.step):  # nobody can rate a trial from before a crash
            session._log("skipped")
        return session

    @property
    def index(self) -> int:
        return self.journal.position

    @property
    def over(self) -> bool:
        return self.journal.state != "unfinished"

    @property
    def step(self) -> Page | Trial | Screening | Question:
        """What to present now. Once the session is `over`, a closing page that takes no answer."""
        state, index = self.journal.state, self.index
        if state in ("declined", "screened-out"):
            return Page(role="end", text=self.texts[state.replace("-", "_")], options=self._plan[-1].options)
        step = self._plan[index]
        if not isinstance(step, Feedback):
            return step
        trial = index - 1 - _is_confidence(self._plan[index - 1])
        answer = self.journal.answers.get(trial)
        right = answer.details.get("correct") if answer else None
        text = {True: step.right, False: step.wrong, None: step.late}[right]
        return Page(role="feedback", text=text, options=step.options)

    @property
    def instructions(self) -> Page | None:
        """The page that explains the next sounds, if there are any and the listener is past that page."""
        task = [getattr(step, "test", step.type) for step in self._plan]
        ahead = (task[n] for n in range(self.index, len(task)) if isinstance(self._plan[n], Listening))
        if self.over or not (coming := next(ahead, None)) or (first := task.index(coming)) > self.index:
            return None
        return page if isinstance(page := self._plan[first - 1], Page) else None

    def _events(self) -> Iterator[str]:
        """What has happened at this step, the latest first."""
        index = self.index
        return (
            e.event for e in itertools.takewhile(lambda e: e.step == index, reversed(self.journal.events))
        )

    @property
    def heard(self) -> bool:
        """Whether this step's sounds have been played, with no pause or restart since."""
        return next((event for event in self._events() if event != "underrun"), "") in ("played", "replayed")

    @property
    def replay(self) -> Option | None:
        """The button to offer beside the answers, while the listener has replays left."""
        step = self.step
        if not isinstance(step, Listening) or list(self._events()).count("replayed") >= step.replays:
            return None
        key = "space" if any(option.key == "r" for option in step.options) else "r"
        return Option(value="replay", label=self.texts["labels.replay"], key=key)

    def playing(self, *, replay: bool = False) -> None:
        """Journal that the sounds are starting. A second time, unless it is a replay, marks an interruption."""
        if replay and not (self.heard and self.replay):
            raise InvalidAnswer(self.texts["choice_hint"])
        self._log("replayed" if replay else "played")

    def underruns(self, count: int) -> None:
        """Journal how often the sounds just played broke up, if they did."""
        if count:
            self._log("underrun", details={"count": count})

    def pause(self, reason: str) -> None:
        """Journal a halt. Sounds must then be played again before they can be answered."""
        self._log("paused", value=reason)

    def time_out(self) -> None:
        """Move on without an answer, once the step's `time_limit_s` has passed."""
        step = self._answerable()
        if not isinstance(step, Listening) or step.time_limit_s is None:
            raise RuntimeError("This step has no time limit.")
        # One line also passes over the confidence rating, so that no crash can come between the two.
        self._log("answer", details={"skips": 1} if _is_confidence(self._plan[self.index + 1]) else {})

    def answer(self, value: str, rt_s: float | None = None) -> None:
        """Journal the answer and move on. When this returns, the answer is on the disk."""
        step = self._answerable()
        stored: str | None = value
        details: dict[str, Any] = {}
        if isinstance(step, Question) and step.entry != "choice":
            stored = read_entry(step, value)
        elif value not in [option.value for option in step.options]:
            raise InvalidAnswer(self.texts["choice_hint"])
        if isinstance(step, Listening):
            if step.time_limit_s and rt_s and rt_s > step.time_limit_s:
                return self.time_out()
            if step.correct_answer:
                details["correct"] = value == step.correct_answer
            if isinstance(step, Screening) and step.last:
                details |= self._verdict(step, details["correct"])
        elif isinstance(step, Question):
            if group := classify(self.journal.form | {step.name: stored}):
                details["group"] = group
        elif step.role == "consent" and value == "decline":
            details["ended"] = "declined"
        return self._log("answer", value=stored or None, rt_s=rt_s, details=details)

    def _answerable(self) -> Page | Trial | Screening | Question:
        step = self.step
        if self.over or (isinstance(step, Listening) and not self.heard):
            raise RuntimeError("An answer came after the end, or before playing() for its sounds.")
        return step

    def _verdict(self, last: Screening, correct: bool) -> dict[str, Any]:
        earlier = [
            event.details["correct"]
            for index, event in self.journal.answers.items()
            if isinstance(step := self._plan[index], Screening) and step.test == last.test
        ]
        passed = sum(earlier) + correct >= last.needed
        return {"passed": passed} | ({"ended": "screened-out"} if last.failure_ends and not passed else {})

    def _log(self, event: Any, **fields: Any) -> None:
        append_event(self.journal, Event(event=event, step=self.index, time=now(), **fields))
        if event == "answer" and self.after_answer:
            self.after_answer(self.journal)
