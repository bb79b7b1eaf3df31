"""When each note of a score happens in a recording.

Dynamic time warping finds the place roughly. Each onset is then put where its own pitches begin, at a
cost for straying from the tempo around it. Last, the notes of each chord are timed one by one.
"""

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import maximum_filter1d, median_filter, uniform_filter1d

from deadpan.core.errors import DeadpanError
from deadpan.music._librosa import load_librosa
from deadpan.music.arrays import Array, Floats, Ints
from deadpan.music.pitch_features import (
    FRAMES_PER_S,
    Features,
    heard_features,
    note_spectra,
    unit,
    written_features,
)
from deadpan.music.score import Score
from deadpan.music.streaming import Sound

_MOST_ROUGH_FRAMES = 5000
_REACH_FRAMES = 150
_SPREAD_FRAMES = 18
_ATTACK_WEIGHT = 30.0
_TEMPO_WEIGHT = 6.0
# The right notes match the sound at about 0.65, and wrong ones at about 0.25.
_CHANCE_MATCH = 0.25
_LEAST_MATCH = 0.45
_ATTACK_FRAMES = 8
_MOST_ATTACKS = 300


def _rough(heard: Features, written: Features, quarters: Floats) -> tuple[float, Floats]:
    """The cost of the warping, and each onset's frame. Sound before and after the music is passed over."""
    step = max(10, -(-len(heard.sounding) // _MOST_ROUGH_FRAMES))
    sounding = unit(uniform_filter1d(heard.sounding, step, axis=0)[::step])
    beginning = maximum_filter1d(heard.beginning, step, axis=0)[::step]
    # Half as many rows as columns, so that the music may fill only a part of the recording.
    grid = np.linspace(quarters[0], quarters[-1], len(sounding) // 2)
    event = np.searchsorted(quarters, grid, side="right") - 1
    match, begins = written.sounding[event] @ sounding.T, np.diff(event, prepend=-1) > 0
    match[begins] += written.beginning[event[begins]] @ beginning.T - 0.3
    outside = np.full(len(sounding), 0.4 * (match.mean() + match.max(axis=0).mean()))
    # Every frame of sound is paid for once. Skipping through the score costs extra, so a cut is possible.
    cost = np.maximum(2 - np.vstack([outside, match, outside]), 0)
    total, path = load_librosa().sequence.dtw(C=cost, weights_mul=np.array([1, 1, 0.3]))
    entered = pd.Series(path[:, 1]).groupby(path[:, 0]).min().to_numpy()[1:-1]
    return float(total[-1, -1]), np.interp(quarters, grid, entered * step)


def _refine(heard: Features, written: Features, quarters: Floats, near: Array) -> Ints:
    """The best sequence of onsets within reach of the frames `near`, by Viterbi's algorithm."""
    period = uniform_filter1d(median_filter(np.diff(near) / np.diff(quarters), 5), 5)
    expected = np.maximum(period * np.diff(quarters), 2)
    order, room = np.arange(len(near)), len(heard.sounding) - len(near)
    width = min(2 * _REACH_FRAMES, room)
    # Windows advance by a frame at least, so that there is always room for every onset.
    start = order + np.clip(np.maximum.accumulate(near.astype(int) - _REACH_FRAMES - order), 0, room - width)

    def attack(event: int) -> Array:
        return (
            _ATTACK_WEIGHT * heard.beginning[start[event] : start[event] + width] @ written.beginning[event]
        )

    choices, came_from = np.arange(width), np.zeros((len(near), width), np.int16)
    best = attack(0) + _CHANCE_MATCH * choices
    for event, moved in enumerate(np.diff(start), 1):
        gap = np.arange(moved - width + 1, moved + width)
        stray = np.log(np.maximum(gap, 1) / expected[event - 1]) ** 2
        cost = np.where(gap > 0, _TEMPO_WEIGHT * np.log1p(4 * stray), np.inf)
        between = heard.sounding[start[event - 1] : start[event] + width]
        held = np.append(0, np.cumsum(between @ written.sounding[event - 1]))
        routes = best - held[:width] - sliding_window_view(cost, width)[:, ::-1]
        came_from[event] = routes.argmax(axis=1)
        best = routes[choices, came_from[event]] + held[moved : moved + width] + attack(event)
    # The chord before the last may ring on through it.
    ending = heard.sounding[start[-1] : start[-1] + width] @ written.sounding[-2:].T
    chosen = [np.argmax(best - np.cumsum(ending.max(axis=1, initial=_CHANCE_MATCH)))]
    for row in came_from[:0:-1]:
        chosen.append(row[chosen[-1]])
    return start + np.array(chosen[::-1])


def _unwritten(heard: Features, written: Features, quarters: Floats, frames: Ints) -> Array:
    """Whether music that is not due, such as an extra repeat, comes before each onset, and after the last.

    Its attacks sound like other chords of the score, as those of applause, vibrato or a pause do not.
    """
    strength = np.linalg.norm(heard.beginning[:-_ATTACK_FRAMES], axis=1)
    strong = strength > np.median(np.linalg.norm(heard.beginning[frames], axis=1)) / 2
    attacks = np.flatnonzero(strong & (strength == maximum_filter1d(strength, 2 * _ATTACK_FRAMES)))
    between = np.split(attacks, np.searchsorted(attacks, frames - _ATTACK_FRAMES // 2))
    period = np.diff(frames) / np.diff(quarters)
    found = np.concatenate([[True], period > 3 * median_filter(period, 41), [True]])
    for gap in np.flatnonzero(found):
        some = between[gap][:: len(between[gap]) // _MOST_ATTACKS + 1]
        match = heard.sounding[some + _ATTACK_FRAMES] @ written.sounding.T
        due = match[:, max(gap - 1, 0)]
        # At the ends no tempo bears it out, and a bowed last chord has several attacks.
        fewest = 4 if 0 < gap < len(frames) else 12
        found[gap] = (match.max(axis=1) > np.maximum(due, _LEAST_MATCH) + 0.1).sum() >= fewest
    return found


def _doubtful(heard: Features, written: Features, quarters: Floats, frames: Ints, unwritten: Array) -> Array:
    """Where the sound is unlike the score, nothing begins, or the tempo is absurd; and beside it."""
    match = (unit(np.add.reduceat(heard.sounding, frames)) * written.sounding).sum(axis=1)
    attack = (heard.beginning[frames] * written.beginning).sum(axis=1)
    unlike = (median_filter(match, 5) < _LEAST_MATCH) | (median_filter(attack, 5) < 0.3 * np.median(attack))
    period = np.diff(frames) / np.diff(quarters)
    rushed = (period < median_filter(period, 41) / 5) | (median_filter(np.diff(frames), 5) < 3)
    suspect = maximum_filter1d(unlike | np.append(rushed, False) | unwritten[:-1] | unwritten[1:], 7)
    # With the wrong score, what seems to match does so by chance.
    return suspect | (suspect.mean() > 0.5)


def _spread(heard: Features, spectra: Array, chord: Ints, onsets: Ints) -> Ints:
    """Each note's own frame, near its chord's: where the partials rise that the other notes share least."""
    together = (
        pd.DataFrame(uniform_filter1d(spectra, 3, axis=1) * 3).groupby(chord).transform("sum").to_numpy()
    )
    weights = np.sqrt(spectra) * (spectra / (np.abs(together) + 1e-9)) ** 2
    offsets = np.arange(-_SPREAD_FRAMES, _SPREAD_FRAMES + 1)
    room = np.diff(onsets, prepend=-1000, append=onsets[-1] + 1000) / 2
    near = np.clip(onsets[chord, None] + offsets, 0, len(heard.beginning) - 1)
    rise = np.column_stack([(heard.beginning[frames] * weights).sum(axis=1) for frames in near.T])
    allowed = (offsets > -room[chord, None]) & (offsets < room[chord + 1, None])
    best = np.where(allowed, (rise + 1e-9) * np.exp(-0.5 * (offsets / _SPREAD_FRAMES) ** 2), -1).argmax(
        axis=1
    )
    return near[np.arange(len(near)), best]


def align_audio(sound: Sound, rate: int, score: Score) -> pd.DataFrame:
    """`quarters`, `pitch`, `time_s` and `doubtful` for each note of the score, grace notes aside.

    `attrs["unwritten_s"]` lists the start and end of each stretch of music that the score lacks.
    Any tuning from a semitone and a half below A = 440 Hz to half a semitone above is found.
    """
    heard, quarters = heard_features(sound, rate), np.unique(score.onset_quarters)
    if not 2 <= len(quarters) <= len(heard.sounding) / 3:
        raise DeadpanError(
            f"A score of {len(quarters)} onsets cannot be aligned to {len(heard.sounding) / FRAMES_PER_S:.0f} s "
            "of sound. Name this recording's own score."
        )
    rough = {shift: _rough(heard, written_features(score, shift), quarters) for shift in (0, -1)}
    shift = min(rough, key=lambda shift: rough[shift][0])
    written = written_features(score, shift)
    onsets = _refine(heard, written, quarters, _refine(heard, written, quarters, rough[shift][1]))
    main = score.grace_rank == 0
    notes = score.select(main | ~np.isin(score.onset_quarters, score.onset_quarters[main]))
    chord = np.searchsorted(quarters, notes.onset_quarters)
    time_s = _spread(heard, note_spectra(notes, shift), chord, onsets) / FRAMES_PER_S
    unwritten = _unwritten(heard, written, quarters, onsets)
    doubtful = _doubtful(heard, written, quarters, onsets, unwritten)[chord]
    table = pd.DataFrame(
        {"quarters": notes.onset_quarters, "pitch": notes.pitch, "time_s": time_s, "doubtful": doubtful}
    )
    edges_s = np.concatenate([[0], onsets, [len(heard.sounding)]]) / FRAMES_PER_S
    runs = np.flatnonzero(np.diff(unwritten, prepend=False, append=False)).reshape(-1, 2)
    table.attrs["unwritten_s"] = edges_s[runs].tolist()
    return table
