"""Stimuli before they are rendered: each take put through each condition."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from deadpan.core.errors import DeadpanError
from deadpan.core.files import hash_bytes, hash_value
from deadpan.core.parallel import parallel_map
from deadpan.music.audio import Audio
from deadpan.music.loudness.r128 import integrated_lufs
from deadpan.music.performance import Performance
from deadpan.stimuli.excerpts import Take, blaming, with_lead_in
from deadpan.stimuli.manipulations.base import Context
from deadpan.stimuli.manipulations.chain import Link, apply_chain
from deadpan.stimuli.readymade import read_stereo
from deadpan.stimuli.recipes import Recipe
from deadpan.stimuli.sources import Source
from deadpan.study.folder import Study


@dataclass(frozen=True)
class Draft:
    """`material` is the notes to play, or else reads ready-made audio. `gain_db` adds to the study's."""

    columns: dict[str, Any]
    material: Performance | Callable[[], Audio]
    gain_db: float

    @property
    def performance(self) -> Performance | None:
        return self.material if isinstance(self.material, Performance) else None

    @cached_property
    def stored(self) -> bytes:
        return self.material.to_json().encode() if isinstance(self.material, Performance) else b""

    @cached_property
    def content(self) -> str:
        """Equal for drafts that must give the same sound."""
        what = hash_bytes(self.stored) if self.stored else self.columns["take_hash"]
        return hash_value(
            [what, self.gain_db, *(self.columns[key] for key in ("synth", "soundfont_hash", "rate"))]
        )


def manipulated(recipe: Recipe, take: Take, links: Sequence[Link], context: Context) -> Performance:
    excerpt, performer, name, condition = recipe.key
    own = replace(context, performer=performer, take=name, purpose=(excerpt, condition))
    with blaming(f"{recipe.source.path}, condition {condition}"):
        return with_lead_in(apply_chain(links, take.performance, own), context.lead_in_s)


def note_draft(recipe: Recipe, take: Take, context: Context, performance: Performance) -> Draft:
    known = {"bpm": context.bpm, "flat_velocity": context.velocity, "note_errors": len(take.errors)}
    return Draft(recipe.columns | known, performance, performance.gain_db)


def audio_drafts(
    study: Study,
    recipes: Sequence[Recipe],
    chains: Mapping[str, Sequence[Link]],
    on_bad: Callable[[Source, str], None],
) -> list[Draft]:
    """A take with a file that cannot be used is left out of every condition."""
    rate, sources = study.spec.stimuli.rate, list(dict.fromkeys(recipe.source for recipe in recipes))

    def measure(source: Source) -> float | None:
        try:
            return integrated_lufs(read_stereo(source.path, rate), rate)
        except DeadpanError as error:
            on_bad(source, str(error))
            return None

    measured = zip(sources, parallel_map(measure, sources, "Reading", threads=True), strict=True)
    lufs = {source: level for source, level in measured if level is not None}
    bad = {recipe.key[:3] for recipe in recipes if recipe.source not in lufs}
    usable = [recipe for recipe in recipes if recipe.key[:3] not in bad]
    reference = dict.fromkeys(recipe.source for recipe in usable if recipe.columns["reference"])
    drafts = []
    for recipe in usable:
        source, gain_db = recipe.source, 0.0
        if any(link.step.name == "equal-loudness" for link in chains[recipe.key[3]]):
            levels = [lufs[other] for other in reference if other.excerpt == source.excerpt] or [lufs[source]]
            if not np.isfinite([*levels, lufs[source]]).all():
                raise DeadpanError(
                    f"{study.file}, excerpts.{source.excerpt}: equal-loudness needs sounds that last "
                    "0.4 s or more and are louder than -70 LUFS."
                )
            gain_db = round(float(np.mean(levels)) - lufs[source], 3)
        columns = recipe.columns | {"bpm": 0, "flat_velocity": 0, "note_errors": 0}
        drafts.append(Draft(columns, partial(read_stereo, source.path, rate), gain_db))
    return drafts
