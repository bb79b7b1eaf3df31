"""Which performances are alike: Kendall's tau, a map and a tree, and a performer's own against others'."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from deadpan.analysis.production.comparison.panel import Panel
from deadpan.music.arrays import Floats


def tau_matrix(values: pd.DataFrame) -> pd.DataFrame:
    """Kendall's tau-b of every two columns, over the rows that both have."""
    ranks = values.rank().to_numpy(np.float32)
    agreement, untied = np.zeros((2, values.shape[1], values.shape[1]))
    # Matrix products count the concordant pairs of all columns at once, one distance apart at a time.
    for lag in range(1, len(ranks)):
        change = ranks[lag:] - ranks[:-lag]
        sign = (change > 0).astype(np.float32) - (change < 0)
        agreement += sign.T @ sign
        untied += np.abs(sign).T @ np.isfinite(change).astype(np.float32)
    with np.errstate(invalid="ignore"):
        return pd.DataFrame(agreement / np.sqrt(untied * untied.T), values.columns, values.columns)


def distances(taus: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """1 minus the mean tau over the measures; 1 where there is no tau."""
    mean = pd.concat(taus).groupby(level=0, sort=False).mean()
    return (1 - mean.fillna(0)).clip(lower=0).mask(np.eye(len(mean), dtype=bool), 0)


def performer_map(distance: pd.DataFrame) -> pd.DataFrame:
    """`x` and `y` by classical scaling. `attrs["share"]` is the part of the variance that they show."""
    centring = np.eye(len(distance)) - 1 / len(distance)
    variance, axes = np.linalg.eigh(-centring @ distance.to_numpy() ** 2 @ centring / 2)
    variance = np.maximum(variance, 0)
    points = (axes * np.sqrt(variance))[:, [-1, -2]]
    table = pd.DataFrame(points * np.where(points[0] < 0, -1, 1), distance.index, ["x", "y"])
    table.attrs["share"] = variance[-2:].sum() / variance.sum() if variance.any() else 1.0
    return table


def performer_tree(distance: pd.DataFrame) -> Floats:
    """Average linkage, in scipy's format."""
    return linkage(squareform(distance.to_numpy(), checks=False), "average", optimal_ordering=True)


def own_and_others(panel: Panel, taus: dict[str, pd.DataFrame], copies: pd.DataFrame) -> pd.DataFrame:
    """For each measure and each performer heard twice: mean tau with their `own` and `others`' performances.

    `nearest_is_own` is the share of their performances whose closest match is also theirs. Of two
    performances that are one recording, only the first counts.
    """
    performers = panel.performers.drop(copies["b"].unique())
    same = performers.to_numpy()[:, None] == performers.to_numpy()
    rows = []
    for measure, matrix in taus.items():
        tau = matrix.loc[performers.index, performers.index].mask(np.eye(len(same), dtype=bool))
        own, others = tau.where(same), tau.mask(same)
        table = pd.DataFrame({"performer": performers, "own": own.mean(), "others": others.mean()})
        table = table.assign(nearest_is_own=own.max() > others.max()).dropna()
        groups = table.groupby("performer")
        rows.append(groups.mean().assign(performances=groups.size(), measure=measure).reset_index())
    columns = ["piece", "performer", "measure", "performances", "own", "others", "nearest_is_own"]
    return pd.concat(rows, ignore_index=True).assign(piece=panel.piece)[columns]


def across_pieces(by_piece: pd.DataFrame) -> pd.DataFrame:
    """Means over pieces of `own_and_others`, with the number of pieces in which their own are `closer`."""
    groups = by_piece.assign(closer=by_piece["own"] > by_piece["others"]).groupby(["performer", "measure"])
    table = groups[["own", "others", "nearest_is_own"]].mean()
    table = table.assign(pieces=groups.size(), closer=groups["closer"].sum()).reset_index()
    return table.sort_values(["pieces", "performer"], ascending=[False, True], ignore_index=True)
