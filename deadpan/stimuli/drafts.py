"""Stimuli before they are rendered: each take put through each condition."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from deadpan.core.errors import DeadpanError, blaming
from deadpan.core.files import hash_bytes, hash_value
from deadpan.core.parallel import parallel_map
from deadpan.core.progress import progress
from deadpan.music.audio import Audio
from deadpan.music.loudness.r128 import integrated_lufs
from deadpan.music.performance import Performance
from deadpan.stimuli.conditions import excerpt_contexts, usable_takes
from deadpan.stimuli.excerpts import OnBad, Take, load_takes, with_lead_in
from deadpan.stimuli.instruments.base import Instrument, require_renderable
from deadpan.stimuli.manipulations.base import Context
from deadpan.stimuli.manipulations.chain import Link, apply_chain
from deadpan.stimuli.readymade import read_stereo
from deadpan.stimuli.recipes import Recipe, plan_recipes
from deadpan.stimuli.sources import Source
from deadpan.study.folder import Study
from deadpan.study.manifest import Stimulus, load_performance

Chains = Mapping[str, Sequence[Link]]


@dataclass(frozen=True)
class Draft:
    """`material` is the notes to play, or else reads ready-made audio. `gain_db` adds to the study's."""

    recipe: Recipe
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


def _manipulated(recipe: Recipe, take: Take, links: Sequence[Link], context: Context) -> Performance:
    excerpt, performer, name, condition = recipe.key
    own = replace(context, performer=performer, take=name, purpose=(excerpt, condition))
    with blaming(f"{recipe.source.path}, condition {condition}"):
        performance = with_lead_in(apply_chain(links, take.performance, own), context.lead_in_s)
        require_renderable(performance)
    return performance


@dataclass(frozen=True)
class Drafter:
    """`frozen` are the rows that people have heard, and `earlier` those whose stored notes may serve again.

    Without `levelling`, equal-loudness is not applied to notes, and so nothing is rendered.
    """

    study: Study
    chains: Chains
    instrument: Instrument
    frozen: Sequence[Stimulus] = ()
    earlier: Sequence[Stimulus] = ()
    levelling: bool = True

    @cached_property
    def _recipes(self) -> list[Recipe]:
        return plan_recipes(self.study, self.chains, self.instrument, self.frozen)

    def _of_kind(self, *, audio: bool) -> list[Recipe]:
        return [r for r in self._recipes if self.study.spec.excerpts[r.source.excerpt].is_audio == audio]

    def takes(self, on_bad: OnBad) -> list[Take]:
        sources = dict.fromkeys(recipe.source for recipe in self._of_kind(audio=False))
        return load_takes(self.study, list(sources), on_bad)

    def played(self, takes: Sequence[Take]) -> Iterator[Draft]:
        recipes, usable = self._of_kind(audio=False), usable_takes(self.study, takes)
        reference = dict.fromkeys(r.source for r in recipes if r.columns["reference"] and r.source in usable)
        contexts = excerpt_contexts(self.study, [usable[s] for s in reference], self.instrument, self.frozen)
        earlier = {(row.key, row.recipe, row.flat_velocity): row for row in self.earlier}
        for recipe in progress(recipes, "Applying the conditions"):
            if (take := usable.get(recipe.source)) and (context := contexts.get(recipe.source.excerpt)):
                row = earlier.get((recipe.key, recipe.columns["recipe"], context.velocity))
                stored = row and load_performance(self.study, row)
                links = [link for link in self.chains[recipe.key[3]] if self.levelling or not link.levels]
                notes = stored or _manipulated(recipe, take, links, context)
                own = {"bpm": context.bpm, "flat_velocity": context.velocity, "note_errors": len(take.errors)}
                yield Draft(recipe, recipe.columns | own, notes, notes.gain_db)

    def everything(self) -> tuple[list[Draft], list[Take], list[str]]:
        """The drafts, the takes (also the excluded ones), and why any could not be used."""
        bad: set[str] = set()

        def on_bad(source: Source, message: str) -> None:
            bad.add(message)

        takes = self.takes(on_bad)
        drafts = list(self.played(takes))
        drafts += _audio_drafts(self.study, self._of_kind(audio=True), self.chains, on_bad)
        if not drafts:
            reasons = sorted(bad) or ["Every take has note errors, and stimuli.note_errors excludes them."]
            raise DeadpanError("\n  ".join([f"{self.study.file}: no take can be used.", *reasons]))
        return drafts, takes, sorted(bad)


def _audio_drafts(
    study: Study,
    recipes: Sequence[Recipe],
    chains: Chains,
    on_bad: OnBad,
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
        if any(link.levels for link in chains[recipe.key[3]]):
            levels = [lufs[other] for other in reference if other.excerpt == source.excerpt] or [lufs[source]]
            if not np.isfinite([*levels, lufs[source]]).all():
                raise DeadpanError(
                    f"{study.file}, excerpts.{source.excerpt}: equal-loudness needs sounds that last "
                    "0.4 s or more and are louder than -70 LUFS."
                )
            gain_db = round(float(np.mean(levels)) - lufs[source], 3)
        columns = recipe.columns | {"bpm": 0, "flat_velocity": 0, "note_errors": 0}
        drafts.append(Draft(recipe, columns, partial(read_stereo, source.path, rate), gain_db))
    return drafts
