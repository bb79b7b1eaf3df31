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
from deadpan.analysis.perception.responses import Responses
from deadpan.core.tables import table_text
from deadpan.report.export.dictionary import UNITS, is_free_text, meaning, tidy_tables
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


def _discreet(responses: Responses) -> Responses:
    """The reason for excluding one listener is free text too, and is about that person."""
    people, trials = responses.every_listener, responses.every_trial
    named, reason = list(responses.spec.exclude.listeners), "named by the experimenter"
    personal = [f"listener: {text}" for text in responses.spec.exclude.listeners.values()]
    return replace(
        responses,
        every_listener=people.assign(
            excluded=people["excluded"].mask(people["participant"].isin(named), reason)
        ),
        every_trial=trials.assign(
            excluded=trials["excluded"].mask(trials["excluded"].isin(personal), f"listener: {reason}")
        ),
    )


def bids_files(responses: Responses, analysis: Sequence[str]) -> dict[str, str]:
    """`analysis` is as for `methods_paragraph`."""
    responses = _discreet(responses)
    tables, methods = tidy_tables(responses), methods_paragraph(responses, analysis)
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
