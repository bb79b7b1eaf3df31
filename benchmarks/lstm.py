"""Model-epochs a second of the performer-based LSTM, against plain PyTorch loops, on one thread each.

    python benchmarks/lstm.py PYTHON_WITH_TORCH [MAZURKABL]

Both sides train 20 units with Adam on each of one pianist's six folds, and validate after every epoch.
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

MODELS, EPOCHS = 6, 25

data = sys.argv[2] if len(sys.argv) > 2 else Path(os.environ["DEADPAN_DATA"], "mazurkabl")
takes = material(None, data, None, (), without=NOT_IN_SEQUENCES).takes
rng = np.random.default_rng(0)
splits = [
    [
        [Example(inputs(t, "tempo", "own+other+metre"), t.values["tempo"]) for t in part]
        for part in (i.train, i.test)
    ]
    for fold in folds(takes, "performer", blocks=True)[:MODELS]
    for i in inner_folds(fold.train, "performer", rng)[:1]
]
recipe = Recipe(epochs=EPOCHS, patience=EPOCHS)
start = time.process_time()
train(Lstm(20), recipe, *splits[0], rng)
print(f"deadpan's first model, which compiles for all: {time.process_time() - start:.1f} CPU s")
wall, cpu = time.perf_counter(), time.process_time()
errors = [train(Lstm(20), recipe, *parts, rng).validation_mse for parts in splits]
rows = {"deadpan": (time.perf_counter() - wall, time.process_time() - cpu, np.mean(errors))}

with tempfile.TemporaryDirectory() as folder:
    tables = {
        f"{fold}-{part}-{index}": np.column_stack([example.x, example.y])
        for fold, parts in enumerate(splits)
        for part, examples in enumerate(parts)
        for index, example in enumerate(examples)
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
