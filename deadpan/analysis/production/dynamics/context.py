"""What the best model sees: each event's markings, and its notes beside those before and after it."""

from functools import lru_cache

import numpy as np

from deadpan.analysis.production.dynamics.data import Piece
from deadpan.analysis.production.dynamics.markings import markings
from deadpan.analysis.production.dynamics.texture import texture
from deadpan.analysis.production.dynamics.timeline import Timeline
from deadpan.music.arrays import Array

_BASIS = (
    *("duration", "held", "accent", "staccato", "fermata", "sf", "crescendo", "diminuendo"),
    *("slur start", "slur end", "ritardando", "accelerando"),
    *("downbeat", "beat 2", "beat 3", "interval before", "interval after"),
)


@lru_cache(128)
def context(piece: Piece, smoothing: float) -> Array:
    """(event, feature), the same features for every piece, each centred as the target is.

    `smoothing` is the SD of a Gaussian window, as a share of the piece's length.
    """
    time = Timeline.of(piece.events)
    marks = markings(piece, time)
    notes = np.column_stack([texture(piece, time), piece.together.reindex(columns=_BASIS, fill_value=0)])
    notes -= notes.mean(0)
    table = np.column_stack(
        [
            marks,
            notes,
            *(time.earlier(notes, beats) for beats in (1, -1)),
            *(time.past(notes, beats) for beats in (3, 10, 30)),
            *(time.future(notes, beats) for beats in (3, 10)),
            time.past(notes, 4) * marks[:, :1],
        ]
    )
    table = time.around(table, smoothing * time.length) if smoothing else table
    return (table - table.mean(0)).astype(np.float32)
