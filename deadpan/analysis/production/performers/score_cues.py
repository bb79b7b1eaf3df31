"""What the score says at each beat, and which beats are alike."""

import re
from functools import lru_cache

import numpy as np
import pandas as pd

from deadpan.analysis.production.performers.data import Notes, Piece, shifted
from deadpan.analysis.production.performers.words import DYNAMICS
from deadpan.music.arrays import Floats

_WORDS = {
    "slower": r"\brit|rall|smorz|calando|mancando|morendo|meno mosso",
    "fermata": r"fermata",
    "back": r"a tempo|tempo i",
    "faster": r"stretto|accel|mosso|vivo",
    "louder": r"\bcres",
    "softer": r"\bdim|decres|smorz|calando|mancando|morendo",
    "gentle": r"dolc|sotto voce",
}
_NOTE_CUES = ("struck", "between", "top", "bass", "held", "last_onset", "melody_held", "silent")
_CONTEXT_BEATS = 3


def _note_cues(notes: Notes, beats: int) -> pd.DataFrame:
    beat = np.floor(notes.onset_beats + 1e-4).astype(int)
    after = notes.onset_beats - beat
    table = pd.DataFrame({"beat": beat, "after": after, "pitch": notes.pitch, "held": notes.duration_beats})
    by_beat = table.groupby("beat")
    cues = pd.DataFrame(
        {
            "struck": np.sqrt(np.bincount(beat, after < 1e-3, beats)[:beats]),
            "between": table[after >= 1e-3].groupby("beat")["after"].nunique() ** 0.5,
            "top": by_beat["pitch"].max() / 12,
            "bass": by_beat["pitch"].min() / 12,
            "held": by_beat["held"].max().clip(upper=4),
            "last_onset": by_beat["after"].max(),
            "melody_held": table[notes.skyline()].groupby("beat")["held"].first().clip(upper=4),
        },
        index=range(beats),
    )
    cues["silent"] = cues["top"].isna().astype(float)
    for name in ("top", "bass"):
        cues[name] = (cues[name] - cues[name].mean()).ffill()
    return cues.fillna(0)


def _marking_cues(piece: Piece) -> pd.DataFrame:
    words, beats = piece.markings, np.arange(len(piece))
    written = words[words["kind"] == "loudness"].groupby("event")["marking"].last().map(DYNAMICS)
    level = written.astype(float).reindex(beats).ffill().fillna(DYNAMICS["p"])
    cues = {
        "level": level - level.mean(),
        "below_loudest": level - level.max(),
        "step": level.diff().fillna(0),
        "dynamic": np.isin(beats, piece.marked["loudness"]),
        "tempo_word": np.isin(beats, piece.marked["tempo"]),
    }
    for name, pattern in _WORDS.items():
        events = words.loc[[bool(re.search(pattern, word)) for word in words["marking"]], "event"]
        cues[name] = np.isin(beats, events)
    return pd.DataFrame(cues).astype(float)


@lru_cache(64)
def score_cues(piece: Piece) -> pd.DataFrame:
    """A row a beat. The cues about notes are 0 where the piece has no score."""
    notes = (
        _note_cues(piece.notes, len(piece))
        if piece.notes
        else pd.DataFrame(0.0, range(len(piece)), _NOTE_CUES)
    )
    return pd.concat([notes, _marking_cues(piece)], axis=1)


def _unit(rows: Floats) -> Floats:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)


def _in_context(rows: Floats) -> Floats:
    """The mean cosine between two beats' neighbours, the nearer counting more."""
    lags = np.arange(-_CONTEXT_BEATS, _CONTEXT_BEATS + 1)
    around = np.nan_to_num(shifted(np.arange(len(rows)), lags), nan=-1).astype(int)
    padded = np.vstack([_unit(rows), np.zeros(rows.shape[1])])
    wide = _unit((padded[around] * 0.75 ** np.abs(lags)[:, None]).reshape(len(rows), -1))
    return wide @ wide.T


def likeness(piece: Piece) -> tuple[Floats, Floats]:
    """(beat, beat) from 0 to 1: how alike the pitches are around two beats, and how alike the rhythms."""
    if not piece.notes:
        return np.eye(len(piece)), np.eye(len(piece))
    notes = piece.notes
    beat = np.minimum(np.floor(notes.onset_beats + 1e-4).astype(int), len(piece) - 1)
    pitches, rhythms = np.zeros((len(piece), 129)), np.zeros((len(piece), 13))
    pitches[beat, notes.pitch] = 1
    np.add.at(rhythms, (beat, np.rint((notes.onset_beats - beat) * 12).astype(int) % 12), 1)
    for table in (pitches, rhythms):
        table[:, -1] = ~table.any(1)  # one rest is like another
    return _in_context(pitches), _in_context(np.sqrt(rhythms))
