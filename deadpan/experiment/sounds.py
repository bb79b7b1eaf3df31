"""A step's audio, as one buffer."""

from collections.abc import Iterable

import numpy as np

from deadpan.core.errors import DeadpanError
from deadpan.core.files import hash_file
from deadpan.experiment.screening import screening_sounds
from deadpan.music.audio import Audio, read_audio
from deadpan.study.folder import Study
from deadpan.study.journal import Level
from deadpan.study.steps import Screening, Trial

TEST_DBFS = -26.0  # the RMS of test sounds: far enough from full scale for the peaks of a noise


def verify_sounds(study: Study, sounds: Iterable[str]) -> None:
    for sound in sorted(sounds):
        path = study.sound_file(sound)
        if not path.is_file() or hash_file(path) != sound:
            raise DeadpanError(
                f"{path} is missing or has changed. Copy the build folder again from where it was made."
            )


def step_audio(study: Study, step: Trial | Screening, rate: int, level: Level | None = None) -> Audio:
    """Sounds scheduled one by one miss their gap by tens of milliseconds; one buffer cannot."""
    sounds: list[np.ndarray]
    if isinstance(step, Screening):
        sounds = screening_sounds(step, rate)
        gain_db = min(level.mean_dbfs + level.gain_db, TEST_DBFS + 6) if level else TEST_DBFS
    else:
        verify_sounds(study, (sound.sound for sound in step.sounds))
        sounds = [read_audio(study.sound_file(sound.sound))[0] for sound in step.sounds]
        for sound, samples in zip(step.sounds, sounds, strict=True):
            if not samples.any():
                raise DeadpanError(
                    f"{study.sound_file(sound.sound)} is silent. Mend its take, and build again."
                )
        gain_db = level.gain_db if level else 0.0
    gap = np.zeros((round(step.gap_s * rate), 2), dtype=np.float32)
    parts = [part for sound in sounds for part in (np.broadcast_to(sound, (len(sound), 2)), gap)]
    return np.concatenate(parts[:-1], dtype=np.float32) * np.float32(10 ** (gain_db / 20))
