"""The takes that performer models learn from: MazurkaBL's, a study's, or those in a table of beats."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from deadpan.analysis.production.performers.data import Notes, Piece, Take
from deadpan.analysis.production.performers.mazurkas import mazurka_takes
from deadpan.analysis.production.performers.score_markings import placed, written_markings
from deadpan.analysis.production.style.labels import spelt
from deadpan.core.cells import as_labels, as_numbers, fault, fold
from deadpan.core.errors import DeadpanError, blaming, suggest
from deadpan.core.files import StrPath
from deadpan.core.progress import progress
from deadpan.core.tables import read_cells, respelt
from deadpan.music.corpora.mazurkabl import MAZURKABL, THESIS_PIECES, MazurkaBL
from deadpan.music.curves import Curves, score_events
from deadpan.music.score import Score
from deadpan.music.scorefile import read_score
from deadpan.stimuli.excerpts import load_takes
from deadpan.stimuli.sources import find_sources, score_file
from deadpan.study.folder import Study


class Playings(NamedTuple):
    """One piece's takes and, if it has a score, the part that they play and its file."""

    takes: list[Curves]
    score: Score | None
    file: Path | None


Played = dict[str, Playings]


@dataclass(frozen=True)
class Material:
    takes: list[Take]
    credit: str = ""
    simulated: bool = False


def _columns(path: Path, needed: Sequence[str], optional: Sequence[str]) -> pd.DataFrame:
    cells = respelt(read_cells(path), [*needed, *optional])
    for name in needed:
        if name not in cells:
            raise DeadpanError(f"{path} has no column '{name}'. It needs {', '.join(needed)}.")
        if (empty := cells[name] == "").any():
            raise fault(cells[name], empty, path, "is empty. Fill it in.")
    return cells


def _require_every_beat(take: Curves, first: Curves, rows: pd.Index) -> None:
    """A gap would pass for one long beat, and become the maximum that scales the whole take."""
    bars, steps, period = np.diff(take.bar), np.diff(take.beat), take.beat_period_s[:-1]
    step = pd.Series(steps[bars == 0]).median()
    unseen = (bars > 1) & ~np.isin(take.bar[:-1] + 1, take.bar)
    lacking = np.select(
        [bars == 0, unseen, (bars == 1) & (steps != step)],
        [steps / step - 1, take.beats_in_bar[:-1] / step, take.beat[1:] / step],
    )
    # An unplayed first ending also skips a number, but its beats take no time.
    lost = (lacking > 0.5) & (period > 0.75 * (1 + lacking) * np.median(period))
    if lost.any():
        raise DeadpanError(
            f"{take.name} lacks beats before row {rows[lost.argmax() + 1]}. Give every beat, or make the parts "
            "separate pieces. If none is missing, number the bars and beats as played."
        )
    if (
        len(take) == len(first)
        and (odd := (take.bar - take.bar[0] != first.bar - first.bar[0]) | (take.beat != first.beat)).any()
    ):
        raise DeadpanError(
            f"{take.name} parts from the bars and beats of {first.name} at row {rows[odd.argmax()]}. "
            "Every take of a piece needs the same beats."
        )


def _from_table(path: Path) -> Played:
    cells = _columns(path, ("piece", "performer", "time_s"), ("take", "loudness", "bar", "beat", "score"))
    if "score" not in cells and "bar" not in cells:
        raise DeadpanError(f"{path} needs a column 'bar' or a column 'score', to give the metre.")
    table = pd.DataFrame(
        {
            name: as_numbers(cells[name], path)
            for name in ("time_s", "loudness", "bar", "beat")
            if name in cells
        }
    )
    for name in table.columns.intersection(["bar", "beat"]):
        if (bad := table[name].isna()).any():
            raise fault(cells[name], bad, path, "is empty. Fill it in.")
    if "beat" in table and table["beat"].min() >= 1:
        table["beat"] -= 1
    labels = cells.reindex(columns=["piece", "performer", "take", "score"], fill_value="")
    keys = [as_labels(labels[name], path).astype(object).fillna(labels[name]) for name in labels.columns[:3]]
    played: Played = {}
    scores = cache(read_score)
    for (piece, performer, take), rows in table.groupby(keys, sort=False):
        name, file = "/".join(filter(None, (performer, piece, take))), labels.at[rows.index[0], "score"]
        written = path.parent / file if file else None
        takes, score, _ = played.setdefault(piece, Playings([], written and scores(written), written))
        if score:
            events = score_events(score, "beat")
            if len(events) != len(rows):
                raise DeadpanError(
                    f"{path}: {name} has {len(rows)} rows, but its score has {len(events)} beats."
                )
            rows = events.join(rows.filter(["time_s", "loudness"]).reset_index(drop=True))
        with blaming(path):
            takes.append(Curves.from_table(rows, name=name, piece=piece, performer=performer))
            if not score:
                _require_every_beat(takes[-1], takes[0], rows.index)
    return played


