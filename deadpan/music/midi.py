"""Reading and writing performances as MIDI."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from deadpan.core import limits
from deadpan.music.arrays import Array, Floats, Ints
from deadpan.music.performance import Pedal, Performance
from deadpan.music.smf import CONTROL, NOTE_OFF, NOTE_ON, Events, file_bytes, read_events

CONTROLLERS = {"sustain": 64, "sostenuto": 66, "soft": 67}
DRUMS = 9
# About 0.1 ms: five samples at 48 kHz, yet few enough ticks for other libraries to load long takes.
TICKS_PER_SECOND = 9600
_ALL_NOTES_OFF = (120, 123)


def _pair(events: list[tuple[int, int]], end: int) -> list[tuple[int, int, int]]:
    """One key's (tick, velocity) events, where velocity 0 is a release, as (onset, offset, velocity)."""
    downs = [event for event in events if event[1]]
    ups = [tick for tick, velocity in events if not velocity]
    if len(ups) != len(downs) or any(up < down for (down, _), up in zip(downs, ups, strict=True)):
        # Pairing in turn would shift every later note. So a note ends at the next release or stroke,
        # but for a release at its own tick that the note before is still waiting for.
        ups, previous = [], 0
        padded = [*events, (end, 1), (end, 1)]
        for index, (tick, velocity) in enumerate(events):
            if velocity:
                ups.append(padded[index + 1 + bool(previous and padded[index + 1] == (tick, 0))][0])
            previous = velocity
    return [(down, up, velocity) for (down, velocity), up in zip(downs, ups, strict=True)]


def note_ticks(events: Events) -> Ints:
    """Rows of onset, pitch, offset and velocity, in that order of sorting."""
    status, number, value = events.messages[:, 1:].T
    kind, channel = status & 0xF0, status & 0x0F
    wanted = (kind <= NOTE_ON) | ((kind == CONTROL) & np.isin(number, _ALL_NOTES_OFF))
    if ((kind == NOTE_ON) & (value > 0) & (channel != DRUMS)).any():
        wanted &= channel != DRUMS  # a click track
    keys: dict[int, dict[int, list[tuple[int, int]]]] = defaultdict(lambda: defaultdict(list))
    for tick, byte, pitch, velocity in events.messages[wanted].tolist():
        if byte < CONTROL:
            keys[byte & 0x0F][pitch].append((tick, velocity if byte >= NOTE_ON else 0))
            continue
        for key in keys[byte & 0x0F].values():
            if key[-1][1]:
                key.append((tick, 0))
    notes = [
        (on, pitch, off, velocity)
        for keyboard in keys.values()
        for pitch, key in keyboard.items()
        for on, off, velocity in _pair(key, events.end_tick)
    ]
    return np.array(sorted(notes), dtype=np.int64).reshape(-1, 4)


def read_midi(path: Path) -> Performance:
    """All tracks and channels, in seconds from the start of the file."""
    events = read_events(path)
    tick, status, number, value = events.messages.T
    onset, pitch, offset, velocity = note_ticks(events).T
    offset_s = events.seconds(offset)
    limits.require_within(path, offset_s.max(initial=0), limits.TAKE_S, "s")
    moves = [(status & 0xF0 == CONTROL) & (number == control) for control in CONTROLLERS.values()]
    sustain, sostenuto, soft = (Pedal(events.seconds(tick[move]), value[move]) for move in moves)
    return Performance(events.seconds(onset), offset_s, pitch, velocity, sustain, sostenuto, soft)


def _ticks(seconds: Floats) -> Floats:
    return np.round(seconds * TICKS_PER_SECOND)


def playable(performance: Performance) -> Performance:
    """The performance as one keyboard can play it and a MIDI file can hold it.

    Times fall on ticks, every note lasts at least one, and a key is up before it is struck again.
    """
    on, off = _ticks(performance.onset_s), _ticks(performance.offset_s)
    for pitch in np.unique(performance.pitch):
        key = np.flatnonzero(performance.pitch == pitch)
        key = key[np.argsort(on[key], kind="stable")]
        count = np.arange(len(key))
        on[key] = np.maximum.accumulate(on[key] - count) + count
        off[key[:-1]] = np.minimum(off[key[:-1]], on[key[1:]])
    notes = replace(
        performance, onset_s=on / TICKS_PER_SECOND, offset_s=np.maximum(off, on + 1) / TICKS_PER_SECOND
    )
    return notes.map_pedals(lambda pedal: pedal.warp(lambda time: _ticks(time) / TICKS_PER_SECOND))


def midi_bytes(performance: Performance) -> bytes:
    """A one-track file. At one tick, releases come first, then pedals, then new notes."""

    def rows(seconds: Floats, status: int, first: Array | int, second: Array | int) -> Ints:
        return np.column_stack(np.broadcast_arrays(_ticks(seconds), status, first, second)).astype(np.int64)

    played = playable(performance)
    pedals = {control: getattr(played, name) for name, control in CONTROLLERS.items()}
    messages = np.vstack(
        [
            rows(played.offset_s, NOTE_OFF, played.pitch, 64),
            *(rows(pedal.time_s, CONTROL, control, pedal.value) for control, pedal in pedals.items()),
            rows(played.onset_s, NOTE_ON, played.pitch, played.velocity),
        ]
    )
    return file_bytes(messages[np.argsort(messages[:, 0], kind="stable")], TICKS_PER_SECOND)
