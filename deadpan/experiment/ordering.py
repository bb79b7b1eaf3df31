"""Orders that are balanced across listeners, or that limit runs."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from deadpan.core.seeds import stream


def latin_row(size: int, row: int) -> list[int]:
    """A row of Williams's square, in which each item follows each other equally often.

    An odd size needs twice as many rows: every other one is reversed.
    """
    shift, backwards = divmod(row, 2) if size % 2 else (row, 0)
    order = [(shift + ((n + 1) // 2 if n % 2 else -(n // 2))) % size for n in range(size)]
    return order[::-1] if backwards else order


def deal(size: int, turn: int, seed: int, *deck: str | int) -> int:
    """The card at `turn` from a deck that is shuffled afresh each time that it runs out."""
    shuffle, place = divmod(turn, size)
    return int(stream(seed, "deck", shuffle, *deck).permutation(size)[place])


def limit_runs(
    kinds: Sequence[str], longest: int, before: Sequence[str], rng: np.random.Generator
) -> list[str]:
    """`kinds` in a random order with no run above `longest`, even when it follows `before`."""
    left, order = Counter(kinds), list(before[-longest:])

    def can_follow(kind: str) -> bool:
        run = next((n for n, earlier in enumerate(reversed(order), 1) if earlier != kind), len(order) + 1)
        rest = left - Counter([kind])
        # Each kind's remainder must fit into the gaps between the others.
        return run <= longest and all(
            count <= longest * (rest.total() - count + 1) - run * (other == kind)
            for other, count in rest.items()
        )

    for _ in kinds:
        allowed = [kind for kind in left if left[kind] and can_follow(kind)]
        weights = np.array([left[kind] for kind in allowed])
        order.append(allowed[rng.choice(len(allowed), p=weights / weights.sum())])
        left[order[-1]] -= 1
    return order[-len(kinds) :]
