"""The whole analysis: the trials' cues, the model observer, the cue weights and the cue sets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from deadpan.analysis.linking.distances import CUES, PAIR
from deadpan.analysis.linking.likeness import LIKENESS
from deadpan.analysis.linking.observer import beside_listeners, judge_pairs
from deadpan.analysis.linking.sets import SETS, WEIGHED, Comparison, compare_sets
from deadpan.analysis.linking.weights import CueWeights, estimate_weights, within_answers
from deadpan.core.errors import DeadpanError

NO_OBSERVER = "The observer learns from other excerpts, so it needs two or more, with both kinds of pair."


@dataclass(frozen=True, eq=False)
class Link:
    """`pairs` has a row for each distinct pair of sounds heard. `why_no_weights` is "" if there are weights.

    `within` checks the weights with the right answer held equal, and is empty if no cue was found.
    """

    trials: pd.DataFrame
    pairs: pd.DataFrame
    cues: list[str]
    observer: pd.DataFrame
    weights: CueWeights | None
    within: pd.DataFrame
    why_no_weights: str
    comparison: Comparison | None
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        observer = {"unavailable": None if len(self.observer) else NO_OBSERVER, "conditions": self.observer}
        found: dict[str, Any] = {"unavailable": self.why_no_weights or None, "notes": self.notes}
        if weights := self.weights:
            names = ("overall", "groups", "group_contrasts", "listeners", "entangled", "constant")
            found |= {name: getattr(weights, name) for name in names} | {"converged": weights.fit.converged}
            found["within_answers"] = self.within
        if self.comparison:
            found |= {"sets": self.comparison.sets, "ceiling": self.comparison.ceiling}
        return {"observer": observer | {"cues": self.cues}, "cue_weights": found}


def with_cues(trials: pd.DataFrame, pairs: pd.DataFrame, also: Sequence[str] = ()) -> pd.DataFrame:
    """The trials whose sounds are in `pairs`, with their cues. `takes` numbers the pairs, in either order."""
    keys = [*PAIR, *also]
    joined = trials.merge(pairs.astype({"condition": trials["condition"].dtype}).dropna(subset=keys), on=keys)
    sides = [joined[f"performer_{n}"].astype(str) + "\n" + joined[f"take_{n}"].astype(str) for n in (1, 2)]
    ordered = [np.minimum(*sides), np.maximum(*sides)]
    shared = [joined[name] for name in ("excerpt", "condition", "build") if name in joined]
    return joined.assign(
        takes=joined.groupby([*shared, *ordered], observed=True).ngroup(),
        condition=joined["condition"].astype("category").cat.remove_unused_categories(),
    )


def _pairs(trials: pd.DataFrame, cues: list[str]) -> pd.DataFrame:
    by_pair = trials.assign(said=trials["response"] == "different").groupby("takes")
    pairs = by_pair[[*PAIR, "sound_1", "sound_2", *cues]].first()
    pairs = pairs.assign(
        different=by_pair["correct_answer"].first() == "different",
        answers=by_pair.size(),
        share_different=by_pair["said"].mean(),
    )
    measures = trials.filter(like=LIKENESS).groupby(trials["takes"]).first()
    return pairs.assign(observer_evidence=judge_pairs(pairs.join(measures)))


def link(
    trials: pd.DataFrame,
    cues: list[str],
    weighed: list[str],
    dprimes: pd.DataFrame,
    seed: int,
    notes: list[str],
) -> Link:
    """`trials` comes from `with_cues`, and `dprimes` holds the listeners' yes/no d′ by condition."""
    pairs, weights, why, comparison = _pairs(trials, cues), None, "", None
    try:
        weights = estimate_weights(trials, weighed)
    except DeadpanError as error:
        why = str(error)
    if weights and trials[["participant", "excerpt"]].nunique().min() > 1:
        sets = {name: names for name, names in SETS.items() if set(names) <= set(cues)}
        sets |= {f"own: {name}": [name] for name in cues if name not in CUES}
        comparison = compare_sets(trials, {WEIGHED: weighed} | sets, seed)
        pairs["predicted"] = pd.Series(comparison.predicted).groupby(trials["takes"]).mean()
    within = within_answers(weights, trials) if weights and weights.overall["found"].any() else pd.DataFrame()
    return Link(
        trials, pairs, cues, beside_listeners(pairs, dprimes), weights, within, why, comparison, notes
    )
