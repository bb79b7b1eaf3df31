"""Which recordings are held out together, and which labels may be shuffled with which."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from deadpan.analysis.production.comparison.copies import FEWEST_EVENTS, find_copies
from deadpan.analysis.production.comparison.panel import MOST_PERFORMANCES, Panel
from deadpan.core.errors import DeadpanError
from deadpan.music.arrays import Floats, Ints
from deadpan.music.curves import Curves

MOST_LABELS = 30
MOST_RECORDINGS = 2500


@dataclass(frozen=True, eq=False)
class Design:
    """A group is held out whole. A cell, which is a group's recordings with one label, is relabelled whole.

    `cell` has an entry for each recording; `group` and `label` have one for each cell.
    """

    held_out: str
    labels: list[str]
    cell: Ints
    group: Ints
    label: Ints

    @classmethod
    def of(cls, recordings: Sequence[Curves], labels: Sequence[str]) -> Design:
        label, names = pd.factorize(pd.Series(labels), sort=True)
        if not 2 <= len(names) <= MOST_LABELS or len(recordings) > MOST_RECORDINGS:
            raise DeadpanError(
                f"There are {len(names)} labels on {len(recordings):,} recordings. Styles need 2 to "
                f"{MOST_LABELS} labels, and at most {MOST_RECORDINGS:,} recordings."
            )
        keys = {
            "performer": [curves.performer for curves in recordings],
            "piece": [curves.piece for curves in recordings],
            "recording": list(map(str, range(len(recordings)))),
        }
        held_out = "performer"
        if len(set(zip(keys["performer"], labels, strict=True))) == len(set(keys["performer"])) == len(names):
            held_out = "piece" if len(set(keys["piece"])) > 1 else "recording"
        group, _ = pd.factorize(pd.Series(keys[held_out]))
        cells, cell = np.unique(np.column_stack([group, label]), axis=0, return_inverse=True)
        for name in names[np.bincount(cells[:, 1]) < 2]:
            raise DeadpanError(
                f"'{name}' has only one {held_out}, so nothing is left to learn it from when that is held out. "
                f"Add another {held_out}, or leave the label out."
            )
        return cls(held_out, list(names), cell, cells[:, 0], cells[:, 1])

    @property
    def groups(self) -> int:
        return int(self.group.max()) + 1

    def weighted(self, statistics: Floats) -> Floats:
        """Each recording's share of its cell, so that cells of different sizes can trade labels."""
        return statistics / np.bincount(self.cell)[self.cell, None, None]

    def shuffles(self, count: int, rng: np.random.Generator) -> Ints:
        """(count, cells) labels. Groups with one label trade them; a group with several deals its own again."""
        strata = np.where(np.bincount(self.group)[self.group] == 1, -1, self.group)
        shuffled = np.tile(self.label, (count, 1))
        for stratum in np.unique(strata):
            shuffled[:, strata == stratum] = rng.permuted(shuffled[:, strata == stratum], axis=1)
        return shuffled

    def without_each_group(self) -> Ints:
        """(groups, cells) labels, with -1 for the cells of the group left out."""
        return np.where(self.group == np.arange(self.groups)[:, None], -1, self.label)


def _identical(recordings: Sequence[Curves]) -> list[tuple[str, str]]:
    """The same timing to the millisecond needs no search, unless it is a metronome's."""
    seen: dict[bytes, str] = {}
    timed = ((curves.name, np.rint(1000 * np.diff(curves.time_s))) for curves in recordings)
    pairs = ((seen.setdefault(ms.tobytes(), name), name) for name, ms in timed if len(np.unique(ms)) > 4)
    return [(first, name) for first, name in pairs if first != name]


def copies(recordings: Sequence[Curves]) -> dict[int, int]:
    """Each recording that all but repeats an earlier one, and that one.

    A performer's own reissues matter only with a single piece: otherwise they are held out together.
    """
    by_piece: dict[str, list[Curves]] = {}
    for index in sorted(range(len(recordings)), key=lambda n: (recordings[n].year or 0, recordings[n].name)):
        by_piece.setdefault(recordings[index].piece, []).append(replace(recordings[index], name=str(index)))
    found: dict[int, int] = {}
    for alike in by_piece.values():
        pairs = _identical(alike)
        if 2 <= len(alike) <= MOST_PERFORMANCES and min(map(len, alike)) >= FEWEST_EVENTS:
            pairs += find_copies(Panel.of(alike))[["a", "b"]].to_numpy().tolist()
        for first, copy in ((int(a), int(b)) for a, b in pairs):
            if len(by_piece) == 1 or recordings[first].performer != recordings[copy].performer:
                found.setdefault(copy, first)
    return found
