"""Reasons why two beats of a take should be played alike, each as a covariance between all beats."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from scipy.linalg import toeplitz
from scipy.ndimage import gaussian_filter, gaussian_filter1d

from deadpan.analysis.production.performers.data import Piece, known_mean
from deadpan.analysis.production.performers.score_cues import likeness, score_cues
from deadpan.music.arrays import Array, Floats

# Keeps the logarithm from magnifying the shortest and softest beats, which are the least well measured.
OFFSET = 0.1
_TYPICAL = 0.4
_PHRASE_BARS = 4
_KEPT_BEATS = 700
_PEAK, _LEAST_ROOM = 0.85, 0.05
_OF_PIECE = 17


def to_log(values: Floats) -> Floats:
    return np.log(np.maximum(values, 0) + OFFSET)


class Peers:
    """What other performers do at each beat. `curves` is (peer, beat). With no peer, all is at `level`.

    Every curve peaks at 1, so where the peers come near it, as at a fermata, a take that has run low until
    then will not. `room`, from 0 to 1, is how much of a take's usual departure from them shows at each beat.
    """

    def __init__(self, curves: Floats, level: float = _TYPICAL) -> None:
        usual = np.nan_to_num(known_mean(curves, 0), nan=_TYPICAL)
        self.curves, self.mean = curves, to_log(usual if len(curves) else np.full_like(usual, level))
        self.filled = np.where(np.isnan(curves), usual, curves)
        self.room = np.clip((_PEAK - usual) / (_PEAK - _TYPICAL), _LEAST_ROOM, 1).astype(np.float32)
        away = to_log(curves) - self.mean
        levels = known_mean(away, 1) / self.room.mean()
        self.away = np.nan_to_num(away - np.outer(levels, self.room)).astype(np.float32)
        self.spread = np.sqrt((self.away**2).sum(0) / max(len(curves), 1))

    def narrowed(self, kernel: Array) -> Array:
        room = self.room[: len(kernel)]
        return kernel * np.outer(room, room)


def _fading(beats: int, reach: float, power: int = 1) -> Array:
    lags = np.minimum((np.arange(beats) / reach) ** power, 30)  # no denormal numbers, which are slow
    return toeplitz(np.exp(-lags).astype(np.float32))


def _piece_kernels(piece: Piece) -> Iterator[Array]:
    """One at a time, as a long piece's do not fit in memory together. That of like notes is the first."""
    beats, cues = len(piece), score_cues(piece)
    pitches, rhythms = (matrix.astype(np.float32) for matrix in likeness(piece))
    like_notes, same_notes, same_rhythm = pitches**2, pitches**8, rhythms**16

    def same(values: Array) -> Array:
        return values[:, None] == values

    section = np.cumsum(np.isin(np.arange(beats), np.concatenate(list(piece.marked.values()))))
    yield like_notes
    yield from (gaussian_filter(like_notes, blur) for blur in (0.8, 2))
    yield from (gaussian_filter(same_notes, blur) for blur in (1.5, 4))
    yield same_rhythm
    yield gaussian_filter(same_rhythm, 0.8)
    yield rhythms**4
    yield np.ones((beats, beats), np.float32)
    yield from (_fading(beats, reach, 2) for reach in (1.5, 3.5))
    yield _fading(beats, 50)
    yield _fading(beats, 50) * same(section)
    yield _fading(beats, 50) * same(piece.beat)
    yield _fading(beats, 100) * same(piece.beat) * same(np.cumsum(piece.beat == 0) % _PHRASE_BARS)
    yield same(cues["level"].to_numpy()).astype(np.float32)
    yield (cues.to_numpy() @ cues.to_numpy().T).astype(np.float32)


@lru_cache(32)
def _kept_kernels(piece: Piece, beats: int) -> Array:
    return np.array([kernel[:beats, :beats].copy() for kernel in _piece_kernels(piece)])


@lru_cache(1)  # a piece's takes come one after another
def _weighted(piece: Piece, weights: tuple[np.float32, ...]) -> tuple[Array, Array]:
    """The weighted sum of a piece's kernels, and its kernel of like notes."""
    own = iter(_kept_kernels(piece, _KEPT_BEATS) if len(piece) <= _KEPT_BEATS else _piece_kernels(piece))
    like_notes = next(own)
    total = weights[0] * like_notes
    for weight, kernel in zip(weights[1:], own, strict=True):
        total += weight * kernel
    return total, like_notes


def _take_kernels(peers: Peers, like_notes: Array) -> Iterator[Array]:
    """Noise; and a performer has more or less of what the peers share, and resembles some more than others."""
    beats = len(like_notes)
    yield np.eye(beats, dtype=np.float32)
    if not len(peers.curves):
        return
    mean, away, room = peers.mean[:beats].astype(np.float32), peers.away[:, :beats], peers.room[:beats]
    smooth, accents = gaussian_filter1d(mean, 2), away - gaussian_filter1d(away, 2)
    arches, detail = (
        np.outer(room * shape, room * shape) for shape in (smooth - smooth.mean(), mean - smooth)
    )
    habits, same_notes = away.T @ away / len(away), like_notes**2
    freedom = np.outer(peers.spread[:beats], peers.spread[:beats])
    yield arches
    yield detail
    yield detail * _fading(beats, 20)
    yield habits
    yield habits * _fading(beats, 4, 2)
    yield habits * same_notes
    yield accents.T @ accents / len(away) * like_notes
    yield freedom * same_notes
    yield freedom * _fading(beats, 8)
    yield np.diag(freedom.diagonal())


def kernels(piece: Piece, peers: Peers, beats: int) -> list[Array]:
    """Each is (beat, beat), over the first `beats`. Those that need peers come last, if there are any."""
    own = _kept_kernels(piece, _KEPT_BEATS if len(piece) <= _KEPT_BEATS else beats)[:, :beats, :beats]
    return [*map(peers.narrowed, own), *_take_kernels(peers, own[0])]


def covariance(piece: Piece, peers: Peers, weights: Floats) -> Array:
    """The weighted sum of `kernels` over all beats, without holding them all."""
    single = weights.astype(np.float32)
    own, like_notes = _weighted(piece, tuple(single[:_OF_PIECE]))
    total = peers.narrowed(own)
    for weight, kernel in zip(single[_OF_PIECE:], _take_kernels(peers, like_notes), strict=True):
        total += weight * kernel
    return total
