"""Sharing synthesis between notes.

In most piano fonts, the velocities of one layer differ only in level, and a release only fades the sound
of the held key. One long tone for each key and layer then gives every note. That is tried against the
synthesiser, layer by layer, and a layer that fails is left to it. Each step depends on the note alone, so
a sound does not depend on what else has been rendered.
"""

import bisect
import threading
from collections.abc import Callable
from functools import cache

import numpy as np

from deadpan.music.arrays import Array
from deadpan.music.audio import Audio
from deadpan.stimuli.instruments.libfluidsynth import BLOCK

# (pitch, velocity, frames until released, most frames wanted) -> the note
Play = Callable[[int, int, int, int], Audio]

# Layers are told apart by the start of a very short note, thinned out.
_HELD, _HEARD, _STRIDE = 16 * BLOCK, 64 * BLOCK, 7
# Energy of the difference, as a share of the note's.
_SAME_PROBE, _SAME_NOTE = 1e-10, 10 ** (-45 / 10)
_SHORTEST_S, _LEARNED_S, _CHECKED_S, _LONGEST_S = 0.03, 0.1, 0.5, 20
_INAUDIBLE = 10 ** (-90 / 20)
_KEPT_BYTES = 600 * 10**6


def _dot(one: Array, other: Array) -> float:
    return float(np.multiply(one, other, dtype=float).sum())


def _mix(mix: Audio, tone: Audio, gain: float, held: int, release: Audio) -> None:
    mix[:held] += tone[:held] * np.float32(gain)
    room = mix[held : held + len(release)]
    fading = tone[held : held + len(room)] * release[: len(room)]
    fading *= np.float32(gain)
    room += fading


class Tones:
    def __init__(self, play: Play, rate: int) -> None:
        self._play, self._rate = play, rate
        self._probe = cache(lambda pitch, velocity: play(pitch, velocity, _HELD, _HEARD)[::_STRIDE].copy())
        self._gain, self._top = cache(self._find_gain), cache(self._find_top)
        self._release = cache(self._find_release)
        self._tones: dict[tuple[int, int], Audio] = {}
        self._lock = threading.Lock()

    def add_note(self, mix: Audio, pitch: int, velocity: int, held: int, tail: int) -> bool:
        """Add the note if a shared tone gives it faithfully. Its release lasts at most `tail` frames."""
        if not _SHORTEST_S <= held / self._rate <= _LONGEST_S:
            return False
        top = self._top(pitch, velocity)
        gain = self._gain(pitch, velocity, top)
        if not gain or (release := self._release(pitch, top, tail)) is None:
            return False
        _mix(mix, self._tone(pitch, top, held + len(release)), gain, held, release)
        return True

    def _find_gain(self, pitch: int, velocity: int, other: int) -> float:
        """What the probe at `other` is multiplied by to give that at `velocity`; 0 if more than level differs."""
        wanted, given = self._probe(pitch, velocity), self._probe(pitch, other)
        cross, own, energy = _dot(wanted, given), _dot(wanted, wanted), _dot(given, given)
        return cross / energy if cross**2 > (1 - _SAME_PROBE) * own * energy else 0.0

    def _find_top(self, pitch: int, velocity: int) -> int:
        """The highest velocity of the layer."""
        return (
            bisect.bisect(
                range(128), False, key=lambda v: v > velocity and not self._gain(pitch, velocity, v)
            )
            - 1
        )

    def _find_release(self, pitch: int, top: int, tail: int) -> Audio | None:
        """The fade that turns the layer's held tone into its released one, if there is such a fade."""
        low = bisect.bisect(range(top), False, lo=top // 2, key=lambda v: bool(self._gain(pitch, v, top)))
        if low == top:
            return None  # nothing to share
        short, long = (round(s * self._rate / BLOCK) * BLOCK for s in (_LEARNED_S, _CHECKED_S))
        note = self._play(pitch, top, short, short + tail // BLOCK * BLOCK)
        frames = len(note) - short
        tone = self._tone(pitch, top, long + frames)
        held = tone[short : short + frames]
        cross, energy = ((sound * held).reshape(-1, 2 * BLOCK).sum(axis=1) for sound in (note[short:], held))
        fade = cross / np.maximum(energy, 1e-30)
        audible = np.arange(BLOCK * (np.flatnonzero(fade > _INAUDIBLE).max(initial=0) + 1))
        curve = np.interp(audible, BLOCK * np.arange(len(fade)) + (BLOCK - 1) / 2, fade)
        release = np.repeat(curve.astype(np.float32), 2).reshape(-1, 2)

        def faithful(true: Audio, gain: float, held: int) -> bool:
            error = np.pad(true, [(0, max(held + len(release) - len(true), 0)), (0, 0)])
            _mix(error, tone, -gain, held, release)
            return _dot(error, error) <= _SAME_NOTE * _dot(true, true)

        gain = self._gain(pitch, low, top)
        good = faithful(note, 1, short) and faithful(self._play(pitch, low, long, long + tail), gain, long)
        return release if good else None

    def _tone(self, pitch: int, velocity: int, frames: int) -> Audio:
        """At least `frames` of the held key. A longer tone starts with the same bits as a shorter one."""
        with self._lock:
            tone = self._tones.get((pitch, velocity))
            if tone is not None and len(tone) >= frames:
                self._tones[pitch, velocity] = self._tones.pop((pitch, velocity))
                return tone
        length = (frames * 3 // 2 // BLOCK + 1) * BLOCK
        tone = self._play(pitch, velocity, length, length)
        with self._lock:
            self._tones[pitch, velocity] = tone
            while sum(kept.nbytes for kept in self._tones.values()) > _KEPT_BYTES:
                del self._tones[next(iter(self._tones))]
        return tone
