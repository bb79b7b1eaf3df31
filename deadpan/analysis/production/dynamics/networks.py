"""The paper's three models (section 3.3), trained by `training.train`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from deadpan.analysis.production.dynamics.data import Piece
from deadpan.analysis.production.networks import FeedForward, Network, Weights, glorot
from deadpan.analysis.production.targets import Target
from deadpan.analysis.production.training import Example, Recipe, Trained, train
from deadpan.music.arrays import Array, Floats

UNITS = 20
_VALIDATION_SHARE = 0.2
_BLOCK_EVENTS = 8
_EPOCH_EVENTS = 3000
# Standardising a rare sign would make it enormous in a piece that is full of it.
_LEAST_SPREAD = 0.2


@dataclass(frozen=True)
class BiRnn:
    """A layer of tanh units in each direction, beside a linear path from the inputs to the output."""

    units: int

    @property
    def memory(self) -> int:
        return self.units

    def initial(self, rng: np.random.Generator, inputs: int) -> Weights:
        return {
            "input": 0.5 * glorot(rng, 2 * self.units, inputs),
            "recurrent": np.stack([0.6 * np.eye(self.units)] * 2),
            "bias_hidden": np.zeros((2 * self.units, 1)),
            "out": np.zeros(2 * self.units),
            "linear": np.zeros(inputs),
            "bias": np.zeros(()),
        }

    def __call__(self, weights: Weights, state: Any, x: Any, keep: Any) -> tuple[Any, Any]:
        def layer(matrix: Any, first: Any, drive: Any, alive: Any, reverse: bool) -> Any:
            def step(hidden: Any, given: Any) -> Any:
                return (jnp.tanh(given[0] + matrix @ (hidden * given[1])),) * 2

            return jax.lax.scan(step, first, (drive, alive), reverse=reverse)

        ahead, behind = jnp.split(
            jnp.einsum("uf,tfl->tul", weights["input"], x) + weights["bias_hidden"], 2, 1
        )
        last, forward = layer(weights["recurrent"][0], state, ahead, keep, False)
        _, backward = layer(
            weights["recurrent"][1], jnp.zeros_like(state), behind, jnp.roll(keep, -1, 0), True
        )
        hidden = jnp.einsum("u,tul->tl", weights["out"], jnp.concatenate([forward, backward], 1))
        return last, hidden + jnp.einsum("f,tfl->tl", weights["linear"], x) + weights["bias"]


NETWORKS: dict[str, Network] = {
    "linear": FeedForward(()),
    "ffnn": FeedForward((UNITS,)),
    "birnn": BiRnn(UNITS),
}
RECIPE = Recipe(learning_rate=0.004, l2=1e-3, epochs=40, patience=4, window=48, lanes=8)


@dataclass(frozen=True, eq=False)
class Model:
    """A network over named basis functions. Those that it has not met count for nothing."""

    names: Sequence[str]
    trained: Trained

    def inputs(self, piece: Piece) -> Array:
        return piece.basis.reindex(columns=self.names, fill_value=0).to_numpy(np.float32)

    def __call__(self, piece: Piece) -> Floats:
        return self.trained.predict(self.inputs(piece))


def untrained(kind: str, pieces: Sequence[Piece], rng: np.random.Generator) -> Model:
    names = sorted({name for piece in pieces for name in piece.basis})
    # Spare inputs, always 0, let models of about one size share a compiled program.
    step = 64 if len(names) <= 64 else 256
    spare = -len(names) % step
    names += [f"spare {index}" for index in range(spare)]
    x = np.concatenate([piece.basis.reindex(columns=names, fill_value=0) for piece in pieces])
    weights = NETWORKS[kind].initial(rng, len(names))
    scaling = np.append(x.mean(0), 0), np.append(np.maximum(x.std(0), _LEAST_SPREAD), 1)
    return Model(
        names, Trained(NETWORKS[kind], {k: np.asarray(w, np.float32) for k, w in weights.items()}, *scaling)
    )


def go_on(
    model: Model,
    curves: Sequence[tuple[Piece, Floats]],
    rng: np.random.Generator,
    recipe: Recipe = RECIPE,
) -> Model:
    """Train further, stopping early on a fifth of the pieces or, with under five, a fifth of each piece."""
    examples = [Example(model.inputs(piece), y) for piece, y in curves]
    if len(examples) >= 1 / _VALIDATION_SHARE:
        # Each piece counts the same, as it does in the result.
        examples = [
            examples[at]._replace(weight=1 / len(examples[at].y)) for at in rng.permutation(len(examples))
        ]
        count = round(_VALIDATION_SHARE * len(examples))
        validation, lessons = examples[:count], examples[count:]
    else:
        lessons, validation = [], []
        for x, y, _ in examples:
            known = np.isfinite(y)
            block = (known.cumsum() - 1) // np.clip(known.sum() // 10, 1, _BLOCK_EVENTS)
            held = block % round(1 / _VALIDATION_SHARE) == 2
            lessons.append(Example(x, np.where(held, np.nan, y)))
            validation.append(Example(x, np.where(held, y, np.nan)))
    # A small training set is gone through several times an epoch, so that patience means the same.
    lessons *= -(-_EPOCH_EVENTS // sum(len(example.y) for example in lessons))
    return Model(model.names, train(model.trained.network, recipe, lessons, validation, rng, model.trained))


def fit_network(
    kind: str, pieces: Sequence[Piece], target: Target, rng: np.random.Generator
) -> Callable[[Piece], Floats]:
    """Predictions are centred: a standardised target has a mean of 0, even in a piece that is p throughout."""
    model = go_on(untrained(kind, pieces, rng), [(piece, piece.mean(target)) for piece in pieces], rng)
    return lambda piece: (curve := model(piece)) - curve.mean()
