"""R's expression syntax as a tree. Nothing in a formula is ever run as code."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from deadpan.core.errors import DeadpanError, suggest

LONGEST_FORMULA = 5000
_DEEPEST = 200
_TOO_DEEP = f"The formula has more than {_DEEPEST} terms or brackets. Shorten it."
_NAME = r"(?:[^\W\d]|\.(?!\d))[\w.]*"
_PLAIN = re.compile(_NAME).fullmatch
_TOKEN = re.compile(
    rf"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)|(?P<name>{_NAME}|`[^`\\]+`)"
    r"""|(?P<text>"[^"\\]*"|'[^'\\]*')|(?P<sign>\|\||[=!<>]=|\S)"""
)
_BINDING = {"=": 1, "~": 2, "|": 3, "||": 3, "&": 4, "+": 6, "-": 6, "*": 7, "/": 7, ":": 8, "^": 10}
_BINDING |= dict.fromkeys(("==", "!=", "<", ">", "<=", ">="), 5)
_UNARY = 9


class Node(NamedTuple):
    """`kind` is "number", "name", "text", "call", "(" or an operator."""

    kind: str
    value: str = ""
    args: tuple[Node, ...] = ()

    def __str__(self) -> str:
        """As R prints it, which is how coefficients get their names."""
        if self.kind == "name":
            return self.value if _PLAIN(self.value) else f"`{self.value}`"
        if self.kind == "text":
            return f"'{self.value}'" if '"' in self.value else f'"{self.value}"'
        parts = [str(arg) for arg in self.args]
        if self.kind in ("call", "("):
            return f"{self.value}({', '.join(parts)})"
        if len(parts) == 1:
            return self.kind + parts[0]
        return self.value or (self.kind if self.kind in "/:^" else f" {self.kind} ").join(parts)

    def names(self) -> list[str]:
        """The columns that it reads."""
        if self.kind == "name":
            return [self.value]
        return [name for arg in self.args[self.kind == "=" :] for name in arg.names()]


class _Reader:
    def __init__(self, formula: str, functions: Sequence[str]) -> None:
        self.formula, self.functions = formula, functions
        self.tokens = [("end", ""), *[(m.lastgroup or "", m[0]) for m in _TOKEN.finditer(formula)][::-1]]

    def mistake(self, found: str) -> DeadpanError:
        if found in ("`", "'", '"') or self.formula.count("(") != self.formula.count(")"):
            return DeadpanError(f"The formula '{self.formula}' has an unmatched bracket or quote.")
        where = f"has an unexpected '{found}'" if found else "ends too soon"
        return DeadpanError(
            f"The formula '{self.formula}' {where}. Write it like y ~ x + (1 | participant), "
            "with `backticks` around a column name that has spaces or signs."
        )

    def expect(self, wanted: str) -> None:
        if (found := self.tokens.pop()[1]) != wanted:
            raise self.mistake(found)

    def operand(self, depth: int) -> Node:
        kind, token = self.tokens.pop()
        if kind == "name" and self.tokens[-1][1] == "(":
            if token not in self.functions:
                raise DeadpanError(f"A formula has no function {token}(). {suggest(token, self.functions)}")
            args: list[Node] = []
            while not args or self.tokens[-1][1] == ",":
                self.tokens.pop()
                args.append(self.expression(0, depth + 1))
            self.expect(")")
            return Node("call", token, tuple(args))
        if kind in ("number", "name", "text"):
            return Node(kind, token[1:-1] if token[0] in "`'\"" else token)
        if token in ("+", "-"):
            return Node(token, "", (self.expression(_UNARY, depth + 1),))
        if token != "(":
            raise self.mistake(token)
        inside = self.expression(0, depth + 1)
        self.expect(")")
        return Node("(", "", (inside,))

    def expression(self, binding: int, depth: int) -> Node:
        if depth > _DEEPEST:
            raise DeadpanError(_TOO_DEEP)
        left = self.operand(depth)
        while _BINDING.get(sign := self.tokens[-1][1], 0) > binding:
            self.tokens.pop()
            left = Node(sign, "", (left, self.expression(_BINDING[sign] - (sign == "^"), depth + 1)))
        return left


def read_expression(formula: str, functions: Sequence[str]) -> Node:
    if len(formula) > LONGEST_FORMULA:
        raise DeadpanError(f"The formula is longer than {LONGEST_FORMULA} characters. Shorten it.")
    reader = _Reader(formula, functions)
    tree = reader.expression(0, 0)
    reader.expect("")
    # A long sum is read in a loop, but is as deep a tree as brackets make.
    level = [tree]
    for _ in range(_DEEPEST):
        level = [arg for node in level for arg in node.args]
    if level:
        raise DeadpanError(_TOO_DEEP)
    return tree
