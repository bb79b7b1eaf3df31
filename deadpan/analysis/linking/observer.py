"""A model observer: same or different performer, from a pair's likeness and what other excerpts taught it."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from deadpan.analysis.linking.distances import NEGLIGIBLE
from deadpan.analysis.linking.likeness import LIKENESS
from deadpan.analysis.linking.probit import ridge_probit
from deadpan.analysis.perception.sdt import sdt
from deadpan.core.auc import auc
from deadpan.music.arrays import Array, Floats

# Of a weight, per standard deviation of its measure. A small study has fewer pairs than measures.
_PRIOR_SD = 0.1


def held_out_evidence(measures: Floats, different: Array, excerpt: Array) -> Floats:
    """Above 0 means "different". Each excerpt is judged by a probit regression fitted to the others alone.

    NaN where the other excerpts do not hold both kinds of pair.
    """
    evidence = np.full(len(measures), np.nan)
    for name in np.unique(excerpt):
        train = excerpt != name
        truth = different[train]
        if truth.all() or not truth.any():
            continue
        x = measures[:, measures[train].std(axis=0) > NEGLIGIBLE]
        x = np.column_stack([np.ones(len(x)), (x - x[train].mean(axis=0)) / x[train].std(axis=0)])
        even = 0.5 / np.where(truth, truth.mean(), 1 - truth.mean())
        prior = np.append(5, np.full(x.shape[1] - 1, _PRIOR_SD))
        evidence[~train] = np.round(x[~train] @ ridge_probit(x[train], truth * even, even, prior)[0], 9)
    return evidence


def _sensitivity(pairs: pd.DataFrame) -> dict[str, float | bool]:
    """Rates are over trials, but the observer repeats itself, so only distinct pairs add to their precision."""
    truth, evidence = pairs["different"].to_numpy(), pairs["observer_evidence"].to_numpy()
    said, counts = (np.sign(evidence) + 1) / 2, []
    for kind in (truth, ~truth):
        rate = np.average(said[kind], weights=pairs["answers"][kind])
        counts += [rate * kind.sum() + 0.5, (1 - rate) * kind.sum() + 0.5]
    found = sdt(*counts)
    dprime, reach = found["dprime_yesno"], ndtri(0.975) * found["se_dprime_yesno"]
    faultless = bool((said == truth).all())
    return {
        "pairs": len(pairs),
        "accuracy": float(np.average(1 - np.abs(said - truth), weights=pairs["answers"])),
        "auc": auc(evidence[~truth], evidence[truth]),
        "dprime_yesno": dprime,
        "lower": dprime - reach,
        "upper": np.inf if faultless else dprime + reach,
        "faultless": faultless,
    }


def judge_pairs(pairs: pd.DataFrame) -> pd.Series:
    """The evidence for each of the distinct pairs. Each condition has an observer of its own."""
    evidence = pd.Series(np.nan, pairs.index)
    for _, own in pairs.groupby("condition", observed=True):
        columns = own.filter(like=LIKENESS), own["different"], own["excerpt"]
        evidence[own.index] = held_out_evidence(*(column.to_numpy() for column in columns))
    return evidence


def beside_listeners(pairs: pd.DataFrame, listeners: pd.DataFrame) -> pd.DataFrame:
    """A row for each condition that the observer could judge. `listeners` has their yes/no d′ by condition.

    `share_used` is their d′ over the observer's, where that is clearly above 0.
    """
    judged = pairs.dropna(subset="observer_evidence").groupby("condition", observed=True)
    rows = [{"condition": n, **_sensitivity(own)} for n, own in judged if own["different"].nunique() == 2]
    if not rows:
        return pd.DataFrame()
    names = {"estimate": "listeners_dprime_yesno", "lower": "listeners_lower", "upper": "listeners_upper"}
    table = pd.DataFrame(rows).merge(listeners[["condition", *names]].rename(columns=names), on="condition")
    share = (table["listeners_dprime_yesno"].clip(lower=0) / table["dprime_yesno"]).where(table["lower"] > 0)
    return table.assign(share_used=share)
