"""Training small networks by the thousand: one compiled program, no padding, and early stopping.

The sequences of a training set are joined end to end and cut into lanes of equal length, which are run
side by side, a window of steps at a time. A lane's memory passes from window to window and is cleared
where a sequence starts. The program's shapes therefore never depend on the data, and every model with the
same network and kind of recipe shares it.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from deadpan.analysis.production.networks import Network, Weights
from deadpan.music.arrays import Array, Floats

# Models this small lose by threads: each core trains its own.
os.environ.setdefault("PJRT_NPROC", "1")

_WINDOWS_A_CALL = 32


class Example(NamedTuple):
    """One sequence: inputs (step, feature), targets, and how much each step counts. NaN is unknown."""

    x: Array
    y: Array
    weight: Array | float = 1.0


@dataclass(frozen=True)
class Recipe:
    """How to train. Each update sees `window` steps of `lanes` lanes.

    `dropout` acts on the inputs. With `average`, an epoch's result is the mean of the weights it passed
    through. Training ends after `patience` epochs that lower the validation error by less than `tolerance`
    of itself.
    """

    optimiser: Literal["adam", "sgd"] = "adam"
    learning_rate: float = 0.01
    l2: float = 0.0
    dropout: float = 0.0
    average: bool = True
    epochs: int = 100
    patience: int = 5
    tolerance: float = 0.002
    window: int = 16
    lanes: int = 16

    @property
    def rule(self) -> optax.GradientTransformation:
        rate = self.learning_rate
        return optax.adam(rate) if self.optimiser == "adam" else optax.sgd(rate, momentum=0.8)


# Recipes that differ only in the first of these lists share a compiled program.
jax.tree_util.register_dataclass(
    Recipe,
    ["learning_rate", "l2", "average", "epochs", "patience", "tolerance"],
    ["optimiser", "dropout", "window", "lanes"],
)


@dataclass(frozen=True, eq=False)
class Trained:
    """The weights of the best epoch. `centre` and `spread` standardise the inputs and, last, the target."""

    network: Network
    weights: Weights
    centre: Array
    spread: Array
    validation_mse: float = np.nan
    epochs: int = 0

    def scaled(self, x: Array) -> Array:
        scaled = ((x - self.centre[:-1]) / self.spread[:-1]).astype(np.float32)
        scaled[np.isnan(scaled)] = 0
        return scaled

    def predict(self, x: Array) -> Floats:
        """The output at each step of one sequence."""
        # Lengths are rounded up to a power of four, so that few programs are compiled.
        steps = max(1024, 4 ** int(np.ceil(np.log2(len(x)) / 2)))
        padded, keep = np.zeros((steps, x.shape[1], 1), np.float32), np.ones((steps, 1), np.float32)
        padded[: len(x), :, 0], keep[len(x) :] = self.scaled(x), 0
        state = np.zeros((self.network.memory, 1), np.float32)
        y = np.asarray(_run(self.network, self.weights, state, padded, keep), float)[: len(x), 0]
        return y * self.spread[-1] + self.centre[-1]


@partial(jax.jit, static_argnums=0)
def _run(network: Network, weights: Weights, state: Any, x: Any, keep: Any) -> Any:
    return network(weights, state, x, keep)[1]


def _pack(examples: Sequence[Example], model: Trained, recipe: Recipe, rng: np.random.Generator) -> list[Any]:
    """Blocks of (count, windows); a window's features end with the target, the weight and `keep`."""
    y = np.concatenate([example.y for example in examples])
    weight = np.concatenate([np.broadcast_to(e.weight, len(e.y)) for e in examples]) * ~np.isnan(y)
    keep = np.concatenate([np.arange(len(example.y)) > 0 for example in examples])
    count = -(-len(y) // (recipe.window * recipe.lanes))
    rows = np.zeros((count * recipe.window * recipe.lanes, len(model.centre) + 2), np.float32)
    # Without memory the order is free, and shuffled rows make better batches.
    place = slice(len(y)) if model.network.memory else rng.permutation(len(rows))[: len(y)]
    rows[place, :-3] = model.scaled(np.concatenate([example.x for example in examples]))
    target = np.nan_to_num((y - model.centre[-1]) / model.spread[-1])
    rows[place, -3:] = np.column_stack([target, weight * count / weight.sum(), keep])
    windows = rows.reshape(recipe.lanes, count, recipe.window, -1).transpose(1, 2, 3, 0)
    blocks = (windows[start : start + _WINDOWS_A_CALL] for start in range(0, count, _WINDOWS_A_CALL))
    spare = ((0, 0),) * 3
    return [(len(b), jnp.asarray(np.pad(b, ((0, _WINDOWS_A_CALL - len(b)), *spare)))) for b in blocks]


def _error(network: Network, weights: Weights, state: Any, window: Any, mask: Any = 1.0) -> tuple[Any, Any]:
    state, y = network(weights, state, window[:, :-3] * mask, window[:, -1])
    return (window[:, -2] * (y - window[:, -3]) ** 2).sum(), state


@partial(jax.jit, static_argnums=0)
def _learn(network: Network, recipe: Recipe, carried: Any, count: int, windows: Any, seed: int) -> Any:
    def loss(weights: Weights, state: Any, index: Any) -> tuple[Any, Any]:
        window, mask = windows[index], jnp.ones(())
        if recipe.dropout:
            key = jax.random.fold_in(jax.random.key(seed), index)
            mask = jax.random.bernoulli(key, 1 - recipe.dropout, window[:, :-3].shape) / (1 - recipe.dropout)
        error, state = _error(network, weights, state, window, mask)
        size = sum((value**2).sum() for name, value in weights.items() if not name.startswith("bias"))
        return error + recipe.l2 * size, state

    def step(index: Any, carried: Any) -> Any:
        weights, momentum, state, total = carried
        slope, state = jax.grad(loss, has_aux=True)(weights, state, index)
        change, momentum = recipe.rule.update(slope, momentum)
        weights = optax.apply_updates(weights, change)
        return weights, momentum, state, jax.tree.map(jnp.add, total, weights)

    return jax.lax.fori_loop(0, count, step, carried)


@partial(jax.jit, static_argnums=0)
def _judge(network: Network, weights: Weights, carried: Any, count: int, windows: Any) -> Any:
    def step(index: Any, carried: Any) -> Any:
        error, state = _error(network, weights, carried[1], windows[index])
        return carried[0] + error, state

    return jax.lax.fori_loop(0, count, step, carried)


def _untrained(network: Network, examples: Sequence[Example], rng: np.random.Generator) -> Trained:
    table = np.concatenate([np.column_stack([example.x, example.y]) for example in examples])
    known = ~np.isnan(table)
    table[~known], count = 0, np.maximum(known.sum(0), 1)
    centre = table.sum(0) / count
    spread = np.sqrt((((table - centre) * known) ** 2).sum(0) / count)
    # Standardising a rare indicator would make it enormous.
    spread[((table == 0) | (table == 1)).all(0) | (spread < 1e-6)] = 1
    weights = network.initial(rng, table.shape[1] - 1)
    return Trained(network, {name: np.asarray(w, np.float32) for name, w in weights.items()}, centre, spread)


def train(
    network: Network,
    recipe: Recipe,
    examples: Sequence[Example],
    validation: Sequence[Example],
    rng: np.random.Generator,
    start: Trained | None = None,
) -> Trained:
    """Minimise the weighted mean squared error on `examples`, and keep the epoch best on `validation`.

    With `start`, go on from that model's weights and scaling.
    """
    best = start or _untrained(network, examples, rng)
    lessons, tests = (_pack(part, best, recipe, rng) for part in (examples, validation))
    updates, windows = (sum(count for count, _ in blocks) for blocks in (lessons, tests))
    weights, zeros = best.weights, jax.tree.map(np.zeros_like, best.weights)
    momentum, numbers = recipe.rule.init(weights), jax.tree.map(jnp.float32, recipe)
    state = test_state = np.zeros((network.memory, recipe.lanes), np.float32)
    epoch, waited, lowest = 0, 0, np.inf
    while epoch < recipe.epochs and waited < recipe.patience:
        # Each lane goes on from where the lane before it ended.
        carried = (weights, momentum, np.roll(np.asarray(state), 1, axis=1), zeros)
        for block in lessons:
            carried = _learn(network, numbers, carried, *block, int(rng.integers(2**31)))
        weights, momentum, state, total = carried
        result = {
            name: np.asarray(total[name]) / updates if recipe.average else np.asarray(weights[name])
            for name in weights
        }
        judged = (np.float32(0), np.roll(np.asarray(test_state), 1, axis=1))
        for block in tests:
            judged = _judge(network, result, judged, *block)
        error, test_state = float(judged[0]) / windows * best.spread[-1] ** 2, judged[1]
        epoch, waited = epoch + 1, 0 if error < lowest * (1 - recipe.tolerance) else waited + 1
        if error < lowest:
            best, lowest = replace(best, weights=result, validation_mse=error), error
    return replace(best, epochs=epoch)
