"""Simulated listeners, through the same session and journal as real ones."""

import math
from collections.abc import Mapping
from dataclasses import asdict, replace

import pandas as pd

from deadpan.core.errors import DeadpanError, suggest
from deadpan.core.files import StrPath
from deadpan.core.progress import progress
from deadpan.experiment.observers import Model, Population
from deadpan.experiment.plan import plan_session
from deadpan.experiment.schedule import Scheduler
from deadpan.experiment.session import Session
from deadpan.experiment.simulated import SimulatedListener
from deadpan.experiment.writer import create_journal
from deadpan.study.data_folder import read_journals
from deadpan.study.folder import Study
from deadpan.study.manifest import current_manifest
from deadpan.study.trials import trial_table
from deadpan.workflows.hearing import LAPSE, NEEDS_WEIGHTS, NOISE, study_hearing

MOST_LISTENERS = 100_000
ByCondition = float | Mapping[str, float]


def by_condition(usual: Mapping[str, float], given: ByCondition | None) -> dict[str, float]:
    """`given`, which is one number or a number by condition with "*" for the rest, laid over `usual`."""
    given = given if isinstance(given, Mapping) else {} if given is None else {"*": given}
    for name, value in given.items():
        if name not in (*usual, "*"):
            raise DeadpanError(f"The study has no condition '{name}'. {suggest(name, usual)}")
        if not math.isfinite(value):
            raise DeadpanError(f"d′ and the criterion must be finite numbers, not {value}.")
    return {name: float(given.get(name, given.get("*", value))) for name, value in usual.items()}


def simulate(
    folder: StrPath,
    listeners: int = 26,
    *,
    seed: int = 0,
    dprime: ByCondition | None = None,
    criterion: ByCondition = 0.0,
    model: Model = "yes-no",
    listener_sd: float = 0.3,
    excerpt_sd: float = 0.0,
    weights: Mapping[str, float] | None = None,
    noise: float = NOISE,
    lapse: float = LAPSE,
) -> pd.DataFrame:
    """Replace the study's simulated sessions with new ones, and return their trial table.

    `dprime` and `criterion` are one number, or a number by condition with "*" for the rest. With `weights`
    in place of `dprime`, listeners respond to those cues of the sounds, through `noise` and `lapse`.
    """
    study = Study.open(folder)
    stimuli, conditions = current_manifest(study), list(study.spec.conditions)
    if not 1 <= listeners <= MOST_LISTENERS or not all(
        0 <= sd < math.inf for sd in (listener_sd, excerpt_sd)
    ):
        raise DeadpanError(f"Simulate from 1 to {MOST_LISTENERS} listeners, with finite SDs of 0 or more.")
    hearing, details = None, {}
    if weights:
        if dprime not in (None, {}) or excerpt_sd or model != "yes-no":
            raise DeadpanError(
                "With --weight the sounds set d′. Leave out --dprime, --excerpt-sd and --model."
            )
        hearing, dprime = study_hearing(study, weights, noise, lapse)
        details = {"hearing": {"weights": dict(weights), "noise": noise, "lapse": lapse}}
    elif (noise, lapse) != (NOISE, LAPSE):
        raise DeadpanError(NEEDS_WEIGHTS)
    population = Population(
        by_condition(dict.fromkeys(conditions, 1.0), dprime),
        by_condition(dict.fromkeys(conditions, 0.0), criterion),
        model,
        listener_sd,
        excerpt_sd,
        seed,
    )
    details, population = asdict(population) | details, replace(population, hearing=hearing)
    scheduler, journals = Scheduler(study.spec, stimuli), []
    for old in read_journals(study, "simulated"):  # reading proves that no real session strayed in
        old.path.unlink()
    for slot in progress(range(listeners), "Simulating"):
        header = plan_session(
            scheduler,
            participant=f"simulated-{slot + 1:03}",
            kind="simulated",
            front_end="simulated",
            slot=slot,
            build=stimuli[0].build,
            details={"population": details},
        )
        journals.append(create_journal(study.journal_file("simulated", header.participant), header))
        SimulatedListener(population, slot).sit(Session(journals[-1]))
    return trial_table(journals)
