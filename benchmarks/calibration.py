"""How often the default test rejects, and its intervals cover, in simulated studies of the thesis's size.

python benchmarks/calibration.py [RUNS]      (2,000 studies a row by default)
"""

import sys

import numpy as np

from deadpan.analysis.perception.power import Size, simulate_analyses
from deadpan.study.spec import StudySpec
from deadpan.workflows.power_inputs import Effects, Schedules

SPEC = StudySpec()
THESIS = Size(listeners=26, excerpts=5, performers=2)


def effects(dprime=(0.5, 0.5, 0.5), criterion=(0, 0, 0), model="yes-no", listener_sd=0.3, **sds):
    means = (dict(zip(SPEC.conditions, numbers, strict=True)) for numbers in (dprime, criterion))
    return Effects(*means, model, listener_sd, **{"within_sd": 0, "excerpt_sd": 0, "pair_sd": 0} | sds)


SCENARIOS = {
    "null: listener SD 0.3": (THESIS, effects()),
    "null: listener SD 0.5": (THESIS, effects(listener_sd=0.5)),
    "null: piece-by-condition SD 0.3": (THESIS, effects(excerpt_sd=0.3)),
    "null: bias shifts by 0.5": (THESIS, effects(criterion=(0, 0.5, 0))),
    "null: bias shifts by 1, differencing d′ 2": (THESIS, effects((2, 2, 2), (0, 1, 0), "differencing")),
    "power: d′ 0.5 falls to 0 in one condition": (THESIS, effects((0.5, 0, 0.5))),
    "power: d′ 1 falls to 0.5 in one condition": (THESIS, effects((1, 0.5, 1))),
    "null: listener-by-condition SD 0.3": (THESIS, effects(within_sd=0.3)),
    "null: 4 performers, pair-by-condition SD 0.3": (THESIS._replace(performers=4), effects(pair_sd=0.3)),
    "null: 3 pieces, piece-by-condition SD 0.3": (THESIS._replace(excerpts=3), effects(excerpt_sd=0.3)),
    "null: near the ceiling, d′ 4": (THESIS, effects((4, 4, 4), excerpt_sd=0.3)),
    "null: piece-by-condition SD 0.5": (THESIS, effects(excerpt_sd=0.5)),
    "null: 2 pieces, piece-by-condition SD 0.3": (THESIS._replace(excerpts=2), effects(excerpt_sd=0.3)),
    "null: 2 pieces, piece-by-condition SD 0.5": (THESIS._replace(excerpts=2), effects(excerpt_sd=0.5)),
}

if __name__ == "__main__":
    runs = int(sys.argv[1]) if len(sys.argv) > 1 else 2000
    print(
        f"{runs} studies a row. 'test' is the first contrast alone; Holm's correction is over both contrasts."
    )
    print(f"{'':46}{'test':>7}{'Holm':>7}{'Holm, any':>11}{'coverage':>10}{'failed':>8}")
    for seed, (name, (size, people)) in enumerate(SCENARIOS.items()):
        found = simulate_analyses(Schedules(SPEC, []).trials(size)[0], people, runs, seed)
        truth = np.array(list(people.dprime.values()))
        covered = ((found["lower"] < truth) & (truth < found["upper"])).mean()
        claims = found["claimed"] != 0
        print(
            f"{name:46}{(found['rejected'][:, 0] != 0).mean():7.1%}{claims[:, 0].mean():7.1%}"
            f"{claims.any(axis=1).mean():11.1%}{f'{covered:.1%}' if people.model == 'yes-no' else '-':>10}"
            f"{(~found['converged']).sum():8}",
            flush=True,
        )
