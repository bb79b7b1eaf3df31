"""Cue weights: a probit mixed model of the answer "different" on the cues of each trial."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from deadpan.analysis.linking.distances import NEGLIGIBLE
from deadpan.analysis.linking.probit import ridge_probit
from deadpan.analysis.perception.default_model import fit_or_shrink, item_table, most_df, probit_model
from deadpan.analysis.perception.glmm.inference import ALPHA, t_tests
from deadpan.analysis.perception.glmm.result import GlmmFit
from deadpan.core.errors import DeadpanError
from deadpan.music.arrays import Floats
from deadpan.study.rows import UNKNOWN_GROUP

MOST_INFLATION = 5
FEWEST_TRIALS = 50
_MOST_ITEMS = 300
JOIN = " + "
_TESTS = ["estimate", "lower", "upper", "df", "p", "p_holm"]


@dataclass(frozen=True, eq=False)
class CueWeights:
    """A weight is the rise in the probit of "different" for one unit of a cue.

    Cues that the stimuli cannot tell apart are `entangled`, and share one weight, that of their mean.
    `constant` cues have none. `table` is what `fit` was fitted to.
    """

    overall: pd.DataFrame
    groups: pd.DataFrame
    group_contrasts: pd.DataFrame
    listeners: pd.DataFrame
    entangled: list[list[str]]
    constant: list[str]
    fit: GlmmFit
    table: pd.DataFrame

    def by_cue(self, *, found_only: bool = False) -> dict[str, float]:
        """With a shared weight divided evenly among its cues."""
        rows = self.overall[self.overall["found"] | (not found_only)]
        bundles = zip(rows["cue"].str.split(JOIN, regex=False), rows["estimate"], strict=True)
        return {name: weight / len(names) for names, weight in bundles for name in names}


def distinguishable(trials: pd.DataFrame, cues: Sequence[str]) -> list[list[str]]:
    """The cues that vary within conditions, bundled until no weight's variance is inflated too much."""
    within = trials[list(cues)] - trials.groupby("condition", observed=True)[list(cues)].transform("mean")
    bundles = [[name] for name in cues if within[name].std() > NEGLIGIBLE]
    while len(bundles) > 1:
        likeness = np.corrcoef([within[names].mean(axis=1) for names in bundles])
        inflation = np.linalg.inv(likeness + 1e-9 * np.eye(len(bundles))).diagonal()
        if inflation.max() <= MOST_INFLATION:
            break
        np.fill_diagonal(likeness, -np.inf)
        likeness[inflation <= MOST_INFLATION] = -np.inf
        first, second = sorted(np.unravel_index(likeness.argmax(), likeness.shape))
        bundles[first] = sorted(bundles[first] + bundles.pop(second), key=cues.index)
    return bundles


def _fit(table: pd.DataFrame, columns: list[str], slopes: list[str]) -> GlmmFit:
    def several(name: str) -> bool:
        return bool(table[name].nunique() > 1)

    terms = [f"(1 + {' + '.join(columns)} || participant)"] * several("participant")
    # With many performers few pairs of sounds are heard twice, and a fit over them all would take minutes.
    items = [name for name in ("takes", "pair") if table[name].nunique() <= _MOST_ITEMS][:1]
    terms += [f"(1 | {name})" for name in ("excerpt", *items) if several(name)]
    fixed = ["0 + condition" if several("condition") else "1", *slopes]
    return fit_or_shrink(probit_model(" + ".join(fixed), terms, table), in_cells=False)


def _picks(fit: GlmmFit, names: Sequence[str]) -> Floats:
    return np.array([[name == term for term in fit.names] for name in names], dtype=float)


def _tests(fit: GlmmFit, picks: Floats, table: pd.DataFrame, **labels: object) -> pd.DataFrame:
    tests = t_tests(fit, picks, most_df(table))
    fitted = picks.any(axis=1)  # a cue that earlier terms determine is dropped
    frame = pd.DataFrame(labels | {name: np.where(fitted, tests[name], np.nan) for name in _TESTS})
    return frame.assign(found=(frame["p_holm"] < ALPHA) & fit.converged)


def _by_group(table: pd.DataFrame, columns: list[str], labels: list[str]) -> list[pd.DataFrame]:
    """Each group's weights, and each later group's less the first's."""
    sizes = table.groupby("group", observed=True)["participant"].nunique()
    groups = [name for name, size in sizes.items() if size > 1 and name != UNKNOWN_GROUP]
    if len(groups) < 2:
        return [pd.DataFrame(), pd.DataFrame()]
    table = table[table["group"].isin(groups)]
    members = {f"group{n}": (table["group"] == name).astype(float) for n, name in enumerate(groups)}
    slopes = {f"{c}_{n}": table[c] * member for n, member in members.items() for c in columns}
    fit = _fit(table.assign(**members, **slopes), columns, [*list(members)[1:], *slopes])
    picks, count = _picks(fit, list(slopes)), len(columns)
    if not picks.any(axis=1).all():
        return [pd.DataFrame(), pd.DataFrame()]
    later = {"group": np.repeat(groups[1:], count), "reference": groups[0], "cue": labels * (len(groups) - 1)}
    return [
        _tests(fit, picks, table, group=np.repeat(groups, count), cue=labels * len(groups)),
        _tests(fit, picks[count:] - np.tile(picks[:count], (len(groups) - 1, 1)), table, **later),
    ]


