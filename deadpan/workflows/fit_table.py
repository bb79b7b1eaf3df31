"""The table that a formula is fitted to: from a study, from mapped responses or from plain tables."""

from collections.abc import Collection, Sequence
from typing import Any

import pandas as pd

from deadpan.analysis.perception.foreign.files import Source, stack_cells
from deadpan.analysis.perception.foreign.own import is_export
from deadpan.analysis.perception.foreign.rows import LABELS, verbatim
from deadpan.analysis.perception.responses import Responses
from deadpan.core.cells import MISSING
from deadpan.core.tables import frame_cells, typed_table
from deadpan.study.mapping import ROLES, read_mapping
from deadpan.workflows.responses import is_study, load_responses

_PLAIN_OPTIONS = ("keep", "drop", "sheet")


def _trials(responses: Responses, names: Sequence[str], text: Collection[str]) -> pd.DataFrame:
    trials, people, signal = (
        responses.trials,
        responses.listeners.set_index("participant"),
        responses.answers[0],
    )
    trials = trials.join(people.drop(columns=trials.columns, errors="ignore"), on="participant")
    if (trials["correct_answer"] == signal).any():
        trials["signal"] = (trials["correct_answer"] == signal) - 0.5
        trials["said_signal"] = (trials["response"] == signal).astype(int)
    literal = [
        name for name, q in responses.questions.items() if any(o.value in MISSING - {""} for o in q.options)
    ]
    # Form answers, ratings and the columns of source tables are still text.
    untyped = trials.select_dtypes(["object", "string"]).drop(
        columns=[*ROLES.keys() - {"response"}, *literal], errors="ignore"
    )
    done = set(trials.columns.difference(untyped.columns))
    typed = typed_table(frame_cells(untyped), "The analysed trials", set(names) - done, set(text) - done)
    table = trials.drop(columns=untyped.columns).join(typed)
    table.attrs = {
        "dropped": dict(responses.dropped.to_numpy()),
        "notes": [responses.banner, *responses.notes],
    }
    return table


def fit_table(
    sources: Sequence[Source], names: Sequence[str], text: Collection[str] = (), **options: Any
) -> pd.DataFrame:
    """`names` and `text` are as for `read_table`, and `options` as for `load_responses`.

    A study, or tables with a mapping, give the analysed trials with their listeners' columns, `signal` (±0.5)
    and `said_signal`. Other tables are stacked as they are. `attrs` has the `dropped` rows, and may have `notes`.
    """
    given = {key: value for key, value in options.items() if value}
    if any(map(is_study, sources)) or given.keys() - _PLAIN_OPTIONS:
        return _trials(load_responses(*sources, **given), names, text)
    if len(sources) == 1 and isinstance(sources[0], pd.DataFrame) and not given:
        return sources[0]
    cells = stack_cells(sources, read_mapping(None, given), [*names, *text])
    one = len(sources) == 1 and not isinstance(sources[0], pd.DataFrame)
    exact = cells.columns.intersection(LABELS if is_export(cells) else [])
    table = typed_table(cells.drop(columns=exact), sources[0] if one else "The tables", names, text)
    return table.assign(**{name: verbatim(cells[name]).to_numpy() for name in exact})
