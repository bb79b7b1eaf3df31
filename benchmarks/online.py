"""Many simulated listeners at once on loopback, across a kill of the server.

    python -m benchmarks.online [--listeners 500] [--study DIR]

All arrive in the same instant, and go on once all are in. The sounds last 0.2 s and listeners think for 2 s,
so each asks about eight times as often as in the demo. --study also times the encoding of a built study.
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import numpy as np

from deadpan.experiment.station import Station
from deadpan.experiment.web.audio import Encoder
from deadpan.study.steps import Trial
from tests.support.web import Crowd, Server, short_study


def encoding(folder):
    station = Station(folder, "pilot")
    header = station.plan(None, "web")
    trials = [step for step in header.plan if isinstance(step, Trial)]
    start = time.process_time()
    size = sum(len(Encoder(station.study).encode(trial, header.rate)) for trial in trials)
    cpu_s, sound_s = time.process_time() - start, sum(trial.duration_s for trial in trials)
    print(
        f"{len(trials)} trials, {sound_s:.0f} s: {size / 1e6:.0f} MB, {8 * size / sound_s / 1e6:.2f} Mbit/s"
    )
    print(f"Encoding: {cpu_s:.2f} CPU s, {sound_s / cpu_s:.0f} times as fast as they play")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--listeners", type=int, default=500)
    parser.add_argument("--study", type=Path)
    arguments = parser.parse_args()
    count = arguments.listeners
    if arguments.study:
        encoding(arguments.study)
    with tempfile.TemporaryDirectory() as folder:
        short_study(
            Path(folder), ("rise", "fall"), web={"max_listeners": count, "starts_per_min": 10 * count}
        )
        with Server(folder) as server:
            crowd, start = Crowd(server, think_s=2), time.perf_counter()
            crowd.run(count, kill_after_answers=6 * count, limit_s=400)
        wall_s, used = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
        audit = crowd.audit()
    print(", ".join(f"{number} {name}" for name, number in audit.items()))
    print(
        f"{crowd.present_at_kill} listeners were in mid-session at the kill; {crowd.retries} requests were retried"
    )
    print(
        f"{wall_s:.0f} s wall; server {used.ru_utime + used.ru_stime:.0f} CPU s, {used.ru_maxrss / 1024:.0f} MB"
    )
    print(f"{'ms':<8}{'requests':>9}{'median':>8}{'95%':>8}{'99%':>8}")
    for name, times in crowd.latency_s.items():
        print(f"{name:<8}{len(times):>9}", *(f"{1000 * t:>7.0f}" for t in np.percentile(times, [50, 95, 99])))
    if audit["lost"] or audit["doubled"] or {audit["sessions"], audit["finished"], audit["slots"]} != {count}:
        raise SystemExit("FAILED")


if __name__ == "__main__":
    main()
