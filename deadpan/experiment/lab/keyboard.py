"""Key presses from the window's own events, which follow the keyboard's layout and keep quick taps."""

import sys
import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from pyglet.window import key as keys

_NAMED = {
    keys.SPACE: "space",
    keys.RETURN: "enter",
    keys.NUM_ENTER: "enter",
    keys.BACKSPACE: "backspace",
    keys.ESCAPE: "escape",
}
_X_ROWS = {10: "1234567890", 24: "qwertyuiop", 38: "asdfghjkl", 52: "zxcvbnm"}
# What the key at each place gives on a US keyboard.
_PLACES = {ord(character): character for row in _X_ROWS.values() for character in row}
_X_PLACES = {keys.user_key(code): c for first, row in _X_ROWS.items() for code, c in enumerate(row, first)}


@dataclass
class Press:
    """A key, with its `name` or `place` and the `text` that it typed; or a click on a `button`."""

    time_s: float
    name: str = ""
    place: str = ""
    text: str = ""
    button: int | None = None

    def among(self, wanted: Collection[str]) -> str | None:
        """The character typed counts first. The place stands in where a layout cannot type the key.

        So digits need no Shift on a French keyboard, and Z and M still answer on a Russian one.
        """
        if (typed := self.name or self.text.lower()) in wanted:
            return typed
        foreign = not self.text.isascii() or (self.place.isdigit() and not self.text.isalnum())
        return self.place if self.text and foreign and self.place in wanted else None


def _mend_x_keys(window: Any) -> None:
    from pyglet.window.xlib import XkbSetDetectableAutoRepeat

    # pyglet asks for this on its first connection only, and PsychoPy opens a second. Without it,
    # each repeat of a held key arrives as a new press.
    XkbSetDetectableAutoRepeat(window.display._display, 1, None)
    decode = window._event_text_symbol

    # pyglet names a key by its character, which hides its place and sticks if Shift is let go first.
    def by_place(event: Any) -> tuple[str | None, int]:
        text, symbol = decode(event)
        return text, symbol if not symbol or symbol in _NAMED else keys.user_key(event.xkey.keycode)

    window._event_text_symbol = by_place


class Keyboard:
    def __init__(self, window: Any, presses: list[Press]) -> None:
        self._presses, self._places = presses, _PLACES
        self._down: Press | None = None
        self._last_text = ""
        window.push_handlers(on_key_press=self._on_key, on_text=self._on_text)
        if sys.platform == "linux":
            _mend_x_keys(window)
            self._places = _X_PLACES

    def _on_key(self, symbol: int, modifiers: int) -> bool:
        self._down = Press(time.perf_counter(), _NAMED.get(symbol, ""), self._places.get(symbol, ""))
        self._presses.append(self._down)
        return True

    def _on_text(self, text: str) -> bool:
        if self._down and self._presses and self._presses[-1] is self._down:
            self._down.text = text
        elif self._down or text != self._last_text:  # a held key repeats its text without a new press
            self._presses.append(Press(time.perf_counter(), text=text))
        self._down, self._last_text = None, text
        return True
