"""The PsychoPy window: what is drawn, and the keys that reach it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from psychopy import logging, prefs, visual
from pyglet.window import key as keys

from deadpan.study.steps import Option

_BACKGROUND, _INK, _FAINT, _BUTTON = "#20242b", "#f2f2f2", "#a9b1bd", "#39414d"
_NAMED = {
    keys.SPACE: "space",
    keys.RETURN: "enter",
    keys.NUM_ENTER: "enter",
    keys.BACKSPACE: "backspace",
    keys.ESCAPE: "escape",
}


@dataclass(frozen=True)
class Press:
    key: str
    time_s: float


class Screen:
    """Keys come from the window's own events, which follow the keyboard's layout and keep quick taps."""

    def __init__(self, fullscreen: bool) -> None:
        prefs.connections["allowUsageStats"] = prefs.connections["checkForUpdates"] = False
        logging.console.setLevel(logging.ERROR)
        self.window = visual.Window(
            size=(1024, 768), fullscr=fullscreen, color=_BACKGROUND, units="height", checkTiming=False
        )
        self._presses: list[Press] = []
        self._fresh = False
        self.window.winHandle.push_handlers(on_key_press=self._on_key, on_text=self._on_text)
        self.window.winHandle.activate()

    def _on_key(self, symbol: int, modifiers: int) -> bool:
        self._fresh = symbol not in _NAMED
        if symbol in _NAMED:
            self._presses.append(Press(_NAMED[symbol], time.perf_counter()))
        return True

    def _on_text(self, text: str) -> bool:
        # A held key repeats its text without a new press.
        if self._fresh:
            self._presses.append(Press(text.lower(), time.perf_counter()))
        self._fresh = False
        return True

    def presses(self) -> list[Press]:
        """The keys pressed since the last call."""
        self.window.winHandle.dispatch_events()
        presses, self._presses = self._presses, []
        return presses

    def _text(self, text: str, x: float, y: float, height: float, width: float, colour: str) -> None:
        visual.TextStim(self.window, text, pos=(x, y), height=height, wrapWidth=width, color=colour).draw()

    def show(
        self,
        text: str,
        options: Sequence[Option] = (),
        *,
        top: str = "",
        entry: str | None = None,
        note: str = "",
    ) -> None:
        self._text(top, 0, 0.44, 0.028, 1.1, _FAINT)
        self._text(text, 0, 0.08, min(0.04, 0.85 / len(text) ** 0.5), 1.1, _INK)
        if entry is not None:
            visual.Rect(self.window, 0.3, 0.09, pos=(0, -0.14), fillColor=_BUTTON, lineColor=_FAINT).draw()
            self._text(entry, 0, -0.14, 0.045, 0.3, _INK)
        self._text(note, 0, -0.24, 0.028, 1.1, _FAINT)
        width = min(0.44, 1.2 / max(len(options), 1))
        for place, option in enumerate(options):
            x = (place - (len(options) - 1) / 2) * width
            visual.Rect(self.window, width - 0.03, 0.13, pos=(x, -0.36), fillColor=_BUTTON).draw()
            self._text(option.label, x, -0.338, 0.03, width - 0.04, _INK)
            self._text(f"press {option.key.upper()}", x, -0.39, 0.024, width - 0.04, _FAINT)
        self.window.flip()

    def close(self) -> None:
        self.window.close()
