"""Timing generated inside rhythm categories, in place of the performer's."""

from pathlib import Path
from typing import Literal

from deadpan.music.cues import Cues
from deadpan.music.performance import Performance
from deadpan.music.reshaping import with_cues
from deadpan.music.rhythm.categories import BUILT_IN
from deadpan.music.rhythm.rules import DEFAULT_RULES, read_rules
from deadpan.music.rhythm.tables import read_categories
from deadpan.music.rhythm.timing import bend
from deadpan.stimuli.manipulations.base import Context, manipulation
from deadpan.stimuli.manipulations.deadpan import deadpan_timing


@manipulation(changes=["timing"])
def generated_timing(
    performance: Performance,
    context: Context,
    rules: Path | None = None,
    categories: Path | None = None,
    pedal: Literal["common", "none", "own"] = "common",
) -> Performance:
    """Deadpan timing, bent inside each bar by an L-system's walk. Velocities and the soft pedal are kept."""
    known = context.once(
        ("categories", categories), lambda: read_categories(categories) if categories else BUILT_IN
    )
    _, steps = read_rules(rules or DEFAULT_RULES).run(int(context.rng().integers(2**63)))
    bent, quarter_s = bend(performance.aligned_score, steps, known), 60 / context.bpm
    flat = deadpan_timing(performance, context, pedal)
    moved = flat.warp(lambda seconds: bent.to_seconds(seconds / quarter_s) * quarter_s)
    # Time also bends where no note is struck, which would shift the soft pedal against the notes around it.
    return with_cues(moved, soft=Cues.of(flat).soft)
