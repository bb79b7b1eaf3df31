"""How well one crude property of the sounds, alone, gives away the right answer."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from deadpan.core.auc import auc
from deadpan.music.arrays import Floats
from deadpan.music.cues import sustain_profile
from deadpan.music.performance import Performance
from deadpan.stimuli.build import Build
from deadpan.study.manifest import Stimulus

# Pairs of takes, in groups that a schedule draws equally often.
Groups = Sequence[Sequence[tuple[Stimulus, ...]]]
Key = tuple[str, str, str, str]

FLAG_OVERALL, FLAG_PART = 0.7, 0.9
SILENCE_LUFS = -70
COLUMNS = ["condition", "confound", "auc", "worst", "worst_auc", "flagged", "remedy"]


@dataclass(frozen=True)
class Confound:
    """A difference no larger than `margin` is taken to be inaudible."""

    margin: float
    remedy: str


CONFOUNDS = {
    "duration": Confound(np.log(1.03), 'add "equal-duration"'),
    "level": Confound(1, 'add "equal-loudness"'),
    "pedalling": Confound(0.05, 'add { flatten = "sustain" }'),
    "note errors": Confound(0.5, 'set stimuli.note_errors = "repair"'),
    "identical audio": Confound(0.5, 'set task.same_pairs = "two-takes", and remove copied takes'),
}


def _properties(row: Stimulus, performance: Performance | None) -> dict[str, Floats]:
    """Two sounds differ by the mean absolute difference of these values."""
    found = {"duration": np.log([row.duration_s]), "level": np.array([max(row.loudness_lufs, SILENCE_LUFS)])}
    if performance is None:
        return found
    errors = len(performance.aligned_score) + len(performance) - 2 * performance.matched.sum()
    return found | {"pedalling": sustain_profile(performance), "note errors": np.array([errors], dtype=float)}


class _Pairs:
    def __init__(self, groups: Groups, takes: Sequence[tuple[str, str]]) -> None:
        place = {take: index for index, take in enumerate(takes)}
        pairs = [pair for group in groups for pair in group]
        self.first, self.second = np.array([[place[s.performer, s.take] for s in pair] for pair in pairs]).T
        self.performers = np.array([[s.performer for s in pair] for pair in pairs])
        self.weights = np.concatenate([np.full(len(group), 1 / len(group)) for group in groups])


Scores = dict[tuple[str, str], dict[str, list[float]]]  # (condition, confound) -> part -> AUC in each excerpt


class Confounds:
    """Collects AUCs excerpt by excerpt, as listeners compare sounds only within one."""

    def __init__(self, build: Build) -> None:
        self._rows = {row.key: row for row in build.rows}
        self._values = {
            row.key: _properties(row, p) for row, p in zip(build.rows, build.performances, strict=True)
        }
        self._scores: Scores = defaultdict(lambda: defaultdict(list))

    def _takes(self, excerpt: str) -> list[tuple[str, str]]:
        return sorted({key[1:3] for key in self._rows if key[0] == excerpt})

    def _stacked(self, keys: Sequence[Key]) -> dict[str, Floats]:
        return {name: np.array([self._values[key][name] for key in keys]) for name in self._values[keys[0]]}

    def _note(self, condition: str, confound: str, excerpt: str, value: float) -> None:
        for part in ("", f"excerpt {excerpt}"):
            self._scores[condition, confound][part].append(value)

    def add_pairs(self, excerpt: str, conditions: Sequence[str], same: Groups, different: Groups) -> None:
        """For a task about who plays: are sounds by two performers further apart than sounds by one?"""
        takes = self._takes(excerpt)
        one, two = _Pairs(same, takes), _Pairs(different, takes)
        for condition in conditions:
            keys = [(excerpt, *take, condition) for take in takes]
            apart = {name: cdist(v, v, "cityblock") / v.shape[1] for name, v in self._stacked(keys).items()}
            sounds = np.array([self._rows[key].sound for key in keys])
            apart["identical audio"] = (sounds[:, None] != sounds).astype(float)
            for name, distance in apart.items():
                near, far = distance[one.first, one.second], distance[two.first, two.second]
                margin = CONFOUNDS[name].margin
                self._note(condition, name, excerpt, auc(near, far, margin, one.weights, two.weights))
                for who in np.unique(two.performers):
                    theirs = (two.performers == who).any(axis=1)
                    value = auc(near, far[theirs], margin, one.weights, two.weights[theirs])
                    self._scores[condition, name][f"performer {who}"].append(value)

    def add_choices(self, excerpt: str, conditions: Sequence[str], groups: Groups) -> None:
        """For a choice of the original: is it, in the first condition, always the longer, louder...?"""
        takes = self._takes(excerpt)
        pairs = _Pairs(groups, takes)
        original, *others = (self._stacked([(excerpt, *take, name) for take in takes]) for name in conditions)
        for condition, altered in zip(conditions[1:], others, strict=True):
            for name, values in altered.items():
                more = (original[name][pairs.first] - values[pairs.second]).mean(axis=1)
                value = auc([0], more, CONFOUNDS[name].margin, different_weights=pairs.weights)
                self._note(condition, name, excerpt, max(value, 1 - value))

    def table(self, remedies: Mapping[str, str]) -> pd.DataFrame:
        """A row per condition and confound: its AUC overall, and for the excerpt or performer it marks most."""
        rows = []
        for (condition, name), parts in self._scores.items():
            means = {part: round(float(np.mean(values)), 4) for part, values in parts.items()}
            overall = means.pop("")
            worst = max(means, key=means.__getitem__)
            flagged = overall >= FLAG_OVERALL or means[worst] >= FLAG_PART
            remedy = remedies.get(name, CONFOUNDS[name].remedy) if flagged else ""
            rows.append(
                [condition, name, overall, worst if means[worst] > 0.5 else "", means[worst], flagged, remedy]
            )
        return pd.DataFrame(rows, columns=COLUMNS)
