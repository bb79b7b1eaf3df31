"""Scapes as pictures: a triangle, or a bell with a logarithmic axis."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure as Canvas
from matplotlib.patches import Patch

from deadpan.analysis.production.comparison.panel import Panel
from deadpan.analysis.production.comparison.scapes import nearest_scape, scape
from deadpan.music.arrays import Array, Ints
from deadpan.report.comparison.axes import bar_axis, labels
from deadpan.report.page import Figure
from deadpan.report.plotting import COLOURS, figure

_ROWS, _COLUMNS = 200, 700
_REST = "#d5d9df"


def _heights(count: int, bell: bool) -> Ints:
    """The window length at each row of pixels."""
    return np.round((np.geomspace if bell else np.linspace)(2, count, _ROWS)).astype(int)


def _show(axes: Axes, panel: Panel, table: Array, lengths: Ints, bell: bool, **colours: object) -> object:
    """Draw each window above its middle."""
    count = len(panel.events)
    heights = _heights(count, bell)[:, None]
    first = np.round(np.linspace(0, count - 1, _COLUMNS) - (heights - 1) / 2).astype(int)
    pixels = np.where(first < 0, np.nan, table[np.searchsorted(lengths, heights), np.maximum(first, 0)])
    extent = (0, count - 1, *(np.log([2, count]) if bell else (2, count)))
    image = axes.imshow(pixels, origin="lower", aspect="auto", interpolation="none", extent=extent, **colours)  # type: ignore[arg-type]
    if bell:
        ticks = 2 * 4 ** np.arange(int(np.log(count / 2) / np.log(4)) + 1)
        axes.set_yticks(np.log(ticks), map(str, ticks))
    axes.set_ylabel("events in the window")
    bar_axis(axes, panel)
    return image


def scape_figure(panel: Panel, a: str, b: str) -> Figure:
    lengths = np.union1d(*(_heights(len(panel.events), bell) for bell in (False, True)))

    def draw(canvas: Canvas) -> None:
        grid = canvas.subplots(len(panel.measures), 2, squeeze=False)
        for row, (measure, values) in zip(grid, panel.measures.items(), strict=True):
            table = scape(values[a], values[b], lengths.tolist())
            for axes, bell in zip(row, (False, True), strict=True):
                image = _show(axes, panel, table, lengths, bell, cmap=colormaps["viridis"], vmin=-1, vmax=1)
                axes.set_title(f"{measure.capitalize()}, {'logarithmic' if bell else 'linear'}")
        canvas.colorbar(image, ax=grid, label="Pearson's r", shrink=0.8, aspect=30)  # type: ignore[arg-type]

    caption = (
        f"The correlation of {labels(panel)[a]} with {labels(panel)[b]} in every window: short ones at the bottom, "
        "the whole piece at the top. White is undefined: a curve is constant or doubtful there."
    )
    return figure("scapes", caption, draw, (9, 2.7 * len(panel.measures)))


def nearest_figure(panel: Panel, name: str) -> Figure:
    heights = _heights(len(panel.events), bell=True)
    lengths, names = np.unique(heights), labels(panel).drop(name)

    def draw(canvas: Canvas) -> None:
        grid = canvas.subplots(len(panel.measures), squeeze=False)[:, 0]
        for axes, (measure, values) in zip(grid, panel.measures.items(), strict=True):
            nearest = nearest_scape(values[name], values[names.index], lengths.tolist())
            shown = nearest[np.searchsorted(lengths, heights)]
            area = np.bincount(shown[shown >= 0], minlength=len(names))
            order, most = np.argsort(-area, kind="stable"), min(int(np.count_nonzero(area)), len(COLOURS) - 1)
            if len(names) < len(COLOURS):  # everyone keeps one colour
                order, most = np.arange(len(names)), len(names)
            rank = np.where(nearest < 0, np.nan, np.minimum(np.argsort(order), most)[nearest])
            palette = [*COLOURS[:most], _REST]
            _show(axes, panel, rank, lengths, True, cmap=ListedColormap(palette), vmin=-0.5, vmax=most + 0.5)
            key = [f"{names.iloc[index]} ({area[index] / max(area.sum(), 1):.0%})" for index in order[:most]]
            key += ["the rest"] if np.count_nonzero(area) > most else []
            axes.legend(
                [Patch(color=c) for c in palette[: len(key)]], key, loc="center left", bbox_to_anchor=(1, 0.5)
            )
            axes.set_title(measure.capitalize())

    caption = (
        f"The performance nearest to {labels(panel)[name]} in every window, with its share of the picture. "
        "White is a tie."
    )
    return figure("nearest", caption, draw, (9, 2.7 * len(panel.measures)))
