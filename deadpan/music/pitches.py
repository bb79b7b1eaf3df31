"""Pitches as people name them."""

_NAMES = ("C", "C♯", "D", "E♭", "E", "F", "F♯", "G", "A♭", "A", "B♭", "B")
_PLAIN = str.maketrans("♯♭", "#b")


def pitch_name(pitch: int, *, plain: bool = False) -> str:
    """MIDI's 61 is C♯4 or, if `plain`, C#4."""
    name = f"{_NAMES[pitch % 12]}{pitch // 12 - 1}"
    return name.translate(_PLAIN) if plain else name
