"""How simulated listeners decide. Each sound leaves an impression with normal noise of SD 1."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from deadpan.core.seeds import stream
from deadpan.music.arrays import Floats
from deadpan.study.steps import Trial

Model = Literal["yes-no", "differencing"]
_RATING_EDGES = np.linspace(-1.5, 1.5, 6)


@dataclass(frozen=True, eq=False)
class Hearing:
    """Listeners who weigh the cues of the sounds, add normal `noise`, and guess on a share `lapse` of trials.

    `distances` gives the weighed cues of each (excerpt, condition, performer, take, performer, take).
    A listener with criterion 0 says "different" to whatever seems further apart than `typical`.
    """

    weights: Mapping[str, float]
    distances: Mapping[tuple[str, ...], Floats]
    typical: Floats
    noise: float
    lapse: float

    def own_weights(self, rng: np.random.Generator, sd: float, count: int) -> Floats:
        """A row for each listener, whose weights each vary by the share `sd`."""
        return np.array(list(self.weights.values())) * rng.normal(1, sd, (count, len(self.weights)))

    def evidence(self, distances: Floats, weights: Floats) -> Floats:
        """How much further apart than usual the sounds seem on average, in units of the noise."""
        return ((distances - self.typical) * weights).sum(axis=-1) / self.noise

    def chance_of_different(self, distances: Floats, weights: Floats, criterion: Floats | float) -> Floats:
        return self.lapse / 2 + (1 - self.lapse) * ndtr(self.evidence(distances, weights) - criterion)


@dataclass(frozen=True)
class Population:
    """`dprime` and `criterion` are by condition; a positive criterion leans to 'same', or the first answer.

    Sensitivity and criterion vary normally between listeners with `listener_sd`, and sensitivity
    varies between the conditions of each excerpt with `excerpt_sd`. `model` is the rule for
    same/different trials; in ABX and oddity listeners compare differences. With `hearing`, answers
    follow the sounds instead, and `dprime` only sets confidence.
    """

    dprime: Mapping[str, float]
    criterion: Mapping[str, float]
    model: Model = "yes-no"
    listener_sd: float = 0.3
    excerpt_sd: float = 0.0
    seed: int = 0
    hearing: Hearing | None = None


def chance_of_different(
    model: Model, dprime: ArrayLike, criterion: ArrayLike, different: ArrayLike
) -> Floats:
    if model == "yes-no":
        return ndtr(np.where(different, 0.5, -0.5) * dprime - criterion)
    # Criterion 0 is the threshold at which half of same pairs are called different.
    threshold = np.maximum(np.add(np.sqrt(2) * ndtri(0.75), criterion), 0)
    distance = np.where(different, np.maximum(dprime, 0), 0)
    return ndtr((distance - threshold) / np.sqrt(2)) + ndtr((-distance - threshold) / np.sqrt(2))


@lru_cache(maxsize=4096)
def _item_effect(seed: int, excerpt: str, condition: str) -> float:
    return float(stream(seed, "item", excerpt, condition).normal())


class Observer:
    """One listener of a population."""

    def __init__(self, population: Population, number: int, paradigm: str = "same-different") -> None:
        self.population, self.paradigm = population, paradigm
        self.rng = stream(population.seed, "listener", number)
        self._keenness, self._leaning = self.rng.normal(0, population.listener_sd, 2)
        if population.hearing:
            self.weights = population.hearing.own_weights(self.rng, population.listener_sd, 1)[0]

    def judge(self, trial: Trial) -> str:
        people = self.population
        item = people.excerpt_sd * _item_effect(people.seed, trial.excerpt, trial.condition)
        dprime = people.dprime[trial.condition] + self._keenness + item
        criterion = people.criterion[trial.condition] + self._leaning
        if people.hearing:
            return trial.options[int(self._listen(people.hearing, trial, criterion))].value
        return trial.options[int(self._choose(trial, dprime, criterion))].value

    def _listen(self, hearing: Hearing, trial: Trial, criterion: float) -> int | bool | np.generic:
        if self.rng.random() < hearing.lapse:
            return self.rng.integers(len(trial.options))
        pairs = [
            hearing.distances[trial.excerpt, trial.condition, a.performer, a.take, b.performer, b.take]
            for a, b in itertools.combinations(trial.sounds, 2)
        ]
        apart = self.rng.normal(hearing.evidence(np.array(pairs), self.weights))
        if self.paradigm == "same-different":
            return apart[0] > criterion
        if self.paradigm == "similarity":
            return np.searchsorted(_RATING_EDGES, criterion - apart[0])
        if self.paradigm == "abx":
            return apart[1] - apart[2] > criterion
        return 2 - apart.argmin()  # the odd one is the one outside the closest pair

    def _choose(self, trial: Trial, dprime: float, criterion: float) -> int | bool | np.generic:
        other = np.array([sound.performer != trial.sounds[0].performer for sound in trial.sounds])
        if self.paradigm == "same-different":
            return self.rng.random() < float(
                chance_of_different(self.population.model, dprime, criterion, other[1])
            )
        if self.paradigm == "similarity":
            return np.searchsorted(_RATING_EDGES, self.rng.normal(criterion + dprime * (0.5 - other[1])))
        if self.paradigm == "original":
            first, second = self.rng.normal(
                [dprime * (o.value == trial.correct_answer) for o in trial.options]
            )
            return (second - first) / np.sqrt(2) > criterion
        heard = self.rng.normal(max(dprime, 0) * other)
        if self.paradigm == "abx":
            return abs(heard[2] - heard[0]) - abs(heard[2] - heard[1]) > criterion
        return np.abs(heard - np.median(heard)).argmax()
