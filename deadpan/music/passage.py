"""Naming a stretch of a score by bars or beats, and cutting it from a performance."""

import re
from dataclasses import dataclass, replace

import numpy as np

from deadpan.core.errors import DeadpanError
from deadpan.music.performance import EXTRA, Performance
from deadpan.music.score import Bars, Score, snap
from deadpan.music.timemap import TimeMap

_BARS = re.compile(r"(\d+)(?:\.(\d+))?(?:\s*[-–]\s*(\d+)(?:\.(\d+))?)?(?:\s*@\s*([1-9]\d*))?")
_BEATS = re.compile(r"(-?\d+)\s*[-–]\s*(\d+)")
_SHORTEST_NOTE_S = 0.03


@dataclass(frozen=True)
class Passage:
    """The notes that begin from `start_quarters` up to, but not at, `end_quarters`."""

    start_quarters: float = -np.inf
    end_quarters: float = np.inf

    def holds(self, quarters: np.ndarray | float) -> np.ndarray:
        return np.logical_and(quarters >= self.start_quarters, quarters < self.end_quarters)


def _beat_edge(bars: Bars, bar: int, beat: int) -> float:
    return float(snap(bars.start_quarters[bar] + beat * bars.beat_quarters[bar]))


def by_bars(bars: Bars, text: str) -> Passage:
    """'1-8' is eight bars; '0.3-8.2' runs from beat 3 of the pick-up through beat 2 of bar 8.

    '1-8@2' is the second time that those bars are played.
    """
    found = _BARS.fullmatch(text.strip())
    if not found:
        raise DeadpanError(f"bars = '{text}' is not a range. Write it like '1-8' or '0.3-8.2'.")
    first, first_beat, last, last_beat, playing = (None if g is None else int(g) for g in found.groups())
    if last is None:
        last, last_beat = first, first_beat
    ends = np.flatnonzero(bars.number == last)
    starts = [bar for bar in np.flatnonzero(bars.number == first) if (ends >= bar).any()]
    if not starts:
        raise DeadpanError(
            f"bars = '{text}' is not in the score, whose bars run from {bars.number.min()} to "
            f"{bars.number.max()} (a pick-up is bar 0)."
        )
    # A repeat sign in mid-bar leaves the last beats to one playing of it.
    before = 0 if first_beat is None else first_beat - 1
    starts = [bar for bar in starts if before >= 0 and _beat_edge(bars, bar, before) < bars.end_quarters[bar]]
    if not starts:
        raise DeadpanError(f"bars = '{text}' names a beat that bar {first} does not have.")
    if len(starts) < (playing or 1):
        raise DeadpanError(
            f"bars = '{text}' is not in the score, where those bars have no playing {playing}."
        )
    start = starts[(playing or 1) - 1]
    end, own = ends[ends >= start][0], bars.own_start_quarters
    stop = bars.end_quarters[end] if last_beat is None else _beat_edge(bars, end, last_beat)
    if not own[end] < stop <= bars.end_quarters[end]:
        raise DeadpanError(f"bars = '{text}' names a beat that bar {last} does not have.")
    return Passage(max(_beat_edge(bars, start, before), own[start]), stop)


def by_beats(bars: Bars, text: str) -> Passage:
    """'1-16' is sixteen beats from the first downbeat, in playing order. The beat before that is 0."""
    found = _BEATS.fullmatch(text.strip())
    if not found:
        raise DeadpanError(f"beats = '{text}' is not a range. Write it like '1-16'.")
    spans = zip(bars.start_quarters, bars.end_quarters - 1e-6, bars.beat_quarters, strict=True)
    edges = np.unique(snap(np.concatenate([*(np.arange(*span) for span in spans), bars.end_quarters[-1:]])))
    upbeats = int((edges < 0).sum())
    first, last = int(found[1]) - 1 + upbeats, int(found[2]) + upbeats
    if not 0 <= first < last < len(edges):
        raise DeadpanError(
            f"beats = '{text}' is not in the score, whose beats run from {1 - upbeats} to "
            f"{len(edges) - 1 - upbeats}."
        )
    return Passage(edges[first], edges[last])


def cut_score(score: Score, passage: Passage) -> Score:
    """The passage's notes, with those that outlast it shortened."""
    notes = score.select(passage.holds(score.onset_quarters))
    if len(np.unique(notes.onset_quarters)) < 2:
        raise DeadpanError("The passage holds fewer than two onsets. Choose a longer one.")
    longest = passage.end_quarters - notes.onset_quarters
    return replace(notes, duration_quarters=snap(np.minimum(notes.duration_quarters, longest)))


def cut(performance: Performance, passage: Passage) -> Performance:
    """The passage as played, on the take's own clock.

    Nothing rings on from before it. The pedals start as they stood, and keys and pedals come up
    where the performer reached the next note.
    """
    whole, clock = performance.aligned_score, TimeMap.of(performance)
    score, inside = cut_score(whole, passage), passage.holds(whole.onset_quarters)
    index = performance.score_index
    stray = passage.holds(clock.to_quarters(performance.onset_s))
    renumbered = np.where(performance.matched, (np.cumsum(inside) - 1)[index], EXTRA)
    notes = replace(performance, score=score, score_index=renumbered).select(
        np.where(performance.matched, inside[index], stray)
    )
    if not notes.matched.any():
        raise DeadpanError("The take does not reach the passage.")
    if passage.end_quarters <= whole.onset_quarters.max():
        end_s = max(float(clock.to_seconds(passage.end_quarters)), notes.onset_s.max() + _SHORTEST_NOTE_S)
    else:
        end_s = notes.offset_s.max()
        down, up = notes.sustain.spans()
        end_s = up[(down <= end_s) & np.isfinite(up)].max(initial=end_s)
    notes = replace(notes, offset_s=np.minimum(notes.offset_s, end_s))
    return notes.map_pedals(lambda pedal: pedal.between(notes.onset_s.min(), end_s))
