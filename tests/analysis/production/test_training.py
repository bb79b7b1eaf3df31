import jax
import jax.numpy as jnp
import numpy as np
import pytest

from deadpan.analysis.production.networks import FeedForward, Lstm, lstm_layer
from deadpan.analysis.production.training import Example, Recipe, train


def textbook_lstm(matrix, state, x, keep):
    def step(carried, given):
        hidden, cell = (part * given[1] for part in carried)
        write, forget, read, new = jnp.split(matrix @ jnp.concatenate([hidden, given[0]]), 4)
        cell = jax.nn.sigmoid(forget) * cell + jax.nn.sigmoid(write) * jnp.tanh(new)
        hidden = jax.nn.sigmoid(read) * jnp.tanh(cell)
        return (hidden, cell), hidden

    last, hidden = jax.lax.scan(step, tuple(jnp.split(state, 2)), (x, keep))
    return jnp.concatenate(last), hidden


def test_the_lstm_and_its_gradient_match_the_textbook():
    rng = np.random.default_rng(0)
    matrix, state, x = (rng.normal(size=shape).astype("f") for shape in [(12, 5), (6, 4), (7, 2, 4)])
    keep = (rng.random((7, 4)) > 0.2).astype("f")

    def measure(layer):
        def loss(matrix):
            last, hidden = layer(matrix, state, x, keep)
            return (hidden**3).sum() + (last**2).sum()

        return jax.jit(jax.value_and_grad(loss))(matrix)

    for ours, theirs in zip(measure(lstm_layer), measure(textbook_lstm), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5)


def echoes(rng, lengths):
    """The target is the input of two steps before."""
    inputs = [rng.normal(5, 2, (length, 1)) for length in lengths]
    return [Example(x, np.append([np.nan] * 2, x[:-2, 0])) for x in inputs]


def test_an_lstm_learns_to_remember_from_sequences_of_any_length():
    rng = np.random.default_rng(1)
    model = train(Lstm(8), Recipe(epochs=40), echoes(rng, [900, 33, 2100]), echoes(rng, [300]), rng)
    (test,) = echoes(rng, [200])
    assert np.nanmean((model.predict(test.x) - test.y) ** 2) < 0.1  # the target's variance is 4


def test_training_stops_early_and_reports_the_error_of_the_weights_it_keeps():
    rng = np.random.default_rng(2)
    noise, held_out = (Example(rng.normal(size=(n, 6)), rng.normal(size=n), rng.random(n)) for n in (99, 70))
    recipe = Recipe(optimiser="sgd", dropout=0.2, l2=0.001, epochs=500)
    model = train(FeedForward((16,)), recipe, [noise], [held_out], rng)
    assert model.epochs < 50
    errors = (model.predict(held_out.x) - held_out.y) ** 2
    assert model.validation_mse == pytest.approx(np.average(errors, weights=held_out.weight), rel=1e-4)
