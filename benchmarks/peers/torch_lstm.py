"""The PyTorch side of benchmarks/lstm.py. Arguments: takes.npz, models, epochs."""

import sys
import time

import numpy as np
import torch

torch.set_num_threads(1)
torch.manual_seed(0)
stored, models, epochs = np.load(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
training, validation = ([stored[name] for name in stored if name[0] == part] for part in "01")
centre, spread = np.nanmean(np.vstack(training), 0), np.nanstd(np.vstack(training), 0)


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


(test,) = batches(validation, len(validation))
fit([test], test)  # warm up
for name, size in (("PyTorch, one padded batch", len(training)), ("PyTorch, a take a batch", 1)):
    lessons = list(batches(training, size))
    wall, cpu = time.perf_counter(), time.process_time()
    error = np.mean([fit(lessons, test) for _ in range(models)])
    print(name, time.perf_counter() - wall, time.process_time() - cpu, error, sep="\t")
