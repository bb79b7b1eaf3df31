"""The cues of a pair of sounds: how far apart the two are in each respect.

Each cue has a fixed unit, about the usual difference between two pianists, so that weights
can be compared between cues and carried from one study to another.
"""

import itertools
import numbers
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from deadpan.analysis.linking.features import Features, Sound
from deadpan.analysis.production.comparison.shape import phrase_summary
from deadpan.analysis.production.comparison.similarity import tau_matrix
from deadpan.music.arrays import Floats
from deadpan.music.performance import Performance

# The columns that name a pair of sounds, here and in the trial table.
PAIR = ["excerpt", "condition", "performer_1", "take_1", "performer_2", "take_2"]
# In units. A cue that varies less than this is rounding, and nothing that anyone could hear.
NEGLIGIBLE = 0.02


def _mean_gap(values: Floats, power: int) -> Floats:
    """Over the columns that both rows have."""
    gaps = (np.abs(values - row) ** power for row in values)
    return np.array([np.nansum(gap, axis=1) / np.isfinite(gap).sum(axis=1).clip(1) for gap in gaps])


def _rms(values: Floats) -> Floats:
    return np.sqrt(_mean_gap(values, 2))


def _share(values: Floats) -> Floats:
    return _mean_gap(values, 1)


def _unlike(likeness: Floats, values: Floats) -> Floats:
    """1 minus a correlation. Two flat curves are alike, and a flat one is unrelated to any other."""
    flat = np.ptp(values, axis=1) == 0
    return np.where(flat[:, None] & flat, 0, 1 - np.nan_to_num(likeness)).clip(0)


def cosine(values: Floats) -> Floats:
    unit = values / np.linalg.norm(values, axis=1, keepdims=True).clip(1e-12)
    return _unlike(unit @ unit.T, values)


def _kendall(values: Floats) -> Floats:
    return _unlike(tau_matrix(pd.DataFrame(values.T)).to_numpy(), values)


def _phrase_strength(values: Floats) -> Floats:
    return _rms(phrase_summary(pd.DataFrame(values.T))[["strength"]].astype(float).fillna(0).to_numpy())


def _surprise(values: Floats) -> Floats:
    """Squashed, so that one extreme beat cannot decide."""
    return cosine(np.tanh(values))


@dataclass(frozen=True)
class Cue:
    feature: str
    metric: Callable[[Floats], Floats]
    unit: float
    meaning: str


CUES = {
    "tempo": Cue("log_bpm", _rms, 0.1, "10% in overall tempo"),
    "tempo-curve": Cue("beat_tempo", _rms, 0.1, "10% in each beat's relative tempo (RMS)"),
    "note-timing": Cue("timing_ms", _rms, 10, "10 ms in the placing of notes between beats (RMS)"),
    "asynchrony": Cue("asynchrony_ms", _rms, 15, "15 ms in each note's lead on its chord (RMS)"),
    "articulation": Cue("held", _rms, 0.25, "a quarter of each note's written length (RMS)"),
    "pedalling": Cue("pedal", _share, 0.25, "a quarter of the excerpt with only one sustain pedal down"),
    "level": Cue("level_db", _rms, 2, "2 dB in mean level"),
    "velocity-curve": Cue("velocity", _rms, 10, "10 in each note's relative velocity (RMS)"),
    "sone-curve": Cue("log_sones", _rms, 0.1, "10% in each beat's relative loudness in sones (RMS)"),
    "tempo-x-loudness": Cue("log_bpm_sones", _rms, 0.2, "20% in overall tempo times loudness"),
    "pearson-tempo": Cue("beat_tempo", cosine, 0.25, "0.25 of Pearson's r between the tempo curves"),
    "pearson-loudness": Cue(
        "beat_loudness", cosine, 0.25, "0.25 of Pearson's r between the beats' velocities"
    ),
    "kendall-tempo": Cue("beat_tempo", _kendall, 0.5, "0.5 of Kendall's τ between the tempo curves"),
    "kendall-loudness": Cue(
        "beat_loudness", _kendall, 0.5, "0.5 of Kendall's τ between the beats' velocities"
    ),
    "phrase-tempo": Cue("beat_tempo", _phrase_strength, 0.05, "5% in the mean strength of tempo peaks"),
    "phrase-loudness": Cue("beat_loudness", _phrase_strength, 3, "3 in the mean strength of velocity peaks"),
    "norm-timing": Cue(
        "tempo_surprise", _surprise, 1, "1 of correlation between departures from the normal tempo"
    ),
    "norm-loudness": Cue(
        "loudness_surprise", _surprise, 1, "1 of correlation between departures from the normal velocity"
    ),
}
TIMING = ["tempo", "tempo-curve", "note-timing", "asynchrony", "articulation", "pedalling"]
LOUDNESS = ["level", "velocity-curve"]
# Slow, so it is measured only where it is named, and then as a lab's own cue is.
SENSITIVITY = "sensitivity-distance"
MEANINGS = {name: cue.meaning for name, cue in CUES.items()} | {
    SENSITIVITY: "5 in the velocity that the notes and metre add to each onset (RMS)"
}


@dataclass(frozen=True)
class OwnCue:
    name: str
    distance: Callable[[Performance, Performance], float]


def cue(distance: Callable[[Performance, Performance], float]) -> OwnCue:
    """Mark a lab's function of two aligned performances as a cue. `final_ritard` is named final-ritard.

    It gives their distance, which is 0 for a performance and itself, and does not depend on their order.
    """
    return OwnCue(distance.__name__.replace("_", "-"), distance)


def distances(features: Features, names: Collection[str] = CUES) -> dict[str, Floats]:
    """A takes-by-takes matrix for each of the named cues that these features allow."""
    return {
        name: np.round(cue.metric(features[cue.feature]) / cue.unit, 4)
        for name, cue in CUES.items()
        if name in names and cue.feature in features
    }


def own_distances(sounds: Sequence[Sound], own: OwnCue) -> Floats:
    matrix = np.zeros((len(sounds), len(sounds)))
    for (i, one), (j, other) in itertools.combinations(enumerate(sounds), 2):
        found = own.distance(one.performance, other.performance)
        matrix[i, j] = matrix[j, i] = found if isinstance(found, numbers.Real) else np.nan
    return matrix


def pair_table(sounds: Sequence[Sound], matrices: Mapping[str, Floats]) -> pd.DataFrame:
    """A row for every ordered pair, a sound with itself included: the columns of `PAIR`, then the cues."""
    names = [
        (a.excerpt, a.condition, a.performer, a.take, b.performer, b.take) for a in sounds for b in sounds
    ]
    return pd.DataFrame(names, columns=PAIR).join(
        pd.DataFrame({name: m.ravel() for name, m in matrices.items()})
    )
