"""Standard MIDI Files through mido, with the bytes that it trips over mended first."""

import io
import re
import struct
from dataclasses import dataclass
from pathlib import Path

import mido
import numpy as np

from deadpan.core import limits
from deadpan.core.errors import DeadpanError
from deadpan.music.arrays import Array, Floats, Ints

NOTE_OFF, NOTE_ON, CONTROL = 0x80, 0x90, 0xB0
_DEFAULT_TEMPO = 500_000
_IGNORED = b"\xff\x7f"  # a sequencer's own event
_SYSEX = re.compile(rb"\xf0([\x01-\x7f])([\x00-\x7f]*\xf7)")
_KEY_OR_OFFSET = re.compile(rb"\xff(?:\x59(?=\x02)|\x54(?=\x05))")
_FAULTS = (OSError, ValueError, LookupError, mido.KeySignatureError)


@dataclass(frozen=True, eq=False)
class Events:
    """Every track's events in time order, as rows that start with their tick.

    `messages` go on with status and two data bytes, `tempi` with microseconds a quarter note, and
    `metres` with numerator and denominator. A negative `division` is SMPTE time.
    """

    division: int
    messages: Ints
    tempi: Ints
    metres: Ints
    end_tick: int

    def seconds(self, ticks: Array) -> Floats:
        if self.division < 0:
            frames = -(self.division >> 8)
            return ticks / ((30_000 / 1001 if frames == 29 else frames) * (self.division & 0xFF))
        starts, tempo = np.append(0, self.tempi[:, 0]), np.append(float(_DEFAULT_TEMPO), self.tempi[:, 1])
        elapsed = np.append(0, np.cumsum(np.diff(starts) * tempo[:-1]))
        at = np.searchsorted(starts, ticks, side="right") - 1
        return (elapsed[at] + (ticks - starts[at]) * tempo[at]) / (1e6 * self.division)


def _tracks_only(data: bytes) -> bytes:
    """The file without a wrapper, and without chunks of other kinds."""
    at = data.find(b"MThd", 0, 256)
    if at < 0:
        raise ValueError("it has no MIDI header" if data else "it is empty")
    length, kind, count, division = struct.unpack_from(">IHHh", data, at + 4)
    if not (division if division >= 0 else division & 0xFF):
        raise ValueError("its time division is 0")
    at += 8 + length
    tracks: list[bytes] = []
    while len(tracks) < count or data.startswith(b"MTrk", at):
        name, length = struct.unpack_from(">4sI", data, at)
        if at + 8 + length > len(data):
            raise EOFError
        if name == b"MTrk":
            tracks.append(data[at : at + 8 + length])
        at += 8 + length
    return struct.pack(">4sIHHh", b"MThd", 6, kind, len(tracks), division) + b"".join(tracks)


def _load(data: bytes) -> mido.MidiFile:
    # After system exclusive data mido loses the running status; after a meta event of one length it does not.
    def as_meta(sysex: re.Match[bytes]) -> bytes:
        size = len(sysex[2])
        return _IGNORED + bytes([size - 1]) + sysex[2][1:] if sysex[1][0] == size else sysex[0]

    data = _SYSEX.sub(as_meta, _tracks_only(data))
    try:
        return mido.MidiFile(file=io.BytesIO(data))
    except _FAULTS:  # an impossible key signature or SMPTE offset has no bearing on the notes
        return mido.MidiFile(file=io.BytesIO(_KEY_OR_OFFSET.sub(_IGNORED, data)))


def _in_order(rows: list[tuple[int, ...]], width: int) -> Ints:
    table = np.array(rows, dtype=np.int64).reshape(-1, width)
    return table[np.argsort(table[:, 0], kind="stable")]


def read_events(path: Path) -> Events:
    try:
        file = _load(limits.read_limited(path, limits.MIDI_MB))
    except (EOFError, struct.error, *_FAULTS) as error:
        cause = error if isinstance(error, _FAULTS) else "it is cut short"
        raise DeadpanError(f"{path} cannot be read as MIDI: {cause}. Copy or export it again.") from None
    messages: list[tuple[int, ...]] = []
    tempi: list[tuple[int, ...]] = []
    metres: list[tuple[int, ...]] = []
    tick = end = 0
    # Track by track, as mido's merging copies every message and knows neither type 2 nor SMPTE time.
    for track in file.tracks:
        tick = tick if file.type == 2 else 0
        for message in track:
            tick += message.time
            if message.type == "control_change":
                messages.append((tick, CONTROL | message.channel, message.control, message.value))
            elif message.type in ("note_on", "note_off"):
                status = NOTE_ON if message.type == "note_on" else NOTE_OFF
                messages.append((tick, status | message.channel, message.note, message.velocity))
            elif message.type == "set_tempo" and message.tempo:
                tempi.append((tick, message.tempo))
            elif message.type == "time_signature" and message.numerator and message.denominator <= 128:
                metres.append((tick, message.numerator, message.denominator))
        end = max(end, tick)
    return Events(file.ticks_per_beat, _in_order(messages, 4), _in_order(tempi, 2), _in_order(metres, 3), end)


def file_bytes(messages: Ints, ticks_per_second: int) -> bytes:
    """A one-track file at 120 BPM, from rows of tick, status and two data bytes in time order."""
    delta = np.diff(messages[:, 0], prepend=0)
    if (delta < 0).any() or (messages[:, 2:] >> 7).any():
        raise DeadpanError("MIDI cannot hold a time before 0, or a pitch, velocity or pedal outside 0-127.")
    track = mido.MidiTrack([mido.MetaMessage("set_tempo", tempo=_DEFAULT_TEMPO)])
    track += map(mido.Message.from_bytes, messages[:, 1:].tolist(), delta.tolist(), strict=True)
    buffer = io.BytesIO()
    mido.MidiFile(type=0, ticks_per_beat=ticks_per_second // 2, tracks=[track]).save(file=buffer)
    return buffer.getvalue()