def _by_listener(fit: GlmmFit, table: pd.DataFrame, columns: list[str], labels: list[str]) -> pd.DataFrame:
    """Each listener's posterior, given the mean weights and their spread over listeners.

    A spread is often estimated at 0, so it is widened by its standard error.
    """
    z, picks = np.column_stack([np.ones(len(table)), table[columns]]), _picks(fit, columns)
    mean, covariance = picks @ fit.estimates, picks @ fit.covariance @ picks.T
    errors = np.sqrt(fit.theta_covariance.diagonal().clip(0))
    own = [
        (term, e) for term, e in zip(fit.random_effects, errors, strict=True) if term.group == "participant"
    ]
    if len(own) != z.shape[1]:
        return pd.DataFrame()
    sd, error = np.array([(term.sd.iloc[0], error) for term, error in own]).T
    prior = np.hypot(sd, error / np.sqrt(np.square(z).mean(axis=0))).clip(1e-3)
    offset = z[:, 1:] @ mean + fit.estimates[table["condition"].cat.codes]
    for term in (term for term in fit.random_effects if term.group != "participant"):
        offset += term.modes.iloc[:, 0][table[term.group].astype(str)].to_numpy()
    said, rows = table["said_signal"].to_numpy(float), []
    for name, own_rows in table.groupby("participant", observed=True).indices.items():
        mode, information = ridge_probit(
            z[own_rows], said[own_rows], np.ones(len(own_rows)), prior, offset[own_rows]
        )
        posterior = np.linalg.inv(information)
        pull = (posterior / prior**2)[1:, 1:]  # how far this listener's estimate follows the mean
        reach = ndtri(1 - ALPHA / 2) * np.sqrt((posterior[1:, 1:] + pull @ covariance @ pull.T).diagonal())
        rows += [(name, c, w, w - r, w + r) for c, w, r in zip(labels, mean + mode[1:], reach, strict=True)]
    return pd.DataFrame(rows, columns=["participant", "cue", "estimate", "lower", "upper"])


def estimate_weights(trials: pd.DataFrame, cues: Sequence[str], *, by_group: bool = True) -> CueWeights:
    """`trials` has a column for each cue, and `takes`, which numbers the distinct pairs of sounds."""
    if len(trials) < FEWEST_TRIALS or trials["response"].nunique() < 2:
        raise DeadpanError(f"Weights need {FEWEST_TRIALS} trials or more, with both answers.")
    if not (bundles := distinguishable(trials, cues)):
        raise DeadpanError(f"None of these cues varies between the pairs of a condition: {', '.join(cues)}.")
    labels, columns = [JOIN.join(names) for names in bundles], [f"cue{n + 1}" for n in range(len(bundles))]
    table = item_table(trials).assign(
        takes=pd.Categorical(trials["takes"].astype(str)),
        said_signal=(trials["response"] == "different").to_numpy(int),
    )
    for column, names in zip(columns, bundles, strict=True):
        values = trials[names].to_numpy().mean(axis=1)
        table[column] = values - values.mean()
    fit = _fit(table, columns, columns)
    overall = _tests(fit, _picks(fit, columns), table, cue=labels, term=columns)
    groups, contrasts = _by_group(table, columns, labels) if by_group else (pd.DataFrame(), pd.DataFrame())
    return CueWeights(
        overall=overall.assign(cue_sd=table[columns].std().to_numpy()),
        groups=groups,
        group_contrasts=contrasts,
        listeners=_by_listener(fit, table, columns, labels),
        entangled=[names for names in bundles if len(names) > 1],
        constant=[name for name in cues if not any(name in names for names in bundles)],
        fit=fit,
        table=table,
    )


def within_answers(weights: CueWeights, trials: pd.DataFrame) -> pd.DataFrame:
    """The weights again, among pairs with the same right answer.

    Listeners who tell the performers apart by something unmeasured seem to weigh every cue in which the
    performers differ. That cannot show among "same" pairs alone, or among "different" ones.
    """
    table, columns = weights.table, list(weights.overall["term"])
    table = table.assign(signal=np.where(trials["correct_answer"] == "different", 0.5, -0.5))
    slopes = {
        f"signal{n}": table["signal"] * (table["condition"] == name)
        for n, name in enumerate(table["condition"].unique())
    }
    fit = _fit(table.assign(**slopes), [*columns, "signal"], [*slopes, *columns])
    return _tests(fit, _picks(fit, columns), table, cue=list(weights.overall["cue"]))


def holding(weights: CueWeights, within: pd.DataFrame) -> pd.Series:
    """Which cues were found, and found again in the same direction by `within_answers`."""
    overall = weights.overall
    return overall["found"] & within["found"] & (overall["estimate"] * within["estimate"] > 0)
