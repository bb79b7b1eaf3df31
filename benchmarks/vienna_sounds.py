"""The Vienna protocol, for the checks of the cue analysis."""

import os
from pathlib import Path

import tomlkit

import deadpan
from deadpan.study.folder import Study
from deadpan.study.manifest import Stimulus


def vienna(folder, parts=None, **changes):
    """A new study in `folder`. `parts` cuts excerpts up by bars, and `changes` replace keys of the study file."""
    deadpan.init(folder, "vienna", data=Path(os.environ["DEADPAN_DATA"], "vienna4x22"), synth="fluidsynth")
    file = Path(folder, "study.toml")
    spec = tomlkit.parse(file.read_text(encoding="utf-8")).unwrap() | changes
    for name, pieces in (parts or {}).items():
        whole = spec["excerpts"].pop(name)
        spec["excerpts"] |= {f"{name}-{n}": whole | {"bars": bars} for n, bars in enumerate(pieces, 1)}
    file.write_text(tomlkit.dumps(spec), encoding="utf-8")
    return Study.open(folder)


def stimuli_of(sounds):
    """As much of a manifest as a schedule needs."""
    return [Stimulus.model_construct(**vars(sound), sound="", training=False) for sound in sounds]
