"""Sound files. Audio is float32, frames by channels, with full scale at 1."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

from deadpan.core import limits
from deadpan.core.errors import DeadpanError

Audio = NDArray[np.float32]

_FULL_SCALE = 2**23
_BLOCK = 2**16


def wav_bytes(audio: Audio, rate: int, gain_db: float = 0) -> bytes:
    """24-bit PCM, so that the softest notes of a study keep their detail under its one gain."""
    buffer, gain = io.BytesIO(), np.float32(_FULL_SCALE * 10 ** (gain_db / 20))
    with soundfile.SoundFile(buffer, "w", rate, math.prod(audio.shape[1:]), "PCM_24", format="WAV") as file:
        for start in range(0, len(audio), _BLOCK):
            whole = np.rint(audio[start : start + _BLOCK] * gain).clip(-_FULL_SCALE, _FULL_SCALE - 1)
            # Rounded here, so that libsndfile only has to keep the top three bytes.
            file.write(whole.astype(np.int32) << 8)
    return buffer.getvalue()


class _InOrder(soundfile.SoundFile):
    """soundfile seeks after each read if it may, which garbles the next frames of an MP3."""

    def seekable(self) -> bool:
        return False


@contextmanager
def open_audio(path: Path, limit_s: int) -> Iterator[soundfile.SoundFile]:
    try:
        with _InOrder(path) as file:
            limits.require_within(path, file.frames / file.samplerate, limit_s, "s")
            if not file.frames:
                raise DeadpanError(f"{path} holds no sound.")
            yield file
    except soundfile.LibsndfileError as error:
        raise DeadpanError(
            f"{path} cannot be read as audio ({error.error_string.rstrip('.')}). Save it as WAV or FLAC."
        ) from None


def read_frames(file: soundfile.SoundFile, frames: int) -> Audio:
    limits.require_within(file.name, frames * file.channels, limits.SAMPLES, "samples")
    audio = file.read(frames, dtype="float32", always_2d=True)
    if not np.isfinite(audio).all():
        raise DeadpanError(f"{file.name} holds samples that are not numbers. Export it again.")
    return audio


def read_audio(path: Path, limit_s: int = limits.RECORDING_S) -> tuple[Audio, int]:
    with open_audio(path, limit_s) as file:
        return read_frames(file, file.frames), file.samplerate
