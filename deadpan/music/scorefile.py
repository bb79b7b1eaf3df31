"""Reading scores: MusicXML, MIDI and match files."""

from pathlib import Path

import numpy as np

from deadpan.core import limits
from deadpan.core.errors import DeadpanError
from deadpan.music.matchfile import read_match
from deadpan.music.midi import note_ticks
from deadpan.music.musicxml import read_musicxml
from deadpan.music.score import Bars, Score, snap
from deadpan.music.smf import read_events

MUSICXML_SUFFIXES = (".musicxml", ".mxl", ".xml")
MIDI_SUFFIXES = (".mid", ".midi")
SCORE_SUFFIXES = (*MUSICXML_SUFFIXES, *MIDI_SUFFIXES, ".match")


def _midi_score(path: Path) -> Score:
    events = read_events(path)
    if events.division < 0:
        raise DeadpanError(f"{path} counts SMPTE frames, not beats, so it cannot be a score. Use MusicXML.")
    onset, pitch, offset, _ = note_ticks(events).T
    if not len(pitch):
        raise DeadpanError(f"{path} holds no notes.")
    end = offset.max() / events.division
    limits.require_within(path, len(pitch), limits.NOTES, "notes")
    metres = {0.0: [4, 4]} | {tick / events.division: metre for tick, *metre in events.metres.tolist()}
    changes = [change for change in metres if change < end or not change]
    signatures = [metres[change] for change in changes]
    bar = [4 * beats / unit for beats, unit in signatures]
    # Notation programs write a pick-up as one short bar in a metre of its own.
    pick_up = changes[1] if len(changes) > 1 and changes[1] <= bar[0] < bar[1] else 0
    if pick_up:
        changes, signatures = [0, *changes[2:]], signatures[1:]
    return Score(
        np.char.add("n", np.arange(len(pitch)).astype(str)),
        pitch,
        snap(onset / events.division - pick_up),
        snap((offset - onset) / events.division),
        np.zeros(len(pitch), dtype=int),
        Bars.regular([change - pick_up for change in changes], signatures, max(end - pick_up, 1), path),
    ).checked(path)


def read_score(path: Path) -> Score:
    """The notes of all parts, with every repeat taken. Ids in a score with repeats end in -1, -2 and so on."""
    suffix = path.suffix.lower()
    if suffix not in SCORE_SUFFIXES:
        raise DeadpanError(f"{path} is not a score. Use one of: {', '.join(SCORE_SUFFIXES)}.")
    if suffix == ".match":
        return read_match(path).score
    return _midi_score(path) if suffix in MIDI_SUFFIXES else read_musicxml(path)
