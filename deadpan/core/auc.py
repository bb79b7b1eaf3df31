"""The area under the ROC curve, with weights and with a margin of indifference."""

import numpy as np
from numpy.typing import ArrayLike


def auc(
    same: ArrayLike,
    different: ArrayLike,
    margin: float = 0,
    same_weights: ArrayLike = 1,
    different_weights: ArrayLike = 1,
) -> float:
    """The chance that a different pair is further apart than a same pair. Within `margin` counts a half."""
    near, near_weights = np.broadcast_arrays(same, same_weights)
    far, far_weights = np.broadcast_arrays(different, different_weights)
    order = np.argsort(near)
    share = np.append(0, np.cumsum(near_weights[order])) / near_weights.sum()
    below = share[np.searchsorted(near[order], far - margin, side="left")]
    not_above = share[np.searchsorted(near[order], far + margin, side="right")]
    return float(np.average((below + not_above) / 2, weights=far_weights))
