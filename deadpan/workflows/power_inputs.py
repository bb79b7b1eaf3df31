"""What a power analysis assumes: the trials of a design, and how its simulated listeners answer."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from deadpan.analysis.linking.distances import PAIR
from deadpan.analysis.perception.power import Size
from deadpan.analysis.perception.sensitivity import estimate_sensitivity
from deadpan.core.errors import DeadpanError
from deadpan.experiment.observers import Model, chance_of_different
from deadpan.experiment.schedule import Scheduler
from deadpan.music.arrays import Floats
from deadpan.study.manifest import Stimulus
from deadpan.study.spec import StudySpec
from deadpan.study.stimulus_spec import ExcerptSpec

ANSWER_S = 2.0
ASSUMED_SOUND_S = 15.0
# Each SD of `Effects`, and the group of the default model that estimates it.
SDS = {
    "listener_sd": "participant",
    "within_sd": "participant:condition",
    "excerpt_sd": "excerpt:condition",
    "pair_sd": "pair:condition",
}


@dataclass(frozen=True)
class Effects:
    """Simulated listeners. `dprime` and `criterion` are by condition, on the scale of `model`.

    Both vary over listeners with `listener_sd`, and over each listener's conditions with `within_sd`.
    d′ varies over the conditions of each excerpt with `excerpt_sd`, and of each pair with `pair_sd`.
    """

    dprime: Mapping[str, float]
    criterion: Mapping[str, float]
    model: Model = "yes-no"
    listener_sd: float = 0.3
    within_sd: float = 0.1
    excerpt_sd: float = 0.1
    pair_sd: float = 0.1

    def __call__(self, trials: pd.DataFrame, rng: np.random.Generator) -> Floats:
        names = ("participant", "condition", "excerpt", "performer_1", "performer_2")
        who, condition, excerpt, first, second = (trials[name].array.codes.astype(int) for name in names)
        conditions = trials["condition"].cat.categories
        means = np.array([[mean[name] for name in conditions] for mean in (self.dprime, self.criterion)])
        shape = (2, who.max() + 1)
        people = rng.normal(0, self.listener_sd, (*shape, 1)) + rng.normal(
            0, self.within_sd, (*shape, len(conditions))
        )
        dprime, criterion = (means[:, None] + people)[:, who, condition]
        dprime += rng.normal(0, self.excerpt_sd, (excerpt.max() + 1, len(conditions)))[excerpt, condition]
        low, high = np.minimum(first, second), np.maximum(first, second)
        different = low != high
        if high.max() > 1:  # a lone pair is not a sample: the results are about that pair
            pairs = rng.normal(0, self.pair_sd, (high.max() + 1, high.max() + 1, len(conditions)))
            # Only different pairs can be easier or harder, so a yes/no listener's false alarms stay put.
            shift = pairs[low, high, condition] * different
            dprime, criterion = dprime + shift, criterion - shift / 2 * (self.model == "yes-no")
        return chance_of_different(self.model, dprime, criterion, different)


def pilot_effects(trials: pd.DataFrame, usual: Effects) -> Effects:
    """A small pilot often puts a variance at zero, so its SDs only ever raise the usual ones."""
    found = estimate_sensitivity(trials)
    if found.task != "same-different" or not found.fit.converged or found.shrunk:
        raise DeadpanError(
            "The pilot needs same/different trials, and both answers in each kind. Give --dprime."
        )
    means = found.conditions.pivot(index="condition", columns="measure", values="estimate")
    for name in set(usual.dprime) - set(means.index):
        raise DeadpanError(
            f"The pilot has no trials of the condition '{name}', only {', '.join(means.index)}."
        )
    sds: dict[str, Any] = {}
    for name, group in SDS.items():
        # A pair's term is an intercept, but moves d′, as only different pairs vary.
        terms = [term for term in found.fit.random_effects if term.group == group]
        slopes = [term for term in terms if term.names == ["signal"]] or terms
        sds[name] = max([getattr(usual, name), *(float(term.sd.iloc[0]) for term in slopes)])
    dprime, criterion = (means.loc[list(usual.dprime), name].to_dict() for name in ("dprime_yesno", "c"))
    return Effects(dprime, criterion, **sds)


class Schedules:
    """The study's own schedule, and the same rules applied to stand-ins for other amounts of material."""

    def __init__(self, spec: StudySpec, stimuli: Sequence[Stimulus]) -> None:
        self.spec, tested = spec, [stimulus for stimulus in stimuli if not stimulus.training]
        self.conditions = sorted(spec.conditions, key=lambda name: name != spec.analysis.reference)
        self.excerpts = sum(not excerpt.training for excerpt in spec.excerpts.values())
        self.performers = len({stimulus.performer for stimulus in tested} or spec.performers or "ab")
        self.sound_s = float(np.mean([stimulus.duration_s for stimulus in tested] or ASSUMED_SOUND_S))
        self._schedulers = {(self.excerpts, self.performers): Scheduler(spec, stimuli)} if stimuli else {}

    def stand_ins(self, excerpts: int, performers: int) -> Scheduler:
        named = {f"excerpt {n}": ExcerptSpec() for n in range(excerpts)}
        if any(excerpt.training for excerpt in self.spec.excerpts.values()):
            named["training"] = ExcerptSpec(training=True)
        cast = itertools.product(named, self.spec.conditions, range(performers), "12")
        stimuli = [
            Stimulus.model_construct(  # type: ignore[call-arg]
                excerpt=excerpt,
                condition=condition,
                performer=str(who),
                take=take,
                playing=1,
                sound="",
                duration_s=self.sound_s,
            )
            for excerpt, condition, who, take in cast
        ]
        return Scheduler(self.spec.model_copy(update={"excerpts": named}), stimuli)

    def trials(self, size: Size) -> tuple[pd.DataFrame, float]:
        """The trial table of the first slots, without training, catch trials or responses, and everyone's hours of listening."""
        material = size.excerpts, size.performers
        if material not in self._schedulers:
            self._schedulers[material] = self.stand_ins(*material)
        rows, seconds = [], 0.0
        for slot in range(size.listeners):
            for trial in itertools.chain(*self._schedulers[material].blocks(slot)):
                seconds += sum(sound.duration_s for sound in trial.sounds) + trial.gap_s + ANSWER_S
                if trial.block and not trial.catch:
                    heard = (name for sound in trial.sounds for name in (sound.performer, sound.take))
                    rows.append((slot, trial.excerpt, trial.condition, *heard, trial.correct_answer))
        columns = ["participant", *PAIR, "correct_answer"]
        table = pd.DataFrame(rows, columns=columns)
        performers = pd.CategoricalDtype(sorted({*table["performer_1"], *table["performer_2"]}))
        types = {
            "condition": pd.CategoricalDtype(self.conditions),
            "performer_1": performers,
            "performer_2": performers,
        }
        return table.astype(dict.fromkeys(columns, "category") | types), seconds / 3600
