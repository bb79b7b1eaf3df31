"""Measuring a station's sound level."""

from contextlib import closing, suppress

from deadpan.core.errors import DeadpanError
from deadpan.core.files import StrPath
from deadpan.experiment.forms import read_number
from deadpan.experiment.lab.console import Escape, open_console
from deadpan.experiment.lab.speaker import Speaker
from deadpan.experiment.lab.view import View
from deadpan.experiment.level import meet, reference_noise, save_calibration, stimulus_levels
from deadpan.experiment.sounds import TEST_DBFS
from deadpan.experiment.station import Station, lab_lock
from deadpan.experiment.writer import now
from deadpan.study.folder import Study
from deadpan.study.journal import Calibration, Level

_NOISE_S, _PLAUSIBLE_DB = 60, (30, 120)
_READY = (
    "Put the headphones on the sound level meter, not on anyone's ears. Set the meter to Slow.\n\n"
    "A noise will play for a minute. Set the volume, and leave it there for every session."
)


def _reading(typed: str) -> float:
    low, high = _PLAUSIBLE_DB
    if not low <= (reading := read_number(typed)) <= high:
        raise DeadpanError(f"Type the meter's reading, a number from {low} to {high}.")
    return reading


def calibrate(folder: StrPath, *, station: str | None = None) -> Level:
    """Play the reference noise, ask on screen for the meter's reading, and keep it for this station."""
    study, name = Study.open(folder), Station(folder, name=station).name
    wanted, rate = study.spec.lab.level_db_spl, study.spec.stimuli.rate
    if wanted is None:
        raise DeadpanError(f"{study.file} sets no sound level. Add, say, level_db_spl = 65 under [lab].")
    levels = stimulus_levels(study)
    with (
        lab_lock(study),
        open_console(study.spec.lab.fullscreen, study.spec.texts.wording) as console,
        closing(Speaker(rate)) as speaker,
        suppress(Escape),
    ):
        console.ask(View(_READY, "Calibration"), **{"continue": "space"})
        speaker.play(reference_noise(rate, _NOISE_S))
        view = View("What does the meter read, in dB SPL?", "Calibration")
        reading = console.enter(view, _reading, digits=True)
        # The volume is taken now: the technician may have set it while the noise played.
        calibration = Calibration(
            reading_db_spl=reading, noise_dbfs=TEST_DBFS, output=speaker.output(), time=now()
        )
        # Kept even if it is refused: it is the truth about this volume, and an older one is not.
        save_calibration(study, name, calibration)
        return meet(wanted, calibration, **levels)
    raise DeadpanError("The calibration was stopped, and nothing has changed.")
