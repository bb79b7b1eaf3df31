"""Which set of cues predicts answers best, for listeners and excerpts that its fit never saw."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import digamma, entr, log_ndtr, ndtr, stdtrit

from deadpan.analysis.linking.distances import LOUDNESS, NEGLIGIBLE, TIMING
from deadpan.analysis.linking.probit import ridge_probit
from deadpan.core.seeds import stream
from deadpan.music.arrays import Floats

WEIGHED, TRUTH = "the weighed cues", "who is playing"
SETS = {
    "timing": TIMING,
    "loudness": LOUDNESS,
    "tempo and level": ["tempo", "level"],
    "tempo and velocity curves": ["tempo-curve", "velocity-curve"],
    "sone curve": ["sone-curve"],
    "tempo × loudness": ["tempo-x-loudness"],
    "Pearson": ["pearson-tempo", "pearson-loudness"],
    "Kendall": ["kendall-tempo", "kendall-loudness"],
    "phrase strength": ["phrase-tempo", "phrase-loudness"],
    "departures from the norm": ["norm-timing", "norm-loudness"],
}
_FOLDS = 5
_PRIOR_SD = 0.5  # of a weight, per standard deviation of its cue
_FEWEST_SHARED, _RESAMPLES = 10, 400


@dataclass(frozen=True, eq=False)
class Comparison:
    """Gains are in bits a trial, over knowing the condition alone. `ceiling` is None if few pairs were shared.

    `predicted` is each trial's held-out chance of "different", from the weighed cues.
    """

    sets: pd.DataFrame
    ceiling: dict[str, float] | None
    predicted: Floats


def _held_out(fixed: Floats, cues: Floats, said: Floats, trials: pd.DataFrame) -> Floats:
    """Each trial's probit, from a fit to the trials that share neither its listener's fold nor its excerpt's."""
    cues, pair = cues[:, cues.std(axis=0) > NEGLIGIBLE], trials["takes"].to_numpy()
    x = np.column_stack([fixed, (cues - cues.mean(axis=0)) / cues.std(axis=0)])
    x = x[np.unique(pair, return_index=True)[1]]
    prior = np.append(np.full(fixed.shape[1], 2.5), np.full(cues.shape[1], _PRIOR_SD))
    who, what = (pd.factorize(trials[name])[0] % _FOLDS for name in ("participant", "excerpt"))
    probits = np.zeros(len(said))
    for one, other in itertools.product(np.unique(who), np.unique(what)):
        train, test = (who != one) & (what != other), (who == one) & (what == other)
        yes, total = (np.bincount(pair, counted, len(x)) for counted in (said * train, train))
        probits[test] = x[pair[test]] @ ridge_probit(x, yes, total, prior)[0]
    return probits


def _reach(gains: Floats, trials: pd.DataFrame) -> float:
    """Half a 95% interval of the mean: the wider of those with listeners and with excerpts as the units."""
    reaches = []
    for name in ("participant", "excerpt"):
        sums = np.bincount(pd.factorize(trials[name])[0], gains - gains.mean())
        se = np.sqrt(np.square(sums).sum() * len(sums) / (len(sums) - 1)) / len(gains)
        reaches.append(stdtrit(len(sums) - 1, 0.975) * se)
    return float(max(reaches))


def agreement_ceiling(trials: pd.DataFrame, seed: int = 0) -> dict[str, float] | None:
    """The gain of a model that knew each pair's true share of "different", with an interval over pairs.

    How often two listeners agree on a pair gives the variance of those shares, which are taken to follow
    a beta distribution in each condition.
    """
    said = (trials["response"] == "different").astype(float)
    mean = said.groupby(trials["condition"], observed=True).transform("mean")
    own = (said - mean).groupby([trials["takes"], trials["participant"]], observed=True).mean()
    by_pair = own.groupby("takes")
    products = by_pair.sum() ** 2 - (own**2).groupby("takes").sum()
    # Dividing by the other listeners makes a pair count as often as it was heard.
    others = by_pair.size() - 1
    if (others > 0).sum() < _FEWEST_SHARED:
        return None
    condition, rng, gains = trials.groupby("takes")["condition"].first(), stream(seed, "ceiling"), 0.0
    for name, answers in said.groupby(trials["condition"], observed=True):
        shared, m = (condition == name) & (others > 0), answers.mean()
        if not shared.any() or m in (0, 1):
            continue
        count = int(shared.sum())
        draws = np.vstack([np.ones(count), rng.multinomial(count, np.full(count, 1 / count), _RESAMPLES)])
        variance = draws @ (products / others)[shared].to_numpy() / (draws @ (others[shared] + 1).to_numpy())
        size = 1 / (variance / (m * (1 - m))).clip(1e-9, 1 - 1e-9) - 1
        left = digamma(size + 1) - m * digamma(m * size + 1) - (1 - m) * digamma((1 - m) * size + 1)
        gains += (entr(m) + entr(1 - m) - left) / np.log(2) * len(answers) / len(said)
    if np.ndim(gains) == 0:
        return None
    estimate, *resampled = np.asarray(gains)
    # Clipping at 0 lifts resampled values, so the interval is set about the estimate.
    reach = 1.96 * float(np.std(resampled))
    return {"estimate": float(estimate), "lower": max(estimate - reach, 0.0), "upper": estimate + reach}


def compare_sets(trials: pd.DataFrame, sets: Mapping[str, Sequence[str]], seed: int = 0) -> Comparison:
    """`sets` must hold `WEIGHED`. The trials must come from two listeners and two excerpts at least."""
    said = (trials["response"] == "different").to_numpy(float)
    conditions = pd.get_dummies(trials["condition"]).to_numpy(float)
    truth = conditions * np.where(trials["correct_answer"] == "different", 0.5, -0.5)[:, None]
    columns = {name: trials[list(cues)].to_numpy() for name, cues in sets.items()} | {TRUTH: truth}
    probits = {name: _held_out(conditions, x, said, trials) for name, x in columns.items()}
    base = log_ndtr((2 * said - 1) * _held_out(conditions, truth[:, :0], said, trials))
    gains = {name: (log_ndtr((2 * said - 1) * z) - base) / np.log(2) for name, z in probits.items()}
    best, ceiling = max(gains.values(), key=np.mean), agreement_ceiling(trials, seed)
    table = pd.DataFrame(
        {
            "set": name,
            "cues": ", ".join(sets.get(name, ())),
            "gain_bits": own.mean(),
            "lower": own.mean() - _reach(own, trials),
            "upper": own.mean() + _reach(own, trials),
            "worse_than_best": bool((best - own).mean() > _reach(best - own, trials)),
            "share_of_ceiling": own.mean() / ceiling["estimate"] if ceiling and ceiling["lower"] else np.nan,
        }
        for name, own in gains.items()
    )
    table = table.sort_values("gain_bits", ascending=False, ignore_index=True)
    return Comparison(table, ceiling, ndtr(probits[WEIGHED]))
