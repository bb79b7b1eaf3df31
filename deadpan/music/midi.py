"""Reading and writing performances as Standard MIDI Files."""

import io
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import mido
import numpy as np

from deadpan.core.errors import DeadpanError
from deadpan.music.arrays import Floats
from deadpan.music.performance import Pedal, Performance

CONTROLLERS = {"sustain": 64, "sostenuto": 66, "soft": 67}
# About 0.1 ms: five samples at 48 kHz, yet few enough ticks for other libraries to load long takes.
TICKS_PER_SECOND = 9600


def _pair(events: list[tuple[float, int]], end_s: float) -> list[tuple[float, float, int]]:
    """One key's (time, velocity) events, where velocity 0 is a release, as (onset, offset, velocity)."""
    downs = [index for index, (_, velocity) in enumerate(events) if velocity]
    ups = [index for index, (_, velocity) in enumerate(events) if not velocity]
    if len(ups) != len(downs) or any(up < down for down, up in zip(downs, ups, strict=True)):
        # Pairing in turn would shift every later note, so the key's next event ends each one.
        ups = [down + 1 for down in downs]
    times = [time for time, _ in events] + [end_s]
    return [(times[down], times[up], events[down][1]) for down, up in zip(downs, ups, strict=True)]


def read_midi(path: Path) -> Performance:
    """All tracks and channels, in seconds from the start of the file."""
    try:
        messages = list(mido.MidiFile(file=io.BytesIO(path.read_bytes())))
    except (OSError, EOFError, ValueError, TypeError, mido.KeySignatureError) as error:
        raise DeadpanError(f"{path} cannot be read as MIDI ({error}). Export it again.") from None
    keys: dict[tuple[int, int], list[tuple[float, int]]] = defaultdict(list)
    controls: dict[int, list[tuple[float, int]]] = defaultdict(list)
    now = 0.0
    for message in messages:
        now += message.time
        if message.type in ("note_on", "note_off"):
            velocity = message.velocity if message.type == "note_on" else 0
            keys[message.channel, message.note].append((now, velocity))
        elif message.type == "control_change":
            controls[message.control].append((now, message.value))
    notes = sorted((on, pitch, off, v) for (_, pitch), key in keys.items() for on, off, v in _pair(key, now))
    onset, pitch, offset, velocity = np.array(notes).reshape(-1, 4).T
    sustain, sostenuto, soft = (Pedal(*np.array(controls[n]).reshape(-1, 2).T) for n in CONTROLLERS.values())
    return Performance(onset, offset, pitch, velocity, sustain, sostenuto, soft)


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
    played = playable(performance)
    events = []
    for on, off, pitch, velocity in zip(
        _ticks(played.onset_s), _ticks(played.offset_s), played.pitch, played.velocity, strict=True
    ):
        events.append((int(off), 0, "note_off", {"note": int(pitch)}))
        events.append((int(on), 2, "note_on", {"note": int(pitch), "velocity": int(velocity)}))
    for name, control in CONTROLLERS.items():
        pedal = getattr(played, name)
        for tick, value in zip(_ticks(pedal.time_s), pedal.value, strict=True):
            events.append((int(tick), 1, "control_change", {"control": control, "value": int(value)}))
    track = mido.MidiTrack([mido.MetaMessage("set_tempo", tempo=500_000)])
    previous = 0
    for tick, _, kind, fields in sorted(events, key=lambda event: event[:2]):
        track.append(mido.Message(kind, time=tick - previous, **fields))
        previous = tick
    buffer = io.BytesIO()
    mido.MidiFile(type=0, ticks_per_beat=TICKS_PER_SECOND // 2, tracks=[track]).save(file=buffer)
    return buffer.getvalue()
