"""Checks on the responses of any task: doubtful listeners, drift through the session, and front ends."""

import numpy as np
import pandas as pd
from scipy.special import bdtr, stdtr, stdtrit

from deadpan.analysis.perception.glmm.inference import ALPHA

ONE_ANSWER_SHARE = 0.95
HASTY_S = 0.15
FEWEST_TRIALS = 10
SESSION_PARTS = 5


def is_scored(trials: pd.DataFrame) -> bool:
    return bool(trials["correct"].notna().all())


def _scores(trials: pd.DataFrame) -> pd.Series:
    """Whether each answer was right or, in a rating task, the rating."""
    return trials["correct" if is_scored(trials) else "response"].astype(float)


def doubtful_listeners(trials: pd.DataFrame) -> pd.DataFrame:
    """Listeners worth a look. They stay in the analysis unless a rule excludes them."""
    people = trials.groupby("participant")
    size = people.size()
    usual = trials.groupby(["participant", "response"]).size().groupby("participant").max() / size
    signs = {f"one answer in {ONE_ANSWER_SHARE:.0%} of trials or more": usual >= ONE_ANSWER_SHARE}
    if is_scored(trials):
        right = _scores(trials).groupby(trials["participant"]).sum()
        chance = 1 / max(trials["correct_answer"].nunique(), 2)
        signs["worse than chance (p < 0.01): the keys may have been swapped"] = (
            bdtr(right, size, chance) < 0.01
        )
    if "rt_s" in trials:
        signs[f"median response time under {HASTY_S} s"] = people["rt_s"].median() < HASTY_S
    rows = [
        (name, sign) for sign, found in signs.items() for name in size.index[found & (size >= FEWEST_TRIALS)]
    ]
    return pd.DataFrame(sorted(rows), columns=["participant", "sign"])


def drift(trials: pd.DataFrame) -> pd.DataFrame:
    """The mean of listeners' scores, and its standard error, in each fifth of their rows."""
    people = trials.groupby("participant")
    part = (people.cumcount() * SESSION_PARTS // people["response"].transform("size") + 1).rename("part")
    own = _scores(trials).groupby([part, trials["participant"]]).mean()
    return own.groupby("part").agg(score="mean", se="sem").reset_index()


def front_ends(trials: pd.DataFrame) -> pd.DataFrame:
    """Each front end's mean of listeners' scores, and Welch's test of its difference from the first."""
    own = _scores(trials).groupby([trials["front_end"], trials["participant"]]).mean()
    table = own.groupby("front_end").agg(listeners="size", score="mean", se="sem")
    variance, df = table["se"] ** 2, table["listeners"] - 1
    total = (variance + variance.iloc[0]).where(np.arange(len(table)) > 0)
    welch_df = total**2 / (variance**2 / df + (variance**2 / df).iloc[0])
    difference = (table["score"] - table["score"].iloc[0]).where(np.arange(len(table)) > 0)
    reach = stdtrit(welch_df, 1 - ALPHA / 2) * total**0.5
    return table.assign(
        median_rt_s=trials.groupby("front_end")["rt_s"].median() if "rt_s" in trials else np.nan,
        difference=difference,
        lower=difference - reach,
        upper=difference + reach,
        p=2 * stdtr(welch_df, -difference.abs() / total**0.5),
    ).reset_index()
