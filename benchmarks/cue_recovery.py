"""Are planted cue weights recovered from simulated listeners who hear a built Vienna study?

    DEADPAN_DATA=... python benchmarks/cue_recovery.py [--pianists 2] [--runs 100]

The study is rendered with FluidSynth, and its cues are measured as the report measures them.
"""

import argparse
import itertools
import tempfile

import numpy as np
import pandas as pd
from vienna_sounds import vienna

import deadpan
from deadpan.analysis.linking.distances import LOUDNESS, PAIR, TIMING
from deadpan.analysis.linking.link import with_cues
from deadpan.analysis.linking.weights import estimate_weights, holding, within_answers
from deadpan.experiment.observers import Observer, Population
from deadpan.experiment.schedule import Scheduler
from deadpan.study.manifest import current_manifest
from deadpan.workflows.hearing import LAPSE, NOISE, study_hearing

LISTENERS = 26
WEIGHED = [*TIMING, *LOUDNESS]
MIXED = {"tempo": 0.5, "articulation": 0.5, "velocity-curve": 1.0}
PLANTED = {
    "timing-only": ({"tempo-curve": 1.0}, LAPSE),
    "level-only": ({"level": 1.0}, LAPSE),
    "mixed": (MIXED, LAPSE),
    "guessing": ({"tempo": 0.0}, LAPSE),
    "mixed, no lapses": (MIXED, 0),
    "mixed, 10% lapses": (MIXED, 0.1),
}
UNMEASURED_DPRIME = 1.0


def one_study(schedules, trials, hearing, seed):
    """A row for each weight estimated, with its true value."""
    flat = dict.fromkeys(trials["condition"].unique(), 0.0)
    observers = [Observer(Population(flat, flat, seed=seed, hearing=hearing), n) for n in range(LISTENERS)]
    said = [
        observer.judge(trial) for observer, own in zip(observers, schedules, strict=True) for trial in own
    ]
    found = estimate_weights(trials.assign(response=said), WEIGHED, by_group=False)
    # Where cues share a weight, the truth is the planted rule projected on the model's columns.
    x = np.column_stack([found.table[found.overall["term"]], pd.get_dummies(trials["condition"])])
    projection = np.linalg.lstsq(x, trials[list(hearing.weights)].to_numpy())[0][: len(found.overall)]
    own = np.concatenate([projection @ observer.weights for observer in observers])
    covered = (found.listeners["lower"] <= own) & (own <= found.listeners["upper"])
    return found.overall.assign(
        run=seed,
        within=holding(found, within_answers(found, trials)),
        truth=projection @ list(hearing.weights.values()),
        planted=[any(hearing.weights.get(name) for name in cue.split(" + ")) for cue in found.overall["cue"]],
        own_covered=covered.groupby(found.listeners["cue"], sort=False).mean().to_numpy(),
    )


def without_cues(trials, seed):
    """Listeners who tell the performers apart by nothing measured: is any cue found, and any within answers?"""
    rng, who = np.random.default_rng(seed), trials["participant"].astype(int)
    dprime, bias = rng.normal([[UNMEASURED_DPRIME], [0]], 0.3, (2, LISTENERS))[:, who]
    signal = (trials["correct_answer"] == "different") - 0.5
    said = np.where(dprime * signal - bias > rng.normal(size=len(trials)), "different", "same")
    weights = estimate_weights(trials.assign(response=said), WEIGHED, by_group=False)
    return weights.overall["found"].any(), holding(weights, within_answers(weights, trials)).any()


def check(study, seeds):
    scheduler = Scheduler(study.spec, current_manifest(study))
    schedules = [list(itertools.chain(*scheduler.blocks(slot)[1:])) for slot in range(LISTENERS)]
    rows = [
        (str(slot), t.excerpt, t.condition, *(part for s in t.sounds for part in (s.performer, s.take)))
        for slot, own in enumerate(schedules)
        for t in own
    ]
    pairs = deadpan.cue_distances(study.root, WEIGHED)
    trials = with_cues(pd.DataFrame(rows, columns=["participant", *PAIR]), pairs)
    trials["correct_answer"] = np.where(trials["performer_1"] == trials["performer_2"], "same", "different")
    found, within = np.mean([without_cues(trials, seed) for seed in seeds], axis=0)
    print(
        f"  d′ {UNMEASURED_DPRIME} by no cue: one is found in {found:.2f}, and within answers in {within:.2f}"
    )
    for name, (weights, lapse) in PLANTED.items():
        hearing = study_hearing(study, weights, NOISE, lapse)[0]
        table = pd.concat(one_study(schedules, trials, hearing, seed) for seed in seeds)
        table["covered"] = (table["lower"] <= table["truth"]) & (table["truth"] <= table["upper"])
        false = (table["found"] & ~table["planted"]).groupby(table["run"]).any().mean()
        print(
            f"  {name}: all intervals cover {table['covered'].mean():.3f}; a cue not planted is found in {false:.2f}"
        )
        for cue, own in table[table["planted"]].groupby("cue"):
            mean = own[["truth", "estimate", "found", "within", "covered", "own_covered"]].mean()
            mean["its error"] = own["estimate"].sem()
            print(f"    {cue}:", ", ".join(f"{key} {value:.2f}" for key, value in mean.items()), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--pianists", type=int, default=2)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        study = vienna(scratch, performers=[f"p{n + 1:02}" for n in range(options.pianists)])
        deadpan.build(scratch)
        print(f"{options.pianists} pianists, {LISTENERS} simulated listeners, {options.runs} studies a row")
        check(study, range(options.runs))
