"""The page of `deadpan rhythm`: the map, the turtle's path, and the rhythms."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

from deadpan.core.files import write_file
from deadpan.music.rhythm.categories import Categories, Category
from deadpan.music.rhythm.space import CORNERS, intervals_to_point
from deadpan.report.page import Section, Table, Text, write_page
from deadpan.report.plotting import COLOURS, GREY, figure

_CIRCLE = np.exp(1j * np.linspace(0, 2 * np.pi, 91))
_CLOSE_UPS = 3
_SHOWN_SYMBOLS = 80


def _draw_category(axes: Axes, category: Category, colour: str, size: float) -> None:
    axes.fill(*category.point(_CIRCLE).T, facecolor=(colour, 0.12), edgecolor=colour, linewidth=0.8)
    axes.plot(*category.metronomic, "x", color="black", markersize=1.6 * size, markeredgewidth=0.7)
    axes.plot(*category.modal, "o", color="black", markersize=size * 0.8)


def _draw_map(axes: Axes, categories: Sequence[Category], colours: dict[str, str]) -> None:
    axes.fill(*CORNERS.T, facecolor="none", edgecolor="black", linewidth=0.8)
    for side, (name, turn) in enumerate([("first", 0), ("second", -60), ("third", 60)]):
        outward = -CORNERS[side - 1] / np.linalg.norm(CORNERS[side - 1])
        for share in (0.25, 0.5, 0.75):
            ends = intervals_to_point(np.roll([[share, 1 - share, 0], [share, 0, 1 - share]], side, axis=1))
            axes.plot(*ends.T, color=GREY, linewidth=0.3, zorder=0)
            x, y = ends[0] + 0.025 * outward
            axes.text(x, y, f"{share:g}", ha="center", va="center", size=8, rotation=turn)
        x, y = -CORNERS[side - 1] / 2 + 0.08 * outward
        axes.text(x, y, f"{name} interval", ha="center", va="center", rotation=turn)
    for category in categories:
        _draw_category(axes, category, colours.get(category.name, GREY), 2.5)
        axes.annotate(
            category.name, tuple(category.modal), (0, 3), textcoords="offset points", ha="center", size=6.5
        )
    axes.set(xlim=(-0.52, 0.52), ylim=(-0.4, 0.6))


def _draw(canvas: Canvas, categories: Categories, used: Sequence[Category], rhythms: pd.DataFrame) -> None:
    colours = {category.name: COLOURS[n % len(COLOURS)] for n, category in enumerate(used)}
    grid = canvas.add_gridspec(_CLOSE_UPS, 2, width_ratios=[3.4, 1])
    whole = canvas.add_subplot(grid[:, 0])
    _draw_map(whole, list(dict.fromkeys([*categories.listed, *used])), colours)
    whole.plot(rhythms["x"], rhythms["y"], color="black", linewidth=0.6, alpha=0.7)
    whole.set_title(f"Categories {categories.source}", size=9.5)
    for row, category in enumerate(used[:_CLOSE_UPS]):
        axes, colour = canvas.add_subplot(grid[row, 1]), colours[category.name]
        _draw_category(axes, category, colour, 5)
        path = rhythms[["bar", "x", "y"]].where(rhythms["category"] == category.name)
        axes.plot(path["x"], path["y"], ".-", color=colour, linewidth=1)
        for bar, x, y in path.dropna().head(1).to_numpy():
            axes.annotate(f"bar {bar:.0f}", (x, y), (4, 3), textcoords="offset points", size=8)
        axes.set_title(category.name)
    for axes in canvas.axes:
        axes.set_aspect("equal")
        axes.set_axis_off()


def write_rhythm_report(
    folder: Path,
    categories: Categories,
    used: Sequence[Category],
    words: Sequence[str],
    rhythms: pd.DataFrame,
) -> Path:
    """Write `report.html` with its tables, and the picture alone as `path.svg`."""
    caption = (
        "Each point is a rhythm, with its intervals as shares of the bar. Dots are modal centres, crosses "
        "are metronomic centres, and the line is the turtle's path. Right: the first categories it visits."
    )
    picture = figure("path", caption, lambda canvas: _draw(canvas, categories, used, rhythms), (9, 6.4))
    write_file(folder / "path.svg", picture.svg)
    derivation = pd.DataFrame(
        {
            "generation": range(len(words)),
            "symbols": map(len, words),
            "word": [word[:_SHOWN_SYMBOLS] + "…" * (len(word) > _SHOWN_SYMBOLS) for word in words],
        }
    )
    bars = "The bars. Distance is 0 at the modal centre and 1 on the ellipse."
    ellipses = "The ellipses: modal intervals as shares, and half-axes on a map of side 1."
    sections = [
        Section("The path", [picture, Table("rhythms", bars, rhythms, digits=3)]),
        Section("The derivation", [Table("derivation", "The word of each generation.", derivation)]),
        Section(
            "The categories",
            [
                *(Text(remark, "note") for remark in categories.remarks),
                Table("categories", ellipses, categories.to_frame(), digits=3),
            ],
        ),
    ]
    subtitle = f"{len(rhythms)} bars, in categories {categories.source}."
    return write_page(folder / "report.html", "Generated rhythms", sections, subtitle=subtitle)
