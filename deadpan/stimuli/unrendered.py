"""A study's takes in every condition, before any sound is made."""

from collections.abc import Iterator

import numpy as np

from deadpan.core.progress import progress
from deadpan.music.performance import Performance
from deadpan.stimuli.conditions import excerpt_contexts, study_chains, usable_takes
from deadpan.stimuli.drafts import manipulated
from deadpan.stimuli.excerpts import OnBad, load_takes
from deadpan.stimuli.instruments import default_instrument, open_instrument
from deadpan.stimuli.recipes import Recipe, plan_recipes
from deadpan.study.folder import Study


def estimated_level_db(performance: Performance) -> float:
    """The energy struck each second, if amplitude goes as the square of velocity. Only differences mean anything."""
    seconds = performance.offset_s.max() - performance.onset_s.min()
    return float(10 * np.log10(((performance.velocity / 127) ** 4).sum() / seconds) + performance.gain_db)


def unrendered(study: Study, on_bad: OnBad) -> Iterator[tuple[Recipe, Performance]]:
    """Ready-made audio and takes that cannot be used are left out."""
    spec, chains = study.spec, study_chains(study)
    instrument = open_instrument(spec.instrument or default_instrument(), spec.stimuli.rate, study.root)
    recipes = [
        r for r in plan_recipes(study, chains, instrument, []) if not spec.excerpts[r.source.excerpt].is_audio
    ]
    usable = usable_takes(study, load_takes(study, list(dict.fromkeys(r.source for r in recipes)), on_bad))
    contexts = excerpt_contexts(study, list(usable.values()), instrument, [])
    for recipe in progress(recipes, "Applying the conditions"):
        if take := usable.get(recipe.source):
            yield recipe, manipulated(recipe, take, chains[recipe.key[3]], contexts[recipe.source.excerpt])
