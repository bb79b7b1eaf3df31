"""Any of the corpora as curves, piece by piece."""

from collections.abc import Sequence
from pathlib import Path
from statistics import mode

import pandas as pd

from deadpan.core.errors import DeadpanError, suggest
from deadpan.core.files import StrPath
from deadpan.core.progress import progress
from deadpan.music.alignment import read_aligned
from deadpan.music.corpora import asap
from deadpan.music.corpora.mazurkabl import MAZURKABL, MazurkaBL
from deadpan.music.corpora.vienna import VIENNA
from deadpan.music.curves import Curves, Per, peak_velocity
from deadpan.music.midi import read_midi
from deadpan.music.scorefile import read_score

CORPORA = {corpus.name: corpus for corpus in (MAZURKABL, VIENNA, asap.ASAP)}

# The notes of a chord can come this much before the beat that was marked for it.
_SPREAD_S = 0.05


def _vienna(local: Path | None, piece: str, per: Per) -> list[Curves]:
    # The two averaged performances are nobody's, and have no match file.
    stems = [Path(name).stem for name in VIENNA.names if name.startswith(f"match/{piece}_")]
    score = read_score(*VIENNA.fetch(local, [f"musicxml/{piece}.musicxml"]).values())
    curves = []
    for stem in progress(stems, piece):
        midi, match = VIENNA.fetch(local, [f"midi/{stem}.mid", f"match/{stem}.match"]).values()
        take = read_aligned(midi, score, match)
        curves.append(Curves.from_performance(take, name=stem.rpartition("_")[2], per=per, piece=piece))
    return curves


def _asap_beats(local: Path | None, recording: asap.Recording) -> pd.DataFrame:
    midi, beats = asap.ASAP.fetch(local, [recording.midi, recording.beats]).values()
    take, marks = read_midi(midi), pd.read_csv(beats, sep="\t", names=["time_s", "again", "label"])
    bar = marks["label"].str.startswith("db").cumsum()
    beat = marks.groupby(bar).cumcount() + (bar == 0) * max(
        (bar == 1).sum() - (bar == 0).sum(), 0
    )  # a pick-up
    return marks.assign(
        bar=bar,
        beat=beat,
        doubtful=marks["label"].str.startswith("bR"),  # the corpus could not place these
        loudness=peak_velocity(marks["time_s"].to_numpy(), take.onset_s + _SPREAD_S, take.velocity),
    )


def _asap_by_beat(local: Path | None, recordings: list[asap.Recording]) -> list[Curves]:
    tables = {each: _asap_beats(local, each) for each in recordings}
    usual = mode(map(len, tables.values()))
    remarks = ["Bars are counted as played, so after a repeat they differ from the printed numbers."]
    # Only their order pairs the beats, so a take that skips some cannot be laid beside the others.
    remarks += [
        f"{each.name} is left out: it has {len(table)} beats, not {usual}. --per note includes it."
        for each, table in tables.items()
        if len(table) != usual
    ]
    labels = {"piece": recordings[0].piece, "loudness_unit": "velocity", "remarks": tuple(remarks)}
    return [
        Curves.from_table(table, name=each.name, performer=each.performer, **labels)
        for each, table in tables.items()
        if len(table) == usual
    ]


def _asap(local: Path | None, piece: str, per: Per) -> list[Curves]:
    """Beats are the corpus's own. Its note alignments are automatic and not all robust, so they are not used."""
    recordings = [recording for recording in asap.recordings() if recording.piece == piece]
    if per == "beat":
        return _asap_by_beat(local, recordings)
    paths = asap.ASAP.fetch(local, [recordings[0].score, *(each.midi for each in recordings)])
    score = read_score(paths[recordings[0].score])
    return [
        Curves.from_performance(
            read_aligned(paths[each.midi], score),
            name=each.name,
            per=per,
            piece=piece,
            performer=each.performer,
        )
        for each in progress(recordings, piece)
    ]


def _chosen(wanted: Sequence[str] | None, known: Sequence[str], corpus: str) -> list[str]:
    spelt = {piece.casefold(): piece for piece in known}
    for piece in wanted or ():
        if piece.casefold() not in spelt:
            raise DeadpanError(f"{corpus} has no piece '{piece}'. {suggest(piece, spelt.values())}")
    return [spelt[piece.casefold()] for piece in wanted or spelt]


def corpus_curves(
    name: str, local: StrPath | None = None, pieces: Sequence[str] | None = None, per: Per = "beat"
) -> dict[str, list[Curves]]:
    """The performances of each piece (all by default), from a local copy or else downloaded."""
    if name not in CORPORA:
        raise DeadpanError(f"There is no corpus '{name}'. {suggest(name, CORPORA)}")
    folder = None if local is None else Path(local)
    if name == MAZURKABL.name:
        if per != "beat":
            raise DeadpanError("MazurkaBL has values for beats only. Leave out --per.")
        mazurkas = MazurkaBL(folder)
        return {piece: mazurkas.recordings(piece) for piece in _chosen(pieces, mazurkas.pieces, name)}
    if name == VIENNA.name:
        read, known = _vienna, [Path(file).stem for file in VIENNA.names if file.startswith("musicxml/")]
    else:
        read, known = _asap, [recording.piece for recording in asap.recordings()]
    return {piece: read(folder, piece, per) for piece in progress(_chosen(pieces, known, name), "Reading")}
