"""An lme4 formula as its response, fixed terms and random terms."""

from functools import lru_cache
from typing import NamedTuple

import formulaic
from formulaic.errors import FormulaicError

from deadpan.analysis.perception.glmm.syntax import Node, read_expression
from deadpan.analysis.perception.glmm.variables import FUNCTIONS
from deadpan.core.errors import DeadpanError

_MOST_TERMS = 2000
Term = tuple[Node, ...]  # the variables that are multiplied; the intercept has none


class Bar(NamedTuple):
    """`(effects | a:b)`, where `groups` is (a, b)."""

    effects: list[Term]
    groups: Term


class Formula(NamedTuple):
    """`columns` are those that each side reads, and `variables` all that the terms and groups need."""

    tree: Node
    columns: tuple[list[str], list[str]]
    variables: list[Node]
    response: tuple[Node, ...]
    fixed: list[Term]
    offsets: list[Node]
    bars: list[Bar]


def _is_bar(node: Node) -> bool:
    return node.kind == "(" and node.args[0].kind in ("|", "||")


def _masked(node: Node, variables: dict[Node, int]) -> tuple[str, int]:
    """The text with a safe name for each variable, and a bound on the work of expanding it."""
    kind, args = node.kind, node.args
    if kind == "number" and node.value in ("0", "1"):
        return node.value, 0
    if kind in ("name", "call") or _is_bar(node):
        return f"v{variables.setdefault(node, len(variables))}", 1
    if kind in ("|", "||"):
        raise DeadpanError("A random term needs its brackets, as in (1 | participant).")
    if kind not in ("(", "+", "-", "*", ":", "/", "^"):
        raise DeadpanError(f"'{node}' is not a term. For arithmetic or a comparison, write I({node}).")
    left, a = _masked(args[0], variables)
    if len(args) == 1:
        return f"({left})" if kind == "(" else f"{kind} {left}", a
    if kind == "^":
        if args[1].kind != "number" or args[1].value not in list("123456789") or not a:
            raise DeadpanError(f"'{node}' needs a power from 1 to 9. For arithmetic, write I({node}).")
        right, work = args[1].value, a ** int(args[1].value)
    else:
        right, b = _masked(args[1], variables)
        if kind in "*:/" and not (a and b):
            raise DeadpanError(f"'{node}' multiplies a term by a number. For arithmetic, write I({node}).")
        work = {"*": a + b + a * b, ":": a * b}.get(kind, a + b)
    if work > _MOST_TERMS:
        raise DeadpanError(f"The formula expands to more than {_MOST_TERMS} terms. Use fewer interactions.")
    return f"{left} {kind} {right}", work


def _terms(node: Node) -> list[Term]:
    """formulaic does the algebra. As in R, a term's variables are in the order of their first appearance."""
    variables: dict[Node, int] = {}
    try:
        expanded = formulaic.Formula(_masked(node, variables)[0])
    except FormulaicError, TypeError:
        raise DeadpanError(
            f"'{node}' is not a sum of terms. Write it like x * group + (1 | participant)."
        ) from None
    return [
        tuple(variable for variable, n in variables.items() if f"v{n}" in map(str, term.factors))
        for term in expanded
    ]


def _is_special(node: Node) -> bool:
    return _is_bar(node) or (node.kind, node.value, len(node.args)) == ("call", "offset", 1)


def _bars(node: Node) -> list[Bar]:
    effects, groups = (_terms(side) for side in node.args)
    groups = [group for group in groups if group]
    if not effects or not groups or any(_is_special(part) for term in effects + groups for part in term):
        raise DeadpanError(f"'({node})' is not a random term. Write it like (1 + signal | participant).")
    parts = [effects] if node.kind == "|" else [[term] for term in effects]
    return [Bar(part, group) for group in groups for part in parts]


@lru_cache(maxsize=64)
def parse_formula(formula: str) -> Formula:
    tree = read_expression(formula, [*FUNCTIONS, "cbind", "offset"])
    if tree.kind != "~":
        raise DeadpanError(f"'{formula}' is not a formula. Write it like y ~ x + (1 | participant).")
    left, right = tree.args
    counts = (left.kind, left.value) == ("call", "cbind")
    if counts and len(left.args) != 2:
        raise DeadpanError(f"'{left}' must be cbind(successes, failures).")
    parsed = Formula(tree, (left.names(), right.names()), [], left.args if counts else (left,), [], [], [])
    for term in _terms(right):
        special = [node for node in term if _is_special(node)]
        if not special:
            parsed.fixed.append(term)
        elif len(term) > 1:
            raise DeadpanError(f"The term {special[0]} must be joined to the others with '+'.")
        elif _is_bar(term[0]):
            parsed.bars.extend(_bars(term[0].args[0]))
        else:
            parsed.offsets.append(term[0].args[0])
    terms = [*parsed.fixed, *(term for bar in parsed.bars for term in (*bar.effects, bar.groups))]
    parsed.variables.extend(dict.fromkeys(node for term in terms for node in term))
    return parsed
