"""MazurkaBL's recordings as takes, with their scores and markings."""

from collections.abc import Sequence

import pandas as pd

from deadpan.analysis.production.performers.data import Notes, Piece, Take
from deadpan.analysis.production.performers.words import classify
from deadpan.music.corpora.mazurkabl import MazurkaBL
from deadpan.music.curves import Curves
from deadpan.music.scorefile import read_score

# Chapter 5 leaves this piece out.
NOT_IN_SEQUENCES = "M17-3"


def mazurka_takes(corpus: MazurkaBL, recordings: Sequence[Curves]) -> list[Take]:
    """`recordings` are of one piece."""
    first, notes = recordings[0], None
    words = classify(corpus.markings(first.piece))
    markings = pd.concat(
        [corpus.markings(first.piece, dynamics=True), words[words["kind"] != "loudness"]], ignore_index=True
    )
    if path := corpus.score_path(first.piece):
        # Beats are matched bar by bar: some scores have overfull bars, or repeats that nobody plays.
        score = read_score(path)
        notes = Notes.of(score, score.bars.start_quarters[first.bar - 1] + first.beat)
    piece = Piece.of(first, markings, notes)
    return [Take.of(curves, piece) for curves in recordings]
