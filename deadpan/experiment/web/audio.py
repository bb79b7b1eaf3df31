"""A step's sounds as one FLAC file, which names nothing."""

import io
import threading
from collections import OrderedDict

import numpy as np
import soundfile

from deadpan.experiment.level import reference_noise
from deadpan.experiment.sounds import TEST_DBFS, step_audio
from deadpan.music.audio import Audio
from deadpan.study.folder import Study
from deadpan.study.steps import Screening, Trial

_FULL_SCALE = 2**23
_KEPT_BYTES = 256 << 20
_NOISE_S = 3


def _flac(audio: Audio, rate: int) -> bytes:
    # As whole numbers, so that the stimuli's 24 bits come back unchanged.
    whole = np.rint(audio * _FULL_SCALE).clip(-_FULL_SCALE, _FULL_SCALE - 1).astype(np.int32) << 8
    buffer = io.BytesIO()
    soundfile.write(buffer, whole, rate, "PCM_24", format="FLAC", compression_level=0.125)
    return buffer.getvalue()


def volume_noise(rate: int, level_dbfs: float) -> bytes:
    return _flac(reference_noise(rate, _NOISE_S) * np.float32(10 ** ((level_dbfs - TEST_DBFS) / 20)), rate)


class Encoder:
    """Listeners share trials, so the latest files are kept."""

    def __init__(self, study: Study) -> None:
        self._study, self._lock = study, threading.Lock()
        self._kept: OrderedDict[object, bytes] = OrderedDict()
        self._size = 0

    def encode(self, step: Trial | Screening, rate: int) -> bytes:
        if isinstance(step, Screening):
            return _flac(step_audio(self._study, step, rate), rate)
        key = step.gap_s, *(sound.sound for sound in step.sounds)
        flac = self._kept.get(key) or _flac(step_audio(self._study, step, rate), rate)
        with self._lock:
            self._size += len(flac) - len(self._kept.pop(key, b""))
            self._kept[key] = flac
            while self._size > _KEPT_BYTES:
                self._size -= len(self._kept.popitem(last=False)[1])
        return flac
