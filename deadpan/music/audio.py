"""Sound files. Audio is float32, frames by channels, with full scale at 1."""

import io
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

from deadpan.core.errors import DeadpanError

Audio = NDArray[np.float32]

_FULL_SCALE = 2**23


def wav_bytes(audio: Audio, rate: int, gain_db: float = 0) -> bytes:
    """24-bit PCM, so that the softest notes of a study keep their detail under its one gain."""
    scaled = audio * np.float32(_FULL_SCALE * 10 ** (gain_db / 20))
    whole = np.rint(scaled).clip(-_FULL_SCALE, _FULL_SCALE - 1).astype(np.int32)
    buffer = io.BytesIO()
    # Rounded here, so that libsndfile only has to keep the top three bytes.
    soundfile.write(buffer, whole << 8, rate, subtype="PCM_24", format="WAV")
    return buffer.getvalue()


def read_audio(path: Path) -> tuple[Audio, int]:
    try:
        return soundfile.read(path, dtype="float32", always_2d=True)
    except soundfile.LibsndfileError as error:
        raise DeadpanError(f"{path} cannot be read as audio ({error.error_string})") from None
