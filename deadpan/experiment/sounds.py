"""A trial's audio, as one buffer."""

from collections.abc import Iterable

import numpy as np

from deadpan.core.errors import DeadpanError
from deadpan.core.files import hash_file
from deadpan.music.audio import Audio, read_audio
from deadpan.study.folder import Study
from deadpan.study.steps import Trial


def verify_sounds(study: Study, sounds: Iterable[str]) -> None:
    for sound in sorted(sounds):
        path = study.sound_file(sound)
        if not path.is_file() or hash_file(path) != sound:
            raise DeadpanError(
                f"{path} is missing or has changed. Copy the build folder again from where it was made."
            )


def trial_audio(study: Study, trial: Trial) -> Audio:
    """Sounds scheduled one by one miss their gap by tens of milliseconds; one buffer cannot."""
    parts = []
    for sound in trial.sounds:
        audio, rate = read_audio(study.sound_file(sound.sound))
        parts += [audio, np.zeros((round(trial.gap_s * rate), audio.shape[1]), dtype=np.float32)]
    return np.concatenate(parts[:-1])
