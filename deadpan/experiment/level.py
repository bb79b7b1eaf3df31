"""Playing a study at a stated sound level."""

import json
import math
from collections.abc import Sequence

import numpy as np

from deadpan.core.errors import DeadpanError
from deadpan.core.files import hash_value, write_file
from deadpan.core.seeds import stream
from deadpan.experiment.screening import faded
from deadpan.experiment.sounds import TEST_DBFS, verify_sounds
from deadpan.music.audio import Audio, read_audio
from deadpan.study.folder import Study
from deadpan.study.journal import Calibration, Level
from deadpan.study.manifest import Stimulus, current_manifest
from deadpan.study.session_spec import SAFE_DB_SPL

_SAFE_PEAK_DB_SPL = 110
_BAND_HZ = 707, 1414  # the octave at 1 kHz, where a meter's A, C and Z weightings agree


def reference_noise(rate: int, seconds: int) -> Audio:
    """Pink noise in one octave, the same in both ears, at an RMS of TEST_DBFS."""
    hertz = np.fft.rfftfreq(rate * seconds, 1 / rate)
    band = (hertz >= _BAND_HZ[0]) & (hertz <= _BAND_HZ[1])
    spectrum = np.zeros(len(hertz), dtype=complex)
    spectrum[band] = np.exp(2j * np.pi * stream(0, "reference").random(band.sum())) / np.sqrt(hertz[band])
    noise = np.fft.irfft(spectrum, rate * seconds)
    return faded(np.outer(noise / noise.std(), [10 ** (TEST_DBFS / 20)] * 2), rate, 0.05).astype(np.float32)


def _measure(study: Study, stimuli: Sequence[Stimulus]) -> dict[str, float]:
    """In dB re full scale. Takes added after the build was frozen leave the mean, and so the gain, alone."""
    measured = {}
    verify_sounds(study, sounds := {stimulus.sound for stimulus in stimuli})
    for sound in sounds:
        audio = read_audio(study.sound_file(sound))[0]
        measured[sound] = np.mean(np.square(audio), dtype=np.float64), np.abs(audio).max()
    powers, peaks = zip(*measured.values(), strict=True)
    counted = [stimulus for stimulus in stimuli if stimulus.reference] or stimuli
    mean = np.average([measured[s.sound][0] for s in counted], weights=[s.duration_s for s in counted])
    return {
        "mean_dbfs": 10 * math.log10(mean),
        "loudest_dbfs": 10 * math.log10(max(powers)),
        "peak_dbfs": 20 * math.log10(max(peaks)),
    }


def stimulus_levels(study: Study) -> dict[str, float]:
    """Measured once for each set of sounds, because reading them all would hold up every session."""
    stimuli = current_manifest(study)
    path = study.build_dir / "levels" / f"{hash_value([(s.sound, s.reference) for s in stimuli])}.json"
    if not path.exists():
        write_file(path, json.dumps(_measure(study, stimuli)))
    return json.loads(path.read_bytes())


def meet(
    level_db_spl: float, calibration: Calibration, *, mean_dbfs: float, loudest_dbfs: float, peak_dbfs: float
) -> Level:
    """The one gain that puts the stimuli's mean at the level, unless that is unsafe or would clip."""
    loudest, peak = (level_db_spl + dbfs - mean_dbfs for dbfs in (loudest_dbfs, peak_dbfs))
    if (excess := max(loudest - SAFE_DB_SPL, peak - _SAFE_PEAK_DB_SPL)) > 0:
        raise DeadpanError(
            f"{level_db_spl:g} dB SPL is unsafe: the loudest sound would be at {loudest:.1f} (at most "
            f"{SAFE_DB_SPL}), with peaks of {peak:.1f} (at most {_SAFE_PEAK_DB_SPL}). "
            f"Set lab.level_db_spl to {math.floor(level_db_spl - excess)} or less."
        )
    gain_db = level_db_spl - calibration.reading_db_spl + calibration.noise_dbfs - mean_dbfs
    if (over := peak_dbfs + gain_db) >= 0:
        raise DeadpanError(
            f"At this volume, {level_db_spl:g} dB SPL would clip. Turn the volume up until the meter reads "
            f"{math.floor(calibration.reading_db_spl + over) + 1} dB or more, and calibrate again."
        )
    return Level(
        level_db_spl=level_db_spl,
        mean_dbfs=mean_dbfs,
        loudest_dbfs=loudest_dbfs,
        peak_dbfs=peak_dbfs,
        calibration=calibration,
        gain_db=gain_db,
    )


def save_calibration(study: Study, station: str, calibration: Calibration) -> None:
    # Named by its time, so that merging data folders cannot put an older one in its place.
    name = f"{station}.{''.join(filter(str.isdigit, calibration.time))}.json"
    write_file(study.data_dir("real") / "calibration" / name, calibration.model_dump_json(indent=2))


def _calibration(study: Study, station: str) -> Calibration:
    files = sorted((study.data_dir("real") / "calibration").glob(f"{station}.*.json"))
    try:
        return Calibration.model_validate_json(files[-1].read_bytes())
    except IndexError, ValueError:
        raise DeadpanError(
            f"The study sets a sound level, and station {station} is not calibrated. "
            f"Run: deadpan calibrate {study.root}"
        ) from None


def study_level(study: Study, station: str) -> Level | None:
    """For a new session. None if the study file sets no level."""
    level = study.spec.lab.level_db_spl
    return None if level is None else meet(level, _calibration(study, station), **stimulus_levels(study))


def level_again(study: Study, station: str, level: Level) -> Level:
    """For a resumed session: the level that it began with, by the station's present calibration."""
    levels = level.model_dump(include={"mean_dbfs", "loudest_dbfs", "peak_dbfs"})
    return meet(level.level_db_spl, _calibration(study, station), **levels)
