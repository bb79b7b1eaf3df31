"""Expression taken from other performers, or moved to other places in the piece."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from deadpan.core.errors import DeadpanError, suggest
from deadpan.music.arrays import Array, Floats, Ints
from deadpan.music.cues import Cues, cue_names
from deadpan.music.performance import Performance
from deadpan.music.reshaping import blend, in_order, with_cues
from deadpan.stimuli.manipulations.base import Context, TakeName, manipulation
from deadpan.stimuli.manipulations.deadpan import Amount, CueNames

# The other cues are one number, or follow the harmony as the pedals do.
_MOVABLE = frozenset({"tempo-curve", "note-timing", "asynchrony", "articulation", "velocity-curve"})


def _named(options: Mapping[str, Any]) -> frozenset[str]:
    return cue_names(options["cues"])


def _partner(context: Context, performer: str | None) -> TakeName:
    """That performer's take of the same name, else of the same rank. By default, the next performer's."""
    names = sorted({who for who, _ in context.takes})
    if performer is None:
        others = sorted(set(names) - {context.performer}, key=lambda who: (who < context.performer, who))
        if not others:
            raise DeadpanError("this needs a take by another performer.")
        performer = others[0]
    if performer not in names:
        raise DeadpanError(f"there is no take by '{performer}'. {suggest(performer, names)}")
    theirs = sorted(take for who, take in context.takes if who == performer)
    rank = sum(who == context.performer and take < context.take for who, take in context.takes)
    return performer, context.take if context.take in theirs else theirs[rank % len(theirs)]


@manipulation(changes=_named)
def morph(
    performance: Performance,
    context: Context,
    amount: Amount,
    performer: str | None = None,
    cues: CueNames = "expression",
) -> Performance:
    """0 is the take itself, and 1 the other performer's."""
    other = context.cues_of(_partner(context, performer), performance)
    return blend(performance, [(1 - amount, Cues.of(performance)), (amount, other)], cue_names(cues))


@manipulation(changes=_named)
def borrow(
    performance: Performance, context: Context, cues: CueNames, performer: str | None = None
) -> Performance:
    """These cues from another performer, and the rest as played."""
    return morph(performance, context, 1, performer, cues)


@manipulation(changes=_named)
def average(performance: Performance, context: Context, cues: CueNames = "expression") -> Performance:
    """These cues from the mean of the excerpt's takes, in which each performer counts equally."""
    counts = Counter(who for who, _ in context.takes)
    parts = [
        (1 / counts[take[0]] / len(counts), context.cues_of(take, performance)) for take in context.takes
    ]
    return blend(performance, parts or [(1, Cues.of(performance))], cue_names(cues))


def _movable(options: Mapping[str, Any]) -> frozenset[str]:
    if not (names := _named(options) & _MOVABLE):
        raise DeadpanError(f"only {', '.join(sorted(_MOVABLE))} can be reversed or shuffled.")
    return names


def _reordered(performance: Performance, names: frozenset[str], order: Callable[[Ints], Ints]) -> Performance:
    """Values move only among their like, so that the melody stays on top and no short note hangs."""
    cues = Cues.of(performance)
    at = performance.aligned_score.onset_quarters[performance.score_index[cues.notes]]
    from_top = np.searchsorted(at, at, side="right") - np.arange(len(at))
    alone = np.bincount(cues.chord)[cues.chord] == 1

    def among(values: Floats, kinds: Array) -> Floats:
        moved = values.copy()
        for kind in np.unique(kinds):
            places = np.flatnonzero(kinds == kind)
            moved[places] = values[order(places)]
        return moved

    moved = {
        "tempo-curve": among(cues.tempo_curve, np.zeros(len(cues.tempo_curve))),
        "note-timing": in_order(cues, among(cues.note_timing, cues.on_beat)),
        "asynchrony": among(cues.asynchrony, np.where(alone, 0, from_top[~cues.grace])),
        "articulation": among(cues.articulation, cues.written_quarters),
        "velocity-curve": among(cues.velocity_curve, from_top),
    }
    return with_cues(performance, **{name.replace("-", "_"): moved[name] for name in names})


@manipulation(changes=_movable)
def reverse(performance: Performance, context: Context, cues: CueNames = "expression") -> Performance:
    """The expression runs backwards over notes that run forwards."""
    return _reordered(performance, _movable({"cues": cues}), np.flip)


@manipulation(changes=_movable)
def shuffle(
    performance: Performance, context: Context, cues: CueNames = "expression", seed: int = 0
) -> Performance:
    """The same values in random places."""
    return _reordered(performance, _movable({"cues": cues}), context.rng(seed).permutation)
