"""Basis functions: made for each part, merged by instrument class, and fused at each event (section 3.2)."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from deadpan.analysis.production.dynamics.shapes import lasting, named, struck
from deadpan.music.arrays import Floats, Ints
from deadpan.music.signs import NOTE_SIGNS, MarkedScore

ALL = "all"
# Counts are fused by sum. A note adds a quarter, which keeps them near the other functions' 0 to 1.
NOTE = 0.25
_SUMMED = ("notes", "held")
# These measure the notes, where the rest say whether a sign applies.
QUANTITIES = ("pitch", "duration", "interval", "interval before", "interval after", *_SUMMED)
_LONGEST_QUARTERS = 4


def event_of(events: Floats, quarters: Floats) -> Ints:
    """The event that each score time falls in: a beat takes in the notes up to the next."""
    return np.maximum(np.searchsorted(events, quarters + 1e-5, side="right") - 1, 0)


def _length(quarters: Floats) -> Floats:
    return np.sqrt(np.minimum(quarters, _LONGEST_QUARTERS) / _LONGEST_QUARTERS)


def _part(marked: MarkedScore, own: Ints, signs: pd.DataFrame, events: Floats) -> pd.DataFrame:
    """Indexed by event: a row for each note that begins, and one for the part wherever it sounds."""
    notes = marked.score.select(own)
    onsets, event = notes.onset_quarters, event_of(events, notes.onset_quarters)
    times = np.append(np.unique(onsets), np.inf)
    each = struck(signs, onsets).assign(
        pitch=notes.pitch / 127,
        duration=_length(notes.duration_quarters),
        interval=_length(times[np.searchsorted(times, onsets) + 1] - onsets),
        notes=NOTE,
    )
    for name in NOTE_SIGNS:
        each[name] = np.maximum(each.get(name, 0.0), marked.notes[name].to_numpy()[own])
    last = np.maximum(event_of(events, notes.offset_quarters - 1e-3), event)
    begun, ended = (np.bincount(index, minlength=len(events)).cumsum() for index in (event, last))
    held = np.append(0, (begun - ended)[:-1])
    state = lasting(signs, events).assign(held=NOTE * held)
    return pd.concat([each.set_axis(event), state[(held > 0) | np.isin(state.index, event)]])


def _fused(parts: Sequence[pd.DataFrame], count: int) -> pd.DataFrame:
    merged = pd.concat(parts)
    # A part that never has a sign counts as 0 in that sign's mean.
    rows = [merged[merged[name].notna()].dropna(axis=1, how="all").fillna(0) for name in _SUMMED]
    fused = [
        own.groupby(level=0).mean().assign(**{name: own[name].groupby(level=0).sum()})
        for name, own in zip(_SUMMED, rows, strict=True)
    ]
    return pd.concat(fused, axis=1).reindex(range(count)).fillna(0)


def _shared(marked: MarkedScore, events: pd.DataFrame) -> pd.DataFrame:
    """What is the same in every part."""
    quarters, beat = events["quarters"].to_numpy(), events["beat"]
    place = ("beat " + (beat + 1).round().astype(int).astype(str)).where(beat % 1 == 0)
    playing = marked.notes["playing"].groupby(event_of(quarters, marked.score.onset_quarters)).max()
    return pd.get_dummies(place.replace("beat 1", "downbeat"), dtype=float).assign(
        **{
            "interval before": _length(np.diff(quarters, prepend=-np.inf)),
            "interval after": _length(np.diff(quarters, append=np.inf)),
            "repeat sign": np.isin(events.index, np.searchsorted(quarters, marked.repeat_quarters)),
            "repeat": playing.reindex(events.index).ffill() > 1,
        }
    )


def basis_functions(
    marked: MarkedScore, classes: Sequence[str], events: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each event: by class, as 'oboe: ff' and 'all: downbeat'; and with all parts merged, as 'ff'."""
    # A piano's two staves may be written as two parts, with the markings in one.
    hands = [at for at, name in enumerate(classes) if name == "piano" and marked.staves[at] == 1]
    part_of = np.array([hands[0] if at in hands else at for at in range(len(classes))])
    signs, part = named(marked.signs), part_of[marked.notes["part"]]
    quarters, shared = events["quarters"].to_numpy(), _shared(marked, events)
    parts = {
        at: _part(marked, np.flatnonzero(part == at), signs[part_of[signs["part"]] == at], quarters)
        for at in np.unique(part)
    }
    tables = [
        _fused([rows for at, rows in parts.items() if classes[at] == name], len(events)).add_prefix(
            f"{name}: "
        )
        for name in dict.fromkeys(classes[at] for at in parts)
    ]
    table = pd.concat([*tables, shared.add_prefix(f"{ALL}: ")], axis=1).astype(np.float32)
    together = pd.concat([_fused(list(parts.values()), len(events)), shared], axis=1).astype(np.float32)
    return table.loc[:, table.any()], together
