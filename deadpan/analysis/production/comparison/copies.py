"""Finding one recording issued twice. Names and dates play no part.

Any two performances of a piece correlate, because both follow the score. A copy also shares the way its
source departs from the typical performance, and a change of speed or level leaves that as it was.
"""

import numpy as np
import pandas as pd

from deadpan.analysis.production.comparison.panel import Panel, standardised

FEWEST_PERFORMANCES = 8
FEWEST_EVENTS = 100
BOTH_MEASURES = 2 / 3
ONE_MEASURE = 0.9

_COLUMNS = ["piece", "a", "performer_a", "b", "performer_b", "tempo", "loudness", "shared"]


def searchable(panel: Panel) -> bool:
    """With fewer performances or events, the typical performance is too uncertain."""
    return len(panel.curves) >= FEWEST_PERFORMANCES and len(panel.events) >= FEWEST_EVENTS


def _kinship(values: pd.DataFrame) -> np.ndarray:
    z = standardised(values)
    return z.sub(z.median(axis=1), axis=0).rank().corr(min_periods=FEWEST_EVENTS // 2).to_numpy()


def kinship(panel: Panel) -> pd.DataFrame:
    """Every pair's rank correlation of departures from the median performance, in `tempo` and `loudness`.

    `shared` is "both" for a copy, "tempo" or "loudness" where one curve alone is the same, and else empty.
    """
    if not searchable(panel):
        return pd.DataFrame(columns=_COLUMNS).astype({"tempo": float, "loudness": float})
    first, second = np.triu_indices(len(panel.curves), 1)
    tempo, loudness = (_kinship(values)[first, second] for values in (np.log(panel.tempo), panel.loudness))
    tests = [(tempo + loudness) / 2 >= BOTH_MEASURES, tempo >= ONE_MEASURE, loudness >= ONE_MEASURE]
    shared = np.select(tests, ["both", "tempo", "loudness"], "")
    names, performers = panel.performers.index, panel.performers.to_numpy()
    columns = [panel.piece, names[first], performers[first], names[second], performers[second]]
    return pd.DataFrame(dict(zip(_COLUMNS, [*columns, tempo, loudness, shared], strict=True)))


def find_copies(panel: Panel) -> pd.DataFrame:
    """The rows of `kinship` that look like one recording."""
    pairs = kinship(panel)
    return pairs[pairs["shared"] != ""].reset_index(drop=True)
