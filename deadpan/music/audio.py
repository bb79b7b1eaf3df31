"""Sound files. Audio is float32, frames by channels, with full scale at 1."""

import io
import math
import wave
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

from deadpan.core.errors import DeadpanError

Audio = NDArray[np.float32]

_FULL_SCALE = 2**23
_PCM_24 = np.dtype([("low", "<u2"), ("high", "i1")])
_CHUNK = 1 << 16


def wav_bytes(audio: Audio, rate: int, gain_db: float = 0) -> bytes:
    """24-bit PCM, so that the softest notes of a study keep their detail under its one gain."""
    # Packed here, in pieces that fit the processor's cache: libsndfile took as long as the rendering.
    samples, scale = audio.reshape(-1), np.float32(_FULL_SCALE * 10 ** (gain_db / 20))
    packed = np.empty(len(samples), dtype=_PCM_24)
    for start in range(0, len(samples), _CHUNK):
        piece = slice(start, start + _CHUNK)
        whole = np.rint(samples[piece] * scale).clip(-_FULL_SCALE, _FULL_SCALE - 1).astype(np.int32)
        packed["low"][piece], packed["high"][piece] = whole, whole >> 16
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((math.prod(audio.shape[1:]), 3, rate, len(audio), "NONE", ""))
        file.writeframes(packed.view(np.uint8).data)
    return buffer.getvalue()


def read_audio(path: Path) -> tuple[Audio, int]:
    try:
        return soundfile.read(path, dtype="float32", always_2d=True)
    except soundfile.LibsndfileError as error:
        raise DeadpanError(f"{path} cannot be read as audio ({error.error_string})") from None
