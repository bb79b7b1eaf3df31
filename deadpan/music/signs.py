"""A MusicXML score with what `Score` leaves out: its parts, and the signs and words of each, as played."""

from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from deadpan.core.errors import DeadpanError
from deadpan.music._partitura import reading
from deadpan.music.musicxml import read_document, unfolded
from deadpan.music.musicxml_parts import name_notes
from deadpan.music.repeats import read_signs
from deadpan.music.score import Score, snap
from deadpan.music.scorefile import MUSICXML_SUFFIXES

NOTE_SIGNS = {
    "accent": {"accent", "strong-accent"},
    "staccato": {"staccato", "staccatissimo", "spiccato"},
    "fermata": {"fermata"},
}
_HAIRPINS = {"<": "crescendo", ">": "diminuendo"}
_SIGN_COLUMNS = ["part", "measure", "offset", "text", "line"]
_NUDGE_QUARTERS = 0.5


@dataclass(frozen=True, eq=False)
class MarkedScore:
    """`notes` has a row for each note of `score`: `part` (an index into `parts`), `playing` (2 in a repeat)
    and `NOTE_SIGNS`. `signs` has `part`, `text`, `start` and, for slurs and hairpins, `end`, in quarters.
    """

    score: Score
    parts: tuple[str, ...]
    notes: pd.DataFrame
    signs: pd.DataFrame
    repeat_quarters: tuple[float, ...] = ()
    staves: tuple[int, ...] = (1,)


def _signs(element: Any, lyrics: bool) -> list[tuple[str, str]]:
    """Each sign's text and, for a slur or a hairpin, which line it starts or stops."""
    found = [
        (_HAIRPINS.get(sung.text, sung.text or ""), "") for sung in element.iterfind("lyric/text") if lyrics
    ]
    for sign in element.iter("dynamics", "words", "wedge", "slur"):
        kind, line = sign.get("type"), sign.tag + sign.get("number", "1")
        if sign.tag == "dynamics":
            found += [(mark.text or mark.tag, "") for mark in sign]
        elif sign.tag == "words":
            found.append((sign.text or "", ""))
        elif kind != "continue":
            found.append(("slur" if kind == "start" else kind, line))
    return found


