"""Schedules for designs of any size, with no sound behind them."""

import itertools

from deadpan.experiment.schedule import Scheduler
from deadpan.study.manifest import Stimulus
from deadpan.study.spec import StudySpec


def scheduler(performers=2, takes=4, excerpts=5, repeats=False, **spec):
    names = {f"e{n}": {} for n in range(excerpts)} | {"practice": {"training": True}}
    study = StudySpec(excerpts=names, **spec)
    stimuli = [
        Stimulus.model_construct(
            excerpt=excerpt,
            condition=condition,
            performer=f"p{performer}",
            take=str(take),
            playing=take + 1 if repeats else 1,
            sound=f"{excerpt}/{condition}/{performer}/{take}",
            duration_s=10.0,
        )
        for excerpt, condition, performer, take in itertools.product(
            names, study.conditions, range(performers), range(takes)
        )
    ]
    return Scheduler(study, stimuli)
