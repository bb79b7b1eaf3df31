"""Why two performances of a piece differ: sensitivity and sensitivity-difference graphs (section 5)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from deadpan.analysis.production.dynamics.basis import QUANTITIES
from deadpan.analysis.production.dynamics.causes import sparse_slopes
from deadpan.analysis.production.dynamics.data import Piece, Played
from deadpan.analysis.production.dynamics.networks import RECIPE, Model, go_on, untrained
from deadpan.analysis.production.dynamics.shapes import RAMPS
from deadpan.analysis.production.networks import Network, Weights
from deadpan.analysis.production.targets import Target
from deadpan.core.errors import DeadpanError
from deadpan.core.progress import progress
from deadpan.core.seeds import stream
from deadpan.music.arrays import Array, Floats
from deadpan.music.scorefile import MIDI_SUFFIXES

PASSAGES = 3
PASSAGE_BARS = 4
# Plain gradient descent moves a weight only as far as the data ask, where Adam moves them all alike.
_FINE = replace(RECIPE, optimiser="sgd", learning_rate=0.0005, l2=0.0, epochs=10, patience=2, tolerance=0.01)
_ARCH = ", arched"


@dataclass(frozen=True, eq=False)
class Explanation:
    """Pairs are in the order of `pair`. Curves are standardised, and graphs are (event, basis function)."""

    piece: Piece
    target: Target
    pair: tuple[Played, Played]
    measured: Sequence[Floats]
    fitted: Sequence[Floats]
    sensitivities: Sequence[pd.DataFrame]
    pretrained_on: int

    @property
    def difference(self) -> pd.DataFrame:
        """Positive where a basis function adds more in the first performance."""
        return self.sensitivities[0] - self.sensitivities[1]

    def causes(self, events: slice = slice(None)) -> pd.DataFrame:
        """Each `basis` function's `size` (RMS) and `mean` in the difference graph, the largest first.

        `share` is how much of the measured difference it accounts for: negative where it goes against it.
        """
        graph, gap = self.difference.iloc[events], np.nan_to_num(np.subtract(*self.measured))[events]
        share = gap @ graph / max(gap @ gap, 1e-9)
        table = pd.DataFrame({"size": np.sqrt((graph**2).mean()), "mean": graph.mean(), "share": share})
        return table.sort_values("size", ascending=False, kind="stable").reset_index(names="basis")

    def explained(self, events: slice = slice(None)) -> float:
        """The share of the squared difference between the measured curves that the fitted ones reproduce."""
        measured, fitted = (np.subtract(*curves)[events] for curves in (self.measured, self.fitted))
        return float(1 - np.nansum((measured - fitted) ** 2) / max(np.nansum(measured**2), 1e-9))

    def passages(self) -> list[slice]:
        """The events of the few runs of bars where the measured curves are furthest apart.

        Last comes the run, of the rest, where the model accounts for the most.
        """
        events = self.piece.events
        begins = events["bar"].diff().ne(0) | events["beat"].diff().le(0)
        edges = np.append(np.flatnonzero(begins), len(events)).tolist()
        bars = min(PASSAGE_BARS, len(edges) - 1)
        apart = np.subtract(*self.measured)
        gap, left = np.nan_to_num(apart), np.nan_to_num(apart - np.subtract(*self.fitted))
        known, found = np.isfinite(apart), []
        runs = [run for run in map(slice, edges, edges[bars:], strict=False) if known[run].mean() >= 0.5]
        for merit in [gap**2] * PASSAGES + [gap**2 - left**2]:
            if runs and max(means := [merit[run].mean() for run in runs]) > 0:
                found.append(run := runs[np.argmax(means)])
                runs = [other for other in runs if other.stop <= run.start or other.start >= run.stop]
        return found


@partial(jax.jit, static_argnums=0)
def _slopes(network: Network, weights: Weights, x: Any) -> Any:
    state, keep = jnp.zeros((network.memory, 1)), jnp.ones((len(x), 1))
    return jax.grad(lambda x: network(weights, state, x[:, :, None], keep)[1].sum())(x)


def gradients(model: Model, x: Array) -> Floats:
    """(event, input): how the sum of the output over the piece changes with each input at each event."""
    trained = model.trained
    slopes = _slopes(trained.network, trained.weights, trained.scaled(x))
    return np.asarray(slopes, float) * trained.spread[-1] / trained.spread[:-1]


def sensitivity_graph(model: Model, piece: Piece) -> pd.DataFrame:
    """Gradients times inputs. A quantity such as pitch is never inactive, so it counts from its median."""
    basis = piece.basis
    usual = basis.median().where([name.partition(": ")[2] in QUANTITIES for name in basis], 0)
    slopes = pd.DataFrame(gradients(model, model.inputs(piece)), columns=model.names)
    graph = slopes[basis.columns] * (basis - usual)
    return graph.T.groupby(lambda name: name.removesuffix(_ARCH), sort=False).sum().T


def _bendable(piece: Piece) -> Piece:
    """Each ramp also as an arch, with which a performance can make its change early or late."""
    ramps = piece.basis.loc[:, [name.partition(": ")[2] in RAMPS for name in piece.basis]]
    return replace(piece, basis=piece.basis.join((4 * ramps * (1 - ramps)).add_suffix(_ARCH)))


def _widening(pair: tuple[Played, Played], target: Target) -> float:
    """How much wider the first's range is, as a logarithm. Velocities and LU cannot be compared."""
    one, other = (bool(played.sound and played.sound.suffix.lower() in MIDI_SUFFIXES) for played in pair)
    if target == "loudness" and one != other:
        return 0
    return float(np.log(np.nanstd(pair[0].curve(target)) / np.nanstd(pair[1].curve(target))))


