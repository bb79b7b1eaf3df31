"""Normal priors that keep a fit finite."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from deadpan.music.arrays import Floats


class Prior(NamedTuple):
    """`sd` is that of each fixed effect, and `spread_sd` that of each random term's SD on the link's scale.

    Fixed effects with the same entry in `kinds` share a mean, which has the prior `sd`, and depart from it with
    `apart_sd`. Otherwise many large effects would cost more than one random slope that stands in for them all.
    """

    sd: float
    spread_sd: float
    kinds: Sequence[object] = ()
    apart_sd: float = np.inf

    def precision(self, back: Floats, thetas: int) -> Floats:
        """On whitened fixed effects, which `back` restores, and then theta."""
        kinds = np.array(self.kinds or range(len(back)))
        mean = (alike := kinds[:, None] == kinds) / alike.sum(axis=0)
        fixed = mean / alike.sum(axis=0) / self.sd**2 + (np.eye(len(back)) - mean) / self.apart_sd**2
        return block_diag(back.T @ fixed @ back, np.eye(thetas) / self.spread_sd**2)
