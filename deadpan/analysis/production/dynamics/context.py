"""What the best model sees: each event's music beside that of its neighbours, its phrase and its piece."""

from functools import lru_cache

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

from deadpan.analysis.production.dynamics.basis import event_of
from deadpan.analysis.production.dynamics.data import Piece
from deadpan.analysis.production.performers.words import DYNAMICS
from deadpan.music.arrays import Array, Floats

_SIGNS = (
    *("pp", "p", "f", "ff", "crescendo", "diminuendo", "ritardando", "accelerando", "dolce", "marcato"),
    *("sf", "accent", "staccato", "fermata", "pitch", "duration", "notes", "held", "downbeat", "slur end"),
)
_PLACES = ("downbeat", "beat 2", "beat 3", "repeat", "interval before", "interval after")
_SMOOTHING_BEATS = (1.5, 5, 16)
_MEMORY_BEATS = 4


def _z(values: Array) -> Floats:
    return (values - values.mean(0)) / np.maximum(values.std(0), 1e-6)


def _trailing(values: Array, events: float) -> Floats:
    kept = np.exp(-1 / events)
    return lfilter([1 - kept], [1, -kept], values, axis=0)


def _levels(together: pd.DataFrame) -> pd.Series:
    steps = together.reindex(columns=list(DYNAMICS), fill_value=0)
    level = steps @ pd.Series(DYNAMICS) / steps.sum(axis=1).replace(0, np.nan)
    return level.ffill().fillna(DYNAMICS["mp"])


def _notes(piece: Piece, per_beat: float) -> pd.DataFrame:
    """Register, texture and harmony."""
    score, quarters = piece.marked.score, piece.events["quarters"].to_numpy()
    event, index = event_of(quarters, score.onset_quarters), piece.events.index
    by_event = pd.Series(score.pitch / 12).groupby(event)
    table = pd.DataFrame({"top": by_event.max(), "bass": by_event.min()}).reindex(index).ffill().bfill()
    chroma, octaves = np.zeros((len(index), 12)), np.zeros((len(index), 5))
    np.add.at(chroma, (event, score.pitch % 12), 1)
    np.add.at(octaves, (event, np.clip(score.pitch // 12 - 3, 0, 4)), 1)
    count, present = chroma.sum(1), chroma > 0
    local = gaussian_filter1d(chroma, 12 * per_beat, axis=0) + 1e-3
    rarity = {"foreign": -np.log((chroma.sum(0) + 1) / (count.sum() + 12))}
    rarity["surprising"] = -np.log(local / local.sum(1, keepdims=True))
    onsets = pd.Series(score.onset_quarters).groupby(event).nunique().reindex(index, fill_value=0)
    return table.assign(
        ceiling=table["top"].rolling(max(round(3 * per_beat), 1), center=True, min_periods=1).max(),
        floor=table["bass"].rolling(max(round(3 * per_beat), 1), center=True, min_periods=1).min(),
        leap=table["top"].diff().abs().fillna(0),
        silent=count == 0,
        energy=np.log(_trailing(count, per_beat) + 0.3),
        onsets=np.sqrt(onsets),
        thickness=count / np.maximum(onsets, 1),
        classes=present.sum(1),
        doubled=np.sqrt(count - present.sum(1)),
        **{name: (chroma * rare).sum(1) / np.maximum(count, 1) for name, rare in rarity.items()},
        **{f"interval {step}": (present & np.roll(present, step, 1)).any(1) for step in (1, 2, 6)},
        **{f"octave {at}": np.sqrt(column) for at, column in enumerate(octaves.T)},
    )


@lru_cache(128)
def context(piece: Piece) -> Array:
    """(event, feature), with the same features for every piece."""
    beats = piece.events["position_beats"].to_numpy()
    per_beat, level = len(beats) / max(np.ptp(beats), 1), _levels(piece.together)
    section = level.round(1).diff().ne(0).cumsum()
    by_section = pd.Series(beats).groupby(section)
    since, until = beats - by_section.transform("min"), by_section.transform("max") - beats
    step = (level - level.groupby(section).last().shift()[section].to_numpy()).fillna(0)
    coming = (level.groupby(section).first().shift(-1)[section].to_numpy() - level).fillna(0)
    signs = piece.together.reindex(columns=_SIGNS, fill_value=0).assign(level=level)
    notes = _notes(piece, per_beat).to_numpy(float)
    cues = np.column_stack([signs - signs.mean(), _z(level.to_numpy()), notes - notes.mean(0)])
    bars = piece.events["bar"].diff().ne(0).cumsum().to_numpy() - (piece.events["beat"].iloc[0] > 0) - 1
    place = (beats - beats[0]) / max(np.ptp(beats), 1)
    form = [
        *(piece.together.get(name, np.zeros(len(beats))) for name in _PLACES),
        *(np.exp(-abs(beats - end) / reach) for end in beats[[0, -1]] for reach in (2, 8, 32)),
        *(np.cos(np.pi * turns * place) for turns in (1, 2, 3)),
        *(bars % 8 == bar for bar in range(8)),
        *(np.exp(-gap / reach) * by for gap, by in ((since, step), (until, coming)) for reach in (3, 12, 48)),
        *(np.exp(-gap / reach) for gap in (since, until) for reach in (3, 12)),
        *(np.log1p(since) * (level - level.mean()), np.log1p(since + until) * (level - level.mean())),
    ]
    copies = [gaussian_filter1d(cues, width * per_beat, axis=0) for width in _SMOOTHING_BEATS]
    memory = _MEMORY_BEATS * per_beat
    copies += [_trailing(cues, memory), _trailing(cues[::-1], memory)[::-1], np.vstack([cues[:1], cues[:-1]])]
    # A slow trend counts for more in a piece that has little else, as the target is standardised.
    table = np.column_stack([cues, *copies, _z(gaussian_filter1d(notes, 3 * per_beat, axis=0)), *form])
    return (table - table.mean(0)).astype(np.float32)
