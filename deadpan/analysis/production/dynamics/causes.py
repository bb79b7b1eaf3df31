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


def sparse_slopes(x: Floats, gap: Floats, middle: Floats, widening: float) -> Floats:
    """A slope for each column of `x`, most of them 0. `middle` is the mean of the two standardised curves.

    Standardising hides a louder ff, which widens the range. So the `widening` is put back, and a wider
    range throughout, as between an old and a new recording, is one more possible cause.
    """
    x = np.column_stack([middle, x])  # first, so that coordinate descent tries it before its look-alikes
    spread = np.maximum(x.std(0), _LEAST_SPREAD)
    # Performances also drift apart for no written reason. Discounting the last event favours what is sudden.
    changes, steps, widened = (
        values[1:] - _DRIFT * values[:-1] for values in (x / spread, gap, gap + widening * middle)
    )
    errors = steps - np.median(steps)
    for _ in range(_REWEIGHTINGS):
        # At a sudden change of level, a slight misalignment makes a gap larger than any that was played.
        usual = max(median_abs_deviation(errors, scale="normal"), 0.1 * steps.std(), 1e-9)
        weight = 1 / (1 + (errors / (_OUTLYING * usual)) ** 2)
        centred = steps - np.average(steps, weights=weight)
        largest = np.abs(changes.T @ (weight * centred)).max() / weight.sum()
        # A little ridge shares a cause between functions that the score never separates.
        sparse = ElasticNet(alpha=max(_SPARSITY * largest, 1e-6), l1_ratio=0.9, max_iter=5000, tol=1e-3)
        errors = widened - sparse.fit(changes, widened, weight).predict(changes)
    return (sparse.coef_ / spread)[1:]
