"""The model observer against the plain correlation of departures from the mean performance (AUC).

    DEADPAN_DATA=... python benchmarks/cue_observer.py

Every piece is judged by an observer fitted to the other pieces alone. The observer's cues were chosen on
every second mazurka, from the first; the others are also reported by themselves.
"""

import itertools
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from vienna_sounds import vienna

from deadpan.analysis.linking.distances import distances
from deadpan.analysis.linking.features import beat_features, sound_features
from deadpan.analysis.linking.observer import area, held_out_evidence
from deadpan.analysis.production.comparison.copies import find_copies
from deadpan.analysis.production.comparison.panel import Panel
from deadpan.music.corpora.mazurkabl import SHORTEST_BEAT_S, MazurkaBL
from deadpan.workflows.cues import by_cell

WINDOW_S = 15
PLAIN = ["plain timing", "plain loudness"]


def pair_rows(piece, features, pairs, timing, loudness):
    """`pairs` are (first, second, different). The plain correlations are of `timing` and `loudness`."""
    plain = [1 - np.corrcoef(curves - curves.mean(axis=0)) for curves in (timing, loudness)]
    first, second, different = np.array(pairs).T
    matrices = distances(features) | dict(zip(PLAIN, plain, strict=True))
    return pd.DataFrame({name: m[first, second] for name, m in matrices.items()}).assign(
        piece=piece, different=different == 1
    )


def mazurkas():
    """Every pair of recordings by one pianist, and each of the two against three other pianists'."""
    corpus, rng = MazurkaBL(Path(os.environ["DEADPAN_DATA"], "mazurkabl")), np.random.default_rng(1)
    for piece in corpus.pieces:
        recordings = corpus.recordings(piece)
        copies = set(find_copies(Panel.of(recordings))["b"])
        recordings = [curves for curves in recordings if curves.name not in copies]
        who = np.array([curves.performer for curves in recordings])
        same = [(i, j, 0) for i, j in itertools.combinations(range(len(who)), 2) if who[i] == who[j]]
        periods = np.diff([curves.time_s for curves in recordings]).clip(SHORTEST_BEAT_S)
        sones, beats = (
            np.array([curves.loudness for curves in recordings]),
            round(WINDOW_S / np.median(periods.mean(axis=1))),
        )
        for start in range(0, periods.shape[1] - beats if same else 0, beats):
            time_s = np.pad(periods[:, start : start + beats], ((0, 0), (1, 0))).cumsum(axis=1)
            loudness = sones[:, start : start + beats]
            level_db = 10 * np.log2(loudness.mean(axis=1).clip(0.01))
            # The corpus's sones run from 0 to 1, and velocities to about 100.
            features = beat_features(time_s, np.arange(beats + 1), 100 * loudness, level_db)
            others = [
                (i, j, 1)
                for pair in same
                for i in pair[:2]
                for j in rng.choice(np.flatnonzero(who != who[i]), 3, replace=False)
            ]
            yield pair_rows(piece, features, same + others, features["beat_tempo"], loudness)


def repeats(sounds):
    """Every pianist's first playing of a passage against every pianist's second."""
    for cell in by_cell(sound for sound in sounds if sound.condition == "unaltered"):
        features = sound_features(cell)
        numbered = itertools.product(enumerate(cell), repeat=2)
        pairs = [(i, j, a.performer != b.performer) for (i, a), (j, b) in numbered if a.playing < b.playing]
        piece = cell[0].excerpt.removesuffix("-a").removesuffix("-b")
        yield pair_rows(piece, features, pairs, features["onset_tempo"], features["velocity"])


def report(title, table, subsets):
    different, cues = table["different"].to_numpy(), table.drop(columns=[*PLAIN, "piece", "different"])
    scores = {name: table[name].to_numpy() for name in PLAIN}
    scores["plain, both"] = held_out_evidence(table[PLAIN].to_numpy(), different, table["piece"].to_numpy())
    scores["observer"] = held_out_evidence(cues.to_numpy(), different, table["piece"].to_numpy())
    for name, pieces in subsets.items():
        rows = table["piece"].isin(pieces).to_numpy()
        areas = ", ".join(f"{key} {area(score[rows], different[rows]):.4f}" for key, score in scores.items())
        print(
            f"{title}, {name} ({(~different[rows]).sum()} same and {different[rows].sum()} different pairs): {areas}"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        table = pd.concat(repeats(vienna(sys.argv[1] if sys.argv[1:] else scratch)[1]))
    report("Vienna, a passage and its repeat", table, {"all pieces": table["piece"].unique()})
    table = pd.concat(mazurkas())
    pieces = sorted(table["piece"].unique())
    report("Mazurkas, 15 s", table, {"all pieces": pieces, "pieces not used to choose cues": pieces[1::2]})
