"""Figures of the performer models: errors by performer, expected against played curves, and their density."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Canvas
from scipy.ndimage import gaussian_filter

from deadpan.analysis.production.performers.experiments import Prediction
from deadpan.report.page import Figure
from deadpan.report.plotting import COLOURS, GREY, figure

_MOST_PERFORMERS = 24
_SHOWN_BEATS = 150
_BINS = 80
_UNITS = {"tempo": "beat period / longest", "loudness": "loudness / loudest"}


def _mse(prediction: Prediction) -> float:
    return float(np.nanmean((prediction.expected - prediction.observed) ** 2))


def by_performer(name: str, errors: pd.DataFrame) -> Figure:
    """`errors` has a `label` for each line."""
    table = errors.pivot_table("mse", "performer", "label", sort=False).head(_MOST_PERFORMERS)

    def draw(canvas: Canvas) -> None:
        axes, colours = canvas.subplots(), iter(COLOURS)
        for shift, label in zip(np.linspace(-0.3, 0.3, table.shape[1] + 2)[1:-1], table, strict=True):
            mark, colour = {"best": ("D", "k"), "persistence": ("x", GREY)}.get(label) or ("o", next(colours))
            axes.plot(np.arange(len(table)) + shift, table[label], mark, color=colour, ms=4, label=label)
        axes.set_xticks(range(len(table)), table.index, rotation=30, ha="right")
        axes.set(ylabel="mean squared error", ylim=(0, 1.08 * table.max().max() or 1))
        canvas.legend(loc="outside right upper")

    return figure(f"{name}-performers", "Each performer's mean error. Lower is better.", draw, (9, 3.4))


def curves(name: str, predictions: Sequence[Prediction]) -> Figure:
    """The take that the last model predicts with its median error, under every model."""
    ranked = sorted((p for p in predictions if p.model == predictions[-1].model), key=_mse)
    chosen = ranked[len(ranked) // 2]
    beats = np.arange(min(len(chosen.observed), _SHOWN_BEATS))

    def draw(canvas: Canvas) -> None:
        axes = canvas.subplots()
        axes.plot(beats + 1, chosen.observed[beats], color=GREY, lw=2.5, alpha=0.7, label="played")
        for each in (p for p in predictions if p.take is chosen.take):
            axes.plot(beats + 1, each.expected[beats], lw=1, label=f"{each.model} ({_mse(each):.4f})")
        axes.set(xlabel="beat", ylabel=_UNITS[chosen.target])
        canvas.legend(loc="outside upper center", ncols=3)

    caption = (
        f"{chosen.take.performer} in {chosen.take.piece.name}, the take with the median error: the first "
        f"{len(beats)} beats as played and as predicted. The errors in brackets are the whole take's."
    )
    return figure(f"{name}-curve", caption, draw)


def density(name: str, predictions: Sequence[Prediction]) -> Figure:
    performers = list(dict.fromkeys(p.take.performer for p in predictions))[:_MOST_PERFORMERS]
    columns = min(len(performers), 6)
    rows = -(-len(performers) // columns)

    def draw(canvas: Canvas) -> None:
        for index, performer in enumerate(performers):
            own = [p for p in predictions if p.take.performer == performer]
            points = np.hstack([[p.observed, p.expected] for p in own])
            played, predicted = points[:, ~np.isnan(points[0])].clip(0, 1)
            counts = np.histogram2d(played, predicted, _BINS, [(0, 1), (0, 1)])[0]
            smooth = gaussian_filter(counts, 1)
            axes = canvas.add_subplot(rows, columns, index + 1)
            shown = np.where(smooth > 0.03, smooth, np.nan)
            axes.imshow(shown, origin="lower", extent=(0, 1, 0, 1), cmap="turbo", interpolation="none")
            axes.plot([0, 1], [0, 1], color=GREY, lw=0.6)
            axes.set_title(f"{performer}\n{np.mean([_mse(p) for p in own]):.4f}", fontsize=9)
            axes.set(xticks=[0, 1], yticks=[0, 1])
        canvas.supxlabel("predicted", fontsize=10)
        canvas.supylabel("played", fontsize=10)

    caption = (
        f"Every beat as played against the prediction of {predictions[0].model}, with each performer's error. "
        "Colour is the kernel density, from blue (a lone beat) to red (that performer's peak)."
    )
    return figure(f"{name}-density", caption, draw, (9, 1.9 * rows + 0.4))
