"""phonometry's ISO 532-3 loudness, run in its own environment: SOUNDS.npz (pascals, 48 kHz); prints JSON."""

import json
import sys
import time

import numpy as np
from phonometry import loudness_moore_glasberg_time

results = {}
for name, pressure in np.load(sys.argv[1]).items():
    wall, cpu = time.perf_counter(), time.process_time()
    result = loudness_moore_glasberg_time(pressure, 48000)
    results[name] = {
        "wall": time.perf_counter() - wall,
        "cpu": time.process_time() - cpu,
        "short_term": result.short_term_loudness.tolist(),
        "long_term": result.long_term_loudness.tolist(),
    }
print(json.dumps(results))
