"""Forms as steps, and checking what is typed into them."""

import math
import re
import string
from collections.abc import Sequence

from deadpan.core.errors import DeadpanError
from deadpan.study.form_spec import FormSpec, ItemSpec
from deadpan.study.steps import Option, Question
from deadpan.study.texts_spec import TextsSpec, fill


class InvalidAnswer(DeadpanError):
    """The message is for the listener. Nothing was journaled."""


def _plain(number: float) -> str:
    return f"{number:.15g}"


def _options(labels: dict[str, str], digits: Sequence[int]) -> list[Option]:
    keys = [str(digit) for digit in digits]
    keys = keys if all(len(key) == 1 for key in keys) else list(string.ascii_lowercase)
    return [
        Option(value=value, label=label, key=key)
        for (value, label), key in zip(labels.items(), keys, strict=False)
    ]


def scale_options(low: int, high: int, ends: tuple[str, str] | None) -> list[Option]:
    points, words = range(low, high + 1), dict(zip((low, high), ends or (), strict=False))
    return _options({str(n): f"{n}\n{words[n]}" if n in words else str(n) for n in points}, points)


def _answers(item: ItemSpec, texts: TextsSpec) -> dict[str, object]:
    low, high = item.range
    if item.type in ("number", "text"):
        hint = (
            texts.text_hint if item.type == "text" else texts.whole_hint if item.whole else texts.number_hint
        )
        hint = fill(hint, minimum=_plain(low), maximum=_plain(high))
        hint += f" {texts.optional_hint}" * item.optional
        return {"entry": item.type, "hint": hint, "minimum": low, "maximum": high, "whole": item.whole}
    if item.type == "scale":
        options = scale_options(int(low), int(high), item.ends)
        points = [float(option.value) for option in options][:: -1 if item.reverse else 1]
    else:
        labels = item.choices if isinstance(item.choices, dict) else {text: text for text in item.choices}
        options, points = _options(labels, range(1, len(labels) + 1)), item.points
    return {
        "options": options + [Option(value="", label=texts.labels["skip"], key="space")] * item.optional,
        "points": {option.value: worth for option, worth in zip(options, points, strict=False)},
    }


def questions(name: str, form: FormSpec, texts: TextsSpec) -> list[Question]:
    return [
        Question.model_validate(
            {
                "heading": fill(texts.form_progress, number=number, of=len(form.items)),
                "name": item.name,
                "text": item.text,
                "optional": item.optional,
                "form": name,
                "score": form.score if form.counts(item) else None,
                **_answers(item, texts),
            }
        )
        for number, item in enumerate(form.items, 1)
    ]


def read_number(text: str) -> float:
    """A decimal comma and the digits of any script are read. NaN if it is no number."""
    try:
        return float(text.replace(",", ".").replace("٫", "."))
    except ValueError:
        return math.nan


def _may_be_thousands(question: Question, text: str) -> bool:
    """10,000 may be ten or ten thousand. The hint shows how to write either."""
    parts = re.fullmatch(r"([-+]?(?!0)\d{1,3})[.,](\d{3})", text)
    return bool(
        parts and (question.whole or question.minimum <= int(parts[1] + parts[2]) <= question.maximum)
    )


def read_entry(question: Question, typed: str) -> str | None:
    """The value to store for a typed answer."""
    text = typed.strip()
    if not text and question.optional:
        return None
    if question.entry == "text":
        if 0 < len(text) <= question.maximum:
            return text
    elif question.minimum <= (number := read_number(text)) <= question.maximum and not (
        (question.whole and number % 1) or _may_be_thousands(question, text)
    ):
        return _plain(number)
    raise InvalidAnswer(question.hint)
