"""Model-epochs a second of the performer-based LSTM, against plain PyTorch loops, on one thread each.

    python benchmarks/lstm.py PYTHON_WITH_TORCH [MAZURKABL]

Both sides train 20 units with Adam on the same 17 mazurkas, and validate on 4 after every epoch.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from deadpan.analysis.production.networks import Lstm
from deadpan.analysis.production.performers.folds import folds, inner_folds
from deadpan.analysis.production.performers.mazurkas import NOT_IN_SEQUENCES
from deadpan.analysis.production.performers.sequence import inputs
from deadpan.analysis.production.training import Example, Recipe, train
from deadpan.workflows.performer_takes import material

MODELS, EPOCHS = 8, 25

data = sys.argv[2] if len(sys.argv) > 2 else Path(os.environ["DEADPAN_DATA"], "mazurkabl")
takes = material(None, data, None, (), without=NOT_IN_SEQUENCES).takes
rng = np.random.default_rng(0)
inner = inner_folds(folds(takes, "performer", blocks=True)[1].train, "performer", rng)[0]
parts = [
    [Example(inputs(take, "tempo", "own+other+metre"), take.values["tempo"]) for take in part]
    for part in (inner.train, inner.test)
]
recipe = Recipe(epochs=EPOCHS, patience=EPOCHS)
start = time.process_time()
train(Lstm(20), recipe, *parts, rng)
print(f"{len(parts[0])} training and {len(parts[1])} validation takes")
print(f"deadpan's first model, which compiles for all: {time.process_time() - start:.1f} CPU s")
wall, cpu = time.perf_counter(), time.process_time()
errors = [train(Lstm(20), recipe, *parts, rng).validation_mse for _ in range(MODELS)]
rows = {"deadpan": (time.perf_counter() - wall, time.process_time() - cpu, np.mean(errors))}

with tempfile.TemporaryDirectory() as folder:
    tables = {
        f"{p}-{i}": np.column_stack([e.x, e.y]) for p, part in enumerate(parts) for i, e in enumerate(part)
    }
    np.savez(path := Path(folder, "takes.npz"), **tables)
    peer = [sys.argv[1], Path(__file__).parent / "peers" / "torch_lstm.py", path, str(MODELS), str(EPOCHS)]
    for line in subprocess.run(peer, check=True, capture_output=True, text=True).stdout.splitlines():
        name, *numbers = line.split("\t")
        rows[name] = tuple(map(float, numbers))

for name, (wall, cpu, error) in rows.items():
    print(
        f"{name:28} {MODELS * EPOCHS / wall:6.0f} a wall second, {MODELS * EPOCHS / cpu:6.0f} a CPU second "
        f"(deadpan is {cpu / rows['deadpan'][1]:.1f}x); validation MSE {error:.4f}"
    )
