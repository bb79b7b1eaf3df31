"""Reading scores: MusicXML, MIDI and match files."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from deadpan.core.errors import DeadpanError
from deadpan.music._partitura import reading
from deadpan.music.matchfile import read_match
from deadpan.music.score import Bars, Score, snap

MUSICXML_SUFFIXES = (".musicxml", ".mxl", ".xml")
MIDI_SUFFIXES = (".mid", ".midi")
SCORE_SUFFIXES = (*MUSICXML_SUFFIXES, *MIDI_SUFFIXES, ".match")


def _bars(part: Any) -> Bars:
    rows: list[list[float]] = []
    for measure in part.measures:
        start, end = part.quarter_map([measure.start.t, measure.end.t])
        beats, beat_type = part.time_signature_map(measure.start.t)[:2]
        name = str(measure.name or measure.number)
        if not rows and start < 0:
            rows.append([0, end - beats * 4 / beat_type, end, 4 / beat_type])
        elif rows and not name.isdigit():
            rows[-1][2] = end  # the unnumbered rest of a bar that a repeat sign splits
        else:
            rows.append([int(name) if name.isdigit() else 1, start, end, 4 / beat_type])
    number, start, end, beat = np.array(rows).T
    if len(rows) > 1 and start[0] < 0 and number[1] == 2:
        number = np.maximum(number - 1, 0)  # the file counts its pick-up as bar 1
    return Bars(number, snap(start), snap(end), beat)


def _notes(part: Any, grace_class: Any) -> list[tuple[str, int, float, float, int]]:
    rows = []
    graces: Counter[tuple[int, int]] = Counter()
    for note in sorted(part.notes_tied, key=lambda note: -(note.doc_order or 0)):
        rank = 0
        if isinstance(note, grace_class):
            graces[note.start.t, note.voice] += 1
            rank = graces[note.start.t, note.voice]
        rows.append((note.id, note.midi_pitch, note.start.t, note.start.t + note.duration_tied, rank))
    if not rows:
        return []
    ids, pitch, start, end, ranks = zip(*rows, strict=True)
    return list(zip(ids, pitch, part.quarter_map(start), part.quarter_map(end), ranks, strict=True))


def read_score(path: Path) -> Score:
    """The notes of all parts, with every repeat taken. Ids of repeated notes end in -1, -2 and so on."""
    suffix = path.suffix.lower()
    if suffix not in SCORE_SUFFIXES:
        raise DeadpanError(f"{path} is not a score. Use one of: {', '.join(SCORE_SUFFIXES)}.")
    if suffix == ".match":
        return read_match(path).score
    with reading(path, "a score") as partitura:
        if suffix in MIDI_SUFFIXES:
            parts = partitura.load_score_midi(path, quiet=True).parts
        else:
            parts = partitura.load_musicxml(path, force_note_ids="keep", quiet=True).parts
        parts = [partitura.score.unfold_part_maximal(part) if part.repeats else part for part in parts]
        rows = [row for part in parts for row in _notes(part, partitura.score.GraceNote)]
        if not rows:
            raise DeadpanError(f"{path} holds no notes.")
        ids, pitch, onset, offset, rank = map(np.array, zip(*rows, strict=True))
        bars = _bars(max(parts, key=lambda part: len(part.measures)))
    return Score(ids, pitch, snap(onset), snap(offset - onset), rank, bars).in_order()
