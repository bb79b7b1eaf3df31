"""Choosing the excerpts and performers of a study from a ranking of every excerpt and pair."""

import itertools

import numpy as np
import pandas as pd

from deadpan.core.errors import DeadpanError


def choose(ranking: pd.DataFrame, excerpts: int, performers: int) -> tuple[list[str], list[str]]:
    """The best excerpts and performers, from each `excerpt`, `performer_1` and `performer_2`'s `score`.

    A cast is worth the mean score of its best excerpts, less a standard error, as the analysis must
    generalise over excerpts. One that shares more of the excerpts wanted always wins. The best pair
    comes first, and performers are then added one at a time.
    """
    table = ranking.pivot(index=["performer_1", "performer_2"], columns="excerpt", values="score")
    scores = {frozenset(pair): row for pair, row in zip(table.index, table.to_numpy(), strict=True)}
    names, absent = sorted(set().union(*scores)), np.full(table.shape[1], np.nan)

    def best_of(cast: frozenset[str]) -> pd.Series:
        pairs = [scores.get(frozenset(pair), absent) for pair in itertools.combinations(cast, 2)]
        return pd.Series(np.mean(pairs, axis=0), table.columns).dropna().nlargest(excerpts)

    def worth(cast: frozenset[str]) -> tuple[int, float]:
        best = best_of(cast).to_numpy()
        return len(best), best.mean() - best.std() / np.sqrt(max(len(best) - 1, 1)) if len(best) else 0

    cast = max(scores, key=worth)
    while len(cast) < performers:
        larger = [cast | {name} for name in names if name not in cast]
        if not larger or not worth(cast := max(larger, key=worth))[0]:
            raise DeadpanError(
                f"No {performers} performers with two takes each share an excerpt. Ask for fewer."
            )
    return list(best_of(cast).index), sorted(cast)
