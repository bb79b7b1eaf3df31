"""The Vienna protocol with all 22 pianists in every condition, for the checks of the cue analysis.

Nothing is rendered, so `level` is estimated from velocities, as in `deadpan suggest`.
"""

import os
from dataclasses import replace
from pathlib import Path

import deadpan
from deadpan.study.folder import Study
from deadpan.study.manifest import Stimulus
from deadpan.workflows.suggest import candidate_sounds


def vienna(folder, parts=None):
    """The study in `folder`, made if need be, and its candidate sounds. `parts` cuts excerpts up by bars."""
    if not Path(folder, "study.toml").exists():
        deadpan.init(folder, "vienna", data=Path(os.environ["DEADPAN_DATA"], "vienna4x22"), synth="builtin")
    study = Study.open(folder)
    if parts:
        excerpts = {
            name + f"-{n + 1}" * (name in parts): excerpt.model_copy(update={"bars": bars})
            for name, excerpt in study.spec.excerpts.items()
            for n, bars in enumerate(parts.get(name, [excerpt.bars]))
        }
        study = replace(study, spec=study.spec.model_copy(update={"excerpts": excerpts}))
    return study, candidate_sounds(study, [])


def stimuli_of(sounds):
    """As much of a manifest as a schedule needs."""
    return [Stimulus.model_construct(**vars(sound), sound="", training=False) for sound in sounds]
