"""The report's model observer against plain methods on the same pairs (AUC, same against different pianist).

    DEADPAN_DATA=... python benchmarks/cue_observer.py

Every pair is judged by fits to other pieces alone. The observer was developed on every second mazurka, from the
first, and its habits on Vienna's first 11 pianists, so the others are also reported by themselves.
"""

import itertools
import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from vienna_sounds import vienna

from deadpan.analysis.linking.distances import LOUDNESS, TIMING, distances
from deadpan.analysis.linking.features import beat_features, sound_features
from deadpan.analysis.linking.likeness import LIKENESS, habit_likeness, habits, likeness
from deadpan.analysis.linking.observer import held_out_evidence
from deadpan.analysis.production.comparison.copies import find_copies
from deadpan.analysis.production.comparison.panel import Panel
from deadpan.core.auc import auc
from deadpan.music.corpora.mazurkabl import SHORTEST_BEAT_S, MazurkaBL
from deadpan.workflows.cues import by_cell
from deadpan.workflows.suggest import candidate_sounds

WINDOW_S = 15


def plain(curves):
    """1 minus the correlation of departures from the mean performance."""
    return 1 - np.corrcoef(pd.DataFrame(curves).pipe(lambda frame: frame - frame.mean()).fillna(0))


def pair_rows(pieces, matrices, pairs, who):
    """The plain methods' matrices have names that start with "timing" or "loudness"."""
    first, second = np.array(pairs).T
    return pd.DataFrame({name: m[first, second] for name, m in matrices.items()}).assign(
        piece_1=pieces[0], piece_2=pieces[-1], pianist_1=who[first], pianist_2=who[second]
    )


def mazurkas():
    """Every pair of recordings by one pianist, and each of the two against three other pianists'."""
    corpus, rng = MazurkaBL(Path(os.environ["DEADPAN_DATA"], "mazurkabl")), np.random.default_rng(1)
    for piece in corpus.pieces:
        recordings = corpus.recordings(piece)
        copies = set(find_copies(Panel.of(recordings))["b"])
        recordings = [curves for curves in recordings if curves.name not in copies]
        who = np.array([curves.performer for curves in recordings])
        same = [(i, j) for i, j in itertools.combinations(range(len(who)), 2) if who[i] == who[j]]
        periods = np.diff([curves.time_s for curves in recordings]).clip(SHORTEST_BEAT_S)
        sones = np.array([curves.loudness for curves in recordings])
        beats = round(WINDOW_S / np.median(periods.mean(axis=1)))
        for start in range(0, periods.shape[1] - beats if same else 0, beats):
            time_s = np.pad(periods[:, start : start + beats], ((0, 0), (1, 0))).cumsum(axis=1)
            loudness = sones[:, start : start + beats]
            level_db = 10 * np.log2(loudness.mean(axis=1).clip(0.01))
            # The corpus's sones run from 0 to 1, and velocities to about 100.
            features = beat_features(time_s, np.arange(beats + 1), 100 * loudness, level_db)
            others = [
                (i, j)
                for i in itertools.chain(*same)
                for j in rng.choice(np.flatnonzero(who != who[i]), 3, replace=False)
            ]
            rivals = {"timing": plain(features["beat_tempo"]), "loudness": plain(loudness)}
            yield pair_rows([piece], likeness(features, distances(features)) | rivals, same + others, who)


def piece_of(cell):
    return cell[0].excerpt.removesuffix("-a").removesuffix("-b")


def repeats(cells):
    """Every pianist's first playing of a passage against every pianist's second."""
    for cell in cells:
        features, playing = sound_features(cell), np.array([sound.playing for sound in cell])
        rivals = {
            f"timing {name}": plain(features[name]) for name in ("onset_tempo", "held", "asynchrony_ms")
        }
        matrices = (
            likeness(features, distances(features)) | rivals | {"loudness": plain(features["velocity"])}
        )
        who = np.array([sound.performer for sound in cell])
        yield pair_rows([piece_of(cell)], matrices, np.argwhere(playing[:, None] < playing), who)


def passages(cells):
    """Every take against every take of another passage. Only habits can be compared, by either side."""
    found = [(cell, habits(sound_features(cell))) for cell in cells]
    for (one, ours), (other, theirs) in itertools.combinations(found, 2):
        matrices = habit_likeness({name: np.vstack([ours[name], theirs[name]]) for name in ours})
        for kind, cues in (("timing", TIMING), ("loudness", LOUDNESS)):
            matrices |= {f"{kind} {n}": matrices[LIKENESS + n] for n in ours if n.startswith(tuple(cues))}
        pairs = list(itertools.product(range(len(one)), range(len(one), len(one) + len(other))))
        who = np.array([sound.performer for sound in (*one, *other)])
        yield pair_rows([piece_of(one), piece_of(other)], matrices, pairs, who)


def scored(tables):
    """Each method's evidence for "different". Plain measures are combined by logistic regression."""
    table = pd.concat(tables, ignore_index=True)
    different, pieces = (table["pianist_1"] != table["pianist_2"]).to_numpy(), table[["piece_1", "piece_2"]]
    scores = pd.DataFrame(0.0, table.index, ["timing", "loudness", "both", "observer"])
    for names, test in table.groupby(list(pieces)).indices.items():
        train = np.flatnonzero(~pieces.isin(names).any(axis=1))
        for name, columns in (
            ("timing", "^timing"),
            ("loudness", "^loudness"),
            ("both", "^(timing|loudness)"),
        ):
            x = table.filter(regex=columns).to_numpy()
            fit = LogisticRegression(class_weight="balanced", max_iter=1000).fit(x[train], different[train])
            scores.loc[test, name] = fit.decision_function(x[test]) if x.shape[1] > 1 else x[test, 0]
        rows, x = np.append(test, train), table.filter(like=LIKENESS).to_numpy()
        evidence = held_out_evidence(x[rows], different[rows], np.isin(rows, test))
        scores.loc[test, "observer"] = evidence[: len(test)]
    return table, scores, different


def report(title, found, rows):
    scores, different = found[1][rows], found[2][rows]
    areas = ", ".join(
        f"{name} {auc(score[~different], score[different]):.4f}" for name, score in scores.items()
    )
    print(f"{title} ({(~different).sum()} same and {different.sum()} different pairs): {areas}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        cells = by_cell(candidate_sounds(vienna(scratch, conditions={"unaltered": []}), []))
    table, _, different = found = scored(repeats(cells))
    report("Vienna, a passage and its repeat", found, slice(None))
    onsets = table["timing onset_tempo"]
    print(f"  timing from onsets alone: {auc(onsets[~different], onsets[different]):.4f}")
    table, *_ = found = scored(passages(cells))
    within, fresh = (
        table["piece_1"] == table["piece_2"],
        table[["pianist_1", "pianist_2"]].min(axis=1) > "p11",
    )
    for title, rows in (("two passages of one piece", within), ("passages of two pieces", ~within)):
        report(f"Vienna, {title}", found, rows)
        report("  pianists not used in development", found, rows & fresh)
    table, *_ = found = scored(mazurkas())
    report("Mazurkas, 15 s", found, slice(None))
    report(
        "  pieces not used in development", found, table["piece_1"].isin(sorted({*table["piece_1"]})[1::2])
    )
