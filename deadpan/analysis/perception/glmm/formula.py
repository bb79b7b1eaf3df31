"""lme4's formula syntax: the response, the fixed part and the random terms, as text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from deadpan.core.errors import DeadpanError


@dataclass(frozen=True)
class Bar:
    """`(effects | a:b)`, where `groups` is (a, b); `||` is not `correlated`."""

    effects: str
    groups: tuple[str, ...]
    correlated: bool


@dataclass(frozen=True)
class Parsed:
    response: list[str]
    fixed: str
    bars: list[Bar]


def _top_level(text: str) -> Iterator[tuple[int, str]]:
    """The characters outside brackets and quotes, with the outermost brackets themselves."""
    depth, quote = 0, ""
    for place, char in enumerate(text):
        if quote or char in "`'\"":
            quote = "" if char == quote else quote or char
            continue
        depth -= char in ")]"
        if depth < 0:
            break
        if depth == 0:
            yield place, char
        depth += char in "(["
    if depth or quote:
        raise DeadpanError(f"The formula has an unmatched bracket or quote in '{text.strip()}'.")


def _split(text: str, separator: str) -> list[str]:
    cuts = [-1, *(place for place, char in _top_level(text) if char == separator), len(text)]
    return [text[start + 1 : end].strip() for start, end in pairwise(cuts)]


def _bars(inside: str) -> list[Bar]:
    effects, *middle, grouping = _split(inside, "|")
    nested = [[name.strip("`") for name in _split(level, ":")] for level in _split(grouping, "/")]
    if middle not in ([], [""]) or not effects or not all(all(level) for level in nested):
        raise DeadpanError(f"'({inside})' is not a random term. Write it like (1 + signal | participant).")
    return [Bar(effects, tuple(sum(nested[:depth], [])), not middle) for depth in range(1, len(nested) + 1)]  # noqa: RUF017


def parse_formula(formula: str) -> Parsed:
    sides = _split(formula, "~")
    if len(sides) != 2 or not all(sides):
        raise DeadpanError(f"'{formula}' is not a formula. Write it like y ~ x + (1 | participant).")
    left, right = sides
    counts = re.fullmatch(r"cbind\s*\((.*)\)", left, re.DOTALL)
    response = _split(counts[1], ",") if counts else [left]
    if counts and len(response) != 2:
        raise DeadpanError(f"'{left}' must be cbind(successes, failures).")
    bars, fixed, done = [], "", 0
    brackets = [place for place, char in _top_level(right) if char in "()"]
    for start, end in zip(brackets[::2], brackets[1::2], strict=True):
        if len(_split(right[start + 1 : end], "|")) > 1:
            before, after = right[done:start].rstrip(), right[end + 1 :].lstrip()
            if (start and not before.endswith("+")) or after[:1] not in ("", "+", "-"):
                raise DeadpanError(f"The random term {right[start : end + 1]} must be joined with '+'.")
            bars += _bars(right[start + 1 : end])
            fixed, done = fixed + before.removesuffix("+"), end + 1
    fixed = (fixed + right[done:]).strip().removeprefix("+").strip()
    if len(_split(fixed, "|")) > 1:
        raise DeadpanError("A random term needs its brackets, as in (1 | participant).")
    return Parsed(response, fixed or "1", bars)
