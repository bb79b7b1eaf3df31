"""When each string is damped, once the pedals are taken into account."""

import numpy as np

from deadpan.music.arrays import Floats
from deadpan.music.performance import Performance


def damped_s(performance: Performance) -> Floats:
    """Each note's end: key up, or the lifting of the pedal that holds it.

    A pedal that is never lifted lets go at the last event.
    """
    ends = performance.offset_s.copy()
    last_s = max(ends.max(initial=0), performance.sustain.time_s.max(initial=0))
    for down, up in zip(*performance.sostenuto.spans(), strict=True):
        caught = (performance.onset_s < down) & (performance.offset_s > down)
        ends[caught] = np.maximum(ends[caught], up if np.isfinite(up) else last_s)
    down, up = performance.sustain.spans()
    latest = np.searchsorted(down, ends, side="left")
    return np.maximum(ends, np.append(0, np.minimum(up, last_s))[latest])
