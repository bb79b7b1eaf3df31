"""Whether this machine can run a session, and how to mend what it cannot."""

import random
import shutil
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from deadpan.core.errors import DeadpanError
from deadpan.core.files import StrPath
from deadpan.experiment.lab.console import Console, Escape, open_console, require_psychopy
from deadpan.experiment.lab.speaker import Speaker
from deadpan.experiment.lab.view import View
from deadpan.experiment.launcher import write_launcher
from deadpan.experiment.level import reference_noise, study_level
from deadpan.experiment.paradigms import paradigm_for
from deadpan.experiment.sounds import verify_sounds
from deadpan.experiment.station import Station
from deadpan.study.data_folder import read_journals
from deadpan.study.manifest import current_manifest
from deadpan.study.spec import StudySpec
from deadpan.study.steps import Option

_ROOM_MB, _WAIT_S = 100, 30
_SIDES = [
    Option(value="left", label="Left ear", key="1"),
    Option(value="both", label="Both ears", key="2"),
    Option(value="right", label="Right ear", key="3"),
    Option(value="none", label="I heard nothing", key="4"),
]
_REMEDIES = {
    "both": "The noise reached both ears. Turn off mono audio and sound effects, and push the plug fully in.",
    "none": "Nothing was heard on one side. Choose the headphones in the sound settings, turn the volume "
    "up, and check the cable.",
}


@dataclass(frozen=True)
class Check:
    name: str
    ok: bool
    message: str


@dataclass
class Diagnosis:
    checks: list[Check] = field(default_factory=list)
    launchers: list[Path] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return all(check.ok for check in self.checks)

    def to_dict(self) -> dict[str, Any]:
        return {"ok": self.ok, **asdict(self)}

    def examine(self, name: str, test: Callable[[], str]) -> bool:
        try:
            self.checks.append(Check(name, True, test()))
        except DeadpanError as error:
            self.checks.append(Check(name, False, str(error)))
        except Escape:
            self.checks.append(Check(name, False, "It was stopped with Escape. Run it again."))
        return self.checks[-1].ok


def _disk(folder: Path) -> str:
    free_mb = shutil.disk_usage(folder).free // 2**20
    if free_mb < _ROOM_MB:
        raise DeadpanError(f"Only {free_mb} MB is free. Delete other files until {_ROOM_MB} MB is.")
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise DeadpanError(
            f"{folder} cannot be written to ({error.strerror}). Copy the study to a folder of your own."
        ) from None
    return f"{free_mb:,} MB free."


def _build(station: Station) -> str:
    header = station.plan(None, "lab")
    verify_sounds(station.study, sounds := {row.sound for row in current_manifest(station.study)})
    return f"All {len(sounds)} sounds of build {header.build} are intact."


def _data(station: Station) -> str:
    count = len(read_journals(station.study, "real"))
    return f"Sessions so far: {count}. This is station {station.name}; its next id is {station.next_id()}."


def _level(station: Station, rate: int) -> str:
    level = study_level(station.study, station.name)
    assert level
    with closing(Speaker(rate, level.calibration.output)) as speaker:
        speaker.open()
    return f"{level.level_db_spl:g} dB SPL, calibrated on {level.calibration.time[:10]}."


def _audio(speaker: Speaker, rate: int) -> str:
    speaker.open()
    return f"Stereo at {rate} Hz through {speaker.output()}."


def _fonts(spec: StudySpec) -> str:
    from deadpan.experiment.lab.painter import missing_characters

    if missing := missing_characters(spec.texts.model_dump_json() + spec.task.model_dump_json()):
        raise DeadpanError(f"No font has {missing[:10]}. Install one for this script, such as Noto Sans.")
    return "Every character can be drawn."


def _keyboard(console: Console, spec: StudySpec) -> str:
    options = paradigm_for(spec.task).options
    for option in options:
        key = option.key.upper()
        # No button, or a click would pass for the key.
        if not console.wait_for_key(View(f"Press {key}", "Keyboard"), option.key, _WAIT_S):
            raise DeadpanError(
                f"The key {key} did not arrive. Click the window, check the keyboard and its layout, "
                "or choose other keys under [task]."
            )
    return f"The keys {', '.join(option.key.upper() for option in options)} work."


def _left_right(console: Console, speaker: Speaker, rate: int) -> str:
    def answer(text: str, options: list[Option]) -> str:
        chosen, _ = console.choose(View(text, "Left and right"), options, limit_s=_WAIT_S)
        if not chosen:
            raise DeadpanError("Nobody answered. Run it again, wearing the headphones.")
        return chosen.value

    answer("Put the headphones on. You will hear two noises.", console.options(**{"continue": "space"}))
    for number, side in enumerate(random.sample(["left", "right"], 2), 1):
        noise = reference_noise(rate, 1)
        noise[:, int(side == "left")] = 0
        console.screen.show(view := View("Listen", "Left and right"))
        console.listen(view, speaker, noise)
        if (heard := answer(f"Where was noise {number}?", _SIDES)) != side:
            raise DeadpanError(_REMEDIES.get(heard, "Left and right are swapped. Turn the headphones round."))
    return "Each ear hears its own side."


def _machine(diagnosis: Diagnosis, spec: StudySpec, unattended: bool) -> None:
    rate, consoles = spec.stimuli.rate, []
    with ExitStack() as stack:

        def screen() -> str:
            consoles.append(stack.enter_context(open_console(spec.lab.fullscreen, spec.texts.wording)))
            return "A window opens, of {} by {} pixels.".format(*consoles[0].screen.size)

        speaker = stack.enter_context(closing(Speaker(rate)))
        plays = diagnosis.examine("audio", lambda: _audio(speaker, rate))
        if diagnosis.examine("screen", screen):
            diagnosis.examine("fonts", lambda: _fonts(spec))
            if not unattended:
                diagnosis.examine("keyboard", lambda: _keyboard(consoles[0], spec))
            if plays and not unattended:
                diagnosis.examine("left-right", lambda: _left_right(consoles[0], speaker, rate))


def doctor(
    folder: StrPath | None = None, *, station: str | None = None, unattended: bool = False
) -> Diagnosis:
    """Check this machine and, given a study, its build, data and level; and write its launchers.

    `unattended` leaves out the keyboard and left/right tests, which need a person.
    """
    require_psychopy()
    diagnosis, here = Diagnosis(), None if folder is None else Station(folder, name=station)
    spec = here.study.spec if here else StudySpec()
    _machine(diagnosis, spec, unattended)
    has_room = diagnosis.examine("disk", lambda: _disk(Path(folder or ".")))
    if here:
        diagnosis.examine("build", lambda: _build(here))
        diagnosis.examine("data", lambda: _data(here))
        commands = {"Check": "doctor", "Run session": "run", "Status": "status"}
        if spec.lab.level_db_spl is not None:
            diagnosis.examine("level", lambda: _level(here, spec.stimuli.rate))
            commands["Calibrate"] = "calibrate"
        if has_room:
            diagnosis.launchers = [
                write_launcher(here.study.root, title, command, here.name, pinned=bool(station))
                for title, command in commands.items()
            ]
    return diagnosis
