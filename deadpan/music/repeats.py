"""The order in which written bars are played.

partitura's unfolding ignores how many times a repeat is played, and parts the notes of a tie into a repeat.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from deadpan.core import limits

_JUMPS = ("segno", "dalsegno", "coda", "tocoda", "dacapo", "fine")


@dataclass
class Ending:
    """A volta bracket: the times through that take it, and whether it leads back."""

    passes: set[int]
    leads_back: bool = False


@dataclass
class Signs:
    """A bar's repeat signs. `jumps` holds MusicXML's segno, dalsegno, coda, tocoda, dacapo and fine."""

    forward: bool = False
    times: int = 0
    ending: Ending | None = None
    jumps: dict[str, str] = field(default_factory=dict)


def read_signs(part: Any) -> list[Signs]:
    """From a MusicXML <part> element."""
    bars: list[Signs] = []
    ending, opens_next = None, False
    for measure in part.findall("measure"):
        bar, closes = Signs(forward=opens_next), False
        opens_next = False
        for barline in measure.findall("barline"):
            for repeat in barline.findall("repeat"):
                if repeat.get("direction") == "backward":
                    bar.times, closes = max(int(repeat.get("times", "2")), 1), True
                elif barline.get("location") == "right":
                    opens_next = True
                else:
                    bar.forward = True
        if bar.forward:
            ending = None
        for bracket in measure.iter("ending"):
            passes = set(map(int, re.findall(r"\d+", bracket.get("number") or bracket.text or "")))
            if bracket.get("type") != "start":
                closes = True
            elif passes:
                ending = Ending(passes)
        if ending and bar.times:
            ending.leads_back = True
        bar.ending, ending = ending, None if closes else ending
        bar.jumps = {k: v for sound in measure.iter("sound") for k, v in sound.items() if k in _JUMPS}
        bars.append(bar)
    return bars


def _marked(bars: Sequence[Signs], sign: str, name: str) -> int:
    places = [index for index, bar in enumerate(bars) if sign in bar.jumps]
    if not places:
        raise ValueError(f"it jumps to a {sign} that it does not have")
    return next((index for index in reversed(places) if bars[index].jumps[sign] == name), places[-1])


def playing_order(bars: Sequence[Signs]) -> list[int]:
    """Indices into `bars`. Every repeat is taken, but none after a da capo or dal segno."""
    order: list[int] = []
    left: Counter[int] = Counter()  # how often a bar was left other than by its repeat sign
    played: set[int] = set()
    at, start, time, returned = 0, 0, 1, False
    while at < len(bars):
        bar = bars[at]
        if bar.ending and (bar.ending.leads_back if returned else time not in bar.ending.passes):
            at += 1
            continue
        past_endings = at and bars[at - 1].ending and not bar.ending and not bars[start].ending
        if at != start and (bar.forward or past_endings):
            start, time = at, 1
        order.append(at)
        played.add(at)
        if len(order) > limits.NOTES:
            raise ValueError(f"its repeats take it over the limit of {limits.NOTES:,} bars")
        if bar.times and not returned and (bar.ending or time < bar.times):
            at, time = start, time + 1
            continue
        left[at] += 1
        if returned and "fine" in bar.jumps:
            break
        if returned and "tocoda" in bar.jumps:
            at = max(_marked(bars, "coda", bar.jumps["tocoda"]), at + 1)
        elif left[at] == 1 and (bar.jumps.get("dacapo") == "yes" or "dalsegno" in bar.jumps):
            at, returned = (
                _marked(bars, "segno", bar.jumps["dalsegno"]) if "dalsegno" in bar.jumps else 0,
                True,
            )
            continue
        else:
            at += 1
        # Repeats count again in what has not been played yet, such as a coda.
        if bar.times or (returned and at not in played):
            start, time, returned = at, 1, returned and at in played
    return order
