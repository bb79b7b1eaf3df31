"""Simulated performers, who share each piece's shape and add a habit of their own."""

import numpy as np
import pandas as pd

from deadpan.analysis.production.performers.data import Notes, Piece, Take
from deadpan.core.seeds import stream
from deadpan.music.curves import Curves

METRES = {"march": 4, "waltz": 3, "polka": 2}
PERFORMERS = ("ann", "bob", "cy", "dee")
BEATS = 48
WORDS = {0: "Allegro", 1: "p", 12: "f", 13: "dolce", 18: "Fermata", 24: "(piano)", 30: "a tempo", 36: "ff"}


def beat_table():
    rows = []
    for piece, metre in METRES.items():
        shape, beats = np.tile(stream(0, piece).normal(0, 0.25, (2, BEATS // 2)), 2), np.arange(BEATS)
        for performer in PERFORMERS:
            habit = stream(0, performer).normal(0, 0.1) * (beats % metre == 0)
            period, loudness = np.exp(shape + habit + stream(0, piece, performer).normal(0, 0.03, (2, BEATS)))
            place = {"piece": piece, "performer": performer, "bar": beats // metre + 1, "beat": beats % metre}
            rows.append(pd.DataFrame(place | {"time_s": np.cumsum(period) - period, "loudness": loudness}))
    return pd.concat(rows, ignore_index=True)


def marking_table():
    return pd.DataFrame(
        {"piece": piece, "bar": event // metre + 1, "beat": event % metre + 1, "marking": word}
        for piece, metre in METRES.items()
        for event, word in WORDS.items()
    )


def simulated_takes():
    takes, words = [], pd.DataFrame({"event": list(WORDS), "marking": list(WORDS.values())})
    for (name, performer), rows in beat_table().groupby(["piece", "performer"], sort=False):
        curves = Curves.from_table(rows, name=f"{performer}/{name}", piece=name, performer=performer)
        pitches = np.tile(stream(0, name).integers(50, 80, BEATS // 2), 2)
        notes = Notes(np.arange(BEATS, dtype=float), np.ones(BEATS), pitches)
        takes.append(Take.of(curves, Piece.of(curves, words, notes)))
    return takes
