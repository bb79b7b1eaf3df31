"""A 2,000-beat scape beside scipy's pearsonr: once for each window, and vectorised over each length."""

import time
import warnings

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.stats import pearsonr

from deadpan.analysis.production.comparison.scapes import scape

BEATS, SAMPLE = 2000, 5000


def timed(function):
    start = np.array([time.perf_counter(), time.process_time()])
    return function(), np.array([time.perf_counter(), time.process_time()]) - start


def vectorised(a, b):
    table = np.full((BEATS - 1, BEATS), np.nan)
    for length in range(2, BEATS + 1):
        r = pearsonr(sliding_window_view(a, length), sliding_window_view(b, length), axis=1).statistic
        table[length - 2, : len(r)] = r
    return table


def main():
    warnings.simplefilter("ignore")  # scipy warns of each constant window
    rng = np.random.default_rng(0)
    a, b = 120 + np.cumsum(rng.normal(size=BEATS)) + 8 * rng.normal(size=(2, BEATS))
    a[300:420], b[380:460], b[-30:] = 120.1, 96.7, 60
    ours, our_time = timed(lambda: scape(a, b))
    theirs, vector_time = timed(lambda: vectorised(a, b))
    windows = np.sort([rng.choice(BEATS, 2, replace=False) for _ in range(SAMPLE)]) + np.array([0, 1])
    _, loop_time = timed(lambda: [pearsonr(a[start:end], b[start:end]) for start, end in windows])
    loop_time *= BEATS * (BEATS - 1) / 2 / SAMPLE
    print(f"largest difference {np.nanmax(np.abs(ours - theirs)):.1e}")
    print(f"undefined in the same windows: {np.array_equal(np.isnan(ours), np.isnan(theirs))}")
    for name, (wall, cpu) in (
        ("deadpan", our_time),
        ("scipy, a call for each length", vector_time),
        (f"scipy, a call for each window (scaled from {SAMPLE})", loop_time),
    ):
        print(
            f"{name}: {wall:.2f} s wall, {cpu:.2f} s CPU ({wall / our_time[0]:.0f}x, {cpu / our_time[1]:.0f}x)"
        )


if __name__ == "__main__":
    main()
