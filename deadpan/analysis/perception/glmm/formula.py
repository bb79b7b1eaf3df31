"""An lme4 formula as its response, fixed terms and random terms, by R's rules."""

from collections.abc import Iterable
from typing import NamedTuple

from deadpan.analysis.perception.glmm.syntax import Node, read_expression
from deadpan.analysis.perception.glmm.variables import FUNCTIONS
from deadpan.core.errors import DeadpanError

MOST_COLUMNS = 500
Term = tuple[Node, ...]  # the variables that are multiplied; the intercept has none


class Bar(NamedTuple):
    """`(effects | a:b)`, where `groups` is (a, b)."""

    effects: list[Term]
    groups: Term


class Formula(NamedTuple):
    tree: Node
    response: tuple[Node, ...]
    fixed: list[Term]
    offsets: list[Node]
    bars: list[Bar]


class _Expansion:
    """A term is a bit mask over the variables, in the order in which they first appear."""

    def __init__(self) -> None:
        self.variables: dict[Node, int] = {}
        self.intercept = True

    def __call__(self, node: Node, adding: bool = True) -> list[int]:
        kind, args = node.kind, node.args
        if kind == "number" and node.value in ("0", "1"):
            self.intercept = adding == (node.value == "1")
            return []
        if kind in ("name", "call") or _is_bar(node):
            return [self.variables.setdefault(node, 1 << len(self.variables))]
        if kind in ("|", "||"):
            raise DeadpanError("A random term needs its brackets, as in (1 | participant).")
        if kind not in ("(", "+", "-", "*", ":", "/", "^"):
            raise DeadpanError(f"'{node}' is not a term. For arithmetic or a comparison, write I({node}).")
        if len(args) == 1:
            inside = self(args[0], adding != (kind == "-"))
            return [] if kind == "-" else inside
        left = self(args[0], adding)
        if kind == "^":
            if args[1].kind != "number" or not args[1].value.isdigit() or int(args[1].value[:9]) < 1:
                raise DeadpanError(f"'{node}' needs a whole power. For arithmetic, write I({node}).")
            terms = left
            for _ in range(min(int(args[1].value[:9]), len(left)) - 1):
                terms = _distinct(a | b for a in left for b in terms)
            return terms
        right = self(args[1], adding != (kind == "-"))
        if kind == "+":
            return _distinct(left + right)
        if kind == "-":
            return [term for term in left if term not in right]
        if not (left and right):
            raise DeadpanError(f"'{node}' multiplies a term by a number. For arithmetic, write I({node}).")
        if kind == "/":
            outer = sum(bit for bit in self.variables.values() if any(bit & term for term in left))
            return _distinct(left + [outer | term for term in right])
        return _distinct((left + right) * (kind == "*") + [a | b for a in left for b in right])


def _distinct(terms: Iterable[int]) -> list[int]:
    if len(distinct := list(dict.fromkeys(terms))) > MOST_COLUMNS:
        raise DeadpanError(f"The formula expands to more than {MOST_COLUMNS} terms. Use fewer interactions.")
    return distinct


def _is_bar(node: Node) -> bool:
    return node.kind == "(" and node.args[0].kind in ("|", "||")


def _terms(node: Node) -> list[Term]:
    expand = _Expansion()
    masks = sorted(expand(node), key=int.bit_count)
    terms = [tuple(node for node, bit in expand.variables.items() if bit & mask) for mask in masks]
    return [(), *terms] if expand.intercept else terms


def _is_special(node: Node) -> bool:
    return _is_bar(node) or (node.kind, node.value, len(node.args)) == ("call", "offset", 1)


def _bars(node: Node) -> list[Bar]:
    effects, groups = (_terms(side) for side in node.args)
    groups = [group for group in groups if group]
    if not effects or not groups or any(_is_special(part) for term in effects + groups for part in term):
        raise DeadpanError(f"'({node})' is not a random term. Write it like (1 + signal | participant).")
    parts = [effects] if node.kind == "|" else [[term] for term in effects]
    return [Bar(part, group) for group in groups for part in parts]


def parse_formula(formula: str) -> Formula:
    tree = read_expression(formula, [*FUNCTIONS, "cbind", "offset"])
    if tree.kind != "~":
        raise DeadpanError(f"'{formula}' is not a formula. Write it like y ~ x + (1 | participant).")
    left, right = tree.args
    counts = (left.kind, left.value) == ("call", "cbind")
    if counts and len(left.args) != 2:
        raise DeadpanError(f"'{left}' must be cbind(successes, failures).")
    parsed = Formula(tree, left.args if counts else (left,), [], [], [])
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
    return parsed
