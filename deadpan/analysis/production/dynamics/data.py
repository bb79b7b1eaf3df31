"""A piece as the models see it: its basis functions, and each performance's curves at the same events."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from deadpan.analysis.production.dynamics.basis import basis_functions
from deadpan.analysis.production.targets import Target
from deadpan.core.errors import DeadpanError
from deadpan.music.arrays import Array, Floats
from deadpan.music.curves import Curves
from deadpan.music.signs import MarkedScore

_FEWEST_EVENTS = 8
_OPENING_NOTES, _RUN_NOTES = 64, 12


@dataclass(frozen=True, eq=False)
class Played:
    """One performance, with a value for each event of its piece. NaN is unknown. `sound` is audio or MIDI."""

    name: str
    time_s: Floats
    loudness: Floats
    log_bpm: Floats
    sound: Path | None = None

    @classmethod
    def of(cls, curves: Curves) -> Played:
        """Doubtful events are left out, and so is the tempo into them."""
        loudness = np.where(curves.doubtful, np.nan, curves.loudness)
        return cls(
            curves.name,
            curves.time_s,
            loudness,
            np.where(curves.doubtful_tempo, np.nan, np.log(curves.tempo_bpm)),
        )

    def only(self, events: Array) -> Played:
        """Unknown outside a mask."""
        loudness, log_bpm = np.where(events, [self.loudness, self.log_bpm], np.nan)
        return replace(self, loudness=loudness, log_bpm=log_bpm)

    def curve(self, target: Target) -> Floats:
        return self.loudness if target == "loudness" else self.log_bpm

    def standardised(self, target: Target) -> Floats:
        values = self.curve(target)
        if (known := np.isfinite(values).sum()) < _FEWEST_EVENTS:
            raise DeadpanError(
                f"{self.name} has a {target} at only {known} events. Check that it is of this score, or leave it out."
            )
        if np.nanstd(values) < 1e-3 * (target == "tempo") + 1e-9:
            raise DeadpanError(f"The {target} of {self.name} never changes, so there is nothing to model.")
        return (values - np.nanmean(values)) / np.nanstd(values)


@dataclass(frozen=True, eq=False)
class Piece:
    """`events` has `quarters`, `bar`, `beat` and `position_beats`; `basis` and `together` share its rows."""

    name: str
    marked: MarkedScore
    events: pd.DataFrame
    basis: pd.DataFrame
    together: pd.DataFrame
    played: Sequence[Played] = ()
    remarks: Sequence[str] = ()

    @classmethod
    def of(cls, name: str, marked: MarkedScore, classes: Sequence[str], events: pd.DataFrame) -> Piece:
        return cls(name, marked, events, *basis_functions(marked, classes, events))

    @cached_property
    def _runs(self) -> set[bytes]:
        pitch = self.marked.score.pitch.astype(np.uint8).tobytes()
        return {pitch[at : at + _RUN_NOTES] for at in range(max(len(pitch) - _RUN_NOTES, 0) + 1)}

    def _is_like(self, other: Piece) -> bool:
        one, two = (piece.marked.score.pitch[:_OPENING_NOTES] for piece in (self, other))
        fewer = min(len(self._runs), len(other._runs))
        return np.array_equal(one, two) or len(self._runs & other._runs) > fewer / 2

    def others(self, pieces: Sequence[Piece]) -> list[Piece]:
        """What a prediction of this piece may learn from: not another version of it, or the whole of an excerpt."""
        found = [piece for piece in pieces if not self._is_like(piece)]
        if not found:
            raise DeadpanError(f"A prediction of {self.name} is learnt from other pieces. Give at least one.")
        return found

    def mean(self, target: Target) -> Floats:
        """The performances' mean curve. Fitting it is fitting them all, at the cost of one."""
        return pd.DataFrame([played.standardised(target) for played in self.played]).mean().to_numpy()
