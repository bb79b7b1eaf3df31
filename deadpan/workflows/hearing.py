"""Simulated listeners who respond to the cues of a study's own sounds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from deadpan.analysis.linking.distances import PAIR
from deadpan.analysis.linking.features import Sound
from deadpan.core.errors import DeadpanError
from deadpan.experiment.observers import Hearing
from deadpan.experiment.paradigms.standard import Original, SameDifferent
from deadpan.music.arrays import Floats
from deadpan.study.folder import Study
from deadpan.study.manifest import current_manifest
from deadpan.workflows.cues import SONE_CUE, built_sounds, by_cell, measure_pairs

NOISE, LAPSE = 1.0, 0.02
NEEDS_WEIGHTS = "--noise and --lapse describe listeners who weigh cues. Add --weight."


def offered_pairs(study: Study, sounds: Sequence[Sound]) -> pd.DataFrame:
    """The pairs that a same/different test can draw after training, with how `often` it does, relatively."""
    task, rows = SameDifferent(study.spec.task.model_copy(update={"keys": {}})), []
    for cell in by_cell(sound for sound in sounds if not study.spec.excerpts[sound.excerpt].training):
        for kind in task.kinds:
            groups = task.candidates(cell, kind)
            rows += [
                (
                    a.excerpt,
                    a.condition,
                    a.performer,
                    a.take,
                    b.performer,
                    b.take,
                    kind == "different",
                    1 / len(groups) / len(group),
                )
                for group in groups
                for a, b in group
            ]
    return pd.DataFrame(rows, columns=[*PAIR, "different", "often"])


def hearing_of(
    pairs: pd.DataFrame, offered: pd.DataFrame, weights: Mapping[str, float], noise: float, lapse: float
) -> tuple[Hearing, dict[str, float]]:
    """Such listeners, and the yes/no d′ that a typical one would reach in each condition."""
    if not (all(abs(w) <= 100 for w in weights.values()) and 0 < noise < math.inf and 0 <= lapse < 1):
        raise DeadpanError(
            "Weights are from -100 to 100, noise is above 0, and lapses are from 0 to below 1."
        )
    if offered.empty:
        raise DeadpanError("Listeners who weigh cues need two performers, and two takes by one of them.")
    heard, cues = offered.merge(pairs, on=PAIR), list(weights)
    table = dict(zip(pairs[PAIR].itertuples(index=False, name=None), pairs[cues].to_numpy(), strict=True))
    typical = np.average(heard[cues], axis=0, weights=heard["often"])
    hearing = Hearing(dict(weights), table, typical, noise, lapse)
    chance = hearing.chance_of_different(heard[cues].to_numpy(), np.array(list(weights.values())), 0)
    sums = (
        heard.assign(said=chance * heard["often"])
        .groupby(["condition", "different"], sort=False)[["said", "often"]]
        .sum()
    )
    z = ndtri((sums["said"] / sums["often"]).clip(1e-6, 1 - 1e-6)).unstack()
    return hearing, (z[True] - z[False]).round(6).to_dict()


def study_hearing(
    study: Study, weights: Mapping[str, float], noise: float, lapse: float
) -> tuple[Hearing, dict[str, float]]:
    """`hearing_of` the study's current build."""
    if study.spec.task.paradigm == Original.name:
        raise DeadpanError(
            "Cue weights say how far apart two sounds are, not which is the original. Use --dprime."
        )
    stimuli = current_manifest(study)
    if not all(row.performance for row in stimuli):
        raise DeadpanError(
            "Cues are measured from aligned notes, and ready-made audio has none. Use --dprime."
        )
    sounds = built_sounds(study, stimuli, sones=SONE_CUE in weights)
    return hearing_of(
        measure_pairs(study, sounds, weights), offered_pairs(study, sounds), weights, noise, lapse
    )


@dataclass(frozen=True, eq=False)
class CueEffects:
    """For power analysis: draws new listeners, and gives each trial's chance of the answer "different".

    `dprime` is what they are predicted to reach. They vary as those of `simulate` do.
    """

    hearing: Hearing
    dprime: Mapping[str, float]
    criterion: Mapping[str, float]
    listener_sd: float = 0.3

    def __call__(self, trials: pd.DataFrame, rng: np.random.Generator) -> Floats:
        hearing, who = self.hearing, trials["participant"].array.codes
        keys = zip(*(trials[name].tolist() for name in PAIR), strict=True)
        weights = hearing.own_weights(rng, self.listener_sd, who.max() + 1)[who]
        criterion = trials["condition"].map(self.criterion).to_numpy(float)
        criterion = criterion + rng.normal(0, self.listener_sd, who.max() + 1)[who]
        return hearing.chance_of_different(np.array([hearing.distances[k] for k in keys]), weights, criterion)

    @property
    def assumed(self) -> dict[str, Any]:
        """In the terms of a power analysis. Excerpts and pairs vary through their sounds alone."""
        own = {name: getattr(self, name) for name in ("dprime", "criterion", "listener_sd")}
        hearing = {name: getattr(self.hearing, name) for name in ("weights", "noise", "lapse")}
        return own | hearing | {"model": "yes-no", "within_sd": 0, "excerpt_sd": 0, "pair_sd": 0}

    def guessing(self) -> CueEffects:
        return replace(self, hearing=replace(self.hearing, weights=dict.fromkeys(self.hearing.weights, 0.0)))