def _from_study(study: Study) -> Played:
    played: Played = {}
    sources = [source for excerpt in study.spec.excerpts for source in find_sources(study, excerpt)]
    for take in load_takes(study, sources):
        performer, excerpt = take.source.performer, take.source.excerpt
        name = f"{performer}/{excerpt}/{take.source.take}"
        curves = Curves.from_performance(take.performance, name=name, piece=excerpt, performer=performer)
        playings = Playings([], take.performance.score, score_file(study, excerpt))
        played.setdefault(excerpt, playings).takes.append(curves)
    return played


def _markings(path: Path, played: Played) -> dict[str, pd.DataFrame]:
    """A marking in a repeated bar counts at each playing, and one between beats at the beat before."""
    cells = _columns(path, ("piece", "bar", "marking"), ("beat",))
    beats = as_numbers(cells["beat"], path).fillna(1) if "beat" in cells else pd.Series(1, cells.index)
    names = {fold(name): name for name in played}
    found: dict[str, list[tuple[int, str]]] = {name: [] for name in played}
    for row, bar in as_numbers(cells["bar"], path).items():
        piece = cells.at[row, "piece"]
        if fold(piece) not in names:
            raise DeadpanError(f"{path}, row {row}: there is no piece '{piece}'. {suggest(piece, played)}")
        curves = played[names[fold(piece)]].takes[0]
        events = np.flatnonzero((curves.bar == bar) & (np.floor(curves.beat) == np.floor(beats[row]) - 1))
        if not len(events):
            raise DeadpanError(
                f"{path}, row {row}: {piece} has no beat {beats[row]:g} in bar {bar:g}. Beats count from 1."
            )
        found[curves.piece] += [(event, cells.at[row, "marking"]) for event in events]
    return {name: pd.DataFrame(rows, columns=["event", "marking"]) for name, rows in found.items()}


def pieces_of(played: Played, markings: StrPath | None) -> dict[str, Piece]:
    """Without a table of `markings`, each piece has those of its score."""
    if markings:
        words = _markings(Path(markings), played)
    else:
        read = cache(written_markings)
        words = {name: placed(read(p.file), p.score) for name, p in played.items() if p.file and p.score}
    return {
        name: Piece.of(
            takes[0],
            words.get(name),
            Notes.of(score, score_events(score, "beat")["quarters"].to_numpy()) if score else None,
        )
        for name, (takes, score, _) in played.items()
    }


def material(
    source: StrPath | None,
    data: StrPath | None,
    markings: StrPath | None,
    pieces: Sequence[str],
    without: str = "",
) -> Material:
    """From `source`, or else the thesis's recordings in MazurkaBL `without` one piece. `pieces` keeps only those."""
    if source is None:
        if markings:
            raise DeadpanError("--markings goes with your own performances. MazurkaBL has its own.")
        corpus = MazurkaBL(data)
        names = dict.fromkeys(spelt(pieces, THESIS_PIECES, "piece")) or [
            p for p in THESIS_PIECES if p != without
        ]
        takes = [
            t
            for name in progress(names, "Reading")
            for t in mazurka_takes(corpus, corpus.thesis_subset([name]))
        ]
        return Material(takes, f"Data: {MAZURKABL.citation} {MAZURKABL.licence}.")
    if data:
        raise DeadpanError(f"Give either {source} or --data, not both.")
    study = Study.open(source) if Path(source).is_dir() else None
    played = _from_study(study) if study else _from_table(Path(source))
    kept = spelt(pieces, played, "piece") or played
    # A table of markings may name any piece, whereas scores need reading only for those kept.
    known = pieces_of(played if markings else {name: played[name] for name in kept}, markings)
    with blaming(source):
        takes = [
            Take.of(curves, known[name]) for name in played if name in kept for curves in played[name].takes
        ]
    return Material(takes, simulated=bool(study and study.spec.simulated_performers))
