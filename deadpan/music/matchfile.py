"""Match files, versions 1.0.0 and 5.0: a score, and which played note is which written note."""

import re
import tempfile
from collections import Counter
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from deadpan.core import limits
from deadpan.core.errors import DeadpanError
from deadpan.music._partitura import reading
from deadpan.music.arrays import Array, Floats, Ints
from deadpan.music.performance import EXTRA, Performance
from deadpan.music.score import Bars, Score, snap

_TOLERANCE_S = 0.005
# Programs differ over a few irregular ties, so a match file may name notes that are tied here.
_UNKNOWN_SHARE = 0.02
_NEEDED = ("info(", "scoreprop(timeSignature", "meta(timeSignature", "snote(")


@dataclass(frozen=True, eq=False)
class Match:
    """The score, and the id, pitch and onset of each note that was played as written."""

    path: Path
    score: Score
    score_id: Array
    pitch: Ints
    onset_s: Floats


def _score(parsed: Any, path: Path) -> Score:
    notes = parsed.snotes
    if parsed.info("matchFileVersion") < (1, 0, 0):
        # Its lines are in no order; the ids give the one that grace notes need.
        notes = sorted(
            notes, key=lambda note: [int(number) for number in re.findall(r"\d+", str(note.Anchor))]
        )
    on, off = np.array([[note.OnsetInBeats, note.OffsetInBeats] for note in notes]).T
    stated = {beat: [metre.numerator, metre.denominator] for beat, _, metre in parsed.time_signatures}
    changes = sorted(stated)
    metres = [stated[change] for change in changes]
    knots = np.array([min(on.min(), changes[0]), *changes[1:], max(off.max(), changes[-1]) + 1])
    knot_quarters = np.append(0, np.cumsum(np.diff(knots) * [4 / unit for _, unit in metres]))
    knot_quarters -= np.interp(0, knots, knot_quarters)
    onset, offset = (snap(np.interp(beats, knots, knot_quarters)) for beats in (on, off))

    rank, later = np.zeros(len(notes), dtype=int), Counter[tuple[float, str]]()
    for index in reversed(range(len(notes))):
        marks = notes[index].ScoreAttributesList or [""]
        if "grace" in marks or on[index] == off[index]:
            later[onset[index], marks[0]] += 1
            rank[index] = later[onset[index], marks[0]]
    return Score(
        np.array([str(note.Anchor) for note in notes]),
        np.array([note.MidiPitch for note in notes]),
        onset,
        snap(offset - onset),
        rank,
        Bars.regular(knot_quarters[:-1].tolist(), metres, knot_quarters[-1], path),
        np.array(["trill" in str(note.ScoreAttributesList) for note in notes]),
    ).in_order()


def read_match(path: Path) -> Match:
    # Only the names in the header can be other than ASCII, and they are not used.
    text = limits.read_limited(path, limits.SCORE_MB).decode("utf-8-sig", errors="replace")
    # Pedal lines are most of a file and of the time to read it, and the take has the pedals.
    lines = list(dict.fromkeys(line for line in text.splitlines() if line.startswith(_NEEDED)))
    written = sum(line.startswith("snote(") for line in lines)
    limits.require_within(path, written, limits.NOTES, "notes")
    with reading(path, "a match file") as partitura, tempfile.TemporaryDirectory() as folder:
        if not written:
            raise ValueError("it holds no score notes")
        short = Path(folder, "notes.match")
        short.write_text("\n".join(lines), encoding="ascii", errors="replace")
        with redirect_stdout(None):
            parsed = partitura.io.importmatch.load_matchfile(short)
        if len(parsed.snotes) < written:
            raise ValueError(f"{written - len(parsed.snotes)} of its notes are damaged")
        tick_s = parsed.info("midiClockRate") / parsed.info("midiClockUnits") / 1e6
        pairs = parsed.note_pairs
        return Match(
            path,
            _score(parsed, path).checked(path),
            np.array([str(note.Anchor) for note, _ in pairs]),
            np.array([played.MidiPitch for _, played in pairs]),
            np.array([played.Onset * tick_s for _, played in pairs]),
        )


def apply_match(take: Performance, match: Match, score: Score) -> Performance:
    """Align `take` to `score` as the match file says."""
    # Some match files number the first playing of a note even where there is no second.
    position = {note_id.removesuffix("-1"): index for index, note_id in enumerate(score.id.tolist())}
    keys = {pitch: np.flatnonzero(take.pitch == pitch) for pitch in set(match.pitch.tolist())}
    score_index = np.full(len(take), EXTRA)
    index = np.array([position.get(name.removesuffix("-1"), EXTRA) for name in match.score_id.tolist()])
    if (index == EXTRA).sum() > _UNKNOWN_SHARE * len(index):
        raise DeadpanError(
            f"{match.path} names notes that the score lacks, such as '{match.score_id[index.argmin()]}'. Use "
            "the score it was made from, or use the match file itself as the score."
        )
    for written, pitch, onset in zip(index, match.pitch, match.onset_s, strict=True):
        distance = np.abs(take.onset_s[keys[pitch]] - onset)
        if distance.min(initial=np.inf) > _TOLERANCE_S:
            raise DeadpanError(
                f"{match.path} has pitch {pitch} at {onset:.3f} s, which the take lacks. "
                "Name this take's own match file, or none."
            )
        score_index[keys[pitch][distance.argmin()]] = written
    return replace(take, score=score, score_index=score_index)
