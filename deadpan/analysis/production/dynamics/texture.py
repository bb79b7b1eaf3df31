"""What the notes do at each event: their register and density, their harmony, and where they are going."""

import numpy as np
import pandas as pd

from deadpan.analysis.production.dynamics.basis import event_of
from deadpan.analysis.production.dynamics.data import Piece
from deadpan.analysis.production.dynamics.timeline import Timeline
from deadpan.music.arrays import Array, Floats

_PITCHES = np.arange(128)
_OCTAVES = np.exp(-0.5 * ((_PITCHES[:, None] - np.arange(36, 85, 12)) / 6) ** 2)
_TRIADS = [
    np.array([np.roll(np.isin(range(12), (0, third, 7)), root) for root in range(12)]) for third in (4, 3)
]
# A melody that climbs by steps and leaps back down is heard as rising, so a leap counts for no more than this.
_STEP = 4


def _filled(values: Array, known: Array) -> Floats:
    return pd.Series(values).where(known).ffill().bfill().to_numpy(float)


def _harmony(sounding: Floats, time: Timeline) -> dict[str, Array]:
    chroma = sounding @ np.eye(12)[_PITCHES % 12]
    present = chroma > 0
    now, key = (time.around(chroma, beats) + 1e-3 for beats in (0.8, 12))
    now, key = (each / each.sum(1, keepdims=True) for each in (now, key))
    major, minor = ((now @ triads.T).max(1) for triads in _TRIADS)
    # The fifth Fourier coefficient points to a place on the circle of fifths.
    fifths, home = np.fft.rfft(now)[:, 5], np.fft.rfft(key)[:, 5]
    return {
        "classes": present.sum(1),
        "surprise": -(now * np.log(key)).sum(1),
        "sharp side": (fifths * np.exp(-1j * np.angle(home))).imag,
        "major": major - minor,
        "triadic": np.maximum(major, minor),
        **{f"interval {step}": (present & np.roll(present, step, 1)).any(1) for step in (1, 3, 6)},
    }


def _motion(lines: dict[str, Floats], struck: Array, time: Timeline) -> dict[str, Array]:
    top, lags = lines["top"], time.bar * np.array([1, 2, 4])
    found: dict[str, Array] = {}
    for name in ("top", "middle", "floor"):
        for at, lag in enumerate((1, 2, *lags, *(-lags if name == "top" else ()))):
            found[f"{name} rise {at}"] = np.clip(lines[name] - time.earlier(lines[name], lag), -_STEP, _STEP)
    for name in ("top", "floor", "onsets", "notes"):
        change = lines[name] - time.earlier(lines[name], time.bar)
        near = abs(change) <= _STEP + 1
        found |= {f"{name} up": near & (change > 0), f"{name} down": near & (change < 0)}
    for beats in (6, 24):
        found[f"peak {beats}"] = np.clip(top - top[0] - time.past(top - top[0], beats), -_STEP, _STEP)
    unit = np.sqrt(struck / np.maximum(struck.sum(1, keepdims=True), 1))
    before = [time.earlier(unit, lag) for lag in lags]
    for sign in (1, -1):
        alike = [(unit * np.roll(then, sign * by, 1)).sum(1) for then in before for by in range(1, 6)]
        found[f"sequence {sign}"] = time.around(np.transpose(alike), 2).max(1)
    return found


def texture(piece: Piece, time: Timeline) -> pd.DataFrame:
    score, quarters = piece.marked.score, piece.events["quarters"].to_numpy()
    event = event_of(quarters, score.onset_quarters)
    struck, ended = np.zeros((2, len(quarters) + 1, len(_PITCHES)), np.float32)
    np.add.at(struck, (event, score.pitch), 1)
    np.add.at(
        ended, (np.maximum(event_of(quarters, score.offset_quarters - 1e-3), event) + 1, score.pitch), 1
    )
    struck, sounding = struck[:-1], ((struck - ended).cumsum(0)[:-1] > 0).astype(float)
    count, top = struck.sum(1), _filled((sounding * _PITCHES).max(1), sounding.sum(1) > 0)

    def total(values: Array) -> Array:
        return np.bincount(event, values, len(quarters))

    chord = pd.Series(score.pitch).groupby(score.onset_quarters)
    below, size = chord.transform("max").to_numpy() - score.pitch, chord.transform("size").to_numpy()
    high = score.pitch + below >= top[event] - 7
    melody = high & (below == 0) & (score.grace_rank == 0)
    lines = {
        "top": top,
        "middle": _filled(struck @ _PITCHES / np.maximum(count, 1), count > 0),
        "floor": time.bars_worth(_filled((struck > 0).argmax(1), count > 0)).min().to_numpy(),
        "ceiling": time.bars_worth(top).max().to_numpy(),
        "notes": np.sqrt(count),
        "onsets": np.sqrt(total(1 / size).round(3)),
        "thickness": count / np.maximum(total(1 / size), 1),
        "energy": np.log(time.past(count, 1) + 0.3),
        "sounding": np.sqrt(sounding.sum(1)),
        "silent": count == 0,
        "leap": abs(top - time.earlier(top, 1)),
        "rest": ~sounding.any(1),
        "melody": np.sqrt(total(melody)),
        "long melody": total(melody * (score.duration_quarters > 1) * np.minimum(score.duration_quarters, 4)),
        "doubled melody": total(high & (below >= 3) & (below <= 9)) > 0,
        "grace": total(score.grace_rank) > 0,
    }
    lines["pedal point"] = lines["floor"] == time.earlier(lines["floor"], time.bar)
    octaves = {f"octave {at}": column for at, column in enumerate(np.sqrt(struck @ _OCTAVES).T)}
    return pd.DataFrame(
        lines | octaves | _harmony(sounding, time) | _motion(lines, struck, time), dtype=float
    )
