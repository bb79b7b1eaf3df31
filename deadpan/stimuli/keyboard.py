"""A MIDI keyboard: counting a pianist in, and capturing what is played."""

import math
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

import mido
import mido.sockets
import numpy as np

from deadpan.core import limits
from deadpan.core.errors import DeadpanError, suggest
from deadpan.music.midi import CONTROLLERS, DRUMS, TICKS_PER_SECOND
from deadpan.music.performance import PEDAL_DOWN
from deadpan.music.score import Bars
from deadpan.music.smf import file_bytes

_COUNTED_BARS = 2
# General MIDI's high and low wood blocks.
DOWNBEAT, BEAT = 76, 77
_POLL_S = 0.0005
# A last chord may ring this many times the closing silence, before it counts as a stuck key or pedal.
_RINGING = 5


@dataclass(frozen=True)
class CountIn:
    """Each click's time and key, and when the first note is due."""

    clicks: list[tuple[float, int]]
    entry_s: float

    @classmethod
    def before(cls, quarters: float, bars: Bars, bpm: float) -> CountIn:
        """Two bars, then on to the first note's beat; or to the next beat, for an upbeat between two."""
        bar = np.searchsorted(bars.end_quarters, quarters, side="right")
        start, beat = bars.start_quarters[bar], bars.beat_quarters[bar]
        beats = max(round((bars.end_quarters[bar] - start) / beat), 1)
        if beats in (6, 9, 12):
            beats, beat = beats // 3, beat * 3
        entry, beat_s = _COUNTED_BARS * beats + (quarters - start) / beat, float(beat * 60 / bpm)
        count = range(math.ceil(entry - 1e-4) + 1)
        return cls([(n * beat_s, BEAT if n % beats else DOWNBEAT) for n in count], float(entry * beat_s))


def port_names() -> dict[str, list[str]]:
    try:
        return {"inputs": mido.get_input_names(), "outputs": mido.get_output_names()}
    except Exception as error:  # each backend has exceptions of its own
        raise DeadpanError(
            f"This machine's MIDI ports cannot be listed ({error}). Check that deadpan is installed with its "
            "'record' extra, and the keyboard connected."
        ) from None


def _choose(wanted: str | None, names: list[str], kind: str, option: str) -> str:
    names = list(dict.fromkeys(names))
    fitting = [
        n for n in names if (wanted.casefold() in n.casefold() if wanted else "through" not in n.casefold())
    ]
    if wanted in names or len(fitting) == 1:
        return wanted if wanted in names else fitting[0]
    raise DeadpanError(
        f"{len(fitting)} MIDI {kind} fit. Name one with {option}. {suggest(wanted or '', names)}"
    )


@contextmanager
def open_ports(port: str | None, click_port: str | None, connect: str | None) -> Iterator[tuple[Any, Any]]:
    """The keyboard's input and the metronome's output. A port is named by any part of its name."""
    with ExitStack() as ports:
        try:
            if connect:
                keys = clicks = ports.enter_context(
                    mido.sockets.connect(*mido.sockets.parse_address(connect))
                )
            else:
                names = port_names()
                keys = ports.enter_context(
                    mido.open_input(_choose(port, names["inputs"], "inputs", "--port"))
                )
                output = _choose(click_port or port, names["outputs"], "outputs", "--click-port")
                clicks = ports.enter_context(mido.open_output(output))
        except (OSError, ValueError) as error:
            raise DeadpanError(f"The MIDI port {connect or port or ''} cannot be opened ({error}).") from None
        yield keys, clicks


@dataclass
class Capture:
    """One take as it arrives, on a clock that starts at the first click."""

    rows: list[list[int]] = field(default_factory=list)
    first_note_s: float | None = None
    last_note_s: float = 0
    held: set[int] = field(default_factory=set)
    pedalled: bool = False

    def hear(self, message: mido.Message, now_s: float) -> None:
        if message.type == "control_change":
            if message.control == CONTROLLERS["sustain"]:
                self.pedalled = message.value >= PEDAL_DOWN
        elif message.type not in ("note_on", "note_off") or (
            message.channel == DRUMS and message.note in (DOWNBEAT, BEAT)
        ):
            return  # a clock, or the metronome's echo
        elif message.type == "note_on" and message.velocity:
            self.held.add(message.note)
            self.first_note_s = now_s if self.first_note_s is None else self.first_note_s
            self.last_note_s = now_s
        else:
            self.held.discard(message.note)
            self.last_note_s = now_s
        self.rows.append([round(now_s * TICKS_PER_SECOND), *message.bytes()])

    def _over(self, now_s: float, silence_s: float) -> bool:
        if self.first_note_s is None:
            return False
        wait_s = silence_s * (_RINGING if self.held or self.pedalled else 1)
        return now_s - self.last_note_s > wait_s or now_s > limits.RENDERED_S

    def run(self, keys: Any, clicks: Any, count: CountIn, silence_s: float) -> None:
        """Until the playing stops or the port closes. What was heard stays here if this is interrupted."""
        while message := keys.poll():
            if message.type == "control_change":  # of what came before, only the pedals' state matters
                self.hear(message, 0)
        due, start = list(count.clicks), time.perf_counter()
        finishing = due[-1][0] > count.entry_s + 1e-3
        while True:
            while message := keys.poll():
                self.hear(message, time.perf_counter() - start)
            now_s = time.perf_counter() - start
            if keys.closed or self._over(now_s, silence_s):
                return
            if self.first_note_s is not None and not (finishing and len(due) == 1):
                due = []
            if due and now_s >= due[0][0]:
                key = due.pop(0)[1]
                clicks.send(mido.Message("note_on", channel=DRUMS, note=key, velocity=100))
                clicks.send(mido.Message("note_off", channel=DRUMS, note=key))
            time.sleep(_POLL_S)

    def midi(self) -> bytes:
        return file_bytes(np.array(self.rows), TICKS_PER_SECOND)
