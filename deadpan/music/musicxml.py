"""MusicXML as it is played: repeats unfolded, ties joined, every part at sounding pitch."""

from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from lxml import etree

from deadpan.core import limits
from deadpan.core.errors import DeadpanError
from deadpan.music._partitura import reading
from deadpan.music.musicxml_parts import Measure, Written, read_parts
from deadpan.music.repeats import playing_order, read_signs
from deadpan.music.score import Bars, Score, snap

# Editors tie the notes of a spread chord to the chord, across the notes between.
_TIE_REACH_QUARTERS = 2


def read_document(path: Path) -> Any:
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    data = limits.read_limited(path, limits.SCORE_MB)
    if data.startswith(b"PK"):
        with limits.open_archive(path, limits.SCORE_MB) as archive:

            def member(name: str) -> bytes:
                return archive.open(name).read(archive.getinfo(name).file_size)

            listed = etree.fromstring(member("META-INF/container.xml"), parser).findall(".//{*}rootfile")
            data = member(listed[0].attrib["full-path"])
    root = etree.fromstring(data, parser)
    if root.tag != "score-partwise":
        raise ValueError(f"it is <{root.tag}>, not <score-partwise>")
    return root


def _join_ties(notes: list[Written], unit: int) -> list[Written]:
    """One part's notes, in playing order and timed from the start of the piece. A tie needs both its ends."""
    joined = []
    waiting: dict[int, list[Written]] = defaultdict(list)
    for note in sorted(notes, key=lambda note: (note.start, not note.grace, "stop" not in note.ties)):
        held = waiting[note.pitch]
        reach = note.start - _TIE_REACH_QUARTERS * unit
        held[:] = [first for first in held if first.start + first.length >= reach]
        fits = [
            (abs(note.start - first.start - first.length), first.voice != note.voice, index)
            for index, first in enumerate(held)
            if "stop" in note.ties and (first.start < note.start or first.grace)
        ]
        first = held.pop(min(fits)[2]) if fits else note
        if fits:
            first.length = max(first.length, note.start + note.length - first.start)
            first.ornamented |= note.ornamented
        else:
            joined.append(note)
        if "start" in note.ties:
            held.append(first)
    return joined


def _grace_ranks(notes: list[Written]) -> list[int]:
    later: Counter[tuple[float, str]] = Counter()
    ranks = []
    for note in reversed(notes):
        ranks.append(later[note.start, note.voice] + 1 if note.grace else 0)
        later[note.start, note.voice] += note.grace and not note.chord
    return ranks[::-1]


def _bars(measures: list[Measure], edges: list[float]) -> Bars:
    rows: list[list[float]] = []
    metres = [0.0, *(measure.metre_quarters for measure in measures)]
    for measure, last, start, end in zip(measures, metres, edges, edges[1:], strict=False):
        if not rows and start < 0:
            rows.append([0, end - measure.metre_quarters, end, measure.beat_quarters])
        elif measure.name.isdecimal() and not (
            rows and rows[-1][0] == int(measure.name) and end - rows[-1][1] <= measure.metre_quarters + 1e-6
        ):
            upbeat = (
                rows
                and abs(end - rows[-1][1] - measure.metre_quarters) < 1e-6
                and last == measure.metre_quarters
            )
            rows.append([int(measure.name), rows[-1][1] if upbeat else start, end, measure.beat_quarters])
        elif rows and end - rows[-1][1] <= measure.metre_quarters + 1e-6:
            rows[-1][2] = end  # the rest of a bar that a repeat sign splits
        else:
            rows.append([rows[-1][0] if rows else 1, start, end, measure.beat_quarters])
    number, start_quarters, end_quarters, beat = np.array(rows).T
    if len(rows) > 1 and edges[0] < 0 and number[1] == 2:
        number = np.maximum(number - 1, 0)  # the file counts its pick-up as bar 1
    return Bars(number, snap(start_quarters), snap(end_quarters), beat)


def _length(stack: list[Measure], unit: int) -> float:
    """A bar's length over all parts. Editors pad a voice with a hidden rest, which may run a little over."""
    length, metre = max(measure.length for measure in stack), stack[0].metre_quarters * unit
    sounding = max((note.start + note.length for measure in stack for note in measure.notes), default=0)
    return metre if not length or sounding <= metre < length < metre + unit / 4 else length


def unfolded(root: Any, path: Path, partitura: Any) -> tuple[Score, list[int], list[float]]:
    """The score, its measures in playing order, and their edges in quarters."""
    written = int(root.xpath("count(part/measure/note/pitch)"))
    if not written:
        raise DeadpanError(f"{path} holds no pitched notes.")
    limits.require_within(path, written, limits.NOTES, "notes")
    order = playing_order(
        read_signs(max(root.findall("part"), key=lambda part: len(part.findall("measure"))))
    )
    parts, unit = read_parts(root, partitura)
    measures = max(parts, key=len)
    if unreached := set(range(len(measures))) - set(order):
        raise ValueError(f"its repeat signs and endings never lead to bar {measures[min(unreached)].name}")
    stacks = [[part[index] for part in parts if index < len(part)] for index in range(len(measures))]
    counts = [sum(len(measure.notes) for measure in stack) for stack in stacks]
    limits.require_within(path, sum(counts[index] for index in order), limits.NOTES, "notes")

    lengths = [_length(stack, unit) for stack in stacks]
    pick_up = lengths[0] if len(measures) > 1 and lengths[0] < measures[0].metre_quarters * unit else 0
    edges = np.cumsum([-pick_up] + [lengths[index] for index in order]).tolist()
    notes = []
    for part in parts:
        played, times = [], Counter[int]()
        for index, edge in zip(order, edges, strict=False):
            times[index] += 1
            suffix = f"-{times[index]}" if len(order) > len(measures) else ""
            bar = part[index].notes if index < len(part) else []
            played += [replace(note, id=note.id + suffix, start=edge + note.start) for note in bar]
        notes += _join_ties(played, unit)
    quarters = [edge / unit for edge in edges]
    score = Score(
        np.array([note.id for note in notes]),
        np.array([note.pitch for note in notes]),
        snap(np.array([note.start / unit for note in notes])),
        snap(np.array([note.length / unit for note in notes])),
        np.array(_grace_ranks(notes)),
        _bars([measures[index] for index in order], quarters),
        np.array([note.ornamented for note in notes]),
    )
    return score.checked(path).in_order(), order, quarters


def read_musicxml(path: Path) -> Score:
    with reading(path, "a score") as partitura:
        return unfolded(read_document(path), path, partitura)[0]
