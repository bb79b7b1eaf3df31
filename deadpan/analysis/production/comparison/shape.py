"""The shape of each performance: its means and spreads, its phrases, its worm, and where two differ."""

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

from deadpan.analysis.production.comparison.panel import Panel, standardised

WORM_BEATS = 2.0


def summary(panel: Panel) -> pd.DataFrame:
    """A row per performance. `overall_bpm` is beats over time; `tempo_mean` is the mean of the local tempi."""
    rows = []
    for name, curves in panel.curves.items():
        beats = pd.Series(np.diff(curves.position_beats)).mask(curves.doubtful_tempo[:-1])
        seconds = (beats * curves.beat_period_s[:-1]).sum(min_count=1)
        row: dict[str, object] = {"name": name, "performer": curves.performer, "year": curves.year}
        sure = pd.Series(curves.time_s[~curves.doubtful])  # a take that stops early has no later times
        row |= {"duration_s": sure.max() - sure.min(), "overall_bpm": 60 * beats.sum() / seconds}
        for measure, values in (("tempo", panel.tempo[name]), ("loudness", panel.loudness[name])):
            row |= {f"{measure}_mean": values.mean(), f"{measure}_sd": values.std()}
        rows.append(row | {"loudness_unit": curves.loudness_unit, "doubtful_events": curves.doubtful.sum()})
    return pd.DataFrame(rows)


def phrases(values: pd.DataFrame) -> pd.DataFrame:
    """`name`, `event` and `strength` of every local maximum (Cheng and Chew, 2008).

    Strength is the peak's mean height above the minimum on each side. A level peak counts once, at its
    first event.
    """
    tables = []
    for name, column in values.items():
        curve = column.dropna()
        curve = curve[curve.diff() != 0]
        rises = np.diff(curve) > 0
        turns = curve[np.concatenate([[True], rises[1:] != rises[:-1], [True]])[: len(curve)]]
        strength = turns - (turns.shift(1) + turns.shift(-1)) / 2
        peaks = strength[strength > 0]
        tables.append(pd.DataFrame({"name": name, "event": peaks.index, "strength": peaks.to_numpy()}))
    return pd.concat(tables, ignore_index=True)


def phrase_summary(values: pd.DataFrame) -> pd.DataFrame:
    """For each performance: its number of `phrases`, their mean `strength`, and `volatility` (their SD)."""
    table = phrases(values).groupby("name")["strength"].agg(phrases="size", strength="mean", volatility="std")
    return (
        table.reindex(values.columns)
        .fillna({"phrases": 0})
        .astype({"phrases": int})
        .reset_index(names="name")
    )


def typicality(values: pd.DataFrame) -> pd.Series:
    """At each event, the share of the performances measured there that have a local maximum."""
    peaks = phrases(values)["event"].value_counts().reindex(values.index, fill_value=0)
    return (peaks / values.count(axis=1)).rename("typicality")


def worm(panel: Panel, name: str, smoothing_beats: float = WORM_BEATS) -> pd.DataFrame:
    """`position_beats`, `tempo` and `loudness` every quarter beat, under a Gaussian of that SD."""
    panel.check(name)
    position = panel.events["position_beats"].to_numpy()
    grid = np.arange(position[0], position[-1], 0.25)

    def smooth(values: pd.Series) -> np.ndarray:
        known = values.notna().to_numpy()
        even = np.interp(grid, position[known], values[known]) if known.any() else grid * np.nan
        return gaussian_filter1d(even, 4 * smoothing_beats, mode="nearest")

    tempo, loudness = 1 / smooth(1 / panel.tempo[name]), smooth(panel.loudness[name])
    return pd.DataFrame({"position_beats": grid, "tempo": tempo, "loudness": loudness})


def differences(panel: Panel, a: str, b: str) -> pd.DataFrame:
    """A row per bar as played, the most different first.

    A difference is the root mean square gap between the two standardised curves, so that playing the
    whole piece faster or louder makes none. Tempo is taken on a logarithmic scale.
    """
    panel.check(a, b)
    bars = panel.events["played_bar"]
    table = panel.events.groupby(bars)[["bar"]].first()
    for measure, values in panel.measures.items():
        z = standardised(np.log(values) if measure == "tempo" else values)
        table[[f"{measure}_a", f"{measure}_b"]] = values.groupby(bars).mean()[[a, b]].to_numpy()
        table[f"{measure}_difference"] = ((z[a] - z[b]) ** 2).groupby(bars).mean() ** 0.5
    table["difference"] = (table.filter(like="_difference") ** 2).mean(axis=1) ** 0.5
    return table.reset_index().sort_values("difference", ascending=False, ignore_index=True)


def doubtful_passages(panel: Panel) -> pd.DataFrame:
    """Each run of doubtful events: `name`, `first_bar`, `last_bar`, `start_s` and `end_s`."""
    rows = []
    for name, curves in panel.curves.items():
        edges = np.flatnonzero(np.diff(curves.doubtful, prepend=False, append=False)).reshape(-1, 2) - [0, 1]
        rows += [(name, *curves.bar[run], *curves.time_s[run]) for run in edges]
    return pd.DataFrame(rows, columns=["name", "first_bar", "last_bar", "start_s", "end_s"])
