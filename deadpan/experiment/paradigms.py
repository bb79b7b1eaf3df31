"""Paradigms: which stimuli a trial needs, the possible answers, and the right one."""

import itertools
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from typing import ClassVar, Protocol, TypeVar

from deadpan.core.errors import DeadpanError, suggest
from deadpan.study.session_spec import TaskSpec
from deadpan.study.steps import Option


class TakeLike(Protocol):
    @property
    def performer(self) -> str: ...
    @property
    def take(self) -> str: ...
    @property
    def playing(self) -> int: ...


T = TypeVar("T", bound=TakeLike)


class Paradigm(ABC):
    name: ClassVar[str]
    answers: ClassVar[tuple[Option, ...]]
    question: ClassVar[str]
    instructions: ClassVar[str]
    needs: ClassVar[str]

    def __init__(self, task: TaskSpec) -> None:
        self.task = task
        values = [option.value for option in self.answers]
        for value in task.keys:
            if value not in values:
                raise DeadpanError(f"task.keys: there is no answer '{value}'. {suggest(value, values)}")
        self.options = [
            option.model_copy(update={"key": task.keys.get(option.value, option.key).lower()})
            for option in self.answers
        ]
        keys = [option.key for option in self.options]
        if len(set(keys)) < len(keys) or any(len(key) != 1 for key in keys):
            raise DeadpanError("task.keys: give each answer its own key, as one character.")

    @abstractmethod
    def candidates(self, takes: Sequence[T], answer: str) -> list[list[tuple[T, ...]]]:
        """Every sequence of takes whose right answer is `answer`, grouped by who plays in them.

        A schedule draws a group and then a sequence, so performers with more takes are not heard more.
        """

    def can_use(self, takes: Sequence[TakeLike]) -> bool:
        return all(self.candidates(takes, option.value) for option in self.options)


class SameDifferent(Paradigm):
    name = "same-different"
    answers = (
        Option(value="same", label="Same performer", key="z"),
        Option(value="different", label="Different performers", key="m"),
    )
    question = "Were the two excerpts played by the same performer or by different performers?"
    instructions = (
        "You will hear two performances of the same short piece, one after the other.\n\n"
        "Decide whether one pianist played both, or two different pianists played one each. "
        "A pianist never plays exactly the same way twice.\n\n"
        "You can answer once both have finished. If you are not sure, make your best guess."
    )
    needs = "two performers, and two takes by at least one of them"

    def candidates(self, takes: Sequence[T], answer: str) -> list[list[tuple[T, ...]]]:
        twice = self.task.same_pairs == "one-take"
        # With a passage and its repeat as takes, which playings are paired must not give the answer away.
        crossed = not twice and len({take.playing for take in takes}) > 1
        groups: dict[tuple[str, str], list[tuple[T, ...]]] = defaultdict(list)
        for first, second in itertools.product(takes, repeat=2):
            same = first.performer == second.performer
            if same != (answer == "same") or crossed != (first.playing != second.playing):
                continue
            if not same or twice == (first.take == second.take):
                groups[first.performer, second.performer].append((first, second))
        return list(groups.values())


PARADIGMS = {paradigm.name: paradigm for paradigm in (SameDifferent,)}


def paradigm_for(task: TaskSpec) -> Paradigm:
    if task.paradigm not in PARADIGMS:
        raise DeadpanError(
            f"task.paradigm: there is no '{task.paradigm}'. {suggest(task.paradigm, PARADIGMS)}"
        )
    return PARADIGMS[task.paradigm](task)
