"""Sound files. Audio is float32, frames by channels, with full scale at 1."""

import io
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

from deadpan.core.errors import DeadpanError

Audio = NDArray[np.float32]


def wav_bytes(audio: Audio, rate: int) -> bytes:
    """24-bit PCM, so that the softest notes of a study keep their detail under its one gain."""
    buffer = io.BytesIO()
    soundfile.write(buffer, audio, rate, subtype="PCM_24", format="WAV")
    return buffer.getvalue()


def read_audio(path: Path) -> tuple[Audio, int]:
    try:
        return soundfile.read(path, dtype="float32", always_2d=True)
    except soundfile.LibsndfileError as error:
        raise DeadpanError(f"{path} cannot be read as audio ({error.error_string})") from None
