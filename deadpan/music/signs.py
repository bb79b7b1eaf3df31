"""A MusicXML score with what `Score` leaves out: its parts, and the signs and words of each, as played."""

from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from deadpan.core.errors import DeadpanError
from deadpan.music._partitura import reading
from deadpan.music.musicxml import document_score, read_document
from deadpan.music.repeats import playing_order, read_signs
from deadpan.music.score import Score, snap
from deadpan.music.scorefile import MUSICXML_SUFFIXES

NOTE_SIGNS = {
    "accent": {"accent", "strong-accent"},
    "staccato": {"staccato", "staccatissimo", "spiccato"},
    "fermata": {"fermata"},
}
_HAIRPINS = {"<": "crescendo", ">": "diminuendo"}
_SIGN_COLUMNS = ["part", "measure", "offset", "text", "line"]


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
    """Notes and signs by measure and quarters into it. Each note's id in `root` becomes its row."""
    notes: list[tuple[Any, ...]] = []
    signs: list[tuple[Any, ...]] = []
    for part, written in enumerate(root.findall("part")):
        divisions = 1.0
        for measure, elements in enumerate(written.findall("measure")):
            now = start = 0.0
            for element in elements:
                length = float(element.findtext("duration") or 0) / divisions
                if element.tag == "attributes":
                    divisions = float(element.findtext("divisions") or divisions)
                elif element.tag in ("backup", "forward"):
                    now += length if element.tag == "forward" else -length
                elif element.tag == "direction":
                    signs += [(part, measure, now, *sign) for sign in _signs(element, lyrics)]
                elif element.tag == "note":
                    if element.find("chord") is None:
                        start, now = now, now + length
                    tags = {sign.tag for sign in element.iterfind("notations//*")}
                    signs += [(part, measure, start, *sign) for sign in _signs(element, lyrics)]
                    marks = [bool(tags & names) for names in NOTE_SIGNS.values()]
                    notes.append((element.get("id", f"n{len(notes)}"), part, measure, start, *marks))
                    element.set("id", str(len(notes) - 1))
    return (
        pd.DataFrame(notes, columns=["id", "part", "measure", "offset", *NOTE_SIGNS]),
        pd.DataFrame(signs, columns=_SIGN_COLUMNS).astype({"part": int, "measure": int, "offset": float}),
    )


def _paired(signs: pd.DataFrame) -> pd.DataFrame:
    """A line ends at the next stop of its number. One with no stop has no end."""
    signs = signs.assign(begins=signs["text"] != "stop").sort_values(["start", "begins"], kind="stable")
    stops = signs["start"].where(~signs["begins"] & (signs["line"] != ""))
    signs["end"] = stops.groupby([signs["part"], signs["line"]]).bfill()
    return signs.loc[signs["begins"], ["part", "text", "start", "end"]].reset_index(drop=True)


def _part_names(root: Any) -> tuple[str, ...]:
    names = {
        entry.get("id"): " ".join(
            (entry.findtext("part-name") or entry.findtext(".//instrument-name") or "").split()
        )
        for entry in root.iter("score-part")
    }
    return tuple(names.get(part.get("id"), "") for part in root.findall("part"))


def read_marked(path: Path, *, lyrics: bool = False) -> MarkedScore:
    """With `lyrics`, these count as signs too, where < and > start a hairpin."""
    if path.suffix.lower() not in MUSICXML_SUFFIXES:
        raise DeadpanError(f"{path} is not MusicXML, so it has no markings. Export the score as MusicXML.")
    with reading(path, "a score") as partitura:
        root = read_document(path)
        parts, (notes, signs) = _part_names(root), _written(root, lyrics)
        repeats = read_signs(max(root.findall("part"), key=lambda part: len(part.findall("measure"))))
        score = document_score(root, path, partitura)
    row, dash, playing = np.char.partition(score.id, "-").T
    notes = notes.iloc[row.astype(int)].reset_index(drop=True)
    notes["playing"] = np.where(dash == "", "1", playing).astype(int)
    played = pd.DataFrame({"measure": playing_order(repeats)})
    played["playing"] = played.groupby("measure").cumcount() + 1
    edges = (score.onset_quarters - notes["offset"]).groupby([notes["measure"], notes["playing"]]).median()
    played = played.join(edges.rename("edge"), on=["measure", "playing"])
    # A sign in a bar where no note begins takes effect at the next barline that has one.
    played["struck"], played["edge"] = played["edge"].notna(), played["edge"].bfill()
    played["edge"] = played["edge"].fillna(score.offset_quarters.max())
    signs = played.merge(signs, on="measure")
    signs["start"] = snap(signs["edge"] + signs["offset"] * signs["struck"])
    order = played["measure"].to_numpy()
    turns = [repeats[now].forward or repeats[last].times > 0 for last, now in pairwise(order)]
    ids = np.char.add(notes["id"].to_numpy(str), np.char.add(dash, playing))
    return MarkedScore(
        replace(score, id=ids),
        parts,
        notes[["part", "playing", *NOTE_SIGNS]],
        _paired(signs),
        tuple(played["edge"].iloc[1:][np.array(turns, bool)]),
    )
