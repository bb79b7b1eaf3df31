"""Figures of curves, similarity, phrases, worms and copies."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Canvas
from scipy.cluster.hierarchy import dendrogram, leaves_list

from deadpan.analysis.production.comparison import copies, shape, similarity
from deadpan.analysis.production.comparison.panel import Panel, standardised
from deadpan.report.comparison.axes import bar_axis, labels, unit_of
from deadpan.report.page import Figure
from deadpan.report.plotting import COLOURS, GREY, figure


def _tall(panel: Panel) -> float:
    return 1.2 + 0.17 * max(len(panel.curves), 7)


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
            band = axes.fill_between(values.index, low, high, color=GREY, alpha=0.3 * (values.shape[1] > 2), lw=0)
            for name, colour in zip((a, b), COLOURS, strict=False):
                doubtful, across = panel.curves[name].doubtful, axes.get_xaxis_transform()
                axes.plot(np.flatnonzero(doubtful), np.full(doubtful.sum(), 0.02), "|", color=colour, transform=across)
            axes.set_ylabel(f"{measure}\n({unit})")
        bar_axis(grid[-1], panel)
        names = [*labels(panel)[[a, b]], *["middle 80% of all"] * (len(panel.curves) > 2)]
        canvas.legend([*key, band][: len(names)], names, loc="outside upper center", ncols=3)

    caption = "Two of the performances along the score. Ticks at the bottom mark doubtful events, which are left out."
    return figure("curves", caption, draw, (9, 0.6 + 2 * len(panel.measures)))


def means_figure(panel: Panel) -> Figure:
    def draw(canvas: Canvas) -> None:
        order = panel.tempo.mean().sort_values().index
        grid = canvas.subplots(1, len(panel.measures), sharey=True, squeeze=False)[0]
        for axes, (measure, values) in zip(grid, panel.measures.items(), strict=True):
            axes.errorbar(values.mean()[order], range(len(order)), xerr=values.std()[order], fmt="o", markersize=4)
            axes.set_xlabel(f"{measure} ({unit_of(panel, measure) or 'units differ: see the table'})")
        grid[0].set_yticks(range(len(order)), labels(panel)[order], fontsize=8)
        grid[0].set_ylim(-1, len(order))

    caption = "Mean and standard deviation. A recording's level also depends on its microphones and mastering."
    return figure("means", caption, draw, (9, _tall(panel)))


def tau_figure(panel: Panel, taus: dict[str, pd.DataFrame]) -> Figure:
    """In the order of the tree. Small matrices lie side by side, and carry their numbers."""
    distance, count = similarity.distances(taus.values()), len(panel.curves)
    order = distance.index[leaves_list(similarity.performer_tree(distance))]
    small, size = count <= 10, min(8, 440 / count)

    def draw(canvas: Canvas) -> None:
        grid = canvas.subplots(*((1, len(taus)) if small else (len(taus), 1)), squeeze=False).ravel()
        for axes, (measure, tau) in zip(grid, taus.items(), strict=True):
            values = tau.loc[order, order].mask(np.eye(count, dtype=bool)).to_numpy()
            image = axes.imshow(values, cmap="RdBu", vmin=-1, vmax=1, interpolation="none")
            axes.set_yticks(range(count), labels(panel)[order], fontsize=size)
            axes.set_xticks(range(count), labels(panel)[order], fontsize=size, rotation=90)
            axes.set_title(measure.capitalize())
            for row, column in np.argwhere(np.isfinite(values) & small):
                colour = "white" if abs(values[row, column]) > 0.55 else "black"
                axes.text(column, row, f"{values[row, column]:.2f}", ha="center", va="center", size=7, color=colour)
        canvas.colorbar(image, ax=grid, label="Kendall's tau", shrink=0.7 if small else 0.3)

    height = 4.2 if small else len(taus) * min(_tall(panel) + 1, 8)
    return figure("tau", "Kendall's tau between every two performances, in the order of the tree.", draw, (9, height))


def map_figure(panel: Panel, taus: dict[str, pd.DataFrame]) -> Figure:
    distance, names = similarity.distances(taus.values()), labels(panel)
    points, counts = similarity.performer_map(distance), panel.performers.value_counts()
    colours = panel.performers.map(dict(zip(counts[counts > 1].index, COLOURS[:-1], strict=False))).fillna("#555555")

    def draw(canvas: Canvas) -> None:
        tree, plane = canvas.subplots(1, 2, width_ratios=(1, 2))
        linkage = similarity.performer_tree(distance)
        drawn = dendrogram(linkage, ax=tree, orientation="left", labels=list(names), link_color_func=lambda _: GREY)
        for text, leaf in zip(tree.get_yticklabels(), drawn["leaves"], strict=True):
            text.set(color=colours.iloc[leaf], fontsize=8)
        tree.set_xlabel("1 − tau")
        tree.spines["left"].set_visible(False)
        plane.scatter(points["x"], points["y"], c=colours, s=18)
        for name, (x, y) in points.iterrows():
            plane.annotate(names[name], (x, y), (3, 3), textcoords="offset points", size=7, color=colours[name])
        plane.set(xticks=[], yticks=[])
        plane.set_aspect("equal", adjustable="datalim")
        plane.margins(0.15)

    caption = (
        f"A tree and a map from 1 − tau, averaged over {' and '.join(taus)}. The map shows "
        f"{points.attrs['share']:.0%} of the variance. Performers heard more than once have a colour."
    )
    return figure("map", caption, draw, (9, max(_tall(panel), 3.5)))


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
            dots = axes.scatter(path["tempo"], path["loudness"], c=along, s=9, lw=0, rasterized=len(path) > 2000)
            axes.set(title=labels(panel)[name], xlabel="tempo (beats a minute)")
            axes.set_ylabel(f"loudness ({panel.curves[name].loudness_unit})")
        canvas.colorbar(dots, ax=grid, label="% of the piece")

    caption = f"Worms: tempo against loudness as the piece goes on, smoothed (SD {shape.WORM_BEATS:g} beats)."
    return figure("worms", caption, draw, (9, 3.6))


def kinship_figure(pairs: pd.DataFrame) -> Figure:
    def draw(canvas: Canvas) -> None:
        axes, flagged = canvas.subplots(), pairs["shared"] != ""
        axes.hexbin(*pairs.loc[~flagged, ["tempo", "loudness"]].T.values, gridsize=60, extent=(-1, 1, -1, 1),
                    bins="log", cmap="Blues", mincnt=1, vmin=0.3, linewidths=0)  # fmt: skip
        same = pairs["performer_a"] == pairs["performer_b"]
        for chosen, label, colour in ((same, "under one name", 2), (~same, "under two names", 1)):
            axes.plot("tempo", "loudness", ".", data=pairs[flagged & chosen], label=label, color=COLOURS[colour])
        one, both = copies.ONE_MEASURE, 2 * copies.BOTH_MEASURES
        axes.plot([-1, both - one, one, one], [one, one, both - one, -1], "--", color=GREY, linewidth=1)
        axes.set(xlabel="kinship in tempo", ylabel="kinship in loudness", xlim=(-0.8, 1.03), ylim=(-0.8, 1.03))
        canvas.legend(loc="outside right center", title="flagged")

    caption = f"All {len(pairs):,} pairs. Those beyond the dashed line are flagged."
    return figure("kinship", caption, draw, (9, 4.5))


def own_figure(by_piece: pd.DataFrame, performer: str) -> Figure:
    def draw(canvas: Canvas) -> None:
        groups = by_piece.groupby("measure", sort=False)
        grid = canvas.subplots(1, len(groups), squeeze=False)[0]
        for axes, (measure, table) in zip(grid, groups, strict=True):
            chosen = table["performer"] == performer
            axes.plot("others", "own", ".", data=table[~chosen], color=GREY, label="other performers")
            axes.plot("others", "own", "o", data=table[chosen], markersize=4, label=performer)
            axes.axline((0.5, 0.5), slope=1, color=GREY, linewidth=1)
            axes.set(title=measure.capitalize(), xlabel="tau with others", ylabel="tau with own performances")
        canvas.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2)

    return figure("own", "A point for each performer and piece. Above the line, their own are closer.", draw, (9, 4))
