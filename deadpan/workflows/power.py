"""How many listeners a study needs, by simulating its own schedule and the default analysis."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd

from deadpan.analysis.perception.measures import planned_contrasts
from deadpan.analysis.perception.power import (
    FEWEST_LISTENERS,
    Outcome,
    PowerStudy,
    Rate,
    Size,
    fewest_listeners,
    simulate_analyses,
)
from deadpan.analysis.perception.sensitivity import estimate_sensitivity
from deadpan.core.errors import DeadpanError, suggest
from deadpan.core.files import StrPath
from deadpan.core.parallel import cluster
from deadpan.experiment.observers import Model
from deadpan.report.page import write_page
from deadpan.report.power import power_findings, power_sections
from deadpan.study.folder import Study
from deadpan.study.manifest import current_manifest
from deadpan.workflows.hearing import LAPSE, NEEDS_WEIGHTS, NOISE, CueEffects, study_hearing
from deadpan.workflows.power_inputs import ASSUMED_SOUND_S, Effects, Schedules
from deadpan.workflows.responses import load_responses
from deadpan.workflows.simulate import ByCondition

MOST_LISTENERS, MOST_RUNS, MOST_MATERIAL = 5000, 100_000, 60
_SDS = {
    "listener_sd": "participant",
    "within_sd": "participant:condition",
    "excerpt_sd": "excerpt:condition",
    "pair_sd": "pair:condition",
}


@dataclass(frozen=True, eq=False)
class Power:
    path: Path
    findings: list[str]
    results: PowerStudy

    def to_dict(self) -> dict[str, Any]:
        found = self.results
        return {
            "report": self.path,
            "simulated": True,
            "findings": self.findings,
            "target": found.target,
            "runs": found.false_positives.runs,
            "planned": found.planned.to_dict(),
            "effects": {name: rate.share for name, rate in found.planned.effects.items()},
            "smallest": found.smallest.to_dict() if found.smallest else None,
            "false_positive_rate": found.false_positives.share,
            "false_positive_mc_error": found.false_positives.mc_error,
            "curves": {over: found.curve(over) for over in Size._fields},
            "assumed": found.assumed,
            "notes": found.notes,
        }


def _laid_over(known: Mapping[str, float], given: ByCondition | None) -> dict[str, float]:
    given = given if isinstance(given, Mapping) else {} if given is None else {"*": given}
    for name in set(given) - {*known, "*"}:
        raise DeadpanError(f"The study has no condition '{name}'. {suggest(name, known)}")
    return {name: float(given.get(name, given.get("*", value))) for name, value in known.items()}


def _from_pilot(trials: pd.DataFrame, usual: Effects) -> Effects:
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
    for name, group in _SDS.items():
        # A pair's term is an intercept, but moves d′, as only different pairs vary.
        terms = [term for term in found.fit.random_effects if term.group == group]
        slopes = [term for term in terms if term.names == ["signal"]] or terms
        sds[name] = max([getattr(usual, name), *(float(term.sd.iloc[0]) for term in slopes)])
    dprime, criterion = (means.loc[list(usual.dprime), name].to_dict() for name in ("dprime_yesno", "c"))
    return Effects(dprime, criterion, **sds)


class _Simulator:
    """The planted effects are the planned contrasts that are not zero or, failing those, the d′ that are not.

    For listeners who weigh cues all conditions differ a little, so there it is the declared contrasts or,
    failing those, the reference condition's d′. They can hear no material but the study's own.
    """

    def __init__(self, schedules: Schedules, effects: Effects | CueEffects, runs: int, seed: int) -> None:
        self.schedules, self.effects, self.runs, self.seed = schedules, effects, runs, seed
        self.contrasts, self.outcomes = schedules.spec.analysis.contrasts, dict[Size, Outcome]()
        labels, weights = planned_contrasts(schedules.conditions, self.contrasts)
        dprimes = np.array([effects.dprime[name] for name in schedules.conditions])
        self.truth, self.verdict = np.sign((weights @ dprimes).round(9)), "claimed"
        self.names = [f"{name} against {labels['reference']}" for name in labels["condition"]]
        self.names = labels["condition"] if self.contrasts else self.names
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


def _schedules(study: Study, notes: list[str]) -> Schedules:
    if study.spec.task.paradigm != "same-different":
        raise DeadpanError(
            f"Power is simulated for same/different studies, and this is {study.spec.task.paradigm}."
        )
    try:
        return Schedules(study.spec, current_manifest(study))
    except DeadpanError:
        notes.append(
            f"The study has no current build, so each sound is taken to last {ASSUMED_SOUND_S:.0f} s."
        )
        return Schedules(study.spec, [])


def power(
    folder: StrPath,
    listeners: int = 26,
    *,
    excerpts: int | None = None,
    performers: int | None = None,
    dprime: ByCondition | None = None,
    criterion: ByCondition | None = None,
    pilot: StrPath | pd.DataFrame | None = None,
    model: Model = "yes-no",
    listener_sd: float | None = None,
    within_sd: float | None = None,
    excerpt_sd: float | None = None,
    pair_sd: float | None = None,
    weights: Mapping[str, float] | None = None,
    noise: float = NOISE,
    lapse: float = LAPSE,
    target: float = 0.8,
    most_listeners: int = 200,
    curves: bool = True,
    runs: int = 200,
    seed: int = 0,
    scheduler: str | None = None,
) -> Power:
    """Simulate the planned design and, with `curves`, others around it. Writes results/power.html.

    `dprime` and `criterion` are one number, or a number by condition with "*" for the rest. They and the SDs
    are laid over those of `pilot`: a study's pilot sessions, or a trial table. With `weights`, listeners
    respond to those cues of the built sounds instead, as in `simulate`.
    """
    study, notes = Study.open(folder), list[str]()
    schedules = _schedules(study, notes)
    planned = Size(
        listeners,
        schedules.excerpts if excerpts is None else excerpts,
        schedules.performers if performers is None else performers,
    )
    for name, value, low, high in (
        ("listeners", listeners, FEWEST_LISTENERS, MOST_LISTENERS),
        ("most listeners", most_listeners, FEWEST_LISTENERS, MOST_LISTENERS),
        ("excerpts", planned.excerpts, 1, MOST_MATERIAL),
        ("performers", planned.performers, 2, MOST_MATERIAL),
        ("runs", runs, 20, MOST_RUNS),
        ("target power", target, 0.1, 0.99),
    ):
        if not low <= value <= high:
            raise DeadpanError(f"The {name} must be from {low} to {high}, not {value}.")
    if model not in get_args(Model) or (pilot is not None and model != "yes-no"):
        raise DeadpanError(
            "The model is yes-no or differencing, and a pilot's effects are on the yes-no scale."
        )
    names = schedules.conditions
    effects = Effects(dict.fromkeys(names, 1.0), dict.fromkeys(names, 0.0), model)
    if pilot is not None:
        is_study = not isinstance(pilot, pd.DataFrame) and Path(pilot, "study.toml").exists()
        effects = _from_pilot(load_responses(pilot, pilot=is_study).trials, effects)
        notes.append(
            "A pilot's effects are rough. If one is larger than the smallest that matters, plan for the latter."
        )
    elif not weights and not dprime and dprime != 0:
        dprime = {"*": 0.5, names[0]: 1.0}
        notes.append(
            "No effect was given, so a stock one is assumed. Give your own with --dprime or --pilot."
        )
    sds = dict(zip(_SDS, (listener_sd, within_sd, excerpt_sd, pair_sd), strict=True))
    given: dict[str, Any] = {name: sd for name, sd in sds.items() if sd is not None}
    effects = replace(
        effects,
        dprime=_laid_over(effects.dprime, dprime),
        criterion=_laid_over(effects.criterion, criterion),
        **given,
    )
    lowest = 0 if model == "differencing" else -20
    if not all(0 <= sd <= 5 for sd in given.values()) or not all(
        lowest <= d <= 20 for d in effects.dprime.values()
    ):
        raise DeadpanError(f"An SD must be from 0 to 5, and a {model} d′ from {lowest} to 20.")
    listening = None
    if weights:
        unheard = (pilot, excerpts, performers, within_sd, excerpt_sd, pair_sd)
        if dprime not in (None, {}) or model != "yes-no" or any(value is not None for value in unheard):
            raise DeadpanError(
                "With --weight the study's own sounds set d′. Of the other assumptions, give only "
                "--noise, --lapse, --criterion and --listener-sd."
            )
        hearing, predicted = study_hearing(study, weights, noise, lapse)
        listening = CueEffects(
            hearing, {n: predicted[n] for n in names}, effects.criterion, effects.listener_sd
        )
        notes.append(
            f"Listeners weigh {', '.join(f'{name} by {weight:g}' for name, weight in weights.items())} in the "
            f"study's own sounds, with noise {noise:g} and lapses on {lapse:.0%} of trials. Power is that of "
            + ("the declared contrasts." if study.spec.analysis.contrasts else f"{names[0]} against chance.")
        )
    elif (noise, lapse) != (NOISE, LAPSE):
        raise DeadpanError(NEEDS_WEIGHTS)
    simulate, smallest = _Simulator(schedules, listening or effects, runs, seed), None
    with cluster(scheduler):
        simulate(planned)
        if curves:
            smallest = simulate.smallest(planned, target, most_listeners)
        if curves and not listening:
            for count in (max(planned.excerpts // 2, 1), 2 * planned.excerpts):
                simulate(planned._replace(excerpts=count))
            for count in (2, 3, 5):
                simulate(planned._replace(performers=count))
        false_positives = simulate.false_positives(smallest.size if smallest else planned)
    outcomes = [simulate(size) for size in sorted(simulate.outcomes)]
    results = PowerStudy(
        simulate(planned),
        smallest,
        outcomes,
        false_positives,
        target,
        listening.assumed if listening else asdict(effects),
        notes,
    )
    path = write_page(
        study.results_dir / "power.html",
        f"Power: {study.spec.title}",
        power_sections(results),
        subtitle=f"{runs} simulated studies for each design · Seed {seed}",
        banner="Every listener on this page is simulated.",
    )
    return Power(path, power_findings(results), results)
