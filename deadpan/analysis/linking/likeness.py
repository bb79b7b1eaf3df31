"""What the model observer measures: how alike two takes are, set against the excerpt's other takes.

Nothing here knows who played a take.
"""

from collections.abc import Mapping

import numpy as np
from scipy.spatial.distance import cdist

from deadpan.analysis.linking.distances import CUES, LOUDNESS, NEGLIGIBLE, TIMING, cosine
from deadpan.analysis.linking.features import Features, from_mean
from deadpan.music.arrays import Floats

# Starts the name of each measure, as no cue's name has a space.
LIKENESS = "likeness of "
_RIDGE = 2  # times a take's mean squared departure
_BY_NOTE = ("asynchrony", "articulation", "velocity-curve")


def _in_units(features: Features) -> Features:
    """The separable cues' own values, with a row for each take. Beats stand in where there are no notes."""
    known = {"velocity": features["beat_loudness"], "onset_tempo": features["beat_tempo"]} | features
    cues = {name: CUES[name] for name in (*TIMING, *LOUDNESS)}
    found = {name: known[cue.feature] / cue.unit for name, cue in cues.items() if cue.feature in known}
    # Onsets are placed with an error in seconds, so lengths compare better than log tempi.
    lengths = np.exp(-known["onset_tempo"]) / cues["tempo-curve"].unit
    shape = lengths - lengths.mean(axis=1, keepdims=True)
    return found | {
        "tempo-curve": lengths * np.exp(features["log_bpm"].mean() - features["log_bpm"]),
        "tempo-shape": shape / np.hypot(shape.std(axis=1, keepdims=True), NEGLIGIBLE),
    }


def _departures(values: Floats) -> Floats:
    """Zero where the takes differ by no more than rounding, which dividing by their spread would magnify."""
    values = values[:, np.isfinite(values).any(axis=0)]
    audible = values.size and np.sqrt(np.nanvar(values, axis=0).mean()) > NEGLIGIBLE
    return np.tanh(from_mean(values)) if audible else np.zeros((len(values), 1))


def _partial(departures: Floats) -> Floats:
    """1 minus the correlation of two takes, once the other takes are regressed out."""
    products = departures @ departures.T
    precision = np.linalg.inv(products + (_RIDGE * products.diagonal().mean() or 1) * np.eye(len(products)))
    apart = 1 + precision / np.sqrt(np.outer(precision.diagonal(), precision.diagonal()))
    return apart * (cosine(departures) > 1e-9)


def _among_others(apart: Floats) -> Floats:
    """In standard deviations of each take's distances to the others, as some takes resemble everyone.

    Takes that do not differ at all get the least value.
    """
    if apart.max() <= NEGLIGIBLE:
        return np.zeros_like(apart)
    # The root evens out distances, which are skewed.
    others = np.ma.masked_array(root := np.sqrt(apart.round(6)), np.eye(len(apart)))
    z = ((others - others.mean(axis=0)) / (others.std(axis=0) + 1e-6)).filled(0)
    return np.where(root > 0, (z + z.T) / 2, z.min() - 1).round(4)


def habits(features: Features) -> Features:
    """Summaries of each cue in each take, as departures from the excerpt's takes."""
    found: Features = {}
    for name, values in _in_units(features).items():
        known = np.ma.masked_invalid(values)
        parts = {"level": known, "roughness": abs(np.diff(known))}
        if name in _BY_NOTE and "voice" in features:
            own = known - known.mean(axis=1, keepdims=True)
            parts |= {"top": own[:, features["voice"][0] > 0], "bass": own[:, features["voice"][0] < 0]}
        summaries = {kind: part.mean(axis=1) for kind, part in parts.items()} | {"spread": known.std(axis=1)}
        found |= {f"{name} {kind}": _departures(s.filled(np.nan)[:, None]) for kind, s in summaries.items()}
    return found


def habit_likeness(found: Features) -> dict[str, Floats]:
    """Habits are not tied to places in a score, so these takes may be of different excerpts."""
    gaps = {name: cdist(values, values).round(4) for name, values in found.items()}
    gaps["all habits"] = _among_others(cosine(np.hstack(list(found.values()))))
    return {LIKENESS + name: matrix for name, matrix in gaps.items()}


def likeness(features: Features, cues: Mapping[str, Floats]) -> dict[str, Floats]:
    """Takes-by-takes matrices, higher for takes that are less alike. `cues` holds those of the cues."""
    apart = dict(cues)
    for name, values in _in_units(features).items():
        if name not in ("tempo", "level"):
            departures = _departures(values)
            apart |= {f"{name} departures": cosine(departures), f"{name} partial": _partial(departures)}
    return {LIKENESS + n: _among_others(m) for n, m in apart.items()} | habit_likeness(habits(features))
