"""Pieces and takes as the models see them: one row a beat."""

from dataclasses import dataclass
from functools import cached_property

import joblib
import numpy as np
import pandas as pd

from deadpan.analysis.production.performers.words import classify
from deadpan.analysis.production.targets import TARGETS, Target
from deadpan.core.errors import DeadpanError
from deadpan.music.arrays import Array, Floats, Ints
from deadpan.music.curves import Curves
from deadpan.music.score import Score

OTHER: dict[Target, Target] = {"tempo": "loudness", "loudness": "tempo"}
UNITS_A_BEAT = 12
# The best models keep a covariance between every two beats of a piece.
MOST_BEATS = 3000


@dataclass(frozen=True, eq=False)
class Notes:
    """A score's notes in order of onset and pitch, timed in beats from the piece's first. No grace notes."""

    onset_beats: Floats
    duration_beats: Floats
    pitch: Ints

    @classmethod
    def of(cls, score: Score, beat_quarters: Floats) -> Notes:
        """`beat_quarters` is where each beat falls in the score."""
        edges = np.append(beat_quarters, 2 * beat_quarters[-1] - beat_quarters[-2])
        inside = (score.onset_quarters >= edges[0]) & (score.onset_quarters < edges[-1])
        notes = score.select(inside & (score.grace_rank == 0)).in_order()
        onset, offset = (
            np.interp(quarters, edges, np.arange(len(edges)))
            for quarters in (notes.onset_quarters, notes.offset_quarters)
        )
        return cls(onset, offset - onset, notes.pitch)

    def skyline(self) -> Array:
        """A mask of the melody: each onset's highest note, unless a higher one is still sounding."""
        melody, held_until = np.zeros(len(self.pitch), bool), np.zeros(129)
        highest = np.append(np.diff(self.onset_beats) > 0, True)
        for index, (onset, pitch) in enumerate(zip(self.onset_beats, self.pitch, strict=True)):
            melody[index] = highest[index] and held_until[pitch + 1 :].max() < onset + 1e-4
            held_until[pitch] = max(held_until[pitch], onset + self.duration_beats[index])
        return melody


@dataclass(frozen=True, eq=False)
class Piece:
    """`beat` counts from 0 at each barline. `markings` is as `words.classify` gives it."""

    name: str
    beat: Floats
    beats_in_bar: Floats
    markings: pd.DataFrame
    notes: Notes | None = None

    @classmethod
    def of(cls, curves: Curves, markings: pd.DataFrame | None = None, notes: Notes | None = None) -> Piece:
        """The piece that `curves` plays. `markings` has `event` (a beat, from 0) and `marking`."""
        if len(curves) > MOST_BEATS:
            raise DeadpanError(f"{curves.piece} has over {MOST_BEATS} beats. Split it into sections.")
        given = pd.DataFrame({"event": [], "marking": []}) if markings is None else markings
        return cls(curves.piece, curves.beat, curves.beats_in_bar, classify(given), notes)

    def __len__(self) -> int:
        return len(self.beat)

    # Copies are equal, so that a worker works out a piece's cues once for all its jobs.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, Piece) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    @cached_property
    def metre(self) -> Floats:
        """From -1 on a bar's first beat to 1 on its last."""
        return 2 * self.beat / np.maximum(self.beats_in_bar - 1, 1) - 1

    @cached_property
    def rhythm(self) -> Floats:
        """(beat, 12): 1 where a note of the melody begins."""
        units = np.zeros(len(self) * UNITS_A_BEAT)
        if self.notes:
            at = np.rint(self.notes.onset_beats[self.notes.skyline()] * UNITS_A_BEAT).astype(int)
            units[at[at < len(units)]] = 1
        return units.reshape(-1, UNITS_A_BEAT)

    @cached_property
    def marked(self) -> dict[Target, Ints]:
        """The beats that carry a marking of each kind."""
        event, kind = self.markings["event"].to_numpy(), self.markings["kind"].to_numpy()
        return {target: np.unique(event[kind == target]) for target in TARGETS}

    @cached_property
    def digest(self) -> str:
        notes = self.notes and [array.tolist() for array in vars(self.notes).values()]
        return joblib.hash([self.name, self.metre.tolist(), self.markings.to_csv(), repr(notes)])


@dataclass(frozen=True, eq=False)
class Take:
    """`values` holds the beat period (tempo) and the loudness, each divided by its `scale`. NaN is unknown."""

    piece: Piece
    performer: str
    name: str
    values: dict[Target, Floats]
    scale: dict[Target, float]

    @classmethod
    def of(cls, curves: Curves, piece: Piece, *, sure_only: bool = False) -> Take:
        """The scale is each curve's maximum. With `sure_only`, doubtful beats are unknown."""
        if len(curves) != len(piece):
            raise DeadpanError(
                f"{curves.name} has {len(curves)} beats, but {piece.name} has {len(piece)}. "
                "Every take of a piece needs the same beats."
            )
        raw = dict(zip(TARGETS, (curves.beat_period_s, curves.loudness), strict=True))
        for target, doubtful in zip(TARGETS, (curves.doubtful_tempo, curves.doubtful), strict=True):
            raw[target] = np.where(doubtful & sure_only, np.nan, raw[target])
        scale = {target: float(np.fmax.reduce(values)) for target, values in raw.items()}
        if scale["loudness"] <= 0:
            raise DeadpanError(
                f"{curves.name} has no loudness above 0. Give sones or MIDI velocities rather than decibels."
            )
        return cls(piece, curves.performer, curves.name, {t: raw[t] / scale[t] for t in TARGETS}, scale)

    def truth(self, target: Target, *, bar: bool) -> Floats:
        """What is predicted at each beat: its value, or the mean over one bar's length from it."""
        return bar_mean(self.values[target], self.piece) if bar else self.values[target]

    @cached_property
    def digest(self) -> str:
        values = [self.values[target].tobytes() for target in TARGETS]
        return joblib.hash([self.piece.digest, repr((self.performer, self.name)), values])


def shifted(values: Array, lags: Array | list[int] | range) -> Floats:
    """(beat, lag): the value that many beats before (after, if negative), or NaN outside the piece."""
    index = np.arange(len(values))[:, None] - np.asarray(lags)
    return np.where((index >= 0) & (index < len(values)), values[index % len(values)], np.nan)


def known_mean(values: Array, axis: int) -> Floats:
    """The mean of what is not NaN; NaN, without a warning, where nothing is."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis) / (~np.isnan(values)).sum(axis)


def bar_mean(values: Floats, piece: Piece) -> Floats:
    ahead = np.arange(np.ceil(piece.beats_in_bar.max()), dtype=int)
    return known_mean(np.where(ahead < piece.beats_in_bar[:, None], shifted(values, -ahead), np.nan), 1)
