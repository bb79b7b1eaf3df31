"""A recording and a score in the same terms: energy by semitone, for what begins and for what sounds."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import soxr
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from deadpan.core.errors import DeadpanError
from deadpan.music._librosa import load_librosa
from deadpan.music.arrays import Array
from deadpan.music.score import Score
from deadpan.music.streaming import Sound, overlapping

FRAMES_PER_S = 100
LONGEST_S = 1800

_RATE = 16000
_PART_S = 10
_PITCHES = np.arange(24, 112)
_RISE_FRAMES = 3


@dataclass(frozen=True, eq=False)
class Features:
    """Rows are frames of a recording, or onsets of a score. Columns are semitones."""

    beginning: Array
    sounding: Array


def unit(rows: Array) -> Array:
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-6)


def _peaks(rows: Array) -> Array:
    """Each spectrum above its own envelope, so that timbre counts for little."""
    return unit(rows - uniform_filter1d(rows, 9, axis=1))


def _mono(sound: Sound, rate: int) -> Array:
    parts = [np.zeros(0, np.float32)]
    for part in overlapping(sound, _PART_S * rate, rate):
        if len(parts) * _PART_S > LONGEST_S:
            raise DeadpanError(f"Up to {LONGEST_S // 60} minutes of sound are aligned. Split it by movement.")
        parts.append(soxr.resample(part.mean(axis=1, dtype=np.float32), rate, _RATE)[_RATE:-_RATE])
    audio = np.concatenate(parts)
    if len(audio) < _RATE or not audio.any():
        raise DeadpanError("The recording is silent, or lasts under a second.")
    return audio / np.sqrt(np.mean(audio**2))


def _semitones(audio: Array, size: int, tuning: float) -> Array:
    librosa = load_librosa()
    hz, centre = librosa.fft_frequencies(sr=_RATE, n_fft=size), librosa.midi_to_hz(_PITCHES + tuning)
    bank = np.maximum(1 - np.abs(hz[:, None] - centre) / np.maximum(0.05 * centre, hz[1]), 0)
    power = [
        np.abs(librosa.stft(part[:-1, 0], n_fft=size, hop_length=_RATE // FRAMES_PER_S, center=False)).T ** 2
        @ bank.astype(np.float32)
        for part in overlapping(audio, _PART_S * _RATE, size // 2)
    ]
    return np.log1p(40 / size * np.sqrt(np.concatenate(power)))


def heard_features(sound: Sound, rate: int) -> Features:
    """The semitones are those of the recording's own tuning, within half of one from A = 440 Hz."""
    audio, librosa = _mono(sound, rate), load_librosa()
    sample = np.abs(librosa.stft(audio, n_fft=4096, hop_length=len(audio) // 128))
    tuning = librosa.estimate_tuning(S=sample, sr=_RATE)
    quick = np.pad(_semitones(audio, 1024, tuning), ((_RISE_FRAMES, _RISE_FRAMES), (0, 0)))
    rises = np.maximum(quick[2 * _RISE_FRAMES :] - quick[: -2 * _RISE_FRAMES], 0)
    strength = np.linalg.norm(rises, axis=1)
    # Halfway to local normalisation: soft passages count, and the noise in a rest does not.
    scale = (maximum_filter1d(strength, FRAMES_PER_S // 2) + 0.02) * (np.percentile(strength, 95) + 0.02)
    return Features(rises / np.sqrt(scale)[:, None], _peaks(_semitones(audio, 2048, tuning)))


def note_spectra(score: Score, semitones: int) -> Array:
    """Notes by semitones: the partials of each, when transposed by `semitones`."""
    harmonic = np.arange(1, 7)
    partials = score.pitch[:, None, None] + semitones + np.round(12 * np.log2(harmonic))
    return ((partials == _PITCHES[:, None]) / harmonic).sum(axis=2)


def written_features(score: Score, semitones: int) -> Features:
    """What each distinct onset should sound like."""
    quarters, spectra = np.unique(score.onset_quarters), note_spectra(score, semitones)

    def summed(event: Array, weight: Array | float = 1.0) -> Array:
        total = np.zeros((len(quarters) + 1, len(_PITCHES)))
        np.add.at(total, event, spectra * np.reshape(weight, (-1, 1)))
        return total[:-1]

    first, last = np.searchsorted(quarters, [score.onset_quarters, score.offset_quarters])
    struck = summed(first, score.grace_rank == 0)
    held = np.maximum(np.cumsum(summed(first) - summed(last), axis=0), 0)
    sounding = struck + 0.5 * held + 0.7 * summed(first - 1, score.grace_rank > 0)
    # The pedal and the room keep earlier notes sounding.
    sounding += pd.DataFrame(sounding).ewm(alpha=0.2).mean().to_numpy()
    return Features(unit(np.sqrt(struck)).astype(np.float32), _peaks(np.sqrt(sounding)).astype(np.float32))
