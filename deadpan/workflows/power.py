"""How many listeners a study needs, by simulating its own schedule and the default analysis."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, get_args

import pandas as pd

from deadpan.analysis.perception.power import (
    FEWEST_LISTENERS,
    PowerStudy,
    Size,
)
from deadpan.core.errors import DeadpanError
from deadpan.core.files import StrPath
from deadpan.core.parallel import cluster
from deadpan.experiment.observers import Model
from deadpan.report.page import write_page
from deadpan.report.power import power_findings, power_sections
from deadpan.study.folder import Study
from deadpan.study.manifest import read_manifest
from deadpan.workflows.hearing import LAPSE, NEEDS_WEIGHTS, NOISE, CueEffects, study_hearing
from deadpan.workflows.power_inputs import ASSUMED_SOUND_S, SDS, Effects, Schedules, pilot_effects
from deadpan.workflows.power_search import Simulator
from deadpan.workflows.responses import load_responses
from deadpan.workflows.simulate import ByCondition, by_condition

MOST_LISTENERS, MOST_RUNS, MOST_MATERIAL = 5000, 100_000, 60


@dataclass(frozen=True, eq=False)
class Power:
    path: Path
    findings: list[str]
    results: PowerStudy

    def __repr__(self) -> str:
        return "\n".join([*self.findings, *self.results.notes, f"Report: {self.path}"])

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


def _schedules(study: Study, notes: list[str]) -> Schedules:
    if study.spec.task.paradigm != "same-different":
        raise DeadpanError(
            f"Power is simulated for same/different studies, and this is {study.spec.task.paradigm}."
        )
    stimuli = [row for row in read_manifest(study.manifest_file) if row.design == study.spec.design_hash]
    if not stimuli:
        notes.append(
            f"The study has no current build, so each sound is taken to last {ASSUMED_SOUND_S:.0f} s."
        )
    return Schedules(study.spec, stimuli)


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
        effects = pilot_effects(load_responses(pilot, pilot=is_study).trials, effects)
        notes.append(
            "A pilot's effects are rough. If one is larger than the smallest that matters, plan for the latter."
        )
    elif not weights and not dprime and dprime != 0:
        dprime = {"*": 0.5, names[0]: 1.0}
        notes.append(
            "No effect was given, so a stock one is assumed. Give your own with --dprime or --pilot."
        )
    sds = dict(zip(SDS, (listener_sd, within_sd, excerpt_sd, pair_sd), strict=True))
    given: dict[str, Any] = {name: sd for name, sd in sds.items() if sd is not None}
    effects = replace(
        effects,
        dprime=by_condition(effects.dprime, dprime),
        criterion=by_condition(effects.criterion, criterion),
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
    least = 0 if pilot is None else study.spec.analysis.margin
    simulate, smallest = Simulator(schedules, listening or effects, runs, seed, least), None
    if simulate.passed_over:
        notes.append(
            f"Not planned for, being under the margin of {least:g}: {'; '.join(simulate.passed_over)}."
        )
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
        spare_others=False,
    )
    return Power(path, power_findings(results), results)
