"""Following a take through its score: roughly, the chord at which each played note falls.

This tells whether the take is of the piece at all, and where to cut it for note matching. The cheapest path is found by dynamic programming. It may leave out chords, leap ahead (a skipped repeat,
a take of part of the piece) and go back (a fresh start, a repeat that the score does not have).
"""

from dataclasses import dataclass

import numpy as np

from deadpan.music.arrays import Array, Floats, Ints
from deadpan.music.score import Score

# Costs are whole numbers, so that two playings of a repeat tie exactly and the first one wins.
_WRONG, _NEARBY, _ORNAMENT = 20, 10, 6
_MISSED_CHORD, _MISSED_NOTE, _MISSED_GRACE = 6, 6, 4
_LEAP = 300
# Notes this close in time are likely to be one chord, and this far apart to be two.
_TOGETHER_S, _APART_S, _TIMING = 0.025, 0.12, 9
_BLOCK = 1024
_GRACE_QUARTERS = 1e-3
ORNAMENT_SEMITONES = 2


@dataclass(frozen=True, eq=False)
class Chords:
    """The distinct onsets of an ordered score. A grace note is a chord of its own, just ahead of its beat."""

    of_note: Ints
    quarters: Floats
    grace: Array
    closes_repeat: Array
    """Whether the music goes on differently after a later playing of the chord."""
    holds: Array
    """By pitch and chord."""
    ornament: Array
    """By pitch and chord: whether an ornament that sounds during the chord may use the pitch."""

    @classmethod
    def of(cls, score: Score) -> Chords:
        place = score.onset_quarters - _GRACE_QUARTERS * score.grace_rank
        quarters, first, of_note = np.unique(place, return_index=True, return_inverse=True)
        holds, ornament = np.zeros((2, 128, len(quarters)), dtype=bool)
        holds[score.pitch, of_note] = True
        ends = np.searchsorted(quarters, score.offset_quarters)
        for note in np.flatnonzero(score.ornamented):
            low, high = max(score.pitch[note] - ORNAMENT_SEMITONES, 0), score.pitch[note] + ORNAMENT_SEMITONES
            ornament[low : high + 1, of_note[note] : ends[note]] = True
        written = score.written_id[first].tolist()
        then = [*written[1:], ""]
        last_then = dict(zip(written, then, strict=True))
        closes = np.array([last_then[name] != after for name, after in zip(written, then, strict=True)])
        return cls(of_note, quarters, score.grace_rank[first] > 0, closes, holds, ornament)


def _misfit(chords: Chords) -> Array:
    """The cost of each pitch at each chord. Hands that are not together bring in a neighbour's notes."""
    cost = np.full(chords.holds.shape, _WRONG, dtype=np.int32)
    cost[:, 1:][chords.holds[:, :-1]] = cost[:, :-1][chords.holds[:, 1:]] = _NEARBY
    cost[chords.ornament] = _ORNAMENT
    cost[chords.holds] = 0
    return cost


def follow(pitch: Ints, onset_s: Floats, chords: Chords) -> tuple[Ints, Array]:
    """For notes in time order: each one's chord, and whether the path leapt to get there."""
    misfit = _misfit(chords)
    missed = np.where(chords.grace, _MISSED_GRACE, _MISSED_CHORD + _MISSED_NOTE * chords.holds.sum(axis=0))
    through = np.cumsum(missed, dtype=np.int32)
    before = through - missed.astype(np.int32)
    leap = min(_LEAP, _WRONG * max(len(pitch) // 4, 2))
    back = leap * 2 // 3
    # A leap is cheap at the end of a repeat. Otherwise it would drift to wherever a note was missed.
    to_close = np.minimum.accumulate(np.where(chords.closes_repeat, through, np.inf)[::-1])[::-1] - through
    leap_from = np.minimum(leap // 3 + to_close, leap).astype(np.int32)
    apart = np.interp(np.diff(onset_s, prepend=-np.inf), [_TOGETHER_S, _APART_S], [0, _TIMING])
    stay, move = apart.round().astype(int).tolist(), (_TIMING - apart.round()).astype(int).tolist()

    def rows(first: int, cost: Array) -> list[Array]:
        """From the costs of reaching each chord at note `first`, those at the notes of its block."""
        found = [cost]
        for note in range(first + 1, min(first + _BLOCK + 1, len(pitch))):
            onward = np.minimum.accumulate(cost - through)[:-1] + before[1:]
            np.minimum(onward + move[note], np.minimum.accumulate(cost + leap_from)[:-1], out=onward)
            cost = np.minimum(cost + stay[note], np.minimum.accumulate(cost[::-1])[::-1] + back)
            np.minimum(cost[1:], onward, out=cost[1:])
            cost += misfit[pitch[note]]
            found.append(cost)
        return found

    # Only the first row of each block is kept, and the rest worked out again on the way back.
    block = [np.minimum(before, leap) + misfit[pitch[0]]]
    starts = {}
    for first in range(0, len(pitch), _BLOCK):
        starts[first] = block[-1]
        block = rows(first, block[-1])
    path, leapt = np.zeros(len(pitch), dtype=int), np.zeros(len(pitch), dtype=bool)
    path[-1] = (block[-1] + np.minimum(through[-1] - through, leap_from)).argmin()
    for first in reversed(starts):
        if first != max(starts):
            block = rows(first, starts[first])
        for note in range(first + len(block) - 1, first, -1):
            at = path[note]
            step = np.full(len(through), back, dtype=np.int32)
            step[:at] = np.minimum(before[at] + move[note] - through[:at], leap_from[:at])
            step[at] = stay[note]
            path[note - 1] = came = (block[note - 1 - first] + step).argmin()
            leapt[note] = came > at or (came < at and step[came] == leap_from[came])
    return path, leapt
