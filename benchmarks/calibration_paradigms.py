"""How often the other paradigms' tests reject a true null, in simulated studies of the thesis's size.

python benchmarks/calibration_paradigms.py [RUNS]      (1,000 studies a row by default)
"""

import sys
from functools import partial

import numpy as np
import pandas as pd

from deadpan.analysis.perception.glmm.inference import ALPHA
from deadpan.analysis.perception.paradigms import ANALYSES, analyse_paradigm
from deadpan.core.parallel import parallel_map
from deadpan.experiment.observers import Observer, Population
from deadpan.study.spec import StudySpec
from deadpan.workflows.power_inputs import Schedules

LISTENERS, EXCERPTS, PERFORMERS, BATCH = 26, 5, 2, 50
DPRIME = {"abx": 1.5, "oddity": 1.5, "original": 0.5, "similarity": 1.0}
# The first contrast's condition has its bias, or the level of its ratings, shifted.
SCENARIOS = {"piece-by-condition SD 0.3": (0.3, 0.0), "bias shifts by 0.5": (0.0, 0.5)}


def studies(paradigm, excerpt_sd, shift, seeds):
    spec = StudySpec.model_validate({"task": {"paradigm": paradigm}})
    scheduler = Schedules(spec, []).stand_ins(EXCERPTS, PERFORMERS)
    trials = [
        (slot, trial)
        for slot in range(LISTENERS)
        for block in scheduler.blocks(slot)
        for trial in block
        if trial.block
    ]
    table = pd.DataFrame(
        {"participant": slot, **trial.model_dump(include={"excerpt", "condition", "correct_answer"})}
        | {f"performer_{n}": sound.performer for n, sound in enumerate(trial.sounds, 1)}
        for slot, trial in trials
    )
    table["condition"] = pd.Categorical(table["condition"], spec.conditions).remove_unused_categories()
    bias = dict.fromkeys(spec.conditions, 0.0) | {table["condition"].cat.categories[1]: shift}
    rows = []
    for seed in seeds:
        people = Population(dict.fromkeys(bias, DPRIME[paradigm]), bias, excerpt_sd=excerpt_sd, seed=seed)
        listeners = [Observer(people, slot, paradigm) for slot in range(LISTENERS)]
        table["response"] = [listeners[slot].judge(trial) for slot, trial in trials]
        found = analyse_paradigm(paradigm, table.assign(correct=table["response"] == table["correct_answer"]))
        p, holm = found.contrasts["p"], found.contrasts["p_holm"]
        rows.append((p[0] < ALPHA, holm.min() < ALPHA, not found.fit.converged))
    return rows


if __name__ == "__main__":
    runs = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    print(f"{runs} studies a row.\n{'':40}{'test':>7}{'Holm, any':>11}{'failed':>8}")
    batches = [range(start, min(start + BATCH, runs)) for start in range(0, runs, BATCH)]
    for paradigm in ANALYSES:
        for name, scenario in SCENARIOS.items():
            if paradigm == "oddity" and scenario[1]:  # its simulated listeners have no bias
                continue
            found = np.concatenate(parallel_map(partial(studies, paradigm, *scenario), batches, paradigm))
            test, holm, _ = found.mean(axis=0)
            print(f"{f'{paradigm}: {name}':40}{test:7.1%}{holm:11.1%}{found[:, 2].sum():8}", flush=True)
