"""The figures of a task with two answers."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Canvas
from scipy.special import ndtri

from deadpan.analysis.perception.glmm.result import GlmmFit
from deadpan.analysis.perception.roc import Roc
from deadpan.report.findings import MEASURES
from deadpan.report.page import Figure
from deadpan.report.plotting import COLOURS, GREY, figure

_MARKERS = "osD^v"
_NAMED_LISTENERS = 45
_MOST_PANELS = 6
# Beyond this many points an SVG grows slow to write and to open.
_VECTOR_POINTS = 2000


def _axis(measure: str, other: str) -> str:
    return MEASURES[measure] + f" (+ leans to “{other}”)" * (measure == "c")


def estimates_figure(name: str, caption: str, estimates: pd.DataFrame, other: str) -> Figure:
    """A row per condition and a panel per measure, with a colour per `group` if there is that column."""
    conditions = list(estimates["condition"].unique())
    measures = [measure for measure in estimates["measure"].unique() if measure != "dprime_sd_independent"]
    groups = list(estimates.groupby("group", sort=False)) if "group" in estimates else [("", estimates)]
    shifts = 0.6 * (np.arange(len(groups)) - (len(groups) - 1) / 2) / len(groups)

    def draw(canvas: Canvas) -> None:
        for axes, measure in zip(
            canvas.subplots(1, len(measures), sharey=True, squeeze=False)[0], measures, strict=True
        ):
            axes.axvline(0, color=GREY, linewidth=0.8)
            points = []
            for (_, own), shift, colour, marker in zip(groups, shifts, cycle(COLOURS), cycle(_MARKERS)):
                rows, places = own[own["measure"] == measure], np.arange(len(conditions)) + shift
                axes.hlines(places, rows["lower"], rows["upper"], color=colour, linewidth=2)
                points += axes.plot(rows["estimate"], places, marker, color=colour, markersize=6)
            axes.set_yticks(range(len(conditions)), conditions)
            axes.set(xlabel=_axis(measure, other), ylim=(len(conditions) - 0.5, -0.5))
        if len(groups) > 1:
            canvas.legend(points, [group for group, _ in groups], loc="outside upper right", ncols=6)

    height = 1.1 + len(conditions) * (0.25 + 0.17 * len(groups))
    return figure(name, caption, draw, (9, min(height, 14)))


def shrinkage_figure(shrunken: pd.DataFrame, counted: pd.DataFrame, measure: str) -> Figure:
    both = shrunken.merge(counted, on=["participant", "condition"], suffixes=("", "_counted"))
    order = both.groupby("participant", observed=True)[measure].mean().sort_values(kind="stable").index
    panels = list(both.groupby("condition", observed=True))[:_MOST_PANELS]
    named, many = len(order) <= _NAMED_LISTENERS, len(both) > _VECTOR_POINTS

    def draw(canvas: Canvas) -> None:
        grid = canvas.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)[0]
        for axes, (condition, rows) in zip(grid, panels, strict=True):
            places, raw = order.get_indexer(rows["participant"]), rows[f"{measure}_counted"]
            axes.axvline(0, color=GREY, linewidth=0.8)
            axes.hlines(places, raw, rows[measure], color=GREY, linewidth=0.5, alpha=0.6, rasterized=many)
            axes.plot(raw, places, "o", color=GREY, markerfacecolor="white", markersize=3.5, rasterized=many)
            axes.plot(rows[measure], places, "o", color=COLOURS[0], markersize=3.5, rasterized=many)
            axes.set_title(condition, fontsize=10.5 if len(panels) < 5 else 8.5)
            axes.tick_params(axis="y", length=0)
        # Labels on one panel cost a fraction of shared ticks on all.
        grid[0].set(yticks=[], ylim=(-1, len(order)), ylabel="" if named else "listeners")
        for place, listener in enumerate(order if named else ()):
            grid[0].text(
                -0.02,
                place,
                listener,
                transform=grid[0].get_yaxis_transform(),
                ha="right",
                va="center",
                size=7.5,
            )
        canvas.supxlabel(MEASURES[measure], size=10)

    caption = (
        "Each listener's sensitivity from their own counts (open) and from the model (filled), which shrinks it "
        "towards the mean as far as it rests on few trials. Few trials also cap what the counts can give."
        + f" The first {_MOST_PANELS} conditions are shown."
        * (both["condition"].nunique() > _MOST_PANELS)
    )
    return figure("listener-estimates", caption, draw, (9, 1.4 + 0.13 * len(order) if named else 4.5))


def listeners_figure(listeners: pd.DataFrame, measure: str, other: str) -> Figure:
    def draw(canvas: Canvas) -> None:
        axes, groups = canvas.subplots(), listeners.groupby("group")
        axes.axhline(0, color=GREY, linewidth=0.8)
        axes.axvline(0, color=GREY, linewidth=0.8)
        for (group, rows), marker in zip(groups, cycle(_MARKERS)):
            axes.scatter(
                rows["c"],
                rows[measure],
                label=group,
                alpha=0.7,
                marker=marker,
                rasterized=len(listeners) > _VECTOR_POINTS,
            )
        axes.set(xlabel=_axis("c", other), ylabel=MEASURES[measure])
        if len(groups) > 1:
            canvas.legend(loc="outside right upper")

    return figure("listeners", "Each listener, from their counts over all conditions.", draw, (7, 3.4))


def roc_figure(roc: Roc) -> Figure:
    def draw(canvas: Canvas) -> None:
        plain, normal = canvas.subplots(1, 2)
        for (condition, rows), marker in zip(roc.points.groupby("condition", observed=True), cycle(_MARKERS)):
            rates = rows[["fa_rate", "hit_rate"]].to_numpy()
            plain.plot(*np.vstack([[0, 0], rates]).T, marker=marker, markersize=4, label=condition)
            normal.plot(*ndtri(rates[((rates > 0) & (rates < 1)).all(axis=1)]).T, marker=marker, markersize=4)
        for axes, label in ((plain, "{}"), (normal, "z({})")):
            axes.axline((0, 0), slope=1, color=GREY, linewidth=0.8)
            axes.set(xlabel=label.format("false-alarm rate"), ylabel=label.format("hit rate"))
        canvas.legend(loc="outside right upper")

    return figure("roc", "ROC curves pooled over listeners, and the same on normal axes.", draw, (9, 3.5))


def effects_figure(fit: GlmmFit) -> list[Figure]:
    """Normal quantile plots of the listeners' random effects, where these vary."""
    effects = {
        "sensitivity" if name == "signal" else "leaning to the signal": np.sort(modes)
        for term in fit.random_effects
        for name, modes in term.modes.items()
        if term.group == "participant" and not term.singular
    }

    def draw(canvas: Canvas) -> None:
        for axes, (name, modes) in zip(
            canvas.subplots(1, len(effects), squeeze=False)[0], effects.items(), strict=True
        ):
            expected = ndtri((np.arange(len(modes)) + 0.5) / len(modes))
            axes.plot(expected, modes.mean() + modes.std() * expected, color=GREY, linewidth=0.8)
            axes.plot(expected, modes, "o", markersize=3.5, rasterized=len(modes) > _VECTOR_POINTS)
            axes.set(xlabel="normal quantile", ylabel=name)

    caption = (
        "The model takes listeners to vary normally. Points far from the line are listeners unlike the rest."
    )
    return [figure("diagnostic-effects", caption, draw, (4.5 * len(effects), 2.8))] if effects else []
