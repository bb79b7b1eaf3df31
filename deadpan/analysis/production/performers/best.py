"""The best model for both tasks: a Gaussian process's forecast, corrected by a few small networks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from deadpan.analysis.production.networks import FeedForward
from deadpan.analysis.production.performers.best_features import View, view
from deadpan.analysis.production.performers.data import Take, known_mean
from deadpan.analysis.production.performers.folds import Fold, Setting, inner_folds
from deadpan.analysis.production.performers.jobs import Outcome
from deadpan.analysis.production.performers.kernels import OFFSET, Peers, kernels, to_log
from deadpan.analysis.production.performers.process import fit_weights
from deadpan.analysis.production.targets import TARGETS, Target
from deadpan.analysis.production.training import Example, Recipe, Trained, train
from deadpan.music.arrays import Floats

_SAMPLE_BEATS = 180
# Keeps the pull near 0 where the takes say little about it.
_PULL_RIDGE = 0.0025


@dataclass(frozen=True)
class Design:
    """Kernel weights are fitted to `sample` takes. A take's markings together count `emphasis` times its beats."""

    network: FeedForward
    recipe: Recipe
    sample: int
    emphasis: float


_RECIPE = Recipe(epochs=60, patience=3, window=1, lanes=256)
DESIGNS: dict[Setting, Design] = {
    "score": Design(FeedForward((48,)), replace(_RECIPE, learning_rate=0.002, l2=0.002), 48, 0),
    "performer": Design(FeedForward((32,)), replace(_RECIPE, learning_rate=0.004, l2=0.01), 12, 0.1),
}


@dataclass(frozen=True, eq=False)
class Forecaster:
    """A fitted model. With `bar` it predicts the mean over the coming bar, and otherwise the coming beat.

    `takes` are those it learnt from. `pull` draws it towards the peers where they near their maximum, and
    `calibration` scales its spread to its errors. Both are fitted in validation.
    """

    setting: Setting
    target: Target
    bar: bool
    takes: tuple[Take, ...]
    kernel_weights: Floats
    members: tuple[Trained, ...] = ()
    pull: float = 0.0
    calibration: float = 1.0

    @cached_property
    def levels(self) -> dict[Target, float]:
        """What to expect of a take before any of it is heard, where there are no peers."""
        joined = {t: np.concatenate([take.values[t] for take in self.takes]) for t in TARGETS}
        return {t: float(np.nan_to_num(known_mean(values, 0))) for t, values in joined.items()}

    def peers(self, take: Take) -> dict[Target, Peers]:
        """A performer is never their own peer."""
        known = self.takes if self.setting == "score" else ()
        others = [other for other in known if other.piece == take.piece and other.performer != take.performer]
        shape = -1, len(take.piece)
        return {t: Peers(np.reshape([o.values[t] for o in others], shape), self.levels[t]) for t in TARGETS}

    def view(self, take: Take) -> View:
        return view(take, self.target, self.peers(take), self.kernel_weights, bar=self.bar)

    def expect(self, take: Take) -> tuple[Floats, Floats]:
        """The expected value at each beat, from the beats before it, and its standard error."""
        seen = self.view(take)
        return _pulled(seen, _corrected(seen, self.members), self.pull), seen.spread * self.calibration


def _corrected(seen: View, members: Sequence[Trained]) -> Floats:
    correction = np.mean([member.predict(seen.x) for member in members], axis=0)
    return np.clip(seen.guess + (seen.guess + OFFSET) * correction, 0, 1)


def _towards_peers(seen: View, expected: Floats) -> Floats:
    return (seen.usual - expected) * seen.usual**4


def _pulled(seen: View, expected: Floats, pull: float) -> Floats:
    return np.clip(expected + pull * _towards_peers(seen, expected), 0, 1)


def _fit_pull(model: Forecaster, views: dict[Take, View], held_out: dict[Take, Floats]) -> float:
    """Least squares on the error as it is scored: take by take and, for bars, at the markings if any."""
    along, size = 0.0, _PULL_RIDGE
    for take, expected in held_out.items():
        marked = take.piece.marked[model.target]
        at = marked if model.bar and len(marked) else np.arange(len(expected))
        error = (take.truth(model.target, bar=model.bar) - expected)[at]
        step = _towards_peers(views[take], expected)[at] * ~np.isnan(error)
        along, size = along + np.mean(step * np.nan_to_num(error)), size + np.mean(step**2)
    return float(np.clip(along / size, 0, 1))  # towards the peers, never past them


def _example(take: Take, seen: View, model: Forecaster) -> Example:
    """The networks learn the relative error, weighted so that they minimise the absolute one."""
    size, weight = seen.guess + OFFSET, np.full(len(take.piece), 1 / len(take.piece))
    if model.bar and len(marked := take.piece.marked[model.target]):
        weight[marked] += DESIGNS[model.setting].emphasis / len(marked)
    return Example(seen.x, (take.truth(model.target, bar=model.bar) - seen.guess) / size, weight * size**2)


def fit_best(
    takes: Sequence[Take], setting: Setting, target: Target, rng: np.random.Generator, *, bar: bool
) -> Forecaster:
    """Each network stops early on a different sixth of `takes`."""
    design, model = DESIGNS[setting], Forecaster(setting, target, bar, tuple(takes), np.zeros(0))
    samples = []
    for take in (takes[index] for index in rng.permutation(len(takes))[: design.sample]):
        peers = model.peers(take)[target]
        deviation = to_log(take.values[target]) - peers.mean
        samples.append((kernels(take.piece, peers, _SAMPLE_BEATS), deviation[:_SAMPLE_BEATS]))
    model = replace(model, kernel_weights=fit_weights(samples))
    views = {take: model.view(take) for take in takes}
    examples = {take: _example(take, seen, model) for take, seen in views.items()}
    members: list[Trained] = []
    held_out: dict[Take, Floats] = {}
    for inner in inner_folds(takes, setting, rng)[: 6 if bar else 3]:  # a bar's mean is the noisier lesson
        lessons, tests = ([examples[take] for take in part] for part in (inner.train, inner.test))
        members.append(train(design.network, design.recipe, lessons, tests, rng))
        held_out |= {take: _corrected(views[take], members[-1:]) for take in inner.test}
    pull = _fit_pull(model, views, held_out)
    errors = [
        (take.truth(target, bar=bar) - _pulled(views[take], expected, pull)) / views[take].spread
        for take, expected in held_out.items()
    ]
    calibration = float(np.sqrt(np.nanmean(np.concatenate(errors) ** 2)))
    return replace(model, members=tuple(members), pull=pull, calibration=calibration)


def best(fold: Fold, target: Target, rng: np.random.Generator, bar: bool) -> Outcome:
    model = fit_best(fold.train, fold.setting, target, rng, bar=bar)
    return {"all": np.concatenate([model.expect(take)[0] for take in fold.test])}
