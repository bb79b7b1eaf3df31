"""Any of the corpora as curves, piece by piece."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from deadpan.core.errors import DeadpanError, suggest
from deadpan.core.files import StrPath
from deadpan.core.parallel import parallel_map
from deadpan.music.alignment import read_aligned
from deadpan.music.corpora import asap
from deadpan.music.corpora.corpus import Corpus
from deadpan.music.corpora.mazurkabl import MAZURKABL, MazurkaBL
from deadpan.music.corpora.vienna import VIENNA
from deadpan.music.curves import Curves, Per
from deadpan.music.scorefile import read_score

CORPORA = {corpus.name: corpus for corpus in (MAZURKABL, VIENNA, asap.ASAP)}


@dataclass(frozen=True)
class _Take:
    piece: str
    name: str
    performer: str
    score: str
    midi: str
    match: str | None = None
    remarks: tuple[str, ...] = ()


def _vienna() -> list[_Take]:
    # The two averaged performances are nobody's, and have no match file.
    stems = [Path(name).stem.rpartition("_") for name in VIENNA.names if name.endswith(".match")]
    return [
        _Take(
            piece,
            who,
            who,
            f"musicxml/{piece}.musicxml",
            f"midi/{piece}_{who}.mid",
            f"match/{piece}_{who}.match",
        )
        for piece, _, who in stems
    ]


def _asap() -> list[_Take]:
    remark = "The corpus's own note alignment of this take is not robust, so check this one."
    return [
        _Take(
            take.piece,
            take.name,
            take.performer,
            take.score,
            take.midi,
            None,
            () if take.robust else (remark,),
        )
        for take in asap.recordings()
    ]


def _piece(corpus: Corpus, local: Path | None, per: Per, takes: Sequence[_Take]) -> list[Curves]:
    paths = corpus.fetch(local, {name for t in takes for name in (t.score, t.midi, t.match) if name})
    score = read_score(paths[takes[0].score])
    return [
        Curves.from_performance(
            read_aligned(paths[take.midi], score, paths[take.match] if take.match else None),
            name=take.name,
            per=per,
            piece=take.piece,
            performer=take.performer,
            remarks=take.remarks,
        )
        for take in takes
    ]


def _chosen(wanted: Sequence[str] | None, known: Sequence[str], corpus: str) -> list[str]:
    spelt = {piece.casefold(): piece for piece in known}
    for piece in wanted or ():
        if piece.casefold() not in spelt:
            raise DeadpanError(f"{corpus} has no piece '{piece}'. {suggest(piece, known)}")
    return [spelt[piece.casefold()] for piece in wanted or known]


def corpus_curves(
    name: str, local: StrPath | None = None, pieces: Sequence[str] | None = None, per: Per = "beat"
) -> dict[str, list[Curves]]:
    """The performances of each piece (all by default), from a local copy or else downloaded."""
    if name not in CORPORA:
        raise DeadpanError(f"There is no corpus '{name}'. {suggest(name, CORPORA)}")
    if name == MAZURKABL.name:
        if per != "beat":
            raise DeadpanError("MazurkaBL has values for beats only. Leave out --per.")
        mazurkas = MazurkaBL(local)
        return {piece: mazurkas.recordings(piece) for piece in _chosen(pieces, mazurkas.pieces, name)}
    takes = _vienna() if name == VIENNA.name else _asap()
    chosen = _chosen(pieces, list(dict.fromkeys(take.piece for take in takes)), name)
    load = partial(_piece, CORPORA[name], None if local is None else Path(local), per)
    groups = [[take for take in takes if take.piece == piece] for piece in chosen]
    return dict(zip(chosen, parallel_map(load, groups, "Aligning", threads=True), strict=True))
