"""Asking, typing and listening in the window. Sessions, the doctor and calibration are built from these."""

import importlib.util
import math
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, redirect_stdout
from dataclasses import replace
from typing import TYPE_CHECKING

from deadpan.core.errors import DeadpanError
from deadpan.experiment.lab.speaker import Speaker
from deadpan.experiment.lab.view import Button, View
from deadpan.music.audio import Audio
from deadpan.study.steps import Option
from deadpan.study.texts_spec import fill

if TYPE_CHECKING:
    from deadpan.experiment.lab.keyboard import Press
    from deadpan.experiment.lab.screen import Screen

_POLL_S, _AUDIO_POLL_S = 0.002, 0.01


class Escape(Exception):
    """Escape was pressed, or the window's close button."""


class Console:
    def __init__(self, screen: Screen, texts: Mapping[str, str]) -> None:
        self.screen, self.texts = screen, texts

    def options(self, **keys: str) -> list[Option]:
        return [Option(value=name, label=self.texts[f"labels.{name}"], key=key) for name, key in keys.items()]

    def _button(self, option: Option) -> Button:
        key = self.texts.get(f"labels.{option.key}", option.key.upper())
        return Button(option.label, fill(self.texts["press"], key=key))

    def _poll(self, wait_s: float) -> Iterator[Press]:
        time.sleep(wait_s)
        for press in self.screen.presses():
            if press.name == "escape":
                raise Escape
            yield press

    def _presses(self, until_s: float = math.inf) -> Iterator[Press]:
        while time.perf_counter() < until_s:
            yield from self._poll(_POLL_S)

    def choose(
        self, view: View, options: Sequence[Option], extra: Option | None = None, limit_s: float | None = None
    ) -> tuple[Option | None, float]:
        """The option chosen, or None if the limit passed; and how long it took."""
        buttons, apart = [self._button(option) for option in options], self._button(extra) if extra else None
        shown_s = self.screen.show(replace(view, buttons=buttons, extra=apart))
        offered = [*options, *filter(None, [extra])]
        by_key = {option.key: option for option in offered}
        for press in self._presses(shown_s + (limit_s or math.inf)):
            chosen = by_key.get(press.among(by_key) or "") if press.button is None else offered[press.button]
            if chosen:
                return chosen, round(press.time_s - shown_s, 4)
        return None, time.perf_counter() - shown_s

    def wait_for_key(self, view: View, key: str, limit_s: float) -> bool:
        return any(press.among([key]) for press in self._presses(self.screen.show(view) + limit_s))

    def ask(self, view: View, **keys: str) -> str:
        """The name of the label chosen."""
        chosen, _ = self.choose(view, self.options(**keys))
        assert chosen
        return chosen.value

    def enter[T](self, view: View, accept: Callable[[str], T], *, digits: bool = False) -> T:
        """Take typing until `accept` raises no objection. Typing replaces a suggested `view.entry`."""
        view = replace(view, buttons=[self._button(*self.options(**{"continue": "enter"}))])
        typed, suggested = view.entry or "", bool(view.entry)
        self.screen.show(replace(view, entry=typed))
        while True:
            presses = list(self._poll(_POLL_S))
            for press in presses:
                if press.name == "enter" or press.button is not None:
                    try:
                        return accept(typed)
                    except DeadpanError as error:
                        view = replace(view, note=str(error), alert_note=True)
                elif press.name == "backspace":
                    typed, suggested = typed[:-1], False
                elif press.text.isprintable() and press.text:
                    character = (digits and press.among([*"0123456789.,"])) or press.text
                    typed, suggested = ("" if suggested else typed) + character, False
            if presses:
                self.screen.show(replace(view, entry=typed), fresh=False)

    def listen(
        self, view: View, speaker: Speaker, audio: Audio, spans_s: Sequence[tuple[float, float]] = ()
    ) -> int:
        """Play to the end, lighting each sound in its span. Returns the number of underruns."""
        speaker.play(audio)
        try:
            while (now_s := speaker.position_s()) is not None:
                lit = next((n for n, (start, end) in enumerate(spans_s) if start <= now_s < end), None)
                if lit != view.lit:
                    self.screen.show(view := replace(view, lit=lit))
                list(self._poll(_AUDIO_POLL_S))
        except Escape:
            speaker.stop()
            raise
        return speaker.underruns


def require_psychopy() -> None:
    if not all(map(importlib.util.find_spec, ["psychopy", "psychtoolbox"])):
        raise DeadpanError(
            "Lab sessions need PsychoPy and Python 3.14. In a clone of deadpan, run: uv sync --no-dev --extra lab"
        )


@contextmanager
def open_console(fullscreen: bool, texts: Mapping[str, str]) -> Iterator[Console]:
    require_psychopy()
    try:
        with redirect_stdout(sys.stderr):  # PsychoPy's log keeps the stream that it first finds
            from deadpan.experiment.lab.screen import Screen

            screen = Screen(fullscreen)
    except Exception as error:  # pyglet has an exception class for each platform's failure
        raise DeadpanError(
            f"No window can be opened ({error}). Run this at the computer's own screen, "
            "with its graphics driver installed."
        ) from None
    with closing(screen):
        yield Console(screen, texts)
