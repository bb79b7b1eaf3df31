"""A score as played: repeats unfolded, ties joined, time in quarter notes from the first downbeat."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from deadpan.core import limits
from deadpan.core.errors import DeadpanError
from deadpan.music.arrays import Array, Floats, Ints, freeze


def snap(quarters: Array) -> Floats:
    """Round score times, so that tuplets reached by different sums compare equal."""
    return np.round(np.asarray(quarters, dtype=float), 6)


@dataclass(frozen=True, eq=False)
class Bars:
    """Bars in playing order. A repeated bar appears twice with one number; a pick-up is bar 0.

    `start_quarters` is where the bar's first beat falls, which for a pick-up is before its first note. An upbeat
    that has a number of its own shares it with the short bar before.
    """

    number: Ints
    start_quarters: Floats
    end_quarters: Floats
    beat_quarters: Floats

    def __post_init__(self) -> None:
        freeze(self, number=int, start_quarters=float, end_quarters=float, beat_quarters=float)

    @classmethod
    def regular(
        cls,
        changes: Sequence[float],
        metres: Sequence[Sequence[int]],
        end_quarters: float,
        name: object = "The score",
    ) -> Bars:
        """Full bars in each (numerator, denominator), from each change on. A change before 0 is a pick-up."""
        rows: list[tuple[float, float, float]] = []
        for start, stop, (beats, unit) in zip(changes, [*changes[1:], end_quarters], metres, strict=True):
            length = beats * 4 / unit
            limits.require_within(name, len(rows) + (stop - start) / length, limits.NOTES, "bars")
            starts = np.arange(-length if start < 0 else start, stop - 1e-6, length)
            limit = np.inf if stop == end_quarters else stop
            rows += [(first, min(first + length, limit), 4 / unit) for first in starts]
        first, last, beat = np.array(rows).T
        return cls(np.arange(len(rows)) + (first[0] >= 0), snap(first), snap(last), beat)

    @property
    def own_start_quarters(self) -> Floats:
        """Where each bar takes over from the one before."""
        return np.maximum(self.start_quarters, np.append(-np.inf, self.end_quarters[:-1]))

    def number_at(self, quarters: Array) -> Ints:
        index = np.searchsorted(self.end_quarters, quarters, side="right")
        return self.number[np.minimum(index, len(self.number) - 1)]


@dataclass(frozen=True, eq=False)
class Score:
    """One entry per note.

    A grace note has the onset of the note it leads to, and a `grace_rank` that counts back from it
    (1 is the last grace note). Other notes have rank 0. `ornamented` marks a note under a trill, turn,
    mordent or tremolo sign.
    """

    id: Array
    pitch: Ints
    onset_quarters: Floats
    duration_quarters: Floats
    grace_rank: Ints
    bars: Bars
    ornamented: Array = field(default_factory=lambda: np.zeros(0, dtype=bool))

    def __post_init__(self) -> None:
        if not len(self.ornamented):
            object.__setattr__(self, "ornamented", np.zeros(len(self.pitch)))
        freeze(
            self,
            id=str,
            pitch=int,
            onset_quarters=float,
            duration_quarters=float,
            grace_rank=int,
            ornamented=bool,
        )

    def __len__(self) -> int:
        return len(self.pitch)

    @property
    def offset_quarters(self) -> Floats:
        return snap(self.onset_quarters + self.duration_quarters)

    @property
    def written_id(self) -> Array:
        """Each id without its -1 or -2, and so the same in every playing of a repeat."""
        return np.array([re.sub(r"-\d+$", "", name) for name in self.id.tolist()])

    def select(self, which: Array) -> Score:
        """The notes picked by a mask or by indices."""
        return Score(
            self.id[which],
            self.pitch[which],
            self.onset_quarters[which],
            self.duration_quarters[which],
            self.grace_rank[which],
            self.bars,
            self.ornamented[which],
        )

    def checked(self, name: object) -> Score:
        """Itself, unless the file that it was read from describes something impossible."""
        bars = self.bars
        faults = {
            "a pitch beyond MIDI's range": ((self.pitch < 0) | (self.pitch > 127)).any(),
            "a note that ends before it begins": not (self.duration_quarters >= 0).all(),
            "a bar or beat of impossible length": not (
                (bars.beat_quarters > 0) & (bars.end_quarters >= bars.start_quarters)
            ).all(),
        }
        if fault := next((fault for fault, found in faults.items() if found), None):
            raise DeadpanError(f"{name} has {fault}. Export it again.")
        limits.require_within(name, np.abs(self.offset_quarters).max(), limits.NOTES, "quarter notes")
        beats = (bars.end_quarters - bars.start_quarters) / bars.beat_quarters
        limits.require_within(name, beats.sum(), limits.NOTES, "beats")
        return self

    def in_order(self) -> Score:
        return self.select(np.lexsort((self.pitch, -self.grace_rank, self.onset_quarters)))

    def merge_unisons(self) -> tuple[Score, Ints]:
        """One note, the longest, for each key that two voices strike together; and each old note's index."""
        keys = np.column_stack([self.onset_quarters, -self.grace_rank, self.pitch])
        _, first, index = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        longest = np.zeros(len(first))
        np.maximum.at(longest, index, self.duration_quarters)
        ornamented = np.bincount(index, self.ornamented) > 0
        return replace(self.select(first), duration_quarters=longest, ornamented=ornamented), index
