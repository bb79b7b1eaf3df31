"""Gaussian hidden Markov models, by way of their sufficient statistics.

Statistics have a row for each state: the expected transitions to each state, the expected beats in
the state, and the sums there of each feature and of its square. They add over recordings, so the model of
any training set is one sum and one M-step away.
"""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from sklearn.cluster import kmeans_plusplus

from deadpan.core.errors import DeadpanError
from deadpan.music.arrays import Floats

if TYPE_CHECKING:
    from hmmlearn.hmm import GaussianHMM

_ITERATIONS = 20
_SAMPLE_BEATS, _WINDOW_BEATS = 6000, 50
# The weight of the prior in each state, against the beats that a label's recordings spend there.
_PRIOR_BEATS = 5


@cache
def hmm_class() -> type[GaussianHMM]:
    try:
        from hmmlearn.hmm import GaussianHMM
    except ImportError:
        raise DeadpanError("Style models need hmmlearn. Install deadpan with its 'style' extra.") from None

    class Hmm(GaussianHMM):
        def _compute_likelihood(self, X: Floats) -> Floats:
            # The scaled algorithm is the fast one, but it stops at a beat whose density underflows in every state.
            return np.exp(np.maximum(self._compute_log_likelihood(X), -600))

    return Hmm


def _estimate(statistics: Floats) -> tuple[Floats, Floats, Floats]:
    """The M-step, for any number of leading axes: transition chances, means and variances."""
    states = statistics.shape[-2]
    moves, beats = statistics[..., :states], statistics[..., states : states + 1]
    # A state that a label never uses must not keep the shared model's transitions: another label's recording
    # could then stay in it at no cost. So the prior leads from every state to those that the label does use.
    usage = beats.swapaxes(-1, -2)
    moves = moves + usage * (_PRIOR_BEATS / usage.sum(axis=-1, keepdims=True))
    means, squares = np.split(statistics[..., states + 1 :] / beats, 2, axis=-1)
    return moves / (moves @ np.ones((states, 1))), means, squares - means**2


def model(statistics: Floats) -> GaussianHMM:
    hmm = hmm_class()(len(statistics), implementation="scaling")
    hmm.startprob_ = np.full(len(statistics), 1 / len(statistics))
    hmm.transmat_, hmm.means_, variances = _estimate(statistics)
    hmm.n_features, hmm.covars_ = variances.shape[1], variances
    return hmm


def coefficients(statistics: Floats) -> Floats:
    """Times a recording's statistics, these give its expected log-likelihood under the model, plus a constant."""
    moves, means, variances = _estimate(statistics)
    slopes = means / variances
    level = (np.log(variances) + means * slopes) @ np.full((means.shape[-1], 1), -0.5)
    return np.concatenate([np.log(moves), level, slopes, -0.5 / variances], axis=-1)


def _expect(hmm: GaussianHMM, sequence: Floats) -> Floats:
    # No public call of hmmlearn's gives the expected transitions.
    found, _ = hmm._do_estep(sequence, None)
    return np.column_stack([found[name] for name in ("trans", "post", "obs", "obs**2")])


def _one_beat_each(means: Floats) -> Floats:
    states = len(means)
    return np.column_stack([np.zeros((states, states)), np.ones(states), means, means**2 + 1])


def shared_statistics(
    sequences: Sequence[Floats], states: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Fit one model to all the recordings, without labels. Return each one's statistics, and a prior."""
    beats = np.concatenate(sequences)
    windows = np.split(beats, np.arange(_WINDOW_BEATS, len(beats), _WINDOW_BEATS))
    sample = np.concatenate(
        [windows[n] for n in rng.permutation(len(windows))[: _SAMPLE_BEATS // _WINDOW_BEATS]]
    )
    centres, _ = kmeans_plusplus(sample, states, random_state=int(rng.integers(2**31)))
    hmm, vague = model(_one_beat_each(centres)), _one_beat_each(np.zeros_like(centres))
    for _ in range(_ITERATIONS):
        hmm = model(_expect(hmm, sample) + vague)
    each = np.array([_expect(hmm, sequence) for sequence in sequences])
    prior = each.sum(axis=0) + vague
    prior[:, :states] = 0
    return each, prior * _PRIOR_BEATS / prior[:, [states]]
