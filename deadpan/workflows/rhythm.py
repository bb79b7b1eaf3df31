"""Rhythms with expressive timing, from an L-system that walks inside rhythm categories."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from deadpan.core.errors import DeadpanError
from deadpan.core.files import StrPath, require_apart, write_file
from deadpan.music.midi import midi_bytes
from deadpan.music.performance import Performance
from deadpan.music.rhythm.categories import BUILT_IN, Categories
from deadpan.music.rhythm.rules import DEFAULT_RULES, read_rules
from deadpan.music.rhythm.tables import read_categories
from deadpan.music.rhythm.timing import rhythms_to_performance
from deadpan.music.rhythm.turtle import Step, steps_to_rhythms
from deadpan.report.rhythm import write_rhythm_report
from deadpan.workflows.takes import render

LONGEST_S = 1800
_LEAD_IN_S = 0.25
_FILES = (
    "rhythm.mid",
    "rhythm.wav",
    "path.svg",
    "report.html",
    "rhythms.csv",
    "derivation.csv",
    "categories.csv",
)


@dataclass(frozen=True, eq=False)
class GeneratedRhythm:
    """`rhythms` has a row for each bar, and `words` the axiom and each generation's word."""

    rhythms: pd.DataFrame
    words: list[str]
    categories: Categories
    performance: Performance


def _first(steps: list[Step], bars: int | None, bar_s: float) -> list[Step]:
    if bars is not None and not 1 <= bars <= len(steps):
        raise DeadpanError(f"The rules make {len(steps)} bars, so bars must be from 1 to that, not {bars}.")
    if len(kept := steps[:bars]) * bar_s > LONGEST_S:
        raise DeadpanError(
            f"{len(kept):,} bars would last longer than {LONGEST_S // 60} minutes, which is the limit. "
            "Keep the first few with --bars, or ask for fewer generations."
        )
    return kept


def rhythm(
    rules: StrPath | None = None,
    *,
    categories: StrPath | None = None,
    bar_s: float = 1.0,
    bars: int | None = None,
    seed: int = 0,
    output: StrPath | None = None,
    synth: str | None = None,
) -> GeneratedRhythm:
    """Run a rule file, and write MIDI, audio, a picture and a report to the folder `output` if given.

    `categories` is a table of ellipses, or of listeners' responses to fit them from.
    """
    if not 0.2 <= bar_s <= 20:
        raise DeadpanError(f"A bar must last from 0.2 to 20 seconds, not {bar_s}.")
    if output:
        require_apart([Path(output, name) for name in _FILES], [rules, categories])
    words, steps = read_rules(Path(rules or DEFAULT_RULES)).run(seed)
    steps = _first(steps, bars, bar_s)
    known = read_categories(Path(categories)) if categories else BUILT_IN
    rhythms = steps_to_rhythms(steps, known, bar_s)
    performance = rhythms_to_performance(rhythms, _LEAD_IN_S)
    if output:
        render([write_file(Path(output, "rhythm.mid"), midi_bytes(performance))], output, synth=synth)
        used = [known[ratio] for ratio in dict.fromkeys(step.ratio for step in steps)]
        write_rhythm_report(Path(output), known, used, words, rhythms)
    return GeneratedRhythm(rhythms, words, known, performance)
