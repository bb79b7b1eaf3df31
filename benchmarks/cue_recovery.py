"""Are planted cue weights recovered from simulated listeners who hear real Vienna performances?

DEADPAN_DATA=... python benchmarks/cue_recovery.py [--runs 100] [--pianists 2 22] [--lapse 0.02]
"""

import argparse
import itertools
import tempfile

import numpy as np
import pandas as pd
from vienna_sounds import stimuli_of, vienna

from deadpan.analysis.linking.distances import LOUDNESS, PAIR, TIMING
from deadpan.analysis.linking.link import with_cues
from deadpan.analysis.linking.weights import estimate_weights
from deadpan.experiment.observers import Observer, Population
from deadpan.experiment.schedule import Scheduler
from deadpan.workflows.cues import measure_pairs
from deadpan.workflows.hearing import hearing_of, offered_pairs

LISTENERS = 26
WEIGHED = [*TIMING, *LOUDNESS]
PLANTED = {
    "timing-only": {"tempo-curve": 1.0},
    "level-only": {"level": 1.0},
    "mixed": {"tempo": 0.5, "articulation": 0.5, "velocity-curve": 1.0},
    "guessing": {"tempo": 0.0},
}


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
        truth=projection @ list(hearing.weights.values()),
        planted=[any(hearing.weights.get(name) for name in cue.split(" + ")) for cue in found.overall["cue"]],
        own_covered=covered.groupby(found.listeners["cue"], sort=False).mean().to_numpy(),
    )


def check(study, sounds, runs, lapse):
    scheduler = Scheduler(study.spec, stimuli_of(sounds))
    schedules = [list(itertools.chain(*scheduler.blocks(slot)[1:])) for slot in range(LISTENERS)]
    rows = [
        (str(slot), t.excerpt, t.condition, *(part for s in t.sounds for part in (s.performer, s.take)))
        for slot, own in enumerate(schedules)
        for t in own
    ]
    pairs, offered = measure_pairs(study, sounds, WEIGHED), offered_pairs(study, sounds)
    trials = with_cues(pd.DataFrame(rows, columns=["participant", *PAIR]), pairs)
    for name, weights in PLANTED.items():
        hearing = hearing_of(pairs, offered, weights, 1.0, lapse)[0]
        table = pd.concat(one_study(schedules, trials, hearing, seed) for seed in range(runs))
        table["covered"] = (table["lower"] <= table["truth"]) & (table["truth"] <= table["upper"])
        false = (table["found"] & ~table["planted"]).groupby(table["run"]).any().mean()
        print(
            f"  {name}: all intervals cover {table['covered'].mean():.3f}; a cue not planted is found in {false:.2f}"
        )
        for cue, own in table[table["planted"]].groupby("cue"):
            mean = own[["truth", "estimate", "found", "covered", "own_covered"]].mean()
            print(f"    {cue}:", ", ".join(f"{key} {value:.2f}" for key, value in mean.items()), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--pianists", type=int, nargs="+", default=[2, 22])
    parser.add_argument("--lapse", type=float, default=0.02)
    parser.add_argument("--study", help="A folder in which to keep the study and its alignments.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        study, everyone = vienna(options.study or scratch)
        for count in options.pianists:
            print(f"{count} pianists, {LISTENERS} simulated listeners, {options.runs} studies")
            check(study, [s for s in everyone if int(s.performer[1:]) <= count], options.runs, options.lapse)
