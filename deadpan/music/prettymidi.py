"""Performances to and from pretty_midi objects."""

from dataclasses import replace

import numpy as np
import pretty_midi

from deadpan.core.errors import DeadpanError
from deadpan.music.midi import CONTROLLERS, TICKS_PER_SECOND
from deadpan.music.performance import Pedal, Performance


def to_pretty_midi(performance: Performance) -> pretty_midi.PrettyMIDI:
    piano = pretty_midi.Instrument(program=0)
    columns = (performance.velocity, performance.pitch, performance.onset_s, performance.offset_s)
    piano.notes = [pretty_midi.Note(*note) for note in zip(*(c.tolist() for c in columns), strict=True)]
    for name, number in CONTROLLERS.items():
        pedal = getattr(performance, name)
        events = zip(pedal.value.tolist(), pedal.time_s.tolist(), strict=True)
        piano.control_changes += [pretty_midi.ControlChange(number, *event) for event in events]
    midi = pretty_midi.PrettyMIDI(resolution=TICKS_PER_SECOND // 2, initial_tempo=120)
    midi.instruments.append(piano)
    return midi


def from_pretty_midi(midi: pretty_midi.PrettyMIDI, like: Performance | None) -> Performance:
    parts = [part for part in midi.instruments if not part.is_drum]
    notes = [(note.start, note.end, note.pitch, note.velocity) for part in parts for note in part.notes]
    onset, offset, pitch, velocity = np.array(notes).reshape(-1, 4).T
    changes = sorted((change for part in parts for change in part.control_changes), key=lambda c: c.time)
    sustain, sostenuto, soft = (
        Pedal(*np.array([(c.time, c.value) for c in changes if c.number == number]).reshape(-1, 2).T)
        for number in CONTROLLERS.values()
    )
    performance = Performance(onset, offset, pitch, velocity, sustain, sostenuto, soft)
    if like is None:
        return performance
    if len(like) != len(performance):
        raise DeadpanError(
            f"{len(performance)} notes cannot take the alignment of {len(like)}. "
            "Drop notes with Performance.select, before or after the conversion."
        )
    return replace(performance, score=like.score, score_index=like.score_index, gain_db=like.gain_db)
