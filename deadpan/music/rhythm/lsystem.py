"""L-systems: every symbol of a word is rewritten at once, generation after generation."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from random import Random

from deadpan.core.errors import DeadpanError
from deadpan.core.seeds import stream

MOST_SYMBOLS = 1_000_000
MOST_GENERATIONS = 200

# (left neighbour, symbol, right neighbour); an empty neighbour matches anything.
Predecessor = tuple[str, str, str]


@dataclass(frozen=True)
class LSystem:
    """Each predecessor has one or more (successor, weight). A symbol that no rule matches stays.

    The rule with both contexts wins, then the left, the right, and the one with none. Symbols in
    `ignore` are skipped when looking for a neighbour.
    """

    axiom: str
    generations: int
    productions: Mapping[Predecessor, Sequence[tuple[str, float]]]
    ignore: str = ""

    def _check(self, symbols: int, generation: int) -> None:
        if symbols > MOST_SYMBOLS:
            raise DeadpanError(
                f"generation {generation} takes the words past {MOST_SYMBOLS:,} symbols in all, which is "
                "the limit. Ask for fewer generations, or shorten the successors."
            )

    def check_growth(self) -> None:
        """Refuse, by counting alone, a system that passes the limit whichever rules apply."""
        outcomes: dict[str, list[Counter[str]]] = {}
        for (_, symbol, _), successors in self.productions.items():
            unmatched = [] if ("", symbol, "") in self.productions else [Counter(symbol)]
            outcomes.setdefault(symbol, unmatched).extend(Counter(word) for word, _ in successors)
        least: dict[str, int] = {}

        def length(word: Counter[str]) -> int:
            return min(MOST_SYMBOLS + 1, sum(count * least.get(symbol, 1) for symbol, count in word.items()))

        total, axiom = len(self.axiom), Counter(self.axiom)
        for generation in range(1, self.generations + 1):
            least = {symbol: min(map(length, words)) for symbol, words in outcomes.items()}
            self._check(total := total + length(axiom), generation)

    def _neighbours(self, word: str) -> list[str]:
        """For each symbol, the nearest one before it that is not ignored."""
        ignored = set(self.ignore)
        return list(accumulate(word[:-1], lambda last, new: last if new in ignored else new, initial=""))

    def _rewrite(self, word: str, dice: Random) -> Iterator[str]:
        rules = {
            key: ([successor for successor, _ in options], list(accumulate(weight for _, weight in options)))
            for key, options in self.productions.items()
        }
        lefts, rights = self._neighbours(word), reversed(self._neighbours(word[::-1]))
        for left, symbol, right in zip(lefts, word, rights, strict=False):
            successors, weights = (
                rules.get((left, symbol, right))
                or rules.get((left, symbol, ""))
                or rules.get(("", symbol, right))
                or rules.get(("", symbol, ""), ([symbol], [1.0]))
            )
            yield dice.choices(successors, cum_weights=weights)[0] if len(successors) > 1 else successors[0]

    def derive(self, seed: int = 0) -> list[str]:
        """The axiom, and the word of each generation."""
        self.check_growth()
        dice = Random(int(stream(seed, "productions").integers(2**63)))
        words = [self.axiom]
        for generation in range(1, self.generations + 1):
            # Chance and context can make a word longer than the count foresaw, so measure before joining.
            parts = list(self._rewrite(words[-1], dice))
            self._check(sum(map(len, words)) + sum(map(len, parts)), generation)
            words.append("".join(parts))
        return words
