"""The PsychoPy window: what is shown, and the keys and clicks that reach it."""

import time

from psychopy import logging, prefs

from deadpan.experiment.lab.keyboard import Keyboard, Press
from deadpan.experiment.lab.painter import BACKGROUND, HEIGHT, WIDTH, button_boxes, paint
from deadpan.experiment.lab.view import View

_DOUBLE_CLICK_S = 0.35


class Screen:
    def __init__(self, fullscreen: bool) -> None:
        prefs.connections["allowUsageStats"] = prefs.connections["checkForUpdates"] = False
        logging.console.setLevel(logging.ERROR)
        from psychopy import visual  # only now, as importing it logs

        self._window = visual.Window(
            size=(WIDTH, HEIGHT),
            fullscr=fullscreen,
            allowGUI=True,
            color=BACKGROUND,
            units="height",
            checkTiming=False,
        )
        self._handle, self._view, self._clicked_s = self._window.winHandle, View(""), 0.0
        self._presses: list[Press] = []
        self._keyboard = Keyboard(self._handle, self._presses)  # pyglet keeps only a weak reference
        self._handle.push_handlers(on_mouse_press=self._on_click, on_close=self._on_close)
        self._handle.activate()
        self.size = width, height = tuple(map(int, self._window.frameBufferSize))
        self._scale = min(width / WIDTH, height / HEIGHT)
        size = WIDTH * self._scale / height, HEIGHT * self._scale / height
        self._picture = visual.ImageStim(self._window, size=size, interpolate=True)

    def _on_click(self, x: int, y: int, button: int, modifiers: int) -> bool:
        now, (width, height) = time.perf_counter(), self._handle.get_size()
        scale = min(width / WIDTH, height / HEIGHT)
        point = WIDTH / 2 + (x - width / 2) / scale, HEIGHT / 2 - (y - height / 2) / scale
        # The second half of a double click would answer the next question.
        if now - self._clicked_s > _DOUBLE_CLICK_S:
            boxes = enumerate(button_boxes(self._view))
            self._presses += [Press(now, button=n) for n, box in boxes if box.contains(*point)]
        self._clicked_s = now
        return True

    def _on_close(self) -> bool:
        self._presses.append(Press(time.perf_counter(), "escape"))
        return True

    def presses(self) -> list[Press]:
        """Those since the last call."""
        self._handle.dispatch_events()
        presses = self._presses.copy()
        self._presses.clear()
        return presses

    def show(self, view: View, *, fresh: bool = True) -> float:
        """Returns when it appeared. What was pressed before a `fresh` view is dropped, but for Escape."""
        self._picture.image = paint(view, self._scale)
        self._picture.draw()
        self._window.flip()
        shown_s, self._view = time.perf_counter(), view
        if fresh:
            self._presses.extend([press for press in self.presses() if press.name == "escape"])
        lit = "" if view.lit is None else view.sounds[view.lit]
        self._handle.set_caption(" | ".join(filter(None, [view.heading, " ".join(view.text.split()), lit])))
        return shown_s

    def close(self) -> None:
        self._window.close()
