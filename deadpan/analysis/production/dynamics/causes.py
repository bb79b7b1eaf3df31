"""The few basis functions that account for the gap between two performances' curves."""

import numpy as np
from scipy.stats import median_abs_deviation
from sklearn.linear_model import ElasticNet

from deadpan.music.arrays import Floats

# Of the penalty that would leave no cause at all.
_SPARSITY = 0.15
_DRIFT = 0.4
# In robust SDs. An event that is this far from the fit counts half.
_OUTLYING = 2.5
_REWEIGHTINGS = 3
_LEAST_SPREAD = 0.25


def sparse_slopes(x: Floats, gap: Floats) -> Floats:
    """A slope for each column of `x`, most of them 0."""
    spread = np.maximum(x.std(0), _LEAST_SPREAD)
    # Performances also drift apart for no written reason. Discounting the last event favours what is sudden.
    changes, steps = (values[1:] - _DRIFT * values[:-1] for values in (x / spread, gap))
    errors = steps - np.median(steps)
    for _ in range(_REWEIGHTINGS):
        # At a sudden change of level, a slight misalignment makes a gap larger than any that was played.
        usual = max(median_abs_deviation(errors, scale="normal"), 0.1 * steps.std(), 1e-9)
        weight = 1 / (1 + (errors / (_OUTLYING * usual)) ** 2)
        largest = (
            np.abs(changes.T @ (weight * (steps - np.average(steps, weights=weight)))).max() / weight.sum()
        )
        # A little ridge shares a cause between functions that the score never separates.
        sparse = ElasticNet(alpha=max(_SPARSITY * largest, 1e-6), l1_ratio=0.9, max_iter=5000, tol=1e-3)
        errors = steps - sparse.fit(changes, steps, weight).predict(changes)
    return sparse.coef_ / spread
