"""Figures of what performances do: curves, means, differences, phrases and worms."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Canvas

from deadpan.analysis.production.comparison import shape
from deadpan.analysis.production.comparison.panel import Panel, standardised
from deadpan.report.comparison.axes import bar_axis, labels, list_height, unit_of
from deadpan.report.page import Figure
from deadpan.report.plotting import COLOURS, GREY, figure


def _comparable(panel: Panel, measure: str) -> tuple[pd.DataFrame, str]:
    unit, values = unit_of(panel, measure), panel.measures[measure]
    return (values, unit) if unit else (standardised(values), "SDs from own mean")


def curves_figure(panel: Panel, a: str, b: str) -> Figure:
    def draw(canvas: Canvas) -> None:
        grid = canvas.subplots(len(panel.measures), sharex=True, squeeze=False)[:, 0]
        for axes, measure in zip(grid, panel.measures, strict=True):
            values, unit = _comparable(panel, measure)
            low, high = values.quantile([0.1, 0.9], axis=1).to_numpy()
            key = [axes.plot(values[name], linewidth=1)[0] for name in (a, b)]
            band = axes.fill_between(
                values.index, low, high, color=GREY, alpha=0.3 * (values.shape[1] > 2), lw=0
            )
            for name, colour in zip((a, b), COLOURS, strict=False):
                doubtful, across = panel.curves[name].doubtful, axes.get_xaxis_transform()
                axes.plot(
                    np.flatnonzero(doubtful),
                    np.full(doubtful.sum(), 0.02),
                    "|",
                    color=colour,
                    transform=across,
                )
            axes.set_ylabel(f"{measure}\n({unit})")
        bar_axis(grid[-1], panel)
        names = [*labels(panel)[[a, b]], *["middle 80% of all"] * (len(panel.curves) > 2)]
        canvas.legend([*key, band][: len(names)], names, loc="outside upper center", ncols=3)

    caption = "Two of the performances along the score. Ticks at the bottom mark doubtful events, which are left out."
    return figure("curves", caption, draw, (9, 0.6 + 2 * len(panel.measures)))


def means_figure(panel: Panel) -> Figure:
    def draw(canvas: Canvas) -> None:
        overall = shape.summary(panel).set_index("name")["overall_bpm"].sort_values()
        order = overall.index
        grid = canvas.subplots(1, len(panel.measures), sharey=True, squeeze=False)[0]
        for axes, (measure, values) in zip(grid, panel.measures.items(), strict=True):
            axes.errorbar(
                values.mean()[order], range(len(order)), xerr=values.std()[order], fmt="o", markersize=4
            )
            axes.set_xlabel(f"{measure} ({unit_of(panel, measure) or 'units differ: see the table'})")
        grid[0].plot(overall.to_numpy(), range(len(order)), "D", color=COLOURS[1], markersize=4, zorder=3)
        grid[0].set_yticks(range(len(order)), labels(panel)[order], fontsize=8)
        grid[0].set_ylim(-1, len(order))

    caption = (
        "Mean and standard deviation over the events. Diamonds are the overall tempo, which is below the mean "
        "where a performance lingers. A recording's level also depends on its microphones and mastering."
    )
    return figure("means", caption, draw, (9, list_height(panel)))


def differences_figure(panel: Panel, table: pd.DataFrame) -> Figure:
    def draw(canvas: Canvas) -> None:
        axes, by_bar = canvas.subplots(), table.set_index("played_bar")
        for measure in panel.measures:
            values = panel.events["played_bar"].map(by_bar[f"{measure}_difference"])
            axes.plot(values, drawstyle="steps-post", linewidth=1.2, label=measure)
        axes.set_ylabel("difference (SDs)")
        axes.set_ylim(bottom=0)
        bar_axis(axes, panel)
        canvas.legend(loc="outside upper center", ncols=2)

    return figure("differences", "How far apart the two are in each bar.", draw, (9, 2.6))


def typicality_figure(panel: Panel) -> Figure:
    def draw(canvas: Canvas) -> None:
        grid = canvas.subplots(len(panel.measures), sharex=True, squeeze=False)[:, 0]
        for axes, (measure, values) in zip(grid, panel.measures.items(), strict=True):
            axes.stairs(shape.typicality(values).fillna(0), np.arange(len(values) + 1) - 0.5, fill=True)
            axes.set(ylabel=measure, ylim=(0, 1))
        bar_axis(grid[-1], panel)

    caption = "Phrase typicality: the share of the performances that have a local maximum at each event."
    return figure("typicality", caption, draw, (9, 0.6 + 1.4 * len(panel.measures)))


def worm_figure(panel: Panel, names: list[str]) -> Figure:
    def draw(canvas: Canvas) -> None:
        shared = bool(unit_of(panel, "loudness"))
        grid = canvas.subplots(1, len(names), sharex=True, sharey=shared, squeeze=False)[0]
        for axes, name in zip(grid, names, strict=True):
            path = shape.worm(panel, name)
            along = np.linspace(0, 100, len(path))
            axes.plot(path["tempo"], path["loudness"], color=GREY, linewidth=0.5, zorder=0)
            dots = axes.scatter(
                path["tempo"], path["loudness"], c=along, s=9, lw=0, rasterized=len(path) > 2000
            )
            axes.set(title=labels(panel)[name], xlabel="tempo (beats a minute)")
            axes.set_ylabel(f"loudness ({panel.curves[name].loudness_unit})")
        canvas.colorbar(dots, ax=grid, label="% of the piece")

    caption = f"Worms: tempo against loudness as the piece goes on, smoothed (SD {shape.WORM_BEATS:g} beats)."
    return figure("worms", caption, draw, (9, 3.6))
