"""The curves of a performance that models predict."""

from typing import Literal

Target = Literal["tempo", "loudness"]
TARGETS: tuple[Target, ...] = ("tempo", "loudness")