def _parted(model: Model, piece: Piece, measured: Sequence[Floats], widening: float) -> list[Model]:
    """Two models, whose gains and linear paths account for the gap between the curves with few causes."""
    trained, gap, middle = model.trained, np.subtract(*measured), np.mean(measured, axis=0)
    known = np.isfinite(gap)
    x, gap, middle = trained.scaled(model.inputs(piece))[known], gap[known], middle[known]
    slopes = sparse_slopes(x, gap, middle, widening)
    gain, bias = np.linalg.lstsq(np.vander(middle, 2), gap - x @ slopes)[0]
    models = []
    for half in (0.5, -0.5):
        moved = {
            name: np.asarray(trained.weights[name] + half * by, np.float32)
            for name, by in (("linear", slopes), ("bias", bias))
        }
        spread = np.append(trained.spread[:-1], trained.spread[-1] * np.exp(half * gain))
        models.append(
            replace(model, trained=replace(trained, weights=trained.weights | moved, spread=spread))
        )
    return models


def explain(
    piece: Piece,
    pair: tuple[Played, Played],
    others: Sequence[Piece],
    kind: str,
    target: Target,
    seed: int = 0,
) -> Explanation:
    """Pretrain on `others`, fit what the piece's performances share, and then fit each of the pair."""
    shared = np.isfinite(pair[0].standardised(target) - pair[1].standardised(target))
    if shared.sum() < 3:
        raise DeadpanError(f"{pair[0].name} and {pair[1].name} have no part of {piece.name} in common.")
    # Standardised over different events, even one performance would differ from itself.
    pair = pair[0].only(shared), pair[1].only(shared)
    measured = [played.standardised(target) for played in pair]
    rng, bent = stream(seed, "pretraining"), _bendable(piece)
    model = untrained(kind, [bent, *others], rng)
    for lessons in progress([others, [replace(bent, played=pair)]], "Pretraining"):
        if lessons:
            model = go_on(model, [(each, each.mean(target)) for each in lessons], rng)
    starts = _parted(model, bent, measured, _widening(pair, target))
    # Both fits draw the same numbers, so that they differ only by their data.
    models = [
        go_on(start, [(bent, curve)], stream(seed, "fitting"), _FINE)
        for start, curve in progress(zip(starts, measured, strict=True), "Fitting", 2)
    ]
    fitted, graphs = [own(bent) for own in models], [sensitivity_graph(own, bent) for own in models]
    return Explanation(piece, target, pair, measured, fitted, graphs, len(others))
