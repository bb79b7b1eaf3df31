"""What the comparison's figures share: names, units and an axis of bars."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from deadpan.analysis.production.comparison.panel import Panel


def labels(panel: Panel) -> pd.Series:
    """Performer and year where the year is known, and the performance's name where that is needed."""
    dated = pd.Series({n: f"{c.performer} {c.year}" if c.year else n for n, c in panel.curves.items()})
    return dated.mask(dated.duplicated(keep=False), dated + " (" + dated.index + ")")


def unit_of(panel: Panel, measure: str) -> str:
    """Empty if the performances differ in it."""
    units = {curves.loudness_unit for curves in panel.curves.values() if np.isfinite(curves.loudness).any()}
    return "beats a minute" if measure == "tempo" else units.pop() if len(units) == 1 else ""


def bar_axis(axes: Axes, panel: Panel) -> None:
    """Label an axis of events with printed bar numbers."""
    starts = panel.events.drop_duplicates("played_bar")["bar"]
    step = max(1, int(2 ** np.ceil(np.log2(len(starts) / 10))))
    ticks = starts.iloc[int(starts.iloc[0] == 0) :: step]
    axes.set_xticks(ticks.index, map(str, ticks))
    axes.set_xlabel("bar")


def list_height(panel: Panel) -> float:
    """Inches for a figure that has a line for each performance."""
    return 1.2 + 0.17 * max(len(panel.curves), 7)
