"""Ready-made audio files as takes."""

from pathlib import Path

import numpy as np
import soxr

from deadpan.core import limits
from deadpan.core.errors import DeadpanError
from deadpan.music.audio import Audio, read_audio

_HALF = np.sqrt(0.5)
_LEFT, _RIGHT, _CENTRE, _BASS = (1, 0), (0, 1), (_HALF, _HALF), (0, 0)
_SURROUND = [(_HALF, 0), (0, _HALF)]
# ITU-R BS.775's downmix, for the channel orders of WAV and FLAC.
_TO_STEREO = {
    3: [_LEFT, _RIGHT, _CENTRE],
    4: [_LEFT, _RIGHT, *_SURROUND],
    5: [_LEFT, _RIGHT, _CENTRE, *_SURROUND],
    6: [_LEFT, _RIGHT, _CENTRE, _BASS, *_SURROUND],
    8: [_LEFT, _RIGHT, _CENTRE, _BASS, *_SURROUND, *_SURROUND],
}


def read_stereo(path: Path, rate: int) -> Audio:
    """The file in stereo at `rate`, at its own level. Mono goes to both ears."""
    audio, own_rate = read_audio(path, limits.RENDERED_S)
    if (channels := audio.shape[1]) != 2:
        audio = audio @ np.array(_TO_STEREO.get(channels, np.full((channels, 2), 1 / channels)), np.float32)
    if not audio.any():
        raise DeadpanError(f"{path} is silent. Export it again.")
    return audio if own_rate == rate else soxr.resample(audio, own_rate, rate, quality="VHQ")
