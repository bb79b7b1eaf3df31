"""A 1,000-run power estimate for the thesis's design, beside the same loop over lme4. Both use one core.

python benchmarks/power.py [LME4_RUNS]

lme4 fits only the first few simulated studies (5 by default), and its time is scaled to 1,000. That time
leaves out simulating and testing, which ours includes.
"""

import sys

import joblib
import numpy as np
from calibration import SPEC, THESIS, effects
from mixed_models import lme4, timed

from deadpan.analysis.perception.power import simulate_analyses
from deadpan.analysis.perception.sensitivity import estimate_sensitivity
from deadpan.core.seeds import stream
from deadpan.workflows.power_inputs import Schedules

RUNS = 1000

if __name__ == "__main__":
    trials, people = (
        Schedules(SPEC, []).trials(THESIS)[0],
        effects((1, 0.5, 1), excerpt_sd=0.1, within_sd=0.1),
    )
    with joblib.parallel_config(backend="sequential"):
        ours, found = timed(simulate_analyses, trials, people, RUNS, 0)
    print(f"ours: {ours[0]:.1f} s wall, {ours[1]:.1f} s CPU; power {(found['claimed'][:, 0] < 0).mean():.1%}")
    studies = []
    for run in range(int(sys.argv[1]) if len(sys.argv) > 1 else 5):
        rng = stream(0, "power", run)
        said = people(trials, rng) > rng.random(len(trials))
        studies.append(estimate_sensitivity(trials.assign(response=np.where(said, "different", "same"))))
    in_r = lme4([(study.table, study.fit.formula, "probit") for study in studies])
    wall, cpu = RUNS * in_r[:, :2].mean(axis=0)
    print(f"lme4, scaled from {len(studies)} runs: {wall:.0f} s wall, {cpu:.0f} s CPU")
    print(f"{wall / ours[0]:.0f}x by wall time, {cpu / ours[1]:.0f}x by CPU time")
    print("our logLik less lme4's:", np.round([study.fit.loglik for study in studies] - in_r[:, 2], 4))
