"""What the best models know at a beat: the score, the peers' whole takes, and the take's own earlier beats."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter
from scipy.sparse import csr_array

from deadpan.analysis.production.performers.data import OTHER, Piece, Take, shifted
from deadpan.analysis.production.performers.kernels import OFFSET, Peers, covariance, to_log
from deadpan.analysis.production.performers.process import doubts, forecast
from deadpan.analysis.production.performers.score_cues import score_cues
from deadpan.analysis.production.targets import Target
from deadpan.music.arrays import Floats


class View(NamedTuple):
    """`guess` is the Gaussian process's forecast, `spread` its standard error, and `x` what may correct it.

    `usual` is the peers' mean, or 0 without peers.
    """

    guess: Floats
    spread: Floats
    x: Floats
    usual: Floats


def _recent(values: Floats, reach: float) -> Floats:
    """A fading mean of the values before each beat."""
    known = ~np.isnan(values)
    total, count = lfilter([0, 1], [1, -np.exp(-1 / reach)], [np.where(known, values, 0), known])
    return total / np.where(count > 0, count, np.nan)


@lru_cache(64)
def _ahead(piece: Piece, target: Target, bar: bool) -> csr_array:
    """The matrix that turns a curve into what is predicted: itself, or its mean over the coming bar."""
    beats = np.arange(len(piece))
    within = (beats >= beats[:, None]) & (beats < (beats + (piece.beats_in_bar if bar else 1))[:, None])
    if target == "tempo":
        within[:-1, -1] = False  # the last beat has no period
    return csr_array(within / within.sum(1, keepdims=True))


@lru_cache(64)
def _from_score(piece: Piece, bar: bool) -> Floats:
    cues, beats = score_cues(piece), np.arange(len(piece))
    dynamics, changes = (cues[name].to_numpy() for name in ("step", "tempo_word"))
    return np.column_stack(
        [
            piece.beat == 0,
            piece.metre,
            beats == 0,
            1 / (1 + beats / 3),
            np.exp(-beats[::-1] / 4),
            beats / len(piece),
            cues,
            np.nan_to_num(shifted(dynamics, [-2, -1, 1, 2])),
            np.nan_to_num(shifted(changes, [-2, -1, 1])),
            np.nan_to_num(_recent(cues["slower"].to_numpy(), 4)),
        ]
    )


def _from_peers(peers: dict[Target, Peers], target: Target, ahead: csr_array, centre: Floats) -> list[Floats]:
    same, other = peers[target], peers[OTHER[target]]
    coming = to_log(ahead @ same.filled.T) - centre[:, None]
    shape = coming - coming.mean(0)
    return [
        centre,
        ahead @ same.room,
        np.quantile(shape, [0, 0.25, 0.5, 0.75, 1], axis=1).T,
        ahead @ same.spread,
        shifted(same.spread, [1]),
        shifted(same.mean, [-3, -1, 1, 2, 3]) - centre[:, None],
        shifted(other.mean, [-1, 1]) - other.mean[:, None],
    ]


def _beside_peers(
    own: Floats, peers: Peers, ahead: csr_array, guess: Floats, departure: Floats
) -> list[Floats]:
    """What the peers who have played most like the take do next, and how far their level carries there."""
    logs, coming = to_log(peers.filled), (ahead @ peers.filled.T).T
    nearest = []
    for reach in (4, 60):
        weights = (np.nan_to_num([_recent((own - log) ** 2, reach) for log in logs]) + 0.005) ** -2
        nearest.append(to_log(np.average(coming, 0, weights)) - guess)
    levels, level = logs.mean(1) - logs.mean(), np.nan_to_num(_recent(own - logs.mean(0), 60))
    slope = levels @ to_log(coming) / (levels @ levels + 0.01)
    peaking = (ahead @ (peers.filled.T > 0.999) > 0).mean(1)
    return [
        *nearest,
        peaking,
        peaking * departure,
        slope,
        (slope - 1) * level,
        (ahead @ peers.room - 1) * level,
    ]


def view(take: Take, target: Target, peers: dict[Target, Peers], weights: Floats, *, bar: bool) -> View:
    piece, ahead, same = take.piece, _ahead(take.piece, target, bar), peers[target]
    own = to_log(take.values[target])
    other = to_log(take.values[OTHER[target]]) - peers[OTHER[target]].mean
    written = np.column_stack([same.mean, score_cues(piece)])
    plain = take.values[target] + OFFSET - np.exp(same.mean)
    columns = np.column_stack([own - same.mean, plain, other, written])
    centre = np.log(ahead @ np.exp(same.mean))
    # A longer or louder beat counts for more in a bar's mean.
    shares = csr_array(ahead * np.exp(same.mean) / np.exp(centre)[:, None])
    together = covariance(piece, same, weights)
    expected, variance, news = forecast(together, columns, shares)
    wary = forecast(together, columns[:, :1], shares, doubts(news[:, 0]))[0]
    guess = centre + expected[:, 0]
    x = [
        guess,
        expected[:, 0],
        (np.exp(centre) + expected[:, 1]) / np.exp(guess) - 1,
        wary[:, 0] - expected[:, 0],
        np.log(variance),
        np.sqrt(variance * _recent(news[:, 0] ** 2, 30)),
        shifted(np.arcsinh(news[:, 0]), [1, 2, 3]),
        shifted(np.arcsinh(news[:, 2]), [1, 2, 3]),
        expected[:, 2] - _recent(other, 3),
        shifted(own, range(1, 5)) - guess[:, None],
        shifted(other, [1, 2]) - _recent(other, 12)[:, None],
        *(_recent(own, reach) - guess for reach in (6, 100)),
        *(_recent(own - same.mean, reach) - expected[:, 0] for reach in (3, 100)),
        # The part of the score that the take's past does not already account for.
        shares @ written - expected[:, 3:],
        _from_score(piece, bar),
    ]
    usual = np.zeros(len(piece))
    if len(same.curves):
        x += _from_peers(peers, target, ahead, centre)
        x += _beside_peers(own, same, ahead, guess, expected[:, 0])
        usual = np.exp(centre) - OFFSET
    size = np.exp(guess)
    return View(size - OFFSET, size * np.sqrt(variance), np.column_stack(x).astype(np.float32), usual)
