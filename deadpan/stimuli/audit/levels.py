"""Whether the instrument gets louder with every step in velocity."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from deadpan.music.performance import Performance
from deadpan.stimuli.instruments.base import Instrument

_NOTE_S = 0.15
# Less than this is rounding in the synthesiser, and far below what anyone hears.
_DROP_DB = 0.2


@dataclass(frozen=True)
class Drop:
    pitch: int
    softer: int
    harder: int
    drop_db: float


def level_drop(instrument: Instrument, performances: Sequence[Performance]) -> Drop | None:
    """The worst case of a harder stroke sounding quieter, over the velocities in use at five typical pitches."""
    velocities = np.unique(np.concatenate([performance.velocity for performance in performances])).tolist()
    played = np.concatenate([performance.pitch for performance in performances])
    frames, drops = round(_NOTE_S * instrument.rate), []

    def power(pitch: int, velocity: int) -> float:
        note = np.zeros((frames, 2), dtype=np.float32)
        instrument.add_note(note, pitch, velocity, frames)
        return max(float(np.square(note).sum()), 1e-20)

    for pitch in np.unique(np.percentile(played, [10, 30, 50, 70, 90], method="nearest")).tolist():
        level_db = 10 * np.log10([power(pitch, velocity) for velocity in velocities])
        at = int((np.maximum.accumulate(level_db) - level_db).argmax())
        peak = int(level_db[: at + 1].argmax())
        drops.append(Drop(pitch, velocities[peak], velocities[at], float(level_db[peak] - level_db[at])))
    worst = max(drops, key=lambda drop: drop.drop_db)
    return worst if worst.drop_db > _DROP_DB else None
