"""Figures of who is alike: tau matrices, the tree, the map, copies, and own against others."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Canvas
from scipy.cluster.hierarchy import dendrogram, leaves_list

from deadpan.analysis.production.comparison import copies, similarity
from deadpan.analysis.production.comparison.panel import Panel
from deadpan.report.comparison.axes import labels, list_height
from deadpan.report.page import Figure
from deadpan.report.plotting import COLOURS, GREY, figure

_PLAIN = "#555555"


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
                axes.text(
                    column, row, f"{values[row, column]:.2f}", ha="center", va="center", size=7, color=colour
                )
        canvas.colorbar(image, ax=grid, label="Kendall's tau", shrink=0.7 if small else 0.3)

    height = 4.2 if small else len(taus) * min(list_height(panel) + 1, 8)
    return figure(
        "tau", "Kendall's tau between every two performances, in the order of the tree.", draw, (9, height)
    )


def _colours(panel: Panel) -> pd.Series:
    counts = panel.performers.value_counts()
    colours = dict(zip(counts[counts > 1].index, COLOURS[:-1], strict=False))
    return panel.performers.map(lambda performer: colours.get(performer, _PLAIN))


def tree_figure(panel: Panel, taus: dict[str, pd.DataFrame]) -> Figure:
    def draw(canvas: Canvas) -> None:
        axes, tree = canvas.subplots(), similarity.performer_tree(similarity.distances(taus.values()))
        drawn = dendrogram(
            tree, ax=axes, orientation="left", labels=list(labels(panel)), link_color_func=lambda _: GREY
        )
        for text, colour in zip(axes.get_yticklabels(), _colours(panel).iloc[drawn["leaves"]], strict=True):
            text.set(color=colour, fontsize=8)
        axes.set_xlabel(f"1 − tau, averaged over {' and '.join(taus)}")
        axes.spines["left"].set_visible(False)

    caption = "A tree of the performances, by average linkage. Performers heard more than once have a colour."
    return figure("tree", caption, draw, (9, list_height(panel)))


def map_figure(panel: Panel, taus: dict[str, pd.DataFrame]) -> Figure:
    points, colours = similarity.performer_map(similarity.distances(taus.values())), _colours(panel)
    # The crowded middle of a large map is left without names.
    named = (colours != _PLAIN) | ((points**2).sum(axis=1).rank(ascending=False, method="first") <= 22)

    def draw(canvas: Canvas) -> None:
        axes = canvas.subplots()
        axes.scatter(points["x"], points["y"], c=colours, s=18)
        for name, label in labels(panel)[named].items():
            axes.annotate(
                label, points.loc[name], (3, 3), textcoords="offset points", size=8, color=colours[name]
            )
        axes.set_aspect("equal", adjustable="datalim")
        axes.margins(0.1)

    caption = f"A map of the same distances, which shows {points.attrs['share']:.0%} of their variance."
    return figure("map", caption, draw, (9, float(np.clip(list_height(panel), 3.5, 7))))


def kinship_figure(pairs: pd.DataFrame) -> Figure:
    def draw(canvas: Canvas) -> None:
        axes, flagged = canvas.subplots(), pairs["shared"] != ""
        axes.hexbin(*pairs.loc[~flagged, ["tempo", "loudness"]].T.values, gridsize=60, extent=(-1, 1, -1, 1),
                    bins="log", cmap="Blues", mincnt=1, vmin=0.3, linewidths=0)  # fmt: skip
        same = pairs["performer_a"] == pairs["performer_b"]
        for chosen, label, colour in ((same, "under one name", 2), (~same, "under two names", 1)):
            axes.plot(
                "tempo", "loudness", ".", data=pairs[flagged & chosen], label=label, color=COLOURS[colour]
            )
        one, both = copies.ONE_MEASURE, 2 * copies.BOTH_MEASURES
        axes.plot([-1, both - one, one, one], [one, one, both - one, -1], "--", color=GREY, linewidth=1)
        axes.set(
            xlabel="kinship in tempo", ylabel="kinship in loudness", xlim=(-0.8, 1.03), ylim=(-0.8, 1.03)
        )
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

    return figure(
        "own", "A point for each performer and piece. Above the line, their own are closer.", draw, (9, 4)
    )
