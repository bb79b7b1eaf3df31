"""Simulated listeners of known sensitivity and bias, who sit through the real session."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

from deadpan.core.seeds import stream
from deadpan.experiment.session import Session
from deadpan.study.steps import Question, Trial

Model = Literal["yes-no", "differencing"]
_NORMAL = NormalDist()


@dataclass(frozen=True)
class Population:
    """`dprime` and `criterion` are by condition; a positive criterion leans to 'same'.

    Sensitivity and criterion vary normally between listeners with `listener_sd`, and sensitivity
    varies between the conditions of each excerpt with `excerpt_sd`.
    """

    dprime: Mapping[str, float]
    criterion: Mapping[str, float]
    model: Model = "yes-no"
    listener_sd: float = 0.3
    excerpt_sd: float = 0.0
    seed: int = 0


def chance_of_different(model: Model, dprime: float, criterion: float, different: bool) -> float:
    if model == "yes-no":
        return _NORMAL.cdf((dprime if different else -dprime) / 2 - criterion)
    # Criterion 0 is the threshold at which half of same pairs are called different.
    threshold = max(math.sqrt(2) * _NORMAL.inv_cdf(0.75) + criterion, 0)
    distance = max(dprime, 0) if different else 0
    return sum(_NORMAL.cdf((sign * distance - threshold) / math.sqrt(2)) for sign in (1, -1))


class SimulatedListener:
    """Listeners take turns at being musicians and non-musicians, who hear equally well."""

    def __init__(self, population: Population, number: int) -> None:
        self.population = population
        self._rng = stream(population.seed, "listener", number)
        self._keenness, self._leaning = self._rng.normal(0, population.listener_sd, 2)
        musician = number % 2 == 0
        self._form = {
            "age": str(self._rng.integers(19, 40)),
            "gender": str(self._rng.choice(["woman", "man"])),
            "lessons_years": "12" if musician else "0",
            "practice_years": "10" if musician else "0",
            "professional_years": "4" if musician else "0",
            "active": "yes" if musician else "no",
        }

    def judge(self, trial: Trial) -> str:
        people = self.population
        item = stream(people.seed, "item", trial.excerpt, trial.condition).normal(0, people.excerpt_sd)
        chance = chance_of_different(
            people.model,
            people.dprime[trial.condition] + self._keenness + item,
            people.criterion[trial.condition] + self._leaning,
            trial.correct_answer == "different",
        )
        return "different" if self._rng.random() < chance else "same"

    def sit(self, session: Session) -> None:
        while not session.over:
            step = session.step
            if isinstance(step, Trial):
                session.playing()
                session.answer(self.judge(step), rt_s=round(self._rng.lognormal(0, 0.4), 3))
            elif isinstance(step, Question):
                session.answer(self._form[step.name])
            else:
                session.answer(step.options[0].value)
