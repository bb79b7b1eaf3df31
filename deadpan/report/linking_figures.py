"""Figures of the model observer and the cue weights."""

import math
import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

from deadpan.analysis.linking.weights import CueWeights
from deadpan.report.page import Figure
from deadpan.report.plotting import COLOURS, GREY, figure

_PANELS_ACROSS = 3


def _intervals(axes: Axes, rows: pd.DataFrame, shift: float, colour: str, label: str) -> None:
    """`rows` has the estimate, and the lower and upper ends."""
    places, (estimate, lower, upper) = np.arange(len(rows)) + shift, rows.to_numpy(float).T
    endless = np.isinf(upper)
    upper = np.where(endless, estimate + 1, upper)
    axes.hlines(places, lower, upper, color=colour)
    axes.plot(upper[endless], places[endless], ">", color=colour)
    axes.plot(estimate, places, "o", color=colour, label=label)


def _rows(axes: Axes, names: pd.Series, scale: str) -> None:
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set_yticks(range(len(names)), [textwrap.fill(name, 44, break_on_hyphens=False) for name in names])
    axes.set(xlabel=scale, ylim=(len(names) - 0.5, -0.5))
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))


def observer_figure(table: pd.DataFrame) -> Figure:
    def draw(canvas: Canvas) -> None:
        axes = canvas.subplots()
        _intervals(axes, table[["dprime_yesno", "lower", "upper"]], -0.13, COLOURS[1], "model observer")
        _intervals(axes, table.filter(like="listeners_"), 0.13, COLOURS[0], "listeners")
        _rows(axes, table["condition"], "yes/no d′")

    caption = "What a model can tell from the sounds, and what listeners did, with 95% intervals."
    caption += " An arrow means that the observer made no error." * bool(table["faultless"].any())
    return figure("observer", caption, draw, (9, 0.9 + 0.45 * len(table)))


def weights_figure(weights: CueWeights, within: pd.DataFrame) -> Figure:
    overall, series = weights.overall, [("all listeners", "black", weights.overall)]
    series += [("all, with the right answer held equal", "grey", within)] * bool(len(within))
    if len(weights.groups):
        groups = enumerate(weights.groups.groupby("group", sort=False))
        series += [(str(name), COLOURS[n % 6], rows) for n, (name, rows) in groups]

    def draw(canvas: Canvas) -> None:
        axes, shifts = canvas.subplots(), np.linspace(-0.26, 0.26, len(series)) * (len(series) > 1)
        for (label, colour, rows), shift in zip(series, shifts, strict=True):
            _intervals(axes, rows[["estimate", "lower", "upper"]], shift, colour, label)
        _rows(axes, overall["cue"], "weight")

    caption = "Cue weights, with 95% intervals. Cues joined by + cannot be told apart in these stimuli."
    return figure("cue-weights", caption, draw, (9, 1 + 0.5 * len(overall)))


def pairs_figure(pairs: pd.DataFrame, weights: CueWeights) -> Figure:
    used = {name: weight for name, weight in weights.by_cue(found_only=True).items() if weight > 0}
    how = (
        "the weighted mean of the cues that answers followed"
        if used
        else "the plain mean of the weighed cues"
    )
    used = used or dict.fromkeys(weights.by_cue(), 1.0)
    pairs = pairs.assign(distance=np.average(pairs[list(used)], axis=1, weights=list(used.values())))
    conditions = list(pairs.groupby("condition", observed=True))
    across = min(len(conditions), _PANELS_ACROSS)
    down = math.ceil(len(conditions) / across)

    def draw(canvas: Canvas) -> None:
        for place, (name, own) in enumerate(conditions):
            axes = canvas.add_subplot(down, across, place + 1)
            for different, label in enumerate(["same performer", "different performers"]):
                rows = own[own["different"] == different]
                size = 8 + 40 * rows["answers"] / pairs["answers"].max()
                style = {"color": COLOURS[different], "alpha": 0.6, "linewidths": 0, "label": label}
                axes.scatter(rows["distance"], rows["share_different"], size, marker="os"[different], **style)  # type: ignore[arg-type]
            reach = pairs["distance"].max()
            axes.set(title=name, xlim=(-0.05 * reach, 1.05 * reach), ylim=(-0.05, 1.05), xlabel="distance")
            axes.set_ylabel("" if place % across else "share of “different”")
        canvas.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2)

    caption = f"Each mark is a pair of takes, larger the more often it was heard. Distance is {how}."
    return figure("cue-pairs", caption, draw, (9, 0.4 + 2.7 * down))
