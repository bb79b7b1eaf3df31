"""Presenting a session's steps in the lab."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from deadpan.core.errors import DeadpanError
from deadpan.experiment.lab.console import Console, Escape
from deadpan.experiment.lab.speaker import Speaker
from deadpan.experiment.lab.view import View
from deadpan.experiment.session import Session
from deadpan.experiment.sounds import step_audio
from deadpan.experiment.writer import NotSaved
from deadpan.study.folder import Study
from deadpan.study.journal import Level
from deadpan.study.steps import Question, Screening, Trial


class Presenter:
    def __init__(
        self, study: Study, session: Session, console: Console, speaker: Speaker, level: Level | None
    ) -> None:
        self._study, self._session, self._speaker, self._level = study, session, speaker, level
        self._console, self._texts = Console(console.screen, session.texts), session.texts

    def present(self) -> None:
        """Run until the end, or until the listener stops."""
        session = self._session
        # After a restart, no sound may play before the listener has the headphones on.
        reminder = session.instructions
        while not session.over:
            try:
                if reminder:
                    self._console.choose(View(reminder.text), reminder.options)
                    reminder = None
                self._step()
            except Escape:
                self._pause("escape")
                with suppress(Escape):
                    keys = {"continue": "space", "quit": "x"}
                    if self._console.ask(View(self._texts["quit"]), **keys) == "quit":
                        return
        with suppress(Escape):
            self._console.choose(View(session.step.text), session.step.options)

    def _pause(self, reason: str) -> None:
        with suppress(NotSaved):  # the second playing is marked all the same
            self._session.pause(reason)

    def _halt(self, text: str, error: DeadpanError) -> None:
        self._console.ask(View(self._texts[text], note=str(error), alert_note=True), retry="enter")

    def _save(self, write: Callable[[], None]) -> None:
        """Hold on to what the disk refuses, until there is room."""
        while True:
            try:
                return write()
            except NotSaved as error:
                self._halt("not_saved", error)

    def _step(self) -> None:
        session, step = self._session, self._session.step
        if isinstance(step, Trial | Screening):
            try:
                self._listening(step)
            except DeadpanError as error:
                self._pause("audio")
                self._halt("no_sound", error)
        elif isinstance(step, Question) and step.entry != "choice":
            self._console.enter(
                View(step.text, step.heading, note=step.hint),
                lambda typed: self._save(partial(session.answer, typed)),
                digits=step.entry == "number",
            )
        else:
            chosen, rt_s = self._console.choose(View(step.text, step.heading), step.options)
            assert chosen
            self._save(partial(session.answer, chosen.value, rt_s))

    def _listening(self, step: Trial | Screening) -> None:
        session, console = self._session, self._console
        playing = View(self._texts["listen"], step.heading, sounds=step.labels)
        asking = View(step.text, step.heading, alert_text=isinstance(step, Trial) and step.catch)
        audio, again = step_audio(self._study, step, session.journal.header.rate, self._level), False
        while True:
            self._save(partial(session.playing, replay=again))
            console.screen.show(playing)
            self._save(
                partial(session.underruns, console.listen(playing, self._speaker, audio, step.spans_s))
            )
            replay = session.replay
            chosen, rt_s = console.choose(asking, step.options, replay, step.time_limit_s)
            if chosen is None:
                return self._save(session.time_out)
            if not (again := chosen is replay):
                return self._save(partial(session.answer, chosen.value, rt_s))
