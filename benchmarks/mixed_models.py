"""The mixed-model engine beside glmm and lme4, each from a data frame to estimates and standard errors.

python benchmarks/mixed_models.py [--all] [--peer FOLDER]

glmm (pip install --no-deps --target FOLDER glmm) must be importable, and Rscript with lme4 on the PATH.
DEADPAN_DATA names the folder that holds stats-reference. lme4 fits 2,600 listeners, which takes it
some minutes, only with --all.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from deadpan import fit_glmm
from deadpan.analysis.perception.glmm.design import _coding
from deadpan.analysis.perception.glmm.formula import parse_formula

# Its first fit loads lme4's lazy parts, and is not timed.
_R = """suppressMessages(library(lme4)); a <- commandArgs(TRUE)
fit <- function(...) suppressMessages(suppressWarnings({m <- glmer(...); vcov(m); m}))
invisible(fit(cbind(incidence, size - incidence) ~ period + (1 | herd), cbpp, binomial))
for (n in seq(1, length(a), 3)) {
  d <- read.csv(a[n], stringsAsFactors = TRUE)
  t <- system.time(m <- fit(as.formula(a[n + 1]), d, binomial(a[n + 2])))
  cat(t[[3]], t[[1]] + t[[2]], format(as.numeric(logLik(m)), digits = 15), "\\n")
}"""


def lme4(jobs):
    """Wall seconds, CPU seconds and log-likelihood for each (table, formula, link)."""
    with tempfile.TemporaryDirectory() as folder:
        script, arguments = Path(folder, "fit.R"), []
        script.write_text(_R)
        for number, (table, formula, link) in enumerate(jobs):
            table.to_csv(path := Path(folder, f"{number}.csv"), index=False)
            arguments += [path, formula, link]
        one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        return np.loadtxt(
            subprocess.check_output(["Rscript", script, *arguments], env=one_thread).splitlines(), ndmin=2
        )


def simulated(listeners, slopes):
    """The thesis's design and model: 30 trials a listener, crossed with five pieces."""
    rng = np.random.default_rng(listeners)
    who, piece, condition, same = np.indices((listeners, 5, 3, 2)).reshape(4, -1)
    loudness, timing, musician = 1 * (condition == 1), 1 * (condition == 2), who % 2
    eta = 0.2 - 0.2 * loudness - 0.5 * timing + 0.1 * musician + same * (0.4 + 0.8 * timing)
    eta += rng.normal(0, 0.3, 5)[piece] + rng.normal(0, 0.5, listeners)[who]
    eta += slopes * same * rng.normal(0, 0.6, listeners)[who]
    table = pd.DataFrame({"participant": who, "piece": piece}).astype(str).radd("p")
    table = table.assign(performer=same, loudness=loudness, timing=timing, musician=musician)
    table["correct"] = 1 * (rng.logistic(size=len(eta)) < eta)
    random = f"(1{' + performer' * slopes} | participant) + (1 | piece)"
    return table, f"correct ~ performer * (loudness + timing + musician) + {random}", "logit"


def cases():
    for path in sorted(Path(os.environ["DEADPAN_DATA"], "stats-reference").glob("*.json")):
        case = json.loads(path.read_text())
        yield path.stem, (pd.read_csv(path.with_suffix(".csv")).dropna(), case["formula"], case["link"])
    for listeners in (26, 260, 2600):
        for slopes in (False, True):
            yield f"{listeners} listeners{', slopes' * slopes}", simulated(listeners, slopes)


def spelt_out(formula):
    """glmm does not expand a * (b + c)."""
    parsed = parse_formula(formula)
    fixed, bars = ([":".join(map(str, term)) or "1" for term in parsed.fixed[1:]], [])
    for bar in parsed.bars:
        bars.append(
            f"({' + '.join(str(term[0]) if term else '1' for term in bar.effects)} | {bar.groups[0]})"
        )
    return f"{parsed.tree.args[0]} ~ {' + '.join(fixed + bars)}"


def timed(fit, *arguments, **options):
    wall, cpu = time.perf_counter(), time.process_time()
    result = fit(*arguments, **options)
    return (time.perf_counter() - wall, time.process_time() - cpu), result


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--all", action="store_true")
    parser.add_argument("--peer", default="")
    options = parser.parse_args()
    sys.path.append(options.peer)
    import glmm

    warnings.simplefilter("ignore")  # glmm warns of each singular fit
    jobs, ratios = dict(cases()), {"glmm": [], "lme4": []}
    for_r = {name: job for name, job in jobs.items() if options.all or len(job[0]) < 10_000}
    in_r = dict(zip(for_r, lme4(for_r.values()), strict=True))
    print(
        "Milliseconds as wall/CPU; ratios of CPU time; our logLik less the peer's; largest gap in SE from glmm."
    )
    print(
        "For probit, glmm uses the observed information and the others the expected, so their logLik differ."
    )
    for name, (table, formula, link) in jobs.items():
        times, theirs = [], spelt_out(formula)
        for _ in range(
            int(np.clip(20_000 / len(table), 2, 100))
        ):  # in turns, so that both meet the same load
            ours_s, ours = timed(fit_glmm, formula, table, link)
            peer_s, peer = timed(glmm.fit, table, theirs, "binomial", link=link)
            times.append([ours_s, peer_s])
        ours_ms, peer_ms = 1000 * np.median(times, axis=0)
        ratios["glmm"].append(peer_ms[1] / ours_ms[1])
        gap = np.abs(np.sort(ours.fixed_effects["se"]) / np.sort(peer.se) - 1).max()
        line = (
            f"{name:23} ours {ours_ms[0]:6.1f}/{ours_ms[1]:<6.1f} glmm {peer_ms[0]:7.1f}/{peer_ms[1]:<7.1f}"
        )
        line += f"{ratios['glmm'][-1]:6.2f}x {ours.loglik - peer.loglik:+.0e} {gap:.3%}"
        if name in in_r:
            wall, cpu, loglik = in_r[name]
            ratios["lme4"].append(1000 * cpu / ours_ms[1])
            line += f"  lme4 {1000 * wall:7.0f}/{1000 * cpu:<7.0f}{ratios['lme4'][-1]:5.0f}x {ours.loglik - loglik:+.0e}"
        print(line, flush=True)
    for peer, found in ratios.items():
        print(
            f"Against {peer}: {np.exp(np.log(found).mean()):.2f}x (geometric mean), at least {min(found):.2f}x"
        )
    table, formula, link = jobs["cbpp"]
    firsts = []
    for _ in range(50):
        parse_formula.cache_clear()
        _coding.cache_clear()
        firsts.append(timed(fit_glmm, formula, table, link)[0][1])
    print(f"cbpp with a formula that is new to the process: {1000 * np.median(firsts):.1f} ms")
    for listeners in (260, 2600, 26_000):
        table, formula, link = simulated(listeners, slopes=True)
        (wall, cpu), fit = timed(fit_glmm, formula, table, link)
        tracemalloc.start()
        fit_glmm(formula, table, link)
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        print(
            f"{listeners:6} listeners, slopes: {wall:.2f}/{cpu:.2f} s, {peak:.0f} MB, converged: {fit.converged}"
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
