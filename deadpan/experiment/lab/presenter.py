"""Presenting a session's steps in the lab."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from types import TracebackType

from deadpan.core.errors import DeadpanError
from deadpan.experiment.session import InvalidAnswer, Session
from deadpan.experiment.sounds import step_audio
from deadpan.study.folder import Study
from deadpan.study.steps import Option, Question, Trial

_POLL_S = 0.002
_ENTER = [Option(value="enter", label="Continue", key="enter")]


class _Quit(Exception):
    pass


class Lab:
    """The window and the speaker. Open it before the journal, so that a faulty machine starts no session."""

    def __init__(self, study: Study) -> None:
        self._study = study
        with ExitStack() as stack:
            try:
                from deadpan.experiment.lab.screen import Screen
                from deadpan.experiment.lab.speaker import Speaker

                self._speaker = stack.enter_context(closing(Speaker(study.spec.stimuli.rate)))
                self._screen = stack.enter_context(closing(Screen(study.spec.lab.fullscreen)))
            except ModuleNotFoundError as error:
                raise DeadpanError(
                    f"Lab sessions need PsychoPy, which needs Python 3.11 ({error}). Install deadpan there."
                ) from None
            except DeadpanError:
                raise
            except Exception as error:  # pyglet has an exception class for each platform's failure
                raise DeadpanError(
                    f"No window can be opened ({error}). Run this on the lab's own screen."
                ) from None
            self._open = stack.pop_all()

    def __enter__(self) -> "Lab":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self._open.close()

    def present(self, session: Session) -> None:
        """Run until the end, or until Escape."""
        with suppress(_Quit):
            while not session.over:
                step = session.step
                if isinstance(step, Trial):
                    self._trial(session, step)
                elif isinstance(step, Question) and not step.options:
                    self._number(session, step)
                else:
                    session.answer(*self._choose(step.text, step.options))
            self._choose(session.step.text, session.step.options)

    def _poll(self) -> list[tuple[str, float]]:
        time.sleep(_POLL_S)
        presses = [(press.key, press.time_s) for press in self._screen.presses()]
        if any(key == "escape" for key, _ in presses):
            raise _Quit
        return presses

    def _keys(self) -> Iterator[tuple[str, float]]:
        while True:
            yield from self._poll()

    def _choose(self, text: str, options: Sequence[Option], top: str = "") -> tuple[str, float]:
        self._screen.show(text, options, top=top)
        self._poll()  # keys pressed before the question was up do not answer it
        shown_s, values = time.perf_counter(), {option.key: option.value for option in options}
        key, time_s = next(press for press in self._keys() if press[0] in values)
        return values[key], round(time_s - shown_s, 4)

    def _trial(self, session: Session, trial: Trial) -> None:
        top = f"{'Practice' if trial.block == 0 else 'Pair'} {trial.number} of {trial.of}"
        self._screen.show("Listen", top=top)
        audio = step_audio(self._study, trial, session.journal.header.rate)
        session.playing()
        self._speaker.play(audio)
        while self._speaker.active:
            self._poll()
        session.answer(*self._choose(trial.text, trial.options, top))

    def _number(self, session: Session, question: Question) -> None:
        typed, note = "", "Type a number" + (", or leave it empty." if question.optional else ".")
        self._screen.show(question.text, _ENTER, entry=typed, note=note)
        self._poll()
        for key, _ in self._keys():
            if key == "enter":
                try:
                    return session.answer(typed)
                except InvalidAnswer as error:
                    typed, note = "", str(error)
            elif key == "backspace":
                typed = typed[:-1]
            elif key in "0123456789.," and len(typed) < 8:
                typed += key
            self._screen.show(question.text, _ENTER, entry=typed, note=note)
        return None
