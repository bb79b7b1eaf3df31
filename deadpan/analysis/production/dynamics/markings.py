"""What the markings and the form say about each event. A marking is prepared for, and then wears off."""

import numpy as np
import pandas as pd

from deadpan.analysis.production.dynamics.basis import event_of
from deadpan.analysis.production.dynamics.data import Piece
from deadpan.analysis.production.dynamics.shapes import named
from deadpan.analysis.production.dynamics.timeline import Timeline
from deadpan.analysis.production.performers.words import DYNAMICS
from deadpan.music.arrays import Array, Floats

_WORDS = (
    *(("crescendo",), ("diminuendo",), ("ritardando",), ("accelerando", "animato"), ("a tempo",)),
    *(("sotto voce",), ("dolce",), ("marcato", "sf"), ("fermata",)),
)
# When a word may have its effect, and how broadly: beats after it.
_RESPONSES = ((-4, 3), (1, 2), (6, 3), (14, 6))
_REACHES_BEATS = (4, 12, 36)


def _level(together: pd.DataFrame) -> Floats:
    steps = together.reindex(columns=list(DYNAMICS), fill_value=0)
    level = steps @ pd.Series(DYNAMICS) / steps.sum(axis=1).replace(0, np.nan)
    level, hushed = level.ffill().fillna(DYNAMICS["mp"]).to_numpy(), together.get("sotto voce", 0)
    return np.asarray(level - hushed * np.maximum(level - DYNAMICS["p"], 0))


def _levels(level: Floats, marked: Array, time: Timeline) -> list[Array]:
    """The level in force, against the piece's others, by the time since it was marked and until the next."""
    since, until = time.since(marked), time.until(marked)
    coming = pd.Series(level).where(marked).bfill().fillna(0).to_numpy()
    relative = level - level.mean()
    now = (level > 0, level < 0, relative)
    ahead = [~marked * value for value in (coming > 0, coming < 0, coming > 2, coming - level)]
    return [
        *(relative / (relative.std() + 1), relative / (relative.std() + 0.1), level > 2, level < -2),
        *(np.exp(-gap / reach) for gap in (since, np.where(marked, np.inf, until)) for reach in (1, 4)),
        *(np.exp(-since / reach) * value for reach in _REACHES_BEATS for value in now),
        *(np.exp(-until / reach) * value for reach in _REACHES_BEATS for value in ahead),
    ]


def _form(events: pd.DataFrame, time: Timeline) -> list[Array]:
    elapsed = time.beats - time.beats[0]
    downbeats = (events["beat"].diff() <= 0) | events["bar"].diff().fillna(0).ne(0)
    bars = downbeats.cumsum() - (events["beat"].iloc[0] > 0) + events["beat"] / events["beats_in_bar"]
    return [
        *(np.exp(-gap / reach) for gap in (elapsed, elapsed[-1] - elapsed) for reach in (2, 8, 32)),
        *(np.cos(np.pi * turns * elapsed / time.length) for turns in (1, 2, 3)),
        *(np.floor(bars) % 8 == bar for bar in range(8)),
        *(wave(2 * np.pi * bars / period) for period in (1, 2, 4, 8, 16) for wave in (np.cos, np.sin)),
    ]


def markings(piece: Piece, time: Timeline) -> Floats:
    """(event, feature). The first feature is the dynamic level."""
    signs = named(piece.marked.signs)
    event = event_of(piece.events["quarters"].to_numpy(), signs["start"].to_numpy())

    def written(*names: str) -> Array:
        return np.isin(np.arange(len(time.beats)), event[signs["name"].isin(names)])

    found = _levels(_level(piece.together), written(*DYNAMICS, "sotto voce"), time)
    for marks in (written(*names) for names in _WORDS):
        gaps = np.array([time.since(marks), -time.until(marks)])
        found += [np.exp(-0.5 * ((gaps - after) / width) ** 2).max(0) for after, width in _RESPONSES]
    latest = time.since(written(*DYNAMICS, "crescendo", "diminuendo"))
    for name in ("crescendo", "diminuendo"):
        ramp = (time.since(written(name)) == latest) * (1 - np.exp(-latest / 6))
        found += [ramp * np.exp(-latest / reach) for reach in (12, 60)]
    return np.column_stack([*found, *_form(piece.events, time)])
