"""The PyTorch side of benchmarks/lstm.py. Arguments: takes.npz, models, epochs."""

import sys
import time

import numpy as np
import torch

torch.set_num_threads(1)
torch.manual_seed(0)
stored, models, epochs = np.load(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
splits = [
    [[stored[name] for name in stored if name.startswith(f"{fold}-{part}-")] for part in (0, 1)]
    for fold in range(models)
]
centre, spread = np.nanmean(np.vstack(splits[0][0]), 0), np.nanstd(np.vstack(splits[0][0]), 0)


def batches(takes, size):
    for start in range(0, len(takes), size):
        scaled = [torch.tensor((take - centre) / spread).float() for take in takes[start : start + size]]
        padded = torch.nn.utils.rnn.pad_sequence(scaled, padding_value=np.nan)
        yield padded[..., :-1].nan_to_num(), padded[..., -1].nan_to_num(), ~padded[..., -1].isnan()


def fit(lessons, test):
    lstm, out = torch.nn.LSTM(len(centre) - 1, 20), torch.nn.Linear(20, 1)
    adam, errors = torch.optim.Adam([*lstm.parameters(), *out.parameters()], 0.01), []

    def loss(x, y, known):
        return ((out(lstm(x)[0])[..., 0] - y) ** 2 * known).sum() / known.sum()

    for _ in range(epochs):
        for batch in lessons:
            adam.zero_grad()
            loss(*batch).backward()
            adam.step()
        with torch.no_grad():
            errors.append(loss(*test).item())
    return min(errors) * spread[-1] ** 2


for name, size in (("PyTorch, one padded batch", 100), ("PyTorch, a take a batch", 1)):
    ready = [(list(batches(training, size)), *batches(validation, 100)) for training, validation in splits]
    fit(ready[0][0][:1], ready[0][1])  # warm up
    wall, cpu = time.perf_counter(), time.process_time()
    error = np.mean([fit(*parts) for parts in ready])
    print(name, time.perf_counter() - wall, time.process_time() - cpu, error, sep="\t")
