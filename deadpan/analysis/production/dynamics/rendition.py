"""Between the model and takes: a predicted performance, and the distance between two takes' sensitivities."""

from functools import lru_cache

import numpy as np
import pandas as pd

from deadpan.analysis.production.dynamics.basis import basis_functions, event_of
from deadpan.analysis.production.dynamics.data import Piece
from deadpan.music.arrays import Floats
from deadpan.music.curves import peak_velocity, score_events
from deadpan.music.performance import Performance
from deadpan.music.signs import NOTE_SIGNS, MarkedScore

_VELOCITY, _VELOCITY_SD = 68, 14
# Loudness is modelled for a chord's loudest note, which is given to its top.
_ACCOMPANIMENT = 0.85
_GRACE_S = 0.06
_PENALTY = 0.1
_CUE_UNIT_VELOCITY = 5


def rendition(piece: Piece, loudness: Floats, log_bpm: Floats) -> Performance:
    """The score played with these curves: `loudness` standardised, and `log_bpm` in the piece's beats."""
    score, events = piece.marked.score, piece.events
    quarters = np.append(
        events["quarters"], max(score.offset_quarters.max(), events["quarters"].iloc[-1] + 1)
    )
    beats = np.append(np.diff(events["position_beats"]), np.diff(quarters)[-1] / score.bars.beat_quarters[-1])
    times = np.append(0, np.cumsum(beats * 60 / np.exp(log_bpm)))
    onset_s = np.interp(score.onset_quarters, quarters, times) - _GRACE_S * score.grace_rank
    held_s = np.interp(score.offset_quarters, quarters, times) - onset_s
    held_s = np.where(score.grace_rank, _GRACE_S, held_s * np.where(piece.marked.notes["staccato"], 0.5, 1))
    top = score.pitch == pd.Series(score.pitch).groupby(score.onset_quarters).transform("max")
    velocity = _VELOCITY + _VELOCITY_SD * loudness[event_of(quarters[:-1], score.onset_quarters)]
    velocity = np.rint(velocity * np.where(top, 1, _ACCOMPANIMENT)).clip(10, 127)
    onset_s -= onset_s.min()
    once = np.unique(score.merge_unisons()[1], return_index=True)[1]
    return Performance(onset_s, onset_s + held_s, score.pitch, velocity).select(once)


@lru_cache(256)
def _sensitivities(take: Performance) -> pd.DataFrame:
    """The sensitivity graph of a linear model of the take's velocities, indexed by score time."""
    score, played = take.aligned_score, take.select(take.matched)
    notes = pd.DataFrame({"part": 0, "playing": 1} | dict.fromkeys(NOTE_SIGNS, False), range(len(score)))
    signs = pd.DataFrame(columns=["part", "text", "start", "end"]).astype({"part": int, "start": float})
    events = score_events(score, "note")
    quarters = events["quarters"].to_numpy()
    basis = basis_functions(MarkedScore(score, ("",), notes, signs), ["piano"], events)[0].astype(float)
    x = (basis - basis.mean()) / np.maximum(basis.std(ddof=0), 0.01)
    y = peak_velocity(quarters, score.onset_quarters[played.score_index], played.velocity)
    slopes = np.linalg.solve(x.T @ x + _PENALTY * len(x) * np.eye(x.shape[1]), x.T @ (y - y.mean()))
    return (x * slopes).set_axis(quarters)


def sensitivity_distance(one: Performance, other: Performance) -> float:
    """How differently two aligned takes' velocities depend on the notes. 1 is 5 velocity steps (RMS)."""
    gap = _sensitivities(one).sub(_sensitivities(other), fill_value=0)
    return float(np.sqrt((gap**2).sum(axis=1).mean())) / _CUE_UNIT_VELOCITY