def _written(root: Any, lyrics: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Notes, and signs by measure and quarters into it. Each note's id in `root` becomes its row."""
    notes: list[tuple[Any, ...]] = []
    signs: list[tuple[Any, ...]] = []
    for part, written in enumerate(root.findall("part")):
        divisions = 1.0
        for measure, elements in enumerate(written.findall("measure")):
            now = start = 0.0
            first_note, nudged = len(notes), []
            for element in elements:
                length = float(element.findtext("duration") or 0) / divisions
                if element.tag == "attributes":
                    divisions = float(element.findtext("divisions") or divisions)
                elif element.tag in ("backup", "forward"):
                    now += length if element.tag == "forward" else -length
                elif element.tag == "direction":
                    nudge = float(element.findtext("offset") or 0) / divisions
                    for sign in _signs(element, lyrics):
                        nudged += [len(signs)] * bool(nudge)
                        signs.append((part, measure, now + nudge, *sign))
                elif element.tag == "note":
                    if element.find("chord") is None:
                        start, now = now, now + length
                    tags = {sign.tag for sign in element.iterfind("notations//*")}
                    signs += [(part, measure, start, *sign) for sign in _signs(element, lyrics)]
                    marks = [bool(tags & names) for names in NOTE_SIGNS.values()]
                    notes.append((element.get("id"), part, start, *marks))
                    element.set("id", str(len(notes) - 1))
            # An offset is often only where the sign was dragged to, beside the note that it belongs to.
            for row in nudged:
                place, onsets = signs[row][2], [now, *(note[2] for note in notes[first_note:])]
                nearest = onsets[np.abs(np.subtract(onsets, place)).argmin()]
                if abs(nearest - place) <= _NUDGE_QUARTERS:
                    signs[row] = (part, measure, nearest, *signs[row][3:])
    return (
        pd.DataFrame(notes, columns=["id", "part", "offset", *NOTE_SIGNS]),
        pd.DataFrame(signs, columns=_SIGN_COLUMNS).astype({"part": int, "measure": int, "offset": float}),
    )


def _with_lengths(signs: pd.DataFrame, written_at: pd.Series) -> pd.DataFrame:
    """A line runs to the next stop of its number, as written. Without one its `length` is NaN."""
    signs = signs.assign(at=snap(written_at), begins=signs["text"] != "stop")
    lengths: dict[int, float] = {}
    lines = signs[signs["line"] != ""].sort_values(["at", "begins"], kind="stable")
    for (_, line), own in lines.groupby(["part", "line"]):
        waiting: dict[int, float] = {}
        idle = (-1, np.nan)
        for row, at, begins in own[["at", "begins"]].itertuples():
            if not begins:
                idle = (-1, np.nan) if waiting else (row, at)
                lengths |= {first: at - since for first, since in waiting.items()}
                waiting = {}
            elif row < idle[0] and at == idle[1]:
                lengths[row] = 0  # it stops where it starts
            else:
                # Slurs of several voices may share a number, but a hairpin that meets the next has lost its stop.
                waiting = {r: t for r, t in waiting.items() if t == at or line.startswith("slur")} | {row: at}
    return signs.assign(length=pd.Series(lengths, dtype=float))[signs["begins"]]


def _parts(root: Any) -> tuple[tuple[str, ...], tuple[int, ...]]:
    """Their names and numbers of staves. Two staves without a name of their own are a piano."""
    given = {
        entry.get("id"): " ".join(
            (entry.findtext("part-name") or entry.findtext(".//instrument-name") or "").split()
        )
        for entry in root.iter("score-part")
    }
    staves = tuple(int(part.findtext(".//staves") or 1) for part in root.findall("part"))
    names = (given.get(part.get("id"), "") for part in root.findall("part"))
    pairs = zip(names, staves, strict=True)
    return tuple("Piano" if name in ("", "MusicXML Part") and n == 2 else name for name, n in pairs), staves


def read_marked(path: Path, *, lyrics: bool = False) -> MarkedScore:
    """With `lyrics`, these count as signs too, where < and > start a hairpin."""
    if path.suffix.lower() not in MUSICXML_SUFFIXES:
        raise DeadpanError(f"{path} is not MusicXML, so it has no markings. Export the score as MusicXML.")
    with reading(path, "a score") as partitura:
        root = read_document(path)
        name_notes(root)
        (parts, staves), (notes, signs) = _parts(root), _written(root, lyrics)
        repeats = read_signs(max(root.findall("part"), key=lambda part: len(part.findall("measure"))))
        score, order, edges = unfolded(root, path, partitura)
    row, dash, playing = np.char.partition(score.id, "-").T
    notes = notes.iloc[row.astype(int)].reset_index(drop=True)
    notes["playing"] = np.where(dash == "", "1", playing).astype(int)
    played = pd.DataFrame({"measure": order, "edge": edges[:-1], "span": np.diff(edges)})
    spans = played.groupby("measure")["span"].first()
    signs = _with_lengths(signs, signs["measure"].map(spans.cumsum() - spans) + signs["offset"])
    signs = played.merge(signs, on="measure")
    signs["start"] = snap(np.maximum(signs["edge"] + signs["offset"], edges[0]))
    signs["end"] = snap(signs["start"] + signs["length"])
    turns = [repeats[now].forward or repeats[last].times > 0 for last, now in pairwise(order)]
    ids = np.char.add(notes["id"].to_numpy(str), np.char.add(dash, playing))
    return MarkedScore(
        replace(score, id=ids),
        parts,
        notes[["part", "playing", *NOTE_SIGNS]],
        signs.sort_values("start", kind="stable", ignore_index=True)[["part", "text", "start", "end"]],
        tuple(snap(played["edge"].iloc[1:][np.array(turns, bool)])),
        staves,
    )
