"""Random streams that follow from a seed and a purpose."""

import numpy as np

from deadpan.core.files import hash_value


def stream(seed: int, *purpose: str | int) -> np.random.Generator:
    """A generator that depends only on its arguments, never on what was drawn before."""
    return np.random.default_rng(int(hash_value([seed, *purpose]), 16))
