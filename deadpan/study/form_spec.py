"""The forms that a study file defines."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from deadpan.study.model import Section, Text

MOST_OPTIONS = 12
# The columns of the listener and trial tables, which formulas see side by side.
_RESERVED = {
    *("participant", "group", "kind", "front_end", "build", "slot", "station", "session", "state", "started"),
    *(
        "screening_passed",
        "catch_accuracy",
        "level_db_spl",
        "excluded",
        "block",
        "trial",
        "training",
        "catch",
        "excerpt",
    ),
    *("condition", "correct_answer", "response", "correct", "rt_s", "confidence", "timed_out", "replays"),
    *("underruns", "interrupted", "time", "signal", "said_signal", "file", "row"),
}
_KEYS = {
    "choice": {"choices", "points"},
    "scale": {"minimum", "maximum", "ends", "reverse"},
    "number": {"minimum", "maximum", "whole"},
    "text": {"maximum"},
}


def _column(name: str) -> str:
    if not re.fullmatch(r"[^\W\d_][\w-]*", name):
        raise ValueError(f"'{name}' names a column, so start it with a letter and leave out spaces.")
    if name in _RESERVED or re.fullmatch(r".*_score|(performer|take|sound)_\d", name):
        raise ValueError(f"'{name}' is one of deadpan's own columns. Choose another name.")
    if re.fullmatch(r"(?i)(first|last|full|given|family|sur)?[_-]?name|e-?mail|phone|address", name):
        raise ValueError(f"'{name}' would identify the listener. Keep that on paper, apart from the data.")
    return name


Column = Annotated[str, AfterValidator(_column)]


class ItemSpec(Section):
    name: Column
    type: Literal["choice", "scale", "number", "text"]
    text: Text
    optional: bool = False
    scored: bool = True
    choices: list[Text] | dict[Text, Text] = []
    points: list[float] = []
    minimum: float | None = None
    maximum: float | None = None
    ends: tuple[Text, Text] | None = None
    reverse: bool = False
    whole: bool = False

    @property
    def range(self) -> tuple[float, float]:
        low, high = {"scale": (1, 7), "text": (0, 500)}.get(self.type, (0, 1_000_000))
        return low if self.minimum is None else self.minimum, high if self.maximum is None else self.maximum

    @model_validator(mode="after")
    def _complete(self) -> Self:
        low, high = self.range
        if stray := self.model_fields_set & set().union(*_KEYS.values()) - _KEYS[self.type]:
            raise ValueError(f"a {self.type} item takes no {min(stray)}. Remove it.")
        if low >= high:
            raise ValueError("the minimum must be below the maximum.")
        if self.type == "choice" and not 2 <= len(set(self.choices)) == len(self.choices) <= MOST_OPTIONS:
            raise ValueError(f"give from 2 to {MOST_OPTIONS} different choices.")
        if self.points and len(self.points) != len(self.choices):
            raise ValueError("give one number of points for each choice.")
        if self.whole and (low % 1 or high % 1):
            raise ValueError("give whole numbers as the minimum and maximum.")
        if self.type == "scale" and (low % 1 or high % 1 or high - low >= MOST_OPTIONS):
            raise ValueError(f"a scale has up to {MOST_OPTIONS} whole numbers. Use a number item for more.")
        return self


class FormSpec(Section):
    when: Literal["before", "after"] = "after"
    intro: Text | None = None
    score: Literal["sum", "mean"] | None = None
    items: list[ItemSpec] = Field(min_length=1)

    def counts(self, item: ItemSpec) -> bool:
        return item.scored and (item.type in ("scale", "number") or bool(item.points))

    @model_validator(mode="after")
    def _something_to_score(self) -> Self:
        if self.score and not any(map(self.counts, self.items)):
            raise ValueError("there is nothing to score. Add a scale, a number, or a choice with points.")
        return self
