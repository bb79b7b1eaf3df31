"""The power of a study at any size, and the search for the smallest size that is enough."""

from dataclasses import replace

import numpy as np

from deadpan.analysis.perception.measures import planned_contrasts
from deadpan.analysis.perception.power import Outcome, Rate, Size, fewest_listeners, simulate_analyses
from deadpan.core.errors import DeadpanError
from deadpan.workflows.hearing import CueEffects
from deadpan.workflows.power_inputs import Effects, Schedules


class Simulator:
    """The planted effects are the planned contrasts that are not zero or, failing those, the d′ that are not.

    For listeners who weigh cues all conditions differ a little, so there it is the declared contrasts or,
    failing those, the reference condition's d′. They can hear no material but the study's own.
    A contrast under `least` is `passed_over`, unless all are: in a pilot, none is exactly zero.
    """

    def __init__(
        self, schedules: Schedules, effects: Effects | CueEffects, runs: int, seed: int, least: float = 0
    ) -> None:
        self.schedules, self.effects, self.runs, self.seed = schedules, effects, runs, seed
        self.contrasts, self.outcomes = schedules.spec.analysis.contrasts, dict[Size, Outcome]()
        labels, weights = planned_contrasts(schedules.conditions, self.contrasts)
        dprimes = np.array([effects.dprime[name] for name in schedules.conditions])
        self.truth, self.verdict = np.sign((weights @ dprimes).round(9)), "claimed"
        self.names = [f"{name} against {labels['reference']}" for name in labels["condition"]]
        self.names = labels["condition"] if self.contrasts else self.names
        small = np.abs(weights @ dprimes) < least
        small &= not small.all()
        self.truth[small], self.passed_over = 0, [self.names[n] for n in np.flatnonzero(small)]
        self.listening = isinstance(effects, CueEffects)
        common = float(dprimes.mean())
        if not self.truth.any() or (self.listening and not self.contrasts):
            self.truth, self.verdict, common = np.sign(dprimes), "detected", 0.0
            self.truth[1:] *= not self.listening
            self.names = [f"{name} against chance" for name in schedules.conditions]
        self.null: Effects | CueEffects = (
            effects.guessing()
            if isinstance(effects, CueEffects)
            else replace(
                effects,
                dprime=dict.fromkeys(effects.dprime, common),
                model=effects.model if common else "yes-no",
            )
        )
        if not self.truth.any():
            raise DeadpanError(
                "The d′ to test is 0, so there is nothing to find. Change --dprime or --weight."
            )

    def _run(self, size: Size, effects: Effects | CueEffects) -> tuple[dict[str, np.ndarray], float]:
        trials, hours = self.schedules.trials(size)
        label = "{} listeners, {} excerpts, {} performers".format(*size)
        return simulate_analyses(
            trials, effects, self.runs, self.seed, contrasts=self.contrasts, label=label
        ), hours

    def __call__(self, size: Size) -> Outcome:
        if size not in self.outcomes:
            found, hours = self._run(size, self.effects)
            shares = (found[self.verdict] == self.truth).mean(axis=0).tolist()
            rates = {
                n: Rate(share, self.runs)
                for n, share, real in zip(self.names, shares, self.truth, strict=True)
                if real
            }
            self.outcomes[size] = Outcome(size, hours, rates, int((~found["converged"]).sum()))
        return self.outcomes[size]

    def false_positives(self, size: Size) -> Rate:
        return Rate(float(self._run(size, self.null)[0][self.verdict].any(axis=1).mean()), self.runs)

    def smallest(self, planned: Size, target: float, most: int) -> Outcome | None:
        """With the planned material if that can reach the target, or else with twice the excerpts."""
        for size in (planned, planned._replace(excerpts=2 * planned.excerpts))[: 2 - self.listening]:

            def power_of(listeners: int, size: Size = size) -> Rate:
                return self(size._replace(listeners=listeners)).power

            if listeners := fewest_listeners(power_of, size.listeners, target, most):
                return self(size._replace(listeners=listeners))
        return None
