"""A performance as an immutable value: notes in seconds, pedal curves, and its alignment to a score."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from deadpan.core.errors import DeadpanError
from deadpan.music.arrays import Array, Floats, Ints, freeze
from deadpan.music.score import Bars, Score

if TYPE_CHECKING:
    import pandas as pd
    from pretty_midi import PrettyMIDI

EXTRA = -1
PEDAL_DOWN = 64
PEDALS = ("sustain", "sostenuto", "soft")


@dataclass(frozen=True, eq=False)
class Pedal:
    """A step function: MIDI `value` (0-127) holds from each `time_s`. It starts released."""

    time_s: Floats = field(default_factory=lambda: np.zeros(0))
    value: Ints = field(default_factory=lambda: np.zeros(0, dtype=int))

    def __post_init__(self) -> None:
        freeze(self, time_s=float, value=int)

    def at(self, time_s: Array | float) -> Ints:
        return np.append(0, self.value)[np.searchsorted(self.time_s, time_s, side="right")]

    def down_at(self, time_s: Array) -> Array:
        return self.at(time_s) >= PEDAL_DOWN

    def spans(self) -> tuple[Floats, Floats]:
        """When the pedal goes down, and when it comes up again (infinity if it never does)."""
        change = np.diff(np.concatenate([[0], self.value >= PEDAL_DOWN, [0]]))
        times = np.append(self.time_s, np.inf)
        return times[change == 1], times[change == -1]

    def warp(self, function: Callable[[Floats], Floats]) -> Pedal:
        return Pedal(function(self.time_s), self.value)

    def between(self, start_s: float, end_s: float) -> Pedal:
        """The curve from `start_s`, beginning in the state it had then, and released at `end_s`."""
        inside = (self.time_s > start_s) & (self.time_s < end_s)
        times = np.concatenate([[start_s], self.time_s[inside], [end_s]])
        values = np.concatenate([[self.at(start_s)], self.value[inside], [0]])
        moved = np.diff(values, prepend=0) != 0
        return Pedal(times[moved], values[moved])


@dataclass(frozen=True, eq=False)
class Performance:
    """Notes from key down to key up.

    Once aligned, `score_index` gives each note's place in `score`, or -1 for an extra note.
    `gain_db` is a change of level that a build applies to the rendered sound.
    Make a changed copy with `dataclasses.replace`.
    """

    onset_s: Floats
    offset_s: Floats
    pitch: Ints
    velocity: Ints
    sustain: Pedal = field(default_factory=Pedal)
    sostenuto: Pedal = field(default_factory=Pedal)
    soft: Pedal = field(default_factory=Pedal)
    score: Score | None = None
    score_index: Ints = field(default_factory=lambda: np.zeros(0, dtype=int))
    gain_db: float = 0.0

    def __post_init__(self) -> None:
        if self.score is None:
            object.__setattr__(self, "score_index", np.full(len(self.pitch), EXTRA))
        freeze(self, onset_s=float, offset_s=float, pitch=int, velocity=int, score_index=int)

    def __len__(self) -> int:
        return len(self.pitch)

    @property
    def aligned_score(self) -> Score:
        if self.score is None:
            raise DeadpanError("This performance has no score yet. Align it first.")
        return self.score

    @property
    def matched(self) -> Array:
        """A mask of the notes that are in the score."""
        return self.score_index != EXTRA

    def select(self, which: Array) -> Performance:
        """The notes picked by a mask or by indices, with the pedals unchanged."""
        fields = ("onset_s", "offset_s", "pitch", "velocity", "score_index")
        return replace(self, **{name: getattr(self, name)[which] for name in fields})

    def map_pedals(self, function: Callable[[Pedal], Pedal]) -> Performance:
        return replace(
            self, sustain=function(self.sustain), sostenuto=function(self.sostenuto), soft=function(self.soft)
        )

    def warp(self, function: Callable[[Floats], Floats]) -> Performance:
        """Move every note and pedal event through one increasing function of time."""
        moved = replace(self, onset_s=function(self.onset_s), offset_s=function(self.offset_s))
        return moved.map_pedals(lambda pedal: pedal.warp(function))

    def to_frame(self) -> pd.DataFrame:
        """`onset`, `offset` (seconds), `pitch` and `velocity`, in time order."""
        import pandas as pd

        columns = {
            "onset": self.onset_s,
            "offset": self.offset_s,
            "pitch": self.pitch,
            "velocity": self.velocity,
        }
        return pd.DataFrame(columns).sort_values(["onset", "pitch"], ignore_index=True)

    def to_json(self) -> str:
        """Everything, with the score and the alignment, to the last bit."""
        return json.dumps(asdict(self), default=np.ndarray.tolist, separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> Performance:
        data = json.loads(text)
        if score := data["score"]:
            data["score"] = Score(**score | {"bars": Bars(**score["bars"])})
        return cls(**data | {name: Pedal(**data[name]) for name in PEDALS})

    def to_pretty_midi(self) -> PrettyMIDI:
        """One piano, with the notes in this performance's order and the pedals as control changes."""
        from deadpan.music.prettymidi import to_pretty_midi

        return to_pretty_midi(self)

    @staticmethod
    def from_pretty_midi(midi: PrettyMIDI, *, like: Performance | None = None) -> Performance:
        """Every instrument but drums. If the notes are still those of `like`, in order, they keep its alignment."""
        from deadpan.music.prettymidi import from_pretty_midi

        return from_pretty_midi(midi, like)
