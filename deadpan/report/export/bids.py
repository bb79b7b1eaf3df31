"""A behavioural dataset in the Brain Imaging Data Structure.

It is meant to be shared, so it leaves out what could identify a listener: free text, times and machines.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from deadpan import __version__
from deadpan.analysis.perception.exclusions import OF_LISTENER, STOCK_REASON
from deadpan.analysis.perception.responses import Responses
from deadpan.core.cells import each
from deadpan.core.tables import table_text
from deadpan.report.export.dictionary import UNITS, is_free_text, meaning
from deadpan.report.methods import methods_paragraph

_PRIVATE = ("time", "started", "station", "file", "row")
_BIDS_NAMES = {"condition": "trial_type", "rt_s": "response_time"}


def _labels(ids: Sequence[str]) -> dict[str, str]:
    """BIDS allows letters and digits only. If that makes two ids alike, all are numbered instead."""
    labels = [re.sub("[^A-Za-z0-9]", "", name) for name in ids]
    if len({label.casefold() for label in labels if label}) < len(ids):
        labels = [f"{place:03}" for place in range(1, len(ids) + 1)]
    return {name: f"sub-{label}" for name, label in zip(ids, labels, strict=True)}


def _shared(table: pd.DataFrame, responses: Responses) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The columns that may be shared, under their BIDS names, and their sidecar."""
    sidecar: dict[str, dict[str, Any]] = {
        name: {"Description": text} | ({"Units": UNITS[name]} if name in UNITS else {})
        for name in table.columns.difference(_PRIVATE, sort=False)
        if (text := meaning(name, responses)) and not is_free_text(name, responses)
    }
    for name in sidecar.keys() & responses.questions:
        if responses.questions[name].entry == "choice":
            sidecar[name]["Levels"] = {
                option.value: option.label for option in responses.questions[name].options
            }
    shared = table[list(sidecar)].copy()
    for name in shared.select_dtypes("string"):
        shared[name] = shared[name].str.replace(r"\s+", " ", regex=True).replace("", None)
    return shared.rename(columns=_BIDS_NAMES), {
        _BIDS_NAMES.get(name, name): about for name, about in sidecar.items()
    }


def _json(value: dict[str, Any]) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


def _discreet(table: pd.DataFrame) -> pd.DataFrame:
    """A reason for exclusion that deadpan did not word is free text too, and is about that person."""

    def public(reason: str) -> str:
        if not reason or STOCK_REASON.fullmatch(reason.removeprefix(OF_LISTENER)):
            return reason
        return OF_LISTENER * reason.startswith(OF_LISTENER) + "named by the experimenter"

    return table.assign(excluded=each(table["excluded"], public).astype("string"))


def bids_files(
    responses: Responses, tables: dict[str, pd.DataFrame], analysis: Sequence[str]
) -> dict[str, str]:
    """`tables` are the tidy ones, and `analysis` is as for `methods_paragraph`."""
    tables = {name: _discreet(table) for name, table in tables.items()}
    responses = replace(responses, every_trial=tables["trials"], every_listener=tables["listeners"])
    methods = methods_paragraph(responses, analysis)
    trials, trial_columns = _shared(tables["trials"], responses)
    listeners, listener_columns = _shared(tables["listeners"], responses)
    listeners = listeners[listeners["participant"].isin(trials["participant"])]
    labels, task = _labels(list(listeners["participant"])), responses.paradigm.replace("-", "")
    listeners.insert(0, "participant_id", listeners["participant"].map(labels))
    credit = responses.study.spec.credit if responses.study else None
    description = {
        "Name": responses.title + " (simulated listeners)" * ("simulated" in responses.kinds),
        "BIDSVersion": "1.10.0",
        "DatasetType": "raw",
        "GeneratedBy": [{"Name": "deadpan", "Version": __version__}],
    }
    files = {
        "dataset_description.json": _json(description),
        "README": "\n\n".join(filter(None, [responses.title, methods, credit])) + "\n",
        "participants.tsv": table_text(listeners, "\t", "n/a"),
        "participants.json": _json(listener_columns),
        f"task-{task}_beh.json": _json({"TaskName": task, **trial_columns}),
    }
    for participant, rows in trials.groupby("participant"):
        label = labels[str(participant)]
        files[f"{label}/beh/{label}_task-{task}_beh.tsv"] = table_text(rows, "\t", "n/a")
    return files
