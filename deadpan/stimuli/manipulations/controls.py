"""Changes to a take as a whole: its tempo, length, level, key and texture."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from deadpan.core.errors import DeadpanError
from deadpan.core.parallel import parallel_map
from deadpan.music.loudness.r128 import integrated_lufs
from deadpan.music.performance import Performance
from deadpan.music.sounding import damped_s
from deadpan.stimuli.excerpts import with_lead_in
from deadpan.stimuli.manipulations.base import Context, manipulation

_PIANO_KEYS = range(21, 109)


@manipulation(changes=["tempo"])
def tempo(
    performance: Performance, context: Context, factor: Annotated[float, Field(ge=0.1, le=10)]
) -> Performance:
    """Everything `factor` times as fast."""
    return performance.warp(lambda seconds: seconds / factor)


def sounding_s(performance: Performance) -> float:
    """From the first onset until the last damper falls."""
    return float(damped_s(performance).max() - performance.onset_s.min())


@manipulation(changes=["tempo"])
def equal_duration(
    performance: Performance,
    context: Context,
    seconds: Annotated[float, Field(ge=0.1, le=3600)] | None = None,
) -> Performance:
    """Stretched to last `seconds`, or else the median over the excerpt's takes."""
    takes = context.takes.values() or [performance]
    wanted_s = seconds or float(np.median([sounding_s(take) for take in takes]))
    return tempo(performance, context, sounding_s(performance) / wanted_s)


def _meter(context: Context) -> Callable[[Performance], float]:
    instrument = context.instrument
    if instrument is None:
        raise DeadpanError("equal-loudness needs an instrument in its context.")

    def lufs(performance: Performance) -> float:
        audio = instrument.render(with_lead_in(performance, context.lead_in_s))
        # R128 ignores what lies under -70 LUFS, and a synthesiser's raw level is arbitrary.
        if not (peak := float(np.abs(audio).max())):
            raise DeadpanError("equal-loudness found a silent sound. Check that the font is a piano.")
        return integrated_lufs(audio / peak, instrument.rate) + 20 * float(np.log10(peak))

    return lufs


@manipulation(changes=["gain"])
def equal_loudness(performance: Performance, context: Context) -> Performance:
    """The gain that gives it the mean EBU R128 loudness of the excerpt's takes as played."""
    if not context.takes:
        return performance
    lufs, takes = _meter(context), list(context.takes.values())
    levels = context.once(
        ("lufs", context.instrument, context.lead_in_s),
        lambda: dict(zip(takes, parallel_map(lufs, takes, "Measuring", threads=True), strict=True)),
    )
    own = levels[performance] if performance in levels else lufs(performance)
    return replace(performance, gain_db=round(float(np.mean(list(levels.values()))) - own, 3))


@manipulation(changes=["pitch"])
def transpose(performance: Performance, context: Context, semitones: int) -> Performance:
    low, high = int(performance.pitch.min()) + semitones, int(performance.pitch.max()) + semitones
    if low not in _PIANO_KEYS or high not in _PIANO_KEYS:
        raise DeadpanError(f"transposing by {semitones} semitones leaves the piano's keys. Use fewer.")
    return replace(performance, pitch=performance.pitch + semitones)


@manipulation(changes=["notes"])
def melody_only(performance: Performance, context: Context, lowest: int = 0) -> Performance:
    """The score's top line: the notes, from the pitch `lowest` up, that begin with none written above them."""
    score = performance.aligned_score
    main, melody = score.grace_rank == 0, score.pitch >= lowest
    for note in np.flatnonzero(melody):
        at = score.onset_quarters[note]
        top = score.pitch[main & (score.onset_quarters <= at) & (score.offset_quarters > at)].max(initial=0)
        # A grace note belongs to the line if it lies within an octave of it.
        melody[note] = score.pitch[note] >= (top if main[note] else top - 12)
    return performance.select(performance.matched & melody[performance.score_index])
