"""Does the design that `suggest` picks from Vienna need at most half the listening hours of a random one?

    DEADPAN_DATA=... python benchmarks/cue_design.py [--seed 2027] [--sets 8] [--designs 5] [--runs 40]

A design is two of the 22 pianists and five excerpts. Its hours are those in which simulated listeners give
80% power in the test of `deadpan power --weight`: the default analysis finds d′ above 0 in the unaltered
condition, after Holm's correction. The figure is the suggested design's hours over a random design's. The aim
is a median of 0.5 or less in both settings, with the assumed weights and with wrong ones. A wrong set has each
assumed weight times a log-normal factor of SD 0.5, and up to 0.3 of an assumed weight on two further cues.
"""

import argparse
import math
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from vienna_sounds import stimuli_of, vienna

import deadpan
from deadpan.analysis.linking.distances import LOUDNESS, TIMING
from deadpan.analysis.perception.power import Rate, Size, fewest_listeners, simulate_analyses
from deadpan.workflows.cues import measure_pairs
from deadpan.workflows.hearing import LAPSE, NOISE, CueEffects, hearing_of, offered_pairs
from deadpan.workflows.power_inputs import Schedules
from deadpan.workflows.suggest import STOCK_WEIGHTS, candidate_sounds

EXCERPTS, MOST_LISTENERS = 5, 160
MOST_HOURS = 4  # times the suggested design's. A random design that needs more counts as needing this
HALVES = {
    "mozart-a": [["1-4", "9-12"], ["5-8", "13-16"]],
    "mozart-b": [["17-20", "27-30"], ["21-26", "31-36"]],
    "schubert-a": [["0.3-4.2", "8.3-12.2"], ["4.3-8.2", "12.3-16.2"]],
    "schubert-b": [["16.3-20.2", "24.3-28.2"], ["20.3-24.2", "28.3-32.2"]],
}
SETTINGS = {
    "The protocol's five excerpts, stock weights": ({}, STOCK_WEIGHTS),
    "Five of nine excerpts, doubled weights": (HALVES, {cue: 2 * w for cue, w in STOCK_WEIGHTS.items()}),
}
CUES = [*TIMING, *LOUDNESS]


class Design:
    def __init__(self, study, sounds, pairs, excerpts, cast, weights):
        kept = {name: e for name, e in study.spec.excerpts.items() if name in excerpts or e.training}
        own = [sound for sound in sounds if sound.excerpt in kept and sound.performer in cast]
        schedules = Schedules(study.spec.model_copy(update={"excerpts": kept}), stimuli_of(own))
        pairs = pairs[pairs["performer_1"].isin(cast) & pairs["performer_2"].isin(cast)]
        hearing, dprime = hearing_of(pairs, offered_pairs(study, own), weights, NOISE, LAPSE)
        self.effects = CueEffects(hearing, dprime, dict.fromkeys(dprime, 0.0))
        self.trials = cache(lambda listeners: schedules.trials(Size(listeners, len(excerpts), len(cast))))
        self.hours_each = self.trials(4)[1] / 4

    def hours(self, first, most, runs, seed):
        """For 80% power, searching from `first` hours. Infinite if `most` are too few."""

        @cache
        def power(listeners):
            found = simulate_analyses(self.trials(listeners)[0], self.effects, runs, int(seed))
            return Rate((found["detected"][:, 0] > 0).mean(), runs)

        start, limit = (math.ceil(hours / self.hours_each) for hours in (first, most))
        return (fewest_listeners(power, start, 0.8, limit) or math.inf) * self.hours_each


def misjudged(assumed, rng):
    extra = rng.choice([name for name in CUES if name not in assumed], 2, replace=False).tolist()
    weights = {name: weight * rng.lognormal(0, 0.5) for name, weight in assumed.items()}
    return weights | {name: rng.uniform(0, 0.3 * max(assumed.values())) for name in extra}


def main(study, assumed, sets, designs, runs, rng):
    found, sounds = deadpan.suggest(study.root, weights=assumed), candidate_sounds(study, [])
    pairs = measure_pairs(study, sounds, CUES)
    offered = (sorted(set(found.ranking["excerpt"])), EXCERPTS), (sorted({s.performer for s in sounds}), 2)
    print("  suggested:", *found.performers, "in", *found.excerpts, flush=True)

    def ratios(weights, count):
        best = Design(study, sounds, pairs, found.excerpts, found.performers, weights)
        hours = best.hours(
            16 * best.hours_each, MOST_LISTENERS * best.hours_each, 3 * runs, rng.integers(1e9)
        )
        if math.isinf(hours):
            print(f"    {MOST_LISTENERS} listeners are too few, which counts as a ratio of 1")
            return np.ones(count)
        drawn = [[rng.choice(names, n, replace=False).tolist() for names, n in offered] for _ in range(count)]
        rivals = [
            Design(study, sounds, pairs, *design, weights).hours(
                2 * hours, MOST_HOURS * hours, runs, rng.integers(1e9)
            )
            for design in drawn
        ]
        print(f"    {hours:.1f} h, against", *np.sort(rivals).round(1), flush=True)
        return hours / np.minimum(rivals, MOST_HOURS * hours)

    for name, truths, count in (
        ("assumed", [assumed], 4 * designs + 1),
        ("wrong", [misjudged(assumed, rng) for _ in range(sets)], designs),
    ):
        table = np.array([ratios(weights, count) for weights in truths])
        low, median, high = np.quantile(table, [0.25, 0.5, 0.75])
        print(
            f"  {name} weights: median ratio {median:.2f}, quartiles {low:.2f} and {high:.2f};",
            f"0.5 or less against {(table <= 0.5).sum()} of {table.size} random designs,",
            f"and in the median for {(np.median(table, axis=1) <= 0.5).sum()} of {len(table)} sets of weights",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--sets", type=int, default=8)
    parser.add_argument("--designs", type=int, default=5, help="Random designs for each wrong set.")
    parser.add_argument("--runs", type=int, default=40, help="Simulated studies for each power.")
    parser.add_argument("--settings", type=int, default=2, help="1 for the first alone.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for n, (title, (parts, assumed)) in enumerate(list(SETTINGS.items())[: options.settings]):
            print(title)
            study, rng = vienna(Path(scratch, str(n)), parts), np.random.default_rng([options.seed, n])
            main(study, assumed, options.sets, options.designs, options.runs, rng)
