"""What is on the screen at one moment."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Button:
    label: str
    hint: str


@dataclass(frozen=True)
class View:
    """`lit` is the one of `sounds` that is playing. `extra` is a button set apart from the answers."""

    text: str
    heading: str = ""
    buttons: Sequence[Button] = ()
    extra: Button | None = None
    sounds: Sequence[str] = ()
    lit: int | None = None
    entry: str | None = None
    note: str = ""
    alert_text: bool = False
    alert_note: bool = False
