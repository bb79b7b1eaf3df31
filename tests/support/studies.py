"""Small studies, and ways to change and use them."""

import tomllib

import tomlkit
from click.testing import CliRunner

from deadpan.cli.main import main
from deadpan.core.files import write_file
from deadpan.core.seeds import stream
from deadpan.experiment.observers import Population
from deadpan.experiment.plan import plan_session
from deadpan.experiment.schedule import Scheduler
from deadpan.experiment.session import Session
from deadpan.experiment.simulated import SimulatedListener
from deadpan.experiment.writer import create_journal, unique_name
from deadpan.music.midi import midi_bytes
from deadpan.music.notation import write_musicxml
from deadpan.music.scorefile import read_score
from deadpan.music.virtual import Style, perform
from deadpan.study.folder import Study
from deadpan.study.manifest import current_manifest

STYLES = {
    "ann": Style(2, 0.3, 0.3, 0.0, 25, 0, 0.8, 0.03, 0.95, 0.95),
    "bob": Style(1, 0.05, 0.1, 0.15, 5, 15, 0.0, 0.0, 0.7, 0.7),
}
PIECES = {
    "rise": ["C5:1 D5:0.5 E5 G5:1 | A5:1 F5 E5", "C3:3 | F3:3"],
    "fall": ["G5:1 E5:0.5 D5 B4:1 | C5:1 A4 G4", "G2:3 | C3:3"],
    "turn": ["E5:1 F5 D5 | B4:1 D5 C5", "A2:3 | G2:3"],
}


def add_take(folder, performer, excerpt, take, style=None):
    score = read_score(folder / "scores" / f"{excerpt}.musicxml")
    played = perform(score, style or STYLES[performer], 300, stream(0, performer, excerpt, take))
    return write_file(folder / "takes" / performer / f"{excerpt}_{take}.mid", midi_bytes(played))


def small_study(folder):
    for name, voices in PIECES.items():
        write_musicxml(folder / "scores" / f"{name}.musicxml", voices, 3)
        for performer in STYLES:
            for take in (1, 2):
                add_take(folder, performer, name, take)
    spec = {
        "simulated_performers": True,
        "instrument": {"synth": "builtin"},
        "excerpts": {"rise": {}, "fall": {}, "turn": {"training": True}},
    }
    write_file(folder / "study.toml", tomlkit.dumps(spec))
    return folder


def edit(folder, **sections):
    """Replace top-level entries of the study file."""
    spec = tomllib.loads((folder / "study.toml").read_text(encoding="utf-8"))
    write_file(folder / "study.toml", tomlkit.dumps(spec | sections))


def start_session(folder, participant="p1", slot=0, kind="real"):
    study = Study.open(folder)
    stimuli = current_manifest(study)
    header = plan_session(
        Scheduler(study.spec, stimuli),
        participant=participant,
        kind=kind,
        front_end="lab",
        slot=slot,
        build=stimuli[0].build,
    )
    return Session(create_journal(study.journal_file(kind, unique_name(participant)), header))


def sit(folder, participant="p1", slot=0, kind="real"):
    """A finished session that the study takes for a person's."""
    session, conditions = start_session(folder, participant, slot, kind), Study.open(folder).spec.conditions
    SimulatedListener(Population(dict.fromkeys(conditions, 1), dict.fromkeys(conditions, 0)), slot).sit(
        session
    )
    return session


def cli(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
