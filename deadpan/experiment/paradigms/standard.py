"""The standard paradigms."""

from collections.abc import Sequence
from typing import ClassVar

from deadpan.core.errors import DeadpanError
from deadpan.experiment.paradigms.base import Paradigm, TakeLike
from deadpan.study.steps import Option

_GUESS = "You can answer once the music has finished. If you are not sure, make your best guess."


class SameDifferent(Paradigm):
    name = "same-different"
    answers: ClassVar[tuple[Option, ...]] = (
        Option(value="same", label="Same performer", key="z"),
        Option(value="different", label="Different performers", key="m"),
    )
    question = "Were the two excerpts played by the same performer or by different performers?"
    instructions = (
        "You will hear two performances of the same short piece, one after the other.\n\n"
        "Decide whether one pianist played both, or two different pianists played one each. "
        f"A pianist never plays exactly the same way twice.\n\n{_GUESS}"
    )

    def performers(self, kind: str, one: str, other: str) -> tuple[str, ...]:
        return (one, one) if kind == "same" else (one, other)

    def fair(self, takes: Sequence[TakeLike], repeats: bool) -> bool:
        return repeats == (takes[0].playing != takes[1].playing)


class Similarity(SameDifferent):
    """Timmers's rating, of the same pairs as the same/different task."""

    name = "similarity"
    answers = tuple(
        Option(value=str(n), label={1: "Very different", 7: "Very similar"}.get(n, str(n)), key=str(n))
        for n in range(1, 8)
    )
    question = "How similar were the two performances?"
    instructions = (
        "You will hear two performances of the same short piece, one after the other.\n\n"
        "Rate how similar they are, from 1 (very different) to 7 (very similar). "
        "There are no right or wrong answers; try to use the whole scale."
    )

    @property
    def kinds(self) -> list[str]:
        return ["same", "different"]

    def correct_answer(self, kind: str) -> None:
        return None


class Abx(Paradigm):
    name = "abx"
    answers = (Option(value="a", label="Pianist A", key="z"), Option(value="b", label="Pianist B", key="m"))
    sound_labels = ("A", "B", "X")
    question = "Who played X?"
    instructions = (
        "You will hear three performances of the same short piece: A, B and X.\n\n"
        f"A and B are by two different pianists. Decide which of the two also played X.\n\n{_GUESS}"
    )

    def performers(self, kind: str, one: str, other: str) -> tuple[str, ...]:
        return one, other, one if kind == "a" else other

    def fair(self, takes: Sequence[TakeLike], repeats: bool) -> bool:
        a, b, x = (take.playing for take in takes)
        return a == b and repeats == (x != a)


class Oddity(Paradigm):
    name = "oddity"
    answers = tuple(
        Option(value=place, label=f"The {place}", key=str(n))
        for n, place in enumerate(["first", "second", "third"], 1)
    )
    sound_labels = ("1", "2", "3")
    question = "Which performance was by the other pianist?"
    instructions = (
        "You will hear three performances of the same short piece.\n\n"
        f"One pianist played two of them, and another pianist played one. Find the odd one out.\n\n{_GUESS}"
    )
    needs = (
        "two performers, and two recordings by at least one of them (with only a passage and its repeat, "
        "the pattern of playings would rule out one answer)"
    )

    def performers(self, kind: str, one: str, other: str) -> tuple[str, ...]:
        return tuple(other if place == kind else one for place in self.kinds)

    def fair(self, takes: Sequence[TakeLike], repeats: bool) -> bool:
        return len({take.playing for take in takes}) != 2


class Original(Paradigm):
    """Honing's two-interval choice: one take in the first condition against one in another."""

    name = "original"
    answers = (
        Option(value="first", label="The first", key="z"),
        Option(value="second", label="The second", key="m"),
    )
    question = "Which of the two was the original performance?"
    instructions = (
        "You will hear two performances of the same short piece.\n\n"
        "One is just as a pianist played it. The other has been altered by a computer. "
        f"Decide which is the original.\n\n{_GUESS}"
    )
    needs = "two performers"

    def tested(self, conditions: Sequence[str]) -> list[str]:
        if len(conditions) < 2:
            raise DeadpanError("conditions: this task needs the original first, and at least one other.")
        return list(conditions[1:])

    def sound_conditions(self, kind: str, condition: str, reference: str) -> list[str]:
        return [reference, condition] if kind == "first" else [condition, reference]

    def performers(self, kind: str, one: str, other: str) -> tuple[str, ...]:
        return (one, one) if self.task.same_pairs == "one-take" else (one, other)
