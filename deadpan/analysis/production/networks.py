"""Small networks for `training.train`. Arrays are (step, feature, lane): lanes last suits the CPU's vectors."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar, Protocol

import jax
import jax.numpy as jnp
import numpy as np

from deadpan.music.arrays import Array

Weights = dict[str, Any]


class Network(Protocol):
    """A hashable description of a network with one output."""

    @property
    def memory(self) -> int:
        """How many numbers a lane carries from one step to the next."""

    def initial(self, rng: np.random.Generator, inputs: int) -> Weights:
        """Named arrays. Those whose name begins with "bias" escape the L2 penalty."""

    def __call__(self, weights: Weights, state: Any, x: Any, keep: Any) -> tuple[Any, Any]:
        """The next state (memory, lane) and the outputs (step, lane). `keep` is 0 where a sequence starts."""


def glorot(rng: np.random.Generator, outputs: int, inputs: int) -> Array:
    return rng.uniform(-1, 1, (outputs, inputs)) * np.sqrt(6 / (inputs + outputs))


@dataclass(frozen=True)
class FeedForward:
    """Hidden layers of rectified units, beside a linear path from the inputs to the output."""

    layers: tuple[int, ...]
    memory: ClassVar[int] = 0

    def initial(self, rng: np.random.Generator, inputs: int) -> Weights:
        sizes = (inputs, *self.layers)
        weights = {"linear": np.zeros(inputs), "out": np.zeros(sizes[-1]), "bias": np.zeros(())}
        for index, (before, after) in enumerate(pairwise(sizes)):
            weights |= {f"layer{index}": glorot(rng, after, before), f"bias{index}": np.zeros((after, 1))}
        return weights

    def __call__(self, weights: Weights, state: Any, x: Any, keep: Any) -> tuple[Any, Any]:
        rows = hidden = jnp.moveaxis(x, 1, 0).reshape(x.shape[1], -1)
        for index in range(len(self.layers)):
            hidden = jax.nn.relu(weights[f"layer{index}"] @ hidden + weights[f"bias{index}"])
        y = weights["out"] @ hidden + weights["linear"] @ rows + weights["bias"]
        return state, y.reshape(keep.shape)


@dataclass(frozen=True)
class Lstm:
    """One LSTM layer and a linear output."""

    units: int

    @property
    def memory(self) -> int:
        return 2 * self.units

    def initial(self, rng: np.random.Generator, inputs: int) -> Weights:
        gates = np.hstack([glorot(rng, 4 * self.units, size) for size in (self.units, inputs)])
        return {
            "gates": gates,
            "bias_gates": np.repeat([0.0, 1, 0, 0], self.units)[:, None],  # start by remembering
            "out": glorot(rng, self.units, 1)[:, 0],
            "bias": np.zeros(()),
        }

    def __call__(self, weights: Weights, state: Any, x: Any, keep: Any) -> tuple[Any, Any]:
        matrix = jnp.hstack([weights["gates"], weights["bias_gates"]])
        state, hidden = lstm_layer(matrix, state, jnp.concatenate([x, jnp.ones_like(x[:, :1])], 1), keep)
        return state, jnp.einsum("u,tul->tl", weights["out"], hidden) + weights["bias"]


def _halves(matrix: Any) -> Array:
    """The logistic function is (1 + tanh(x / 2)) / 2, so with these factors one tanh serves all four gates."""
    return np.repeat(np.array([0.5, 0.5, 0.5, 1], np.float32), len(matrix) // 4)[:, None]


# Both loops hold their arrays flat: XLA does not vectorise over rows as short as the lanes.
def _forward(matrix: Any, state: Any, x: Any, keep: Any) -> tuple[tuple[Any, Any], tuple[Any, ...]]:
    steps, _, lanes = x.shape
    matrix, keep = matrix * _halves(matrix), jnp.tile(keep, len(state) // 2)

    def step(carried: Any, given: Any) -> Any:
        hidden, before = (part * given[1] for part in carried)
        inputs = jnp.concatenate([hidden, given[0]])
        gates = jnp.tanh(matrix @ inputs.reshape(-1, lanes)).ravel()
        write, forget, read, new = jnp.split(gates, 4)
        cell = (0.5 * forget + 0.5) * before + (0.5 * write + 0.5) * new
        shown = jnp.tanh(cell)
        hidden = (0.5 * read + 0.5) * shown
        return (hidden, cell), (hidden, inputs, gates, before, shown)

    last, (hidden, *kept) = jax.lax.scan(step, tuple(state.reshape(2, -1)), (x.reshape(steps, -1), keep))
    return (jnp.stack(last).reshape(state.shape), hidden.reshape(steps, -1, lanes)), (matrix, keep, *kept)


def _backward(kept: tuple[Any, ...], slopes: tuple[Any, Any]) -> tuple[Any, None, None, None]:
    matrix, keep, inputs, gates, before, shown = kept
    steps, units, lanes = slopes[1].shape
    recurrent = matrix[:, :units].T
    # Every derivative within a step is worked out here, for all steps at once. The loop only chains them.
    write, forget, read, new = parts = jnp.split(gates, 4, 1)
    partners = (new, before, shown, write + 1)
    by_gate = jnp.stack([0.5 * other * (1 - gate**2) for gate, other in zip(parts, partners, strict=True)], 1)
    by_cell, by_before = (0.5 * read + 0.5) * (1 - shown**2), (0.5 * forget + 0.5) * keep
    is_read = np.arange(4)[:, None] == 2

    def step(carried: Any, given: Any) -> Any:
        slope, goes_on, by_gate, by_cell, by_before = given
        of_hidden = slope + goes_on * (recurrent @ carried[0].reshape(-1, lanes)).ravel()
        of_cell = carried[1] + of_hidden * by_cell
        of_gates = by_gate * jnp.where(is_read, of_hidden, of_cell)
        return (of_gates, of_cell * by_before), of_gates

    last_hidden, last_cell = slopes[0].reshape(2, -1)
    outer = slopes[1].reshape(steps, -1).at[-1].add(last_hidden)
    given = (outer, jnp.roll(keep, -1, 0), by_gate, by_cell, by_before)
    of_gates = jax.lax.scan(step, (jnp.zeros_like(by_gate[0]), last_cell), given, reverse=True)[1]
    slope = jnp.einsum("tgl,til->gi", *(array.reshape(steps, -1, lanes) for array in (of_gates, inputs)))
    return slope * _halves(matrix), None, None, None


@jax.custom_vjp
def lstm_layer(matrix: Any, state: Any, x: Any, keep: Any) -> tuple[Any, Any]:
    """The last state and every hidden vector. `matrix` is (4 × units, units + features).

    Only `matrix` gets a gradient, so the layer must come first. That gradient is one product over all
    steps, where automatic differentiation would make a small one at each.
    """
    return _forward(matrix, state, x, keep)[0]


lstm_layer.defvjp(_forward, _backward)
