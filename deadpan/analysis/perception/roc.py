"""ROC curves from two answers and a confidence rating."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from deadpan.core.auc import auc


@dataclass(frozen=True, eq=False)
class Roc:
    """`points` are pooled over listeners. `areas` has the pooled area, and the mean of listeners' own."""

    points: pd.DataFrame
    areas: pd.DataFrame
    unrated: int
    across_answers: bool


def _areas(rated: pd.DataFrame, by: list[str]) -> pd.Series:
    """The trapezoidal area, which is the chance that a signal trial outranks another; NaN without both."""
    ranks = rated.groupby(by, observed=True)["rating"].rank() * rated["signal"]
    sums = (
        rated.assign(ranks=ranks, noise=~rated["signal"])
        .groupby(by, observed=True)[["ranks", "signal", "noise"]]
        .sum()
    )
    return (sums["ranks"] - sums["signal"] * (sums["signal"] + 1) / 2) / (sums["signal"] * sums["noise"])


def roc(trials: pd.DataFrame, signal: str) -> Roc | None:
    """Ratings run from surely the other answer to surely `signal`. None without two levels of confidence."""
    if "confidence" not in trials or trials["confidence"].nunique() < 2:
        return None
    unrated, trials = int(trials["confidence"].isna().sum()), trials[trials["confidence"].notna()]
    # Only the order of the levels matters, and a scale may start at 0.
    sureness, said = trials["confidence"].rank(method="dense"), trials["response"] == signal
    # Where nearly all ratings of one answer lie above the other's, one scale runs across both answers.
    above = auc(sureness[~said].to_numpy(), sureness[said].to_numpy()) if 0 < said.sum() < len(said) else 0.5
    across = abs(above - 0.5) > 0.45 and sureness.groupby(said).nunique().min() > 1
    across = across and "front_end" not in trials  # deadpan's own scale never does
    rated = trials[["participant", "condition", "response", "confidence"]].assign(
        signal=trials["correct_answer"] == signal,
        rating=sureness * np.sign(above - 0.5) if across else sureness.where(said, -sureness),
    )
    counts = (
        rated.assign(noise=~rated["signal"])
        .groupby(["condition", "rating", "response", "confidence"], observed=True)[["signal", "noise"]]
        .sum()
    )
    counts = counts.sort_index(ascending=[True, False, True, True])
    within = counts.groupby("condition", observed=True)
    rates = (within.cumsum() / within.transform("sum")).set_axis(["hit_rate", "fa_rate"], axis=1)
    own = (
        _areas(rated, ["condition", "participant"])
        .groupby("condition", observed=True)
        .agg(["count", "mean", "sem"])
    )
    reach = stdtrit(own["count"] - 1.0, 0.975) * own["sem"]
    areas = {
        "pooled_area": _areas(rated, ["condition"]),
        "listeners": own["count"],
        "mean_area": own["mean"],
        "lower": np.maximum(own["mean"] - reach, 0),
        "upper": np.minimum(own["mean"] + reach, 1),
    }
    return Roc(
        rates.reset_index().drop(columns="rating"), pd.DataFrame(areas).reset_index(), unrated, bool(across)
    )
