"""Does the design that `suggest` picks from Vienna need at most half the listening hours of a random one?

    DEADPAN_DATA=... python benchmarks/cue_design.py [--rounds 4] [--designs 4] [--runs 60]

The listeners are simulated, and power is that of finding d′ above 0 in the unaltered condition. Random
designs get twice the hours in which the suggested one reaches 80%, so the answer is yes where they stay
below that. Listeners have the assumed weights, and then in each round others: each assumed weight times
a log-normal factor of SD 0.5, and up to 0.3 on each of two further cues.
"""

import argparse
import math
import tempfile
from functools import cache

import numpy as np
from vienna_sounds import stimuli_of, vienna

from deadpan.analysis.linking.design import choose
from deadpan.analysis.linking.distances import LOUDNESS, PAIR, TIMING
from deadpan.analysis.perception.power import Rate, Size, fewest_listeners, simulate_analyses
from deadpan.workflows.cues import measure_pairs
from deadpan.workflows.hearing import LAPSE, NOISE, CueEffects, hearing_of, offered_pairs
from deadpan.workflows.power_inputs import Schedules
from deadpan.workflows.suggest import rank

EXCERPTS, MOST_LISTENERS = 5, 120
ASSUMED = {"tempo-curve": 1.0, "velocity-curve": 1.0}
# The protocol has only five excerpts. Halving the long ones gives nine to choose from.
HALVES = {
    "mozart-a": [["1-4", "9-12"], ["5-8", "13-16"]],
    "mozart-b": [["17-20", "27-30"], ["21-26", "31-36"]],
    "schubert-a": [["0.3-4.2", "8.3-12.2"], ["4.3-8.2", "12.3-16.2"]],
    "schubert-b": [["16.3-20.2", "24.3-28.2"], ["20.3-24.2", "28.3-32.2"]],
}
CUES = [*TIMING, *LOUDNESS]


class Design:
    def __init__(self, study, sounds, pairs, excerpts, cast, weights, runs):
        kept = {name: e for name, e in study.spec.excerpts.items() if name in excerpts or e.training}
        own = [sound for sound in sounds if sound.excerpt in kept and sound.performer in cast]
        schedules = Schedules(study.spec.model_copy(update={"excerpts": kept}), stimuli_of(own))
        pairs = pairs[pairs["performer_1"].isin(cast) & pairs["performer_2"].isin(cast)]
        hearing, dprime = hearing_of(pairs, offered_pairs(study, own), weights, NOISE, LAPSE)
        self.effects, self.runs = CueEffects(hearing, dprime, dict.fromkeys(dprime, 0.0)), runs
        self.dprime = dprime["unaltered"]
        self.trials = cache(lambda listeners: schedules.trials(Size(listeners, len(excerpts), len(cast))))
        self.power = cache(self._power)

    def _power(self, listeners):
        found = simulate_analyses(self.trials(listeners)[0], self.effects, self.runs, 0)
        return Rate((found["detected"][:, 0] > 0).mean(), self.runs)

    def power_in(self, hours):
        return self.power(math.ceil(hours / (self.trials(4)[1] / 4))).share


def misjudged(rng):
    extra = rng.choice([name for name in CUES if name not in ASSUMED], 2, replace=False).tolist()
    weights = {name: weight * rng.lognormal(0, 0.5) for name, weight in ASSUMED.items()}
    return weights | {name: rng.uniform(0, 0.3) for name in extra}


def main(study, sounds, rounds, designs, runs):
    pairs, offered = measure_pairs(study, sounds, CUES), offered_pairs(study, sounds)
    ranking = rank(
        sounds, offered.merge(pairs, on=PAIR), hearing_of(pairs, offered, ASSUMED, NOISE, LAPSE)[0]
    )
    suggested, rng = choose(ranking, EXCERPTS, 2), np.random.default_rng(0)
    excerpts, pianists = ranking["excerpt"].unique(), sorted({sound.performer for sound in sounds})
    print("Suggested:", *suggested[1], "in", *suggested[0], flush=True)

    def contest(weights, count):
        best = Design(study, sounds, pairs, *suggested, weights, runs)
        listeners = fewest_listeners(best.power, 10, 0.8, MOST_LISTENERS)
        if not listeners:
            print(f"  suggested: d′ {best.dprime:.2f}, and {MOST_LISTENERS} listeners are too few")
            return [1.0] * count  # counted against the suggestion
        hours = best.trials(listeners)[1]
        drawn = (
            [
                rng.choice(names, n, replace=False).tolist()
                for names, n in ((excerpts, EXCERPTS), (pianists, 2))
            ]
            for _ in range(count)
        )
        rivals = [Design(study, sounds, pairs, *design, weights, runs) for design in drawn]
        powers = [rival.power_in(2 * hours) for rival in rivals]
        print(
            f"  suggested: d′ {best.dprime:.2f}, {listeners} listeners, {hours:.1f} h; random: median d′ {np.median([rival.dprime for rival in rivals]):.2f}, power {np.round(powers, 2)}",
            flush=True,
        )
        return powers

    for name, weights, count in (
        ("Assumed", [ASSUMED], 3 * designs),
        ("Other", [misjudged(rng) for _ in range(rounds)], designs),
    ):
        powers = np.concatenate([contest(own, count) for own in weights])
        print(
            f"{name} weights: in twice the hours, {(powers >= 0.8).sum()} of {len(powers)} random designs reach 80%; median power {np.median(powers):.2f}",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--designs", type=int, default=4)
    parser.add_argument("--runs", type=int, default=60)
    parser.add_argument("--study", help="A folder in which to keep the study and its alignments.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(*vienna(options.study or scratch, HALVES), options.rounds, options.designs, options.runs)
