"""Match files: a score, and which played note is which written note."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from deadpan.core.errors import DeadpanError
from deadpan.music._partitura import reading
from deadpan.music.arrays import Array, Floats, Ints
from deadpan.music.performance import EXTRA, Performance
from deadpan.music.score import Bars, Score, snap

_TOLERANCE_S = 0.005


@dataclass(frozen=True, eq=False)
class Match:
    """The score, and the id, pitch and onset of each note that was played as written."""

    path: Path
    score: Score
    score_id: Array
    pitch: Ints
    onset_s: Floats


def _score(parsed: Any) -> Score:
    notes = parsed.snotes
    beats = np.array([note.OnsetInBeats for note in notes])
    changes = np.array([change for change, _, _ in parsed.time_signatures])
    metres = [metre for _, _, metre in parsed.time_signatures]
    unit = np.array([4 / metre.denominator for metre in metres])
    knots = np.append(changes, max(note.OffsetInBeats for note in notes) + 1)
    knot_quarters = np.append(0, np.cumsum(np.diff(knots) * unit))
    knot_quarters -= np.interp(0, knots, knot_quarters)
    onset = snap(np.interp(beats, knots, knot_quarters))

    starts, lengths, units = [], [], []
    for start, stop, metre, beat in zip(knot_quarters, knot_quarters[1:], metres, unit, strict=False):
        length = metre.numerator * beat
        for bar_start in np.arange(-length if start < 0 else start, stop - 1e-6, length):
            starts.append(bar_start)
            lengths.append(length)
            units.append(beat)
    numbers = np.arange(len(starts)) + (starts[0] >= 0)
    bars = Bars(numbers, snap(np.array(starts)), snap(np.add(starts, lengths)), np.array(units))

    rank = np.zeros(len(notes), dtype=int)
    seen: dict[tuple[float, str], int] = {}
    for index in reversed(range(len(notes))):
        attributes = notes[index].ScoreAttributesList
        if "grace" in attributes or notes[index].OffsetInBeats == notes[index].OnsetInBeats:
            run = (onset[index], attributes[0])
            rank[index] = seen[run] = seen.get(run, 0) + 1
    offset = np.interp([note.OffsetInBeats for note in notes], knots, knot_quarters)
    ids = np.array([str(note.Anchor) for note in notes])
    return Score(
        ids, np.array([n.MidiPitch for n in notes]), onset, snap(offset - onset), rank, bars
    ).in_order()


def read_match(path: Path) -> Match:
    with reading(path, "a match file") as partitura:
        parsed = partitura.io.importmatch.load_matchfile(path)
        tick_s = parsed.info("midiClockRate") / parsed.info("midiClockUnits") / 1e6
        pairs = parsed.note_pairs
        return Match(
            path,
            _score(parsed),
            np.array([str(written.Anchor) for written, _ in pairs]),
            np.array([played.MidiPitch for _, played in pairs]),
            np.array([played.Onset * tick_s for _, played in pairs]),
        )


def apply_match(take: Performance, match: Match, score: Score) -> Performance:
    """Align `take` to `score` as the match file says."""
    position = {note_id: index for index, note_id in enumerate(score.id)}
    score_index = np.full(len(take), EXTRA)
    for note_id, pitch, onset in zip(match.score_id, match.pitch, match.onset_s, strict=True):
        if note_id not in position:
            raise DeadpanError(
                f"{match.path} names the note '{note_id}', which the score lacks. Use the score it was "
                "made from, or use the match file itself as the score."
            )
        distance = np.where(take.pitch == pitch, np.abs(take.onset_s - onset), np.inf)
        if distance.min(initial=np.inf) > _TOLERANCE_S:
            raise DeadpanError(
                f"{match.path} has pitch {pitch} at {onset:.3f} s, which the take lacks. "
                "Name this take's own match file, or none."
            )
        score_index[distance.argmin()] = position[note_id]
    return replace(take, score=score, score_index=score_index)
