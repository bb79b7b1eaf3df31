"""A study's takes in every condition, before any sound is made."""

from collections.abc import Iterator

import numpy as np

from deadpan.music.performance import Performance
from deadpan.stimuli.conditions import study_chains, study_instrument
from deadpan.stimuli.drafts import Drafter
from deadpan.stimuli.excerpts import OnBad
from deadpan.stimuli.freezing import frozen_rows, heard_builds, require_unchanged
from deadpan.stimuli.instruments.base import Instrument
from deadpan.stimuli.recipes import Recipe
from deadpan.stimuli.state import State
from deadpan.study.folder import Study
from deadpan.study.manifest import Stimulus, read_manifest


def estimated_level_db(performance: Performance) -> float:
    """The energy struck each second, if amplitude goes as the square of velocity. Only differences mean anything."""
    seconds = performance.offset_s.max() - performance.onset_s.min()
    return float(10 * np.log10(((performance.velocity / 127) ** 4).sum() / seconds) + performance.gain_db)


def unrendered(study: Study, on_bad: OnBad) -> Iterator[tuple[Recipe, Performance]]:
    """Ready-made audio and takes that cannot be used are left out."""
    drafter = Drafter(study, study_chains(study), study_instrument(study))
    for draft in drafter.played(drafter.takes(on_bad)):
        assert isinstance(draft.material, Performance)
        yield draft.recipe, draft.material


def rehearse(study: Study, instrument: Instrument) -> tuple[list[Stimulus], list[str]]:
    """All of a build that needs no sound: its rows, with no sound in them, and why any take is unusable."""
    previous, last = read_manifest(study.manifest_file), State.read(study)
    frozen = frozen_rows(study, previous, heard_builds(study))
    earlier = [row for row in previous if last.intact(study, row.performance)]
    drafter = Drafter(study, study_chains(study), instrument, frozen, earlier, levelling=False)
    drafts, _, bad = drafter.everything()
    # A level that was not measured is not known to differ.
    levelled = {name for name, links in drafter.chains.items() if any(link.levels for link in links)}
    content = {draft.recipe.key: draft.content for draft in drafts}
    changed = [
        row
        for row in frozen
        if row.key not in content or (content[row.key] != row.content and row.condition not in levelled)
    ]
    require_unchanged(study, changed, bad)
    return [Stimulus.model_construct(**draft.columns, sound="", duration_s=0) for draft in drafts], bad
