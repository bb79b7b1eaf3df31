"""Array types, and the read-only storage that keeps scores and performances immutable."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Array = NDArray[Any]


def freeze(owner: object, **dtypes: DTypeLike) -> None:
    """Replace the named fields of a frozen dataclass with read-only copies of one length."""
    for name, dtype in dtypes.items():
        array = np.array(getattr(owner, name), dtype=dtype)
        array.flags.writeable = False
        object.__setattr__(owner, name, array)
    shapes = {name: getattr(owner, name).shape for name in dtypes}
    if len(set(shapes.values())) > 1:
        raise ValueError(f"{type(owner).__name__} needs arrays of one length, not {shapes}")
