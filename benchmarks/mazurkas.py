"""Chapter 2's question on Rubinstein's three sets, and the search for copies, in MazurkaBL."""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import t

from deadpan.analysis.production.comparison.copies import find_copies, kinship
from deadpan.analysis.production.comparison.panel import Panel
from deadpan.analysis.production.comparison.similarity import across_pieces, own_and_others, tau_matrix
from deadpan.music.corpora.mazurkabl import MazurkaBL, disc

SETS = {("9049", 1939), ("9075", 1952), ("9059", 1966)}

corpus = MazurkaBL(sys.argv[1] if sys.argv[1:] else Path(os.environ["DEADPAN_DATA"], "mazurkabl"))
rows, pairs = [], []
for piece in corpus.pieces:
    recordings = corpus.recordings(piece)
    pairs.append(kinship(Panel.of(recordings)))
    his = [curves for curves in recordings if (disc(curves.name), curves.year) in SETS]
    if len(his) == len(SETS):
        panel = Panel.of(his + [curves for curves in recordings if curves.performer != "Rubinstein"])
        taus = {measure: tau_matrix(values) for measure, values in panel.measures.items()}
        rows.append(own_and_others(panel, taus, find_copies(panel)).query("performer == 'Rubinstein'"))

table = pd.concat(rows)
gain = (table["own"] - table["others"]).groupby(table["measure"].to_numpy())
print(across_pieces(table).round(3).to_string())
print(table.groupby("measure")["performances"].sum().to_string())
for measure, values in gain:
    print(
        measure,
        "own minus others, 95% interval",
        np.round(t.interval(0.95, len(values) - 1, values.mean(), values.sem()), 3),
    )

every = pd.concat(pairs, ignore_index=True).assign(
    mean=lambda pairs: (pairs["tempo"] + pairs["loudness"]) / 2
)
hatto = (every["performer_a"] + every["performer_b"]).isin(["HattoIndjic", "IndjicHatto"])
subset = {(curves.piece, curves.name) for curves in corpus.thesis_subset()}
inside = [(pair.piece, pair.a) in subset and (pair.piece, pair.b) in subset for pair in every.itertuples()]
for name, chosen in (("all", every), ("Hatto and Indjic", every[hatto]), ("thesis subset", every[inside])):
    flagged = chosen["shared"] != ""
    print(
        f"{name}: {flagged.sum()} of {len(chosen)} pairs flagged; lowest mean kinship of a copy "
        f"{chosen['mean'][chosen['shared'] == 'both'].min():.2f}, highest unflagged {chosen['mean'][~flagged].max():.2f}"
    )
