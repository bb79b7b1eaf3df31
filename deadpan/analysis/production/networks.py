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
            "out": glorot(rng, self.units, 1),
            "bias": np.zeros(()),
        }

    def __call__(self, weights: Weights, state: Any, x: Any, keep: Any) -> tuple[Any, Any]:
        matrix = jnp.hstack([weights["gates"], weights["bias_gates"]])
        state, hidden = lstm_layer(matrix, state, jnp.concatenate([x, jnp.ones_like(x[:, :1])], 1), keep)
        return state, (weights["out"] * hidden).sum(1) + weights["bias"]


def _cell(gates: Any, cell: Any) -> tuple[Any, Any]:
    write, forget, read, new = jnp.split(gates, 4)
    # The logistic function, through tanh, which is the quicker of the two on a CPU.
    write, forget, read = (0.5 * jnp.tanh(0.5 * gate) + 0.5 for gate in (write, forget, read))
    cell = forget * cell + write * jnp.tanh(new)
    return read * jnp.tanh(cell), cell


def _forward(matrix: Any, state: Any, x: Any, keep: Any) -> tuple[tuple[Any, Any], tuple[Any, ...]]:
    def step(carried: Any, given: Any) -> Any:
        hidden, cell = (part * given[1] for part in carried)
        inputs = jnp.concatenate([hidden, given[0]])
        gates = matrix @ inputs
        after = _cell(gates, cell)
        return after, (after[0], inputs, gates, cell)

    last, (hidden, *kept) = jax.lax.scan(step, tuple(jnp.split(state, 2)), (x, keep))
    return (jnp.concatenate(last), hidden), (matrix, keep, *kept)


def _backward(kept: tuple[Any, ...], slopes: tuple[Any, Any]) -> tuple[Any, None, None, None]:
    matrix, keep, inputs, gates, cells = kept
    recurrent = matrix[:, : cells.shape[1]].T

    def step(carried: Any, given: Any) -> Any:
        slope, gate, cell, alive = given
        of_gates, of_cell = jax.vjp(_cell, gate, cell)[1]((carried[0] + slope, carried[1]))
        return (recurrent @ of_gates * alive, of_cell * alive), of_gates

    last = tuple(jnp.split(slopes[0], 2))
    of_gates = jax.lax.scan(step, last, (slopes[1], gates, cells, keep), reverse=True)[1]
    return jnp.einsum("tgl,til->gi", of_gates, inputs), None, None, None


@jax.custom_vjp
def lstm_layer(matrix: Any, state: Any, x: Any, keep: Any) -> tuple[Any, Any]:
    """The last state and every hidden vector. `matrix` is (4 × units, units + features).

    Only `matrix` gets a gradient, so the layer must come first. That gradient is one product over all
    steps, where automatic differentiation would make a small one at each.
    """
    return _forward(matrix, state, x, keep)[0]


lstm_layer.defvjp(_forward, _backward)
