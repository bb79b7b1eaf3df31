"""A paradigm: which stimuli a trial needs, the possible answers, and the right one."""

import itertools
import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from typing import ClassVar, Protocol

from deadpan.core import limits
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


def _require_few(sequences: int) -> None:
    unit, remedy = "ways to fill one kind of trial", "Use fewer performers or takes."
    limits.require_within("task: an excerpt", sequences, limits.SEQUENCES, unit, remedy)


class Paradigm(ABC):
    """A block holds each `kind` of trial in each tested condition. Most kinds are named by their answer."""

    name: ClassVar[str]
    answers: ClassVar[tuple[Option, ...]]
    sound_labels: ClassVar[tuple[str, ...]] = ("1", "2")
    question: ClassVar[str]
    instructions: ClassVar[str]
    needs: ClassVar[str] = "two performers, and two takes by at least one of them"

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

    @property
    def kinds(self) -> list[str]:
        return [option.value for option in self.answers]

    def correct_answer(self, kind: str) -> str | None:
        return kind

    def tested(self, conditions: Sequence[str]) -> list[str]:
        return list(conditions)

    def sound_conditions(self, kind: str, condition: str, reference: str) -> list[str]:
        """The condition of each sound of a trial."""
        return [condition] * len(self.sound_labels)

    @abstractmethod
    def performers(self, kind: str, one: str, other: str) -> tuple[str, ...]:
        """Who plays each sound, given two different performers."""

    def fair(self, takes: Sequence[TakeLike], repeats: bool) -> bool:
        """False if the takes give the answer away by whether they are a passage or its repeat."""
        return True

    def candidates[T: TakeLike](self, takes: Sequence[T], kind: str) -> list[list[tuple[T, ...]]]:
        """Every sequence of takes that can make a trial of `kind`, grouped by who plays in them.

        A schedule draws a group and then a sequence, so performers with more takes are not heard more.
        """
        own = defaultdict(list)
        for take in takes:
            own[take.performer].append(take)
        repeats, twice = len({take.playing for take in takes}) > 1, self.task.same_pairs == "one-take"

        def allowed(sequence: tuple[T, ...]) -> bool:
            pairs = itertools.combinations(sequence, 2)
            reused = all(twice == (a.take == b.take) for a, b in pairs if a.performer == b.performer)
            if twice:
                return reused and len({take.playing for take in sequence}) == 1
            return reused and self.fair(sequence, repeats)

        _require_few(len(own) * (len(own) - 1))
        casts = dict.fromkeys(self.performers(kind, *pair) for pair in itertools.permutations(own, 2))
        _require_few(sum(math.prod(len(own[name]) for name in cast) for cast in casts))
        groups = (list(filter(allowed, itertools.product(*(own[name] for name in cast)))) for cast in casts)
        return [group for group in groups if group]

    def can_use(self, takes: Sequence[TakeLike]) -> bool:
        return all(self.candidates(takes, kind) for kind in self.kinds)
