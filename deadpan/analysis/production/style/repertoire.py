"""Keeping pieces from passing for styles. A model that has heard a piece knows it again, whoever plays it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from deadpan.analysis.production.style.design import Design
from deadpan.core.errors import DeadpanError
from deadpan.music.arrays import Ints
from deadpan.music.curves import Curves


def with_pieces(recordings: Sequence[Curves]) -> tuple[list[Curves], list[str]]:
    remark = (
        "Where no piece is named, recordings with the same number of beats are taken for one piece. "
        "If they are not, name the pieces, or the models may be telling pieces apart."
    )
    named = [replace(curves, piece=curves.piece or f"{len(curves)} beats") for curves in recordings]
    return named, [remark] * (not all(curves.piece for curves in recordings))


def telltale_pieces(recordings: Sequence[Curves], labels: Sequence[str]) -> list[str]:
    """Those that several performers play, all with one label."""
    table = pd.DataFrame([(c.piece, c.performer) for c in recordings], columns=["piece", "performer"])
    counts = table.assign(label=labels).groupby("piece").nunique()
    found = list(counts.index[(counts["label"] == 1) & (counts["performer"] > 1)]) * (len(set(labels)) > 1)
    left = {label for curves, label in zip(recordings, labels, strict=True) if curves.piece not in found}
    for label in sorted(set(labels) - left):
        raise DeadpanError(
            f"No other label plays the pieces of '{label}', so its style cannot be told from its repertoire. "
            "Add recordings of pieces that the labels share."
        )
    return found


def repertoire_p(pieces: pd.Series, design: Design, shuffles: Ints) -> float:
    """The permutation test that the styles get, applied to which pieces were played."""
    shares = pd.crosstab(design.cell, pieces.to_numpy(), normalize="index").to_numpy()
    spread = np.zeros(1 + len(shuffles))
    for label in range(len(design.labels)):
        own = np.vstack([design.label, shuffles]) == label
        spread += ((own @ shares / own.sum(axis=1, keepdims=True) - shares.mean(axis=0)) ** 2).sum(axis=1)
    return float(np.mean(spread >= spread[0] - 1e-12))
