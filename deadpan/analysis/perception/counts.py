"""Signal detection on a trial table: pooled, or for each value of some columns."""

from collections.abc import Sequence
from functools import cache

import pandas as pd

from deadpan.analysis.perception.measures import MEASURES, Task
from deadpan.analysis.perception.sdt import Correction, sdt

COUNTS = ["hits", "misses", "false_alarms", "correct_rejections"]


def sdt_table(
    trials: pd.DataFrame,
    by: Sequence[str] = (),
    correction: Correction = "loglinear",
    *,
    signal: str = "different",
    task: Task = "same-different",
) -> pd.DataFrame:
    """Rows that lack one kind of trial have counts but no measures."""
    present, said = trials["correct_answer"] == signal, trials["response"] == signal
    outcomes = pd.concat(
        [present & said, present & ~said, ~present & said, ~present & ~said], axis=1, keys=COUNTS
    )
    if by:
        table = outcomes.groupby([trials[name] for name in by], observed=True).sum().reset_index()
    else:
        table = outcomes.sum().to_frame().T
    measure = cache(lambda *counts: sdt(*counts, correction) if sum(counts[:2]) and sum(counts[2:]) else {})  # type: ignore[call-arg]
    rows = [measure(*counts) for counts in table[COUNTS].to_numpy().tolist()]
    return table.join(
        pd.DataFrame(rows, columns=["hit_rate", "fa_rate", *MEASURES[task], "beta"], dtype=float)
    )
