"""Several performances of one piece, side by side on the events that they share."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import pandas as pd

from deadpan.core.errors import DeadpanError, suggest
from deadpan.music.arrays import Floats
from deadpan.music.curves import Curves

MOST_EVENTS = 20_000
MOST_PERFORMANCES = 300
FEWEST_EVENTS = 4


def _tempo(curves: Curves) -> Floats:
    """Beats a minute from each event to the next, measured over a beat where that is shorter."""
    position = curves.position_beats
    wider = np.maximum(1 - np.diff(position), 0) / 2
    span = np.clip([position[:-1] - wider, position[1:] + wider], position[0], position[-1])
    seconds = np.diff(np.interp(span, position, curves.time_s), axis=0)[0]
    trusted = ~np.interp(span, position, curves.doubtful).any(axis=0)
    # Rounding keeps a steady tempo exactly steady, so that its rounding errors correlate with nothing.
    return np.append(np.where(trusted, np.round(60 * np.diff(span, axis=0)[0] / seconds, 6), np.nan), np.nan)


def _on(curves: Curves, shared: Floats) -> Curves:
    """Loudness is a peak until the next event, so an event takes in those that are dropped after it."""
    if len(curves) == len(shared):
        return curves
    at = np.searchsorted(curves.position_beats, shared)
    # The last interval is unknown, and taken to be as long as the one before.
    peaks = np.fmax.reduceat(curves.loudness[: 2 * at[-1] - at[-2]], at)
    remark = f"Only the {len(shared)} events that every performance has are compared."
    return replace(curves.select(at), loudness=peaks, remarks=(*curves.remarks, remark))


@dataclass(frozen=True, eq=False)
class Panel:
    """`tempo` and `loudness` have a row per event and a column per performance, NaN where doubtful."""

    curves: dict[str, Curves]
    events: pd.DataFrame
    tempo: pd.DataFrame
    loudness: pd.DataFrame

    @classmethod
    def of(cls, performances: Sequence[Curves]) -> Panel:
        if not 2 <= len(performances) <= MOST_PERFORMANCES:
            raise DeadpanError(f"Compare 2 to {MOST_PERFORMANCES} performances, not {len(performances)}.")
        if len(pieces := {curves.piece for curves in performances}) > 1:
            raise DeadpanError(f"Compare one piece at a time, not {', '.join(sorted(pieces))}.")
        name, count = Counter(curves.name for curves in performances).most_common(1)[0]
        if count > 1:
            raise DeadpanError(f"{count} performances are called '{name}'. Rename them.")
        shared = reduce(np.intersect1d, (curves.position_beats for curves in performances))
        if not FEWEST_EVENTS <= len(shared) <= MOST_EVENTS:
            raise DeadpanError(
                f"The performances share {len(shared)} events. {FEWEST_EVENTS} to {MOST_EVENTS} can be compared."
            )
        kept = {curves.name: _on(curves, shared) for curves in performances}
        events = next(iter(kept.values())).to_frame()[["bar", "beat", "position_beats"]]
        # A bar that is repeated keeps its number, so bars are also counted as they are played.
        events = events.assign(played_bar=(events["bar"].diff().ne(0) | events["beat"].diff().le(0)).cumsum())
        tempo = pd.DataFrame({name: _tempo(curves) for name, curves in kept.items()})
        loudness = pd.DataFrame({name: np.where(c.doubtful, np.nan, c.loudness) for name, c in kept.items()})
        return cls(kept, events, tempo, loudness.replace(-np.inf, np.nan))

    @property
    def piece(self) -> str:
        return next(iter(self.curves.values())).piece

    @property
    def performers(self) -> pd.Series:
        return pd.Series({name: curves.performer for name, curves in self.curves.items()})

    @property
    def measures(self) -> dict[str, pd.DataFrame]:
        """Tempo, and loudness if two performances or more have it."""
        known = self.loudness.notna().any().sum() > 1
        return {"tempo": self.tempo} | ({"loudness": self.loudness} if known else {})

    def check(self, *names: str) -> None:
        for name in names:
            if name not in self.curves:
                raise DeadpanError(f"No performance is called '{name}'. {suggest(name, self.curves)}")


def standardised(values: pd.DataFrame) -> pd.DataFrame:
    """Each column in its own standard deviations from its own mean; 0 throughout if it is constant."""
    return (values - values.mean()) / values.std().mask(values.min() == values.max(), np.inf)
