"""What is measured in each sound, as arrays with a row for each take of one excerpt in one condition."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from deadpan.music.arrays import Floats
from deadpan.music.cues import Cues, sustain_profile
from deadpan.music.curves import peak_velocity, score_events
from deadpan.music.performance import Performance
from deadpan.music.score import Score
from deadpan.music.timemap import TimeMap

Features = dict[str, Floats]
SONE_STEP_MS = 20
_LOG_SONES_PER_DB = np.log(2) / 10
_LONGEST_HOLD = 2  # times the written length; a key held longer than that adds nothing to the sound


@dataclass(frozen=True, eq=False)
class Sound:
    """A take in a condition. `sones` is its short-term loudness every `SONE_STEP_MS`, if that was measured."""

    excerpt: str
    condition: str
    performer: str
    take: str
    playing: int
    duration_s: float
    level_db: float
    performance: Performance
    sones: Floats | None = None


def _centred(values: Floats) -> Floats:
    # Rounding keeps a flat curve exactly flat, so that its rounding errors correlate with nothing.
    known = np.isfinite(values).sum(axis=-1, keepdims=True).clip(1)
    return np.round(values - np.nansum(values, axis=-1, keepdims=True) / known, 6)


def from_mean(curves: Floats) -> Floats:
    """Each take's departure from the mean performance, in units of how much takes vary there."""
    deviation = np.nan_to_num(_centred(curves.T).T)
    variance = deviation.var(axis=0)
    return deviation / np.sqrt(0.8 * variance + 0.2 * variance.mean() + 1e-12)


def beat_features(time_s: Floats, position: Floats, loudness: Floats, level_db: Floats) -> Features:
    """All that a recording gives: from the time of each beat, and the loudness from each to the next."""
    log_bpm = np.log(60 * np.ptp(position) / np.ptp(time_s, axis=1))[:, None]
    tempo, loudness = _centred(np.log(np.diff(position) / np.diff(time_s))), _centred(loudness)
    return {
        "log_bpm": log_bpm,
        "level_db": level_db[:, None],
        "log_bpm_sones": log_bpm + _LOG_SONES_PER_DB * level_db[:, None],
        "beat_tempo": tempo,
        "beat_loudness": loudness,
        "tempo_surprise": from_mean(tempo),
        "loudness_surprise": from_mean(loudness),
    }


def _spread(size: int, places: np.ndarray, values: Floats) -> Floats:
    full = np.full(size, np.nan)
    full[places] = values
    return full


def _note_features(sound: Sound, beats: Floats) -> Features:
    played, cues, clock = sound.performance, Cues.of(sound.performance), TimeMap.of(sound.performance)
    score, index, ms = played.aligned_score, played.score_index[cues.notes], 60_000 / cues.bpm
    chords, time_s = np.unique(score.onset_quarters), clock.to_seconds(beats)
    found = {
        "time_s": time_s,
        "peaks": peak_velocity(beats, score.onset_quarters[index], played.velocity[cues.notes]),
        "timing_ms": _spread(
            len(chords), np.searchsorted(chords, cues.chord_quarters), cues.note_timing * ms
        ),
        "asynchrony_ms": _spread(len(score), index[~cues.grace], cues.asynchrony * ms),
        "held": _spread(
            len(score), index[~cues.grace], cues.articulation[~cues.grace].clip(0, _LONGEST_HOLD)
        ),
        "velocity": _spread(len(score), index, cues.velocity_curve),
        "onset_tempo": _centred(np.log(np.diff(chords) / np.diff(clock.to_seconds(chords)))),
        "pedal": sustain_profile(played),
    }
    if sound.sones is not None:
        frames = np.arange(len(sound.sones)) * SONE_STEP_MS / 1000
        means = np.diff(np.interp(time_s, frames, np.cumsum(sound.sones))) / np.diff(time_s)
        found["log_sones"] = _centred(np.log(means + 1e-3))
    return found


def _voices(score: Score) -> Floats:
    """1 for the top note of a chord, -1 for its bass, and 0 for the other notes."""
    chords = pd.Series(score.pitch).groupby(score.onset_quarters)
    top, bass = (score.pitch == chords.transform(end).to_numpy() for end in ("max", "min"))
    return top.astype(float) - bass


def sound_features(sounds: Sequence[Sound]) -> Features:
    """The sounds must share a score. A note that a take lacks is NaN. `voice` has one row for them all."""
    score = sounds[0].performance.aligned_score
    beats = score_events(score, "beat")["quarters"].to_numpy()
    beats = beats if len(beats) > 1 else np.unique(score.onset_quarters)
    each = [_note_features(sound, beats) for sound in sounds]
    found = {name: np.array([one[name] for one in each]) for name in each[0]}
    levels = np.array([sound.level_db for sound in sounds])
    found |= beat_features(found.pop("time_s"), beats, found.pop("peaks"), levels)
    # Notes show a departure from the norm in finer detail than beats do.
    return found | {
        "voice": _voices(score)[None],
        "tempo_surprise": from_mean(found["onset_tempo"]),
        "loudness_surprise": from_mean(found["velocity"]),
    }
