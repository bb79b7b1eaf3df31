"""MazurkaBL and ASAP as pieces, beat by beat."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from deadpan.analysis.production.dynamics.data import Piece, Played
from deadpan.music.corpora import asap
from deadpan.music.corpora.mazurkabl import MazurkaBL
from deadpan.music.curves import Curves, score_events
from deadpan.music.midi import read_midi
from deadpan.music.performance import EXTRA
from deadpan.music.signs import read_marked

# Its recordings take other repeats than its score.
_UNLIKE_ITS_SCORE = "M59-1"


def mazurka_names(folder: Path | None) -> list[str]:
    corpus = MazurkaBL(folder)
    return [name for name in corpus.pieces if name != _UNLIKE_ITS_SCORE and corpus.score_path(name)]


def mazurka(folder: Path | None, name: str) -> Piece:
    """Markings come from the corpus's tables, and from its scores, which write nearly all of theirs as lyrics."""
    corpus = MazurkaBL(folder)
    recordings, path = corpus.recordings(name), corpus.score_path(name)
    assert path
    marked, first = read_marked(path, lyrics=True), recordings[0]
    starts = marked.score.bars.start_quarters
    # Beats are matched bar by bar: some scores have overfull bars.
    quarters = np.maximum.accumulate(starts[np.minimum(first.bar, len(starts)) - 1] + first.beat)
    events = first.to_frame()[["bar", "beat", "beats_in_bar", "position_beats"]].assign(quarters=quarters)
    words = pd.concat([corpus.markings(name), corpus.markings(name, dynamics=True)])
    start = quarters[np.minimum(words["event"], len(quarters) - 1)]
    signs = pd.DataFrame({"part": 0, "text": words["marking"].to_numpy(), "start": start, "end": np.nan})
    signs = pd.concat([marked.signs.assign(part=0), signs], ignore_index=True)
    piece = Piece.of(
        name,
        replace(marked, signs=signs, staves=(1,) * len(marked.parts)),
        ["piano"] * len(marked.parts),
        events,
    )
    # A doubtful beat is one of under 50 ms, which says nothing against its loudness.
    return replace(piece, played=[replace(Played.of(each), loudness=each.loudness) for each in recordings])


def asap_names(folder: Path | None) -> list[str]:
    return list(dict.fromkeys(each.piece for each in asap.recordings() if each.robust))


def asap_piece(folder: Path | None, name: str) -> Piece:
    """By the corpus's note alignments, where it calls them robust. Loudness is the highest velocity."""
    recordings = [each for each in asap.recordings() if each.piece == name and each.robust]
    marked = read_marked(*asap.ASAP.fetch(folder, [recordings[0].score]).values())
    score, played = marked.score, []
    place = dict(
        zip(score.written_id + "-" + marked.notes["playing"].astype(str), range(len(score)), strict=True)
    )
    for each in recordings:
        midi, alignment = asap.ASAP.fetch(folder, [each.midi, each.alignment]).values()
        take, pairs = read_midi(midi), pd.read_csv(alignment, sep="\t").dropna(subset=["pitch", "onset"])
        pairs = pairs.assign(index=pairs["xml_id"].map(place)).astype({"pitch": int}).sort_values("onset")
        notes = pd.DataFrame({"onset": take.onset_s, "pitch": take.pitch})
        found = pd.merge_asof(notes, pairs, on="onset", by="pitch", direction="nearest", tolerance=0.005)
        aligned = replace(take, score=score, score_index=found["index"].fillna(EXTRA).to_numpy(int))
        played.append(Played.of(Curves.from_performance(aligned, name=each.name)))
    piece = Piece.of(name, marked, ["piano"] * len(marked.parts), score_events(score, "beat"))
    return replace(piece, played=played)
