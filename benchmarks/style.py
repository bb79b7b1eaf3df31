"""Checks of `deadpan model style` on MazurkaBL.

    python benchmarks/style.py null|pairs|refit [MAZURKABL]

null: how often shuffled labels are rejected. pairs: accuracy for every pair of the thesis's pianists.
refit: accuracy and time against hmmlearn fitted from scratch to every training set.
"""

import itertools
import logging
import os
import sys
import time
from pathlib import Path

import numpy as np
from hmmlearn.hmm import GaussianHMM
from scipy.stats import binomtest

from deadpan.analysis.production.style import features
from deadpan.analysis.production.style.design import Design
from deadpan.analysis.production.style.hmm import shared_statistics
from deadpan.analysis.production.style.search import STATES, classify_styles
from deadpan.analysis.production.style.separation import p_values, separation
from deadpan.core.progress import progress
from deadpan.core.seeds import stream
from deadpan.music.corpora.mazurkabl import THESIS_PIECES, MazurkaBL

EVERYTHING = "+".join(features.FEATURES)


def null(corpus, shuffles=400):
    """The default search on 11 pianists, who do differ, put into two schools at random. 19 permutations each."""
    recordings, rng = corpus.thesis_subset(THESIS_PIECES[:4]), stream(0, "null")
    sequences, pianists = features.sequences(recordings), sorted({c.performer for c in recordings})
    candidates = list(itertools.product(features.combinations([], recordings), STATES))
    shared = [
        shared_statistics([s[:, chosen] for s in sequences], states, rng) for chosen, states in candidates
    ]
    labellings = []
    for _ in range(shuffles):
        school = dict(zip(pianists, rng.permutation(list("aaaaabbbbbb")), strict=True))
        design = Design.of(recordings, [school[curves.performer] for curves in recordings])
        labellings += [design.label, *design.shuffles(19, rng)]
    # Every design has the same cells, one for each pianist.
    found = np.array(
        [separation(*model, design, np.array(labellings)) for model in progress(shared, "Models")]
    )
    runs = found.reshape(len(shared), shuffles, 20).swapaxes(0, 1)
    tests = {
        "allowing for the search": [p_values(run[:, 0], run[:, 1:]).min() for run in runs],
        "not allowing for it": [min(p_values(row[:1], row[None, 1:])[0] for row in run) for run in runs],
    }
    for name, p in tests.items():
        test = binomtest(int(np.sum(np.array(p) <= 0.05)), shuffles)
        low, high = test.proportion_ci()
        print(
            f"{name}: {test.statistic:.1%} of {shuffles} rejected at 5% (95% interval {low:.1%} to {high:.1%})"
        )


def pairs(corpus):
    recordings = corpus.thesis_subset()
    styles = classify_styles(
        recordings, [c.performer for c in recordings], combinations=[EVERYTHING], states=[12]
    )
    fits, accuracy = styles.fits, {}
    for one, other in itertools.combinations(styles.labels, 2):
        both = fits[fits["label"].isin([one, other])]
        accuracy[one, other] = (
            (both[f"loglik_{one}"] > both[f"loglik_{other}"]) == (both["label"] == one)
        ).mean()
    values = list(accuracy.values())
    print(f"11 pianists: {styles.accuracy:.0%} against {styles.chance:.0%}, p = {styles.p:.3f}")
    print(f"{len(values)} pairs: mean {np.mean(values):.0%}, from {min(values):.0%} to {max(values):.0%}")


def refit(corpus, states=6):
    recordings = [c for c in corpus.thesis_subset() if c.performer in ("Rubinstein", "Shebanova")]
    labels, sequences = [c.performer for c in recordings], features.sequences(recordings)

    def ours():
        return classify_styles(recordings, labels, combinations=[EVERYTHING], states=[states]).accuracy

    def from_scratch():
        logging.getLogger("hmmlearn").setLevel(logging.ERROR)
        right = 0
        for piece in range(0, len(recordings), 2):
            models = []
            for pianist in (0, 1):
                own = [s for n, s in enumerate(sequences) if n % 2 == pianist and n != piece + pianist]
                hmm = GaussianHMM(states, n_iter=20, random_state=0, implementation="scaling")
                models.append(hmm.fit(np.concatenate(own), list(map(len, own))))
            right += sum(np.argmax([m.score(sequences[piece + n]) for m in models]) == n for n in (0, 1))
        return right / len(recordings)

    for name, job in (("deadpan, with 1,000 permutations", ours), ("from scratch, with none", from_scratch)):
        wall, cpu, accuracy = time.perf_counter(), time.process_time(), job()
        print(
            f"{name}: {accuracy:.0%}, {time.perf_counter() - wall:.1f} s wall, {time.process_time() - cpu:.1f} s CPU"
        )


if __name__ == "__main__":
    folder = sys.argv[2] if len(sys.argv) > 2 else Path(os.environ["DEADPAN_DATA"], "mazurkabl")
    {"null": null, "pairs": pairs, "refit": refit}[sys.argv[1]](MazurkaBL(folder))
