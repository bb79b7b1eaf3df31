"""Writing a short piece, typed as note names, as MusicXML."""

import re
from collections.abc import Sequence
from pathlib import Path

from deadpan.music._partitura import reading

_NOTE = re.compile(r"([A-G])([#b]?)(\d)(?::([\d.]+))?")
_DIVISIONS = 4


def write_musicxml(path: Path, voices: Sequence[str], beats_per_bar: int) -> None:
    """Each voice is like 'C4:1.5 Eb4:0.5 G4', in quarter notes; a note keeps the last length given."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    with reading(path, "a score") as partitura:
        notation = partitura.score
        part = notation.Part("P1", "Piano", quarter_duration=_DIVISIONS)
        part.add(notation.TimeSignature(beats_per_bar, 4), 0)
        for staff, text in enumerate(voices, 1):
            part.add(notation.Clef(staff, *(("G", 2) if staff == 1 else ("F", 4)), 0), 0)
            now, length = 0, _DIVISIONS
            for step, accidental, octave, quarters in _NOTE.findall(text):
                length = round(float(quarters) * _DIVISIONS) if quarters else length
                alter = {"#": 1, "b": -1}.get(accidental)
                note = notation.Note(step, int(octave), alter, id=f"n{staff}_{now}", voice=staff, staff=staff)
                part.add(note, now, now := now + length)
        notation.add_measures(part)
        partitura.save_musicxml(part, path)
