"""The parts of a MusicXML score, bar by bar as written.

partitura is handed a copy cut down to pitches and durations. It then reads several times faster, and no
accidental, ornament or layout mark that it does not know can stop it.
"""

import io
import math
import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from lxml import etree

_ORNAMENT = re.compile("trill|turn|mordent|shake|tremolo")
_KEPT = {"measure", "attributes", "divisions", "time", "beats", "beat-type", "backup", "forward", "duration"}
_KEPT |= {"part", "note", "grace", "chord", "rest", "pitch", "step", "alter", "octave", "voice"}


@dataclass
class Written:
    """`start` counts from the barline. `chord` is true for all but the first note on a stem."""

    id: str
    voice: str
    grace: bool
    chord: bool
    ties: set[str]
    ornamented: bool
    pitch: int = 0
    start: int = 0
    length: int = 0


@dataclass
class Measure:
    name: str
    metre_quarters: float
    beat_quarters: float
    length: int
    notes: list[Written]


def _simplify_metre(time: Any) -> None:
    """3+2/8 + 3/4 becomes 11/8."""
    beats = [sum(map(Fraction, element.text.split("+"))) for element in time.findall("beats")]
    units = [int(element.text) for element in time.findall("beat-type")]
    count = sum(count * max(units) / unit for count, unit in zip(beats, units, strict=True))
    time[:] = time.find("beats"), time.find("beat-type")
    time[0].text, time[1].text = str(math.ceil(count)), str(max(units))


def name_notes(root: Any) -> None:
    """Give an id to each pitched note that has none."""
    for number, part in enumerate(root.findall("part"), 1):
        for count, note in enumerate(part.findall("measure/note[pitch]"), 1):
            note.set("id", note.get("id") or f"p{number}n{count}")


def _describe(part: Any) -> list[list[Written]]:
    """What partitura does not tell of each bar's notes. `pitch` starts as the instrument's transposition."""
    bars, count = [], 0
    shifts: dict[str | None, int] = {}
    for measure in part.findall("measure"):
        notes = []
        for element in list(measure.iter("transpose", "note", "backup")):
            if element.tag == "transpose":
                shift = int(element.findtext("chromatic", 0)) + 12 * int(element.findtext("octave-change", 0))
                shifts = (shifts if element.get("number") else {}) | {element.get("number"): shift}
            elif element.tag == "backup":
                for stray in element.xpath("following-sibling::note[1]/chord"):
                    stray.getparent().remove(stray)
            elif element.find("pitch") is None:
                etree.SubElement(element, "rest")  # an unpitched note still takes its time
            elif float(element.findtext("pitch/alter") or 0) % 1:
                raise ValueError(f"bar {measure.get('number')} has a microtone, which no piano key plays")
            else:
                count += 1
                notes.append(
                    Written(
                        element.get("id"),
                        part.get("id") + element.findtext("voice", "1"),
                        element.find("grace") is not None,
                        element.find("chord") is not None,
                        {tie.get("type") for tie in element.findall("tie") or element.iter("tied")},
                        any(_ORNAMENT.search(sign.tag) for sign in element.iterfind("notations/ornaments/*")),
                        shifts.get(element.findtext("staff", "1"), shifts.get(None, 0)),
                    )
                )
                element.set("id", str(count))
        bars.append(notes)
    return bars


def _measures(
    part: Any, names: list[str], bars: list[list[Written]], unit: int, note_class: Any
) -> list[Measure]:
    notes = {int(note.id): note for note in part.iter_all(note_class, include_subclasses=True)}
    ordered = [notes[number] for number in range(1, sum(map(len, bars)) + 1)]
    spans = np.array([[thing.start.t, thing.end.t] for thing in (*part.measures, *ordered)])
    changes, divisions = part.quarter_durations().T
    knots = np.append(changes, max(spans.max(), changes[-1]) + 1)
    times = np.interp(spans, knots, np.append(0, np.cumsum(np.diff(knots) * unit / divisions))).round()
    played = zip(ordered, times[len(bars) :].astype(int).tolist(), strict=True)
    metres = {sign.start.t: (sign.beats, sign.beat_type) for sign in part.time_sigs}
    measures, metre = [], (4, 4)
    for name, written, tick, (first, last) in zip(names, bars, spans[:, 0], times, strict=False):
        for entry, (note, (start, end)) in zip(written, played, strict=False):
            entry.pitch, entry.start, entry.length = (
                entry.pitch + note.midi_pitch,
                start - int(first),
                end - start,
            )
        metre = metres.get(tick, metre)
        measures.append(Measure(name, 4 * metre[0] / metre[1], 4 / metre[1], int(last - first), written))
    return measures


def read_parts(root: Any, partitura: Any) -> tuple[list[list[Measure]], int]:
    """Every part's bars at sounding pitch, and the time unit: so many to a quarter note. `root` is used up."""
    unit = math.lcm(*(int(element.text) for element in root.iter("divisions")))
    root[:] = parts = root.findall("part")
    name_notes(root)
    listed = etree.Element("part-list")
    for number, part in enumerate(parts, 1):
        part.set("id", f"p{number}")
        etree.SubElement(listed, "score-part", id=f"p{number}")
    names = [[measure.get("number", "") for measure in part.findall("measure")] for part in parts]
    described = [_describe(part) for part in parts]
    for time in root.iterfind(".//time[beats]"):
        _simplify_metre(time)
    etree.strip_elements(root, *{element.tag for element in root.iterdescendants()} - _KEPT)
    root.insert(0, listed)
    loaded = partitura.load_musicxml(io.BytesIO(etree.tostring(root)), quiet=True).parts
    return [
        _measures(part, own, bars, unit, partitura.score.Note)
        for part, own, bars in zip(loaded, names, described, strict=True)
        if bars
    ], unit
