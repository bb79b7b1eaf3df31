"""A session in the lab."""

from contextlib import closing, suppress

from deadpan.core.files import StrPath
from deadpan.experiment.lab.console import Console, Escape, open_console
from deadpan.experiment.lab.presenter import Presenter
from deadpan.experiment.lab.speaker import Speaker
from deadpan.experiment.lab.view import View
from deadpan.experiment.level import level_again, study_level
from deadpan.experiment.sounds import verify_sounds
from deadpan.experiment.station import Station, lab_lock
from deadpan.study.journal import Journal, local_time
from deadpan.study.rows import trials_done
from deadpan.study.texts_spec import fill


def _is_same_listener(console: Console, journal: Journal) -> bool:
    header, (answered, trials) = journal.header, trials_done(journal)
    text = fill(
        header.texts["same_listener"],
        participant=header.participant,
        started=local_time(header.started),
        answered=answered,
        trials=trials,
    )
    return Console(console.screen, header.texts).ask(View(text), yes="y", no="n") == "yes"


def _admit(console: Console, station: Station, participant: str | None, own: Journal | None) -> str | Journal:
    """A free id, or the unfinished session that someone has confirmed as this listener's."""
    while True:
        if own and _is_same_listener(console, own):
            return own
        if participant and not own:
            return participant
        view = View(console.texts["ask_id"], entry=station.next_id(), note=console.texts["id_hint"])
        participant, own = console.enter(view, lambda typed: (typed.strip(), station.find(typed.strip())))


def _present(console: Console, station: Station, who: str | Journal) -> Journal:
    study = station.study
    rate: int
    if isinstance(who, str):
        level, rate = study_level(study, station.name), study.spec.stimuli.rate
        opening = station.start(who, "lab", level=level)
    else:
        level, rate = who.header.level and level_again(study, station.name, who.header.level), who.header.rate
        opening = station.resume(who, station=station.name, level=level and level.model_dump())
    with closing(Speaker(rate, level.calibration.output if level else None)) as speaker:
        speaker.open()  # before the journal, so that a faulty machine starts no session
        with opening as session:
            Presenter(study, session, console, speaker, level).present()
    return session.journal


def run(
    folder: StrPath, participant: str | None = None, *, pilot: bool = False, station: str | None = None
) -> Journal | None:
    """Present a session, or resume an unfinished one. Without `participant`, the id is asked on screen.

    Returns None if the window was closed before a session began.
    """
    here = Station(folder, "pilot" if pilot else "real", station)
    with lab_lock(here.study):
        own = here.latest_unfinished() if participant is None else here.find(participant)
        # Whatever can be found wrong is found before the window opens.
        header = own.header if own else here.plan(participant, "lab")
        if own and participant:
            verify_sounds(here.study, header.sounds)
        if not own:
            study_level(here.study, here.name)
        with open_console(header.fullscreen, header.texts) as console, suppress(Escape):
            return _present(console, here, _admit(console, here, participant, own))
    return None
