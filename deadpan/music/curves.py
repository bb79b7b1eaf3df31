"""One performance's timing and loudness along the score, whatever they were measured from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from deadpan.core.errors import DeadpanError
from deadpan.music.arrays import Array, Floats, Ints, freeze
from deadpan.music.performance import Performance
from deadpan.music.score import Score, snap
from deadpan.music.timemap import TimeMap

Per = Literal["beat", "note"]
SHORTEST_BEAT_S = 0.05
UNWRITTEN = "Music that the score lacks, such as an extra repeat, is left out"
_AROUND = 7  # events

_COLUMNS = {
    "bar": int,
    "beat": float,
    "beats_in_bar": float,
    "position_beats": float,
    "time_s": float,
    "loudness": float,
    "doubtful": bool,
}


@dataclass(frozen=True, eq=False)
class Curves:
    """One entry per event: a beat, or an onset of the score (a chord is one event).

    `bar` is the printed number, `beat` counts from 0 at the barline, and `position_beats` counts
    through the piece as played. `loudness` is NaN where it is unknown. `doubtful` marks events
    whose time should not be trusted, and `remarks` says what was wrong with the source.
    """

    piece: str
    name: str
    performer: str
    bar: Ints
    beat: Floats
    beats_in_bar: Floats
    position_beats: Floats
    time_s: Floats
    loudness: Floats
    doubtful: Array
    loudness_unit: str = ""
    year: int | None = None
    remarks: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        freeze(self, **_COLUMNS)
        if len(self) < 2:
            raise DeadpanError(f"{self.name} has fewer than two events, so there is no tempo.")
        for what, values in (("time", self.time_s), ("score position", self.position_beats)):
            if len(stuck := np.flatnonzero(~(np.diff(values) > 0))):
                raise DeadpanError(
                    f"{self.name}: the {what} of event {stuck[0] + 2} is missing, or not after that of "
                    f"the event before ({values[stuck[0]]:g}). Correct it."
                )

    def __len__(self) -> int:
        return len(self.time_s)

    @property
    def beat_period_s(self) -> Floats:
        """Seconds a beat, from each event to the next. NaN at the last."""
        return np.append(np.diff(self.time_s) / np.diff(self.position_beats), np.nan)

    @property
    def tempo_bpm(self) -> Floats:
        return 60 / self.beat_period_s

    @property
    def doubtful_tempo(self) -> Array:
        """A tempo is doubtful if the event at either end of it is."""
        return self.doubtful | np.append(self.doubtful[1:], False)

    def doubting(self, times_s: Sequence[float] = ()) -> Curves:
        """Also doubtful: the event after each of `times_s`, and beats too short to have been played.

        Those come of a double tap, or of a gap that the alignment has bridged, which spoils their neighbours too.
        """
        position, doubtful = self.position_beats, self.doubtful.copy()
        doubtful[np.searchsorted(self.time_s[:-1], times_s)] = True
        rushed = np.interp(position + 1, position, self.time_s, right=np.inf) - self.time_s < SHORTEST_BEAT_S
        doubtful |= rushed | np.roll(rushed, 1)
        among = uniform_filter1d(doubtful.astype(float), _AROUND) > 0.5
        return replace(self, doubtful=doubtful | (among & maximum_filter1d(rushed, 4 * _AROUND)))

    def select(self, which: Array | slice) -> Curves:
        """The events picked by a mask, indices or a slice."""
        return replace(self, **{name: getattr(self, name)[which] for name in _COLUMNS})

    def to_frame(self) -> pd.DataFrame:
        labels = {"piece": self.piece, "name": self.name, "performer": self.performer}
        return pd.DataFrame(labels | {name: getattr(self, name) for name in (*_COLUMNS, "tempo_bpm")})

    @classmethod
    def from_table(cls, table: pd.DataFrame, *, name: str, **labels: Any) -> Curves:
        """From `time_s` and any of the other columns; `labels` are `piece`, `performer`, `year`...

        Without `position_beats` each row is a beat, and without `bar` each row is a bar. Without
        `beat`, a bar begins at its first row.
        """
        if "time_s" not in table:
            raise DeadpanError(f"{name} has no column 'time_s', only {', '.join(map(str, table.columns))}.")
        rows = np.arange(len(table))
        given = {column: table[column].to_numpy() for column in _COLUMNS if column in table}
        defaults = {"bar": rows + 1, "position_beats": rows, "loudness": np.nan, "doubtful": False}
        full = pd.DataFrame(defaults | given)
        playing = full["bar"].diff().ne(0).cumsum()
        if "beat" not in full:
            full["beat"] = full["position_beats"] - full["position_beats"].groupby(playing).transform("first")
        if "beats_in_bar" not in full:
            full["beats_in_bar"] = np.floor(full["beat"].groupby(playing).transform("max")) + 1
        labels = {"piece": "", "performer": name} | labels
        return cls(name=name, **labels, **full.to_dict("series"))

    @classmethod
    def from_performance(
        cls, performance: Performance, *, name: str, per: Per = "beat", **labels: Any
    ) -> Curves:
        """From an aligned take. Loudness is the highest velocity from an event until the next.

        Times and loudness are interpolated where nothing was struck.
        """
        score, played = performance.aligned_score, performance.select(performance.matched)
        written, onsets = np.unique(score.onset_quarters), score.onset_quarters[played.score_index]
        timing = {
            "time_s": TimeMap.of(performance).to_seconds(written),
            "doubtful": ~np.isin(written, onsets),
        }
        events = timed_events(score, per, pd.DataFrame({"quarters": written, **timing}))
        events["loudness"] = peak_velocity(events["quarters"].to_numpy(), onsets, played.velocity)
        return cls.from_table(events, name=name, loudness_unit="velocity", **labels)


def peak_velocity(events: Floats, onsets: Floats, velocity: Ints) -> Floats:
    """The highest velocity from each event until the next, interpolated where nothing is struck."""
    struck = (
        pd.Series(velocity).groupby(np.maximum(np.searchsorted(events, onsets, side="right") - 1, 0)).max()
    )
    return np.interp(events, events[struck.index], struck)


def score_events(score: Score, per: Per) -> pd.DataFrame:
    """The score's beats or onsets: `quarters`, `bar`, `beat`, `beats_in_bar` and `position_beats`."""
    bars, quarters = score.bars, np.unique(score.onset_quarters)
    if per == "beat":
        spans = zip(bars.start_quarters, bars.end_quarters - 1e-6, bars.beat_quarters, strict=True)
        beats = np.unique(snap(np.concatenate([np.arange(*span) for span in spans])))
        quarters = beats[(beats >= quarters[0]) & (beats <= quarters[-1])]
    index = np.minimum(np.searchsorted(bars.end_quarters, quarters, side="right"), len(bars.number) - 1)
    start, unit = bars.start_quarters[index], bars.beat_quarters[index]
    beats_to_end = np.cumsum(np.diff(bars.end_quarters, prepend=0) / bars.beat_quarters)
    return pd.DataFrame(
        {
            "quarters": quarters,
            "bar": bars.number[index],
            "beat": snap((quarters - start) / unit),
            "beats_in_bar": snap((bars.end_quarters[index] - start) / unit),
            "position_beats": snap(beats_to_end[index] - (bars.end_quarters[index] - quarters) / unit),
        }
    )


def timed_events(score: Score, per: Per, onsets: pd.DataFrame) -> pd.DataFrame:
    """`score_events` with `time_s` and `doubtful`, interpolated from those of `onsets` by their `quarters`."""
    events = score_events(score, per)
    time_s, doubt = (
        np.interp(events["quarters"], onsets["quarters"], onsets[c]) for c in ("time_s", "doubtful")
    )
    return events.assign(time_s=time_s, doubtful=doubt > 0)
