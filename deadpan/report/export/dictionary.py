"""The tidy tables, and what each of their columns means."""

import re

import pandas as pd

from deadpan.analysis.perception.responses import Responses
from deadpan.study.mapping import ROLES

_MEANINGS = {
    "participant": "The listener's id",
    "group": "The listener's group",
    "kind": "Whether the session was real, a pilot or simulated",
    "front_end": "What presented the session: lab, web or simulated",
    "build": "The id of the set of stimuli that was heard",
    "slot": "The number from which, with the study's seed, the order of trials follows",
    "block": "The block; 0 is training",
    "trial": "The trial's number",
    "training": "Whether it was a training trial",
    "catch": "Whether it was a catch trial, in which the listener was told what to answer",
    "excerpt": "The piece of music or other item",
    "condition": "The condition",
    "performer_#": "Who played sound #",
    "take_#": "The take from which sound # was made",
    "sound_#": "The hash that names sound # in the manifest",
    "correct_answer": "The right answer; empty if the task has none",
    "response": "The listener's answer; empty if none was given",
    "correct": "Whether the response was the right answer; empty if there was none",
    "rt_s": "The response time",
    "confidence": "How sure the listener was; 1 is least sure",
    "timed_out": "Whether the time limit passed without a response",
    "replays": "How often the listener asked to hear the trial again",
    "underruns": "How often the audio device ran out of samples during the trial",
    "interrupted": "Whether the trial was broken off and played again",
    "time": "When the answer was given (ISO 8601)",
    "excluded": "Why the row is not analysed; empty if it is",
    "file": "The table that the row was read from",
    "row": "The row of that table",
    "station": "The machine that ran the session",
    "state": "Whether the session was finished, unfinished or ended by the screening",
    "started": "When the session began (ISO 8601)",
    "level_db_spl": "The calibrated level of the sounds",
    "screening_passed": "Whether the headphone screening was passed; empty if there was none",
    "catch_accuracy": "The share of catch trials answered as instructed",
}
UNITS = {"rt_s": "s", "level_db_spl": "dB SPL", "age": "year"}
_MOST_LEVELS = 12


def tidy_tables(responses: Responses) -> dict[str, pd.DataFrame]:
    """Every trial and listener, with the reason for any exclusion."""
    listeners = responses.every_listener
    numeric = [name for name, question in responses.questions.items() if question.entry == "number"]
    listeners = listeners.assign(
        **{name: pd.to_numeric(listeners[name]) for name in numeric if name in listeners}
    )
    trials = responses.every_trial.convert_dtypes()
    trials["correct"] = trials["correct"].mask(trials["response"].isna())
    return {"trials": trials, "listeners": listeners.convert_dtypes()}


def meaning(column: str, responses: Responses) -> str | None:
    """None for a column that was only carried over from other software's table."""
    if not responses.study and column not in (*ROLES, "file", "row", "catch_accuracy"):
        return None
    if column in responses.questions:
        return "The answer to: " + " ".join(responses.questions[column].text.split())
    if responses.study and column.endswith("_score"):
        return f"The score of the form {column.removesuffix('_score')}"
    if (numbered := re.fullmatch(r"(\w+_)(\d)", column)) and f"{numbered[1]}#" in _MEANINGS:
        return _MEANINGS[f"{numbered[1]}#"].replace("#", numbered[2])
    return _MEANINGS.get(column)


def is_free_text(column: str, responses: Responses) -> bool:
    return column in responses.questions and responses.questions[column].entry == "text"


def data_dictionary(tables: dict[str, pd.DataFrame], responses: Responses) -> pd.DataFrame:
    rows = []
    for name, table in tables.items():
        for column, cells in table.items():
            kind = {"b": "boolean", "i": "integer", "f": "number"}.get(cells.dtype.kind, "text")
            levels = sorted(set(cells.dropna().unique()) - {""}) if kind == "text" else []
            if kind in ("integer", "number") and cells.notna().any():
                values = f"{cells.min():.10g} to {cells.max():.10g}"
            else:
                values = "; ".join(levels) * (
                    len(levels) <= _MOST_LEVELS and not is_free_text(column, responses)
                )
            rows.append(
                {
                    "table": f"{name}.csv",
                    "column": column,
                    "type": kind,
                    "unit": UNITS.get(column, ""),
                    "values": values,
                    "empty": int((cells.isna() | cells.isin([""])).sum()),
                    "meaning": meaning(column, responses) or "As in the source table",
                }
            )
    return pd.DataFrame(rows)
