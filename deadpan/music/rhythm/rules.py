"""The rule file: an L-system, and what each symbol tells the turtle."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from deadpan.core import limits
from deadpan.core.errors import DeadpanError, suggest
from deadpan.music.rhythm.lsystem import MOST_GENERATIONS, LSystem, Predecessor
from deadpan.music.rhythm.space import Ratio, read_ratio
from deadpan.music.rhythm.turtle import Action, Step, walk

DEFAULT_RULES = Path(__file__).with_name("default.rules")

_SYMBOL = "[^<>:=]"
_PREDECESSOR = re.compile(f"(?:({_SYMBOL})<)?({_SYMBOL})(?:>({_SYMBOL}))?")


@dataclass(frozen=True)
class Rules:
    name: str
    system: LSystem
    meanings: Mapping[str, Sequence[Action]]
    start: Ratio

    def run(self, seed: int = 0) -> tuple[list[str], list[Step]]:
        """Every generation's word, and the turtle's walk along the last."""
        try:
            words = self.system.derive(seed)
            return words, walk(words[-1], self.meanings, self.start, seed)
        except DeadpanError as error:
            raise DeadpanError(f"{self.name}: {error}") from None


def _number(text: str, what: str, low: float, high: float) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not low <= value <= high:
        raise DeadpanError(f"{what} must be a number from {low:g} to {high:g}, not '{text.strip()}'.")
    return value


def _word(text: str) -> str:
    word = "".join(text.split())
    if not re.fullmatch(f"{_SYMBOL}*", word):
        raise DeadpanError(f"'{word}' holds one of < > : =, which cannot be symbols.")
    return word


def _generations(text: str) -> int:
    count = _number(text, "generations", 0, MOST_GENERATIONS)
    if not count.is_integer():
        raise DeadpanError(f"generations must be a whole number, not {count}.")
    return int(count)


_SETTINGS = {"axiom": _word, "generations": _generations, "category": read_ratio, "ignore": _word}


def _production(line: str) -> tuple[Predecessor, tuple[str, float]]:
    before, _, after = line.rpartition("->")
    if not (found := _PREDECESSOR.fullmatch("".join(before.split()))):
        raise DeadpanError("before '->' goes one symbol, with at most one neighbour each side: 'L < A > R'.")
    successor, weighted, weight = after.partition(":")
    left, symbol, right = found.groups("")
    return (left, symbol, right), (
        _word(successor),
        _number(weight, "a weight", 1e-6, 1e6) if weighted else 1,
    )


def _action(text: str) -> Action:
    verb, amount, *_ = *text.lower().split(maxsplit=1), "", ""
    if verb == "category":
        return Action("category", ratio=read_ratio(amount))
    if verb == "turn" and amount.strip() == "random":
        return Action("random-turn")
    if verb == "turn":
        return Action("turn", _number(amount, "a turn, unless it is 'random',", -360, 360))
    if verb in ("forward", "move"):
        return Action("forward" if verb == "forward" else "move", _number(amount, "a step", 0, 1))
    raise DeadpanError(
        f"there is no action '{verb}'. {suggest(verb, ['forward', 'move', 'turn', 'category'])}"
    )


def _definition(line: str) -> tuple[str, Any]:
    """A symbol and its actions, or a setting and its value."""
    if found := re.fullmatch(rf"({_SYMBOL})\s*=(.*)", line):
        return found[1], [_action(text) for text in found[2].split(",")]
    if not (found := re.fullmatch(r"(\w+)\s*[:=](.*)", line)):
        raise DeadpanError(
            "write a setting ('axiom: A'), a production ('A -> AB') or a meaning ('A = turn 60')."
        )
    if (key := found[1].lower()) not in _SETTINGS:
        raise DeadpanError(f"'{found[1]}' is neither one symbol nor a setting. {suggest(key, _SETTINGS)}")
    return key, _SETTINGS[key](found[2])


def parse_rules(text: str, name: str = "The rules") -> Rules:
    productions: dict[Predecessor, list[tuple[str, float]]] = {}
    defined: dict[str, Any] = {}
    for number, raw in enumerate(text.replace("→", "->").splitlines(), 1):
        line = raw.partition("#")[0].strip()
        try:
            if "->" in line:
                predecessor, successor = _production(line)
                productions.setdefault(predecessor, []).append(successor)
            elif line:
                key, value = _definition(line)
                if key in defined:
                    raise DeadpanError(f"'{key}' is defined twice. Keep one.")
                defined[key] = value
        except DeadpanError as error:
            raise DeadpanError(f"{name}, line {number}: {error}") from None
    for key, example in (("axiom", "A"), ("generations", "5")):
        if key not in defined:
            raise DeadpanError(f"{name}: add a line such as '{key}: {example}'.")
    system = LSystem(defined.pop("axiom"), defined.pop("generations"), productions, defined.pop("ignore", ""))
    start = defined.pop("category", (1, 1, 1))
    return Rules(name, system, defined, start)


def read_rules(path: Path) -> Rules:
    limits.require_within(path, path.stat().st_size, limits.RULES_BYTES, "bytes")
    return parse_rules(limits.read_text(path, 1), str(path))
