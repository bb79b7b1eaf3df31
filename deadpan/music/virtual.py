"""Simulated pianists: a few rules of expression, with take-to-take variation."""

from dataclasses import dataclass

import numpy as np

from deadpan.music.performance import Pedal, Performance
from deadpan.music.score import Score


@dataclass(frozen=True)
class Style:
    """Timing amounts are fractions of a beat's length, and dynamics are in MIDI velocity."""

    phrase_bars: int
    rubato: float
    ritardando: float
    downbeat_delay: float
    swell: float
    accent: float
    high_loud: float
    melody_lead_s: float
    legato: float
    pedal_share: float


def perform(score: Score, style: Style, bpm: float, rng: np.random.Generator) -> Performance:
    """One take of a score in a constant metre that starts on a downbeat."""
    bar, end = float(score.bars.end_quarters[0]), float(score.offset_quarters.max())
    rubato, swell, pace = np.array([style.rubato, style.swell, 1]) * rng.normal(1, [0.15, 0.15, 0.015])

    def arch(quarters: np.ndarray) -> np.ndarray:
        return np.sin(np.pi * (quarters / (bar * style.phrase_bars) % 1)) - 2 / np.pi

    grid = np.arange(0, end + 0.25, 0.25)
    stretch = -rubato * arch(grid) + style.ritardando * np.clip((grid - end) / (1.5 * bar) + 1, 0, 1) ** 2
    stretch += style.downbeat_delay * (grid % bar < 1) + rng.normal(0, 0.03, len(grid))
    lengths = np.exp(stretch[:-1])
    seconds = rng.uniform(0.5, 1.5) + np.append(0, np.cumsum(lengths)) / lengths.sum() * end * 60 / bpm / pace

    quarters, pitch = score.onset_quarters, score.pitch
    melody = pitch >= 60
    onset = (
        np.interp(quarters, grid, seconds) - style.melody_lead_s * melody + rng.normal(0, 0.006, len(score))
    )
    written_s = np.interp(score.offset_quarters, grid, seconds) - onset
    shape = (
        swell * arch(quarters)
        + style.accent * (quarters % bar == 0)
        + style.high_loud * melody * (pitch - 72)
    )
    velocity = 50 + 18 * melody + shape - shape.mean() + rng.normal(0, 2.5, len(score))
    bars = np.arange(0, end, bar)
    pedal = np.interp(np.column_stack([bars + 0.25, bars + style.pedal_share * bar]).ravel(), grid, seconds)
    return Performance(
        onset,
        onset + written_s * np.minimum(rng.normal(style.legato, 0.03, len(score)), 0.99),
        pitch,
        np.clip(np.round(velocity), 1, 127).astype(int),
        sustain=Pedal(pedal, np.resize([127, 0], len(pedal))),
    )
