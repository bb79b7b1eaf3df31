"""The one exception that stands for a user's mistake."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class DeadpanError(Exception):
    """Bad input. The message names the file, the place and the remedy."""

    def _render_traceback_(self) -> list[str]:
        """What a notebook shows in place of a traceback through deadpan's own code."""
        return [f"{type(self).__name__}: {self}"]


@contextmanager
def blaming(place: object) -> Iterator[None]:
    """Prefix a user's error with where it arose."""
    try:
        yield
    except DeadpanError as error:
        raise DeadpanError(f"{place}: {error}") from None


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence offering the nearest known name, or all of them."""
    names = list(known)
    by_case = {name.casefold(): name for name in names}
    close = difflib.get_close_matches(word.casefold(), by_case, n=1)
    if close:
        return f"Did you mean '{by_case[close[0]]}'?"
    return f"Choose from: {', '.join(names)}." if names else "There are none to choose from."
