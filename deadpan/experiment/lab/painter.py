"""Drawing a screen. Qt shapes every script and finds a font for it, which PsychoPy's own text does not."""

import math
import sys
import unicodedata
from functools import cache

from PIL import Image
from PyQt6.QtCore import QRectF, Qt
from PyQt6.QtGui import QColor, QFont, QFontMetrics, QGuiApplication, QImage, QPainter, QTextOption

from deadpan.experiment.lab.view import View

BACKGROUND = "#20242b"
_INK, _FAINT, _BUTTON, _LIT, _ALERT = "#f2f2f2", "#a9b1bd", "#39414d", "#3d7fd6", "#ffd84d"
# Screens are laid out on this page, which is scaled to fit the window.
WIDTH, HEIGHT, _MARGIN, _GAP = 1024, 768, 62, 14


@cache
def _application() -> QGuiApplication:
    # Qt opens no window here. On Windows only its native platform knows the system's fonts.
    return QGuiApplication(["deadpan", *(["-platform", "offscreen"] if sys.platform != "win32" else [])])


def missing_characters(text: str) -> str:
    """Those that no installed font can draw."""
    _application()
    metrics = QFontMetrics(QFont())
    return "".join(c for c in dict.fromkeys(text) if c.isalnum() and not metrics.inFontUcs4(ord(c)))


def _grid(count: int, columns: int, width: float, height: float, bottom: float) -> list[QRectF]:
    width = min(width, (WIDTH - 2 * _MARGIN + _GAP) / columns - _GAP)
    left = (WIDTH - columns * (width + _GAP) + _GAP) / 2
    top = bottom - math.ceil(count / columns) * (height + _GAP) + _GAP
    places = (divmod(n, columns) for n in range(count))
    return [QRectF(left + x * (width + _GAP), top + y * (height + _GAP), width, height) for y, x in places]


def button_boxes(view: View) -> list[QRectF]:
    """The answers, in a row if they are few or a scale and else in columns; then the extra button."""
    count = len(view.buttons)
    wordy = sum(len(button.label) > 3 for button in view.buttons)
    if count <= 4 or wordy <= 3:
        boxes = _grid(count, max(count, 1), 330, 112, HEIGHT - 50)
    else:
        boxes = _grid(count, 3, 330, 76, HEIGHT - 50)
    return boxes + [QRectF(WIDTH - _MARGIN - 200, 22, 200, 64)] * bool(view.extra)


class _Canvas(QPainter):
    def box(self, box: QRectF, colour: str) -> None:
        self.setPen(Qt.PenStyle.NoPen)
        self.setBrush(QColor(colour))
        self.drawRoundedRect(box, 10, 10)

    def write(self, box: QRectF, text: str, size: int, colour: str = _INK) -> None:
        """At `size`, or as much smaller as it takes to fit."""
        option, font = QTextOption(Qt.AlignmentFlag.AlignCenter), QFont()
        first = next((kind for kind in map(unicodedata.bidirectional, text) if kind in ("L", "R", "AL")), "L")
        option.setTextDirection(
            Qt.LayoutDirection.LeftToRight if first == "L" else Qt.LayoutDirection.RightToLeft
        )
        for pixels in range(size, 4, -1):
            font.setPixelSize(pixels)
            self.setFont(font)
            if pixels < 14:
                option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
            needed = self.boundingRect(box, text, option)
            if needed.height() <= box.height() and needed.width() <= box.width():
                break
        self.setPen(QColor(colour))
        self.drawText(box, text, option)

    def view(self, view: View) -> None:
        def band(top: float, height: float) -> QRectF:
            return QRectF(_MARGIN, top, WIDTH - 2 * _MARGIN, height)

        self.write(band(30, 48).adjusted(210, 0, -210, 0), view.heading, 21, _FAINT)
        boxes = button_boxes(view)
        for box, button in zip(boxes, filter(None, [*view.buttons, view.extra]), strict=True):
            self.box(box, _BUTTON)
            self.write(box.adjusted(4, 6, -4, -30), button.label, 23)
            self.write(box.adjusted(4, box.height() - 32, -4, -8), button.hint, 16, _FAINT)
        floor = boxes[0].top() - 24 if view.buttons else HEIGHT - 200
        if view.note:
            floor -= 80
            self.write(band(floor, 80), view.note, 20, _ALERT if view.alert_note else _FAINT)
        if view.entry is not None:
            floor -= 120
            self.box(field := band(floor, 110).adjusted(120, 0, -120, 0), _BUTTON)
            self.write(field.adjusted(10, 6, -10, -6), f"{view.entry}|", 34)
        if view.sounds:
            floor -= 200
            for n, box in enumerate(_grid(len(view.sounds), len(view.sounds), 170, 170, floor + 170)):
                self.box(box, _LIT if n == view.lit else _BUTTON)
                self.write(box.adjusted(8, 8, -8, -8), view.sounds[n], 56, _INK if n == view.lit else _FAINT)
        self.write(band(96, floor - 106), view.text, 30, _ALERT if view.alert_text else _INK)


def paint(view: View, scale: float) -> Image.Image:
    _application()
    image = QImage(round(WIDTH * scale), round(HEIGHT * scale), QImage.Format.Format_RGBA8888)
    image.fill(QColor(BACKGROUND))
    with _Canvas(image) as canvas:
        canvas.setRenderHint(QPainter.RenderHint.Antialiasing)
        canvas.scale(scale, scale)
        canvas.view(view)
    pixels = image.constBits()
    assert pixels is not None
    return Image.frombytes("RGBA", (image.width(), image.height()), pixels.asstring(image.sizeInBytes()))
