"""Which listeners and trials stay out of the analysis, and why. The first reason that applies is given."""

import re
from dataclasses import dataclass

import pandas as pd

from deadpan.analysis.perception.thesis import GROUPS
from deadpan.core.seeds import stream
from deadpan.study.analysis_spec import ExcludeSpec
from deadpan.study.rows import UNKNOWN_GROUP

OF_LISTENER = "listener: "
# The reasons that are worded below. Any other is someone's free text.
STOCK_REASON = re.compile(
    r"training|catch trial|timed out|no response|(faster|slower) than [\d.e+-]+ s|interrupted|audio underrun"
    r"|failed the screening|catch accuracy below [\d.e-]+|did not finish|(no|fewer than \d+) usable trials"
    r"|in no group|drawn at random to balance the groups"
)


@dataclass(frozen=True, eq=False)
class Exclusions:
    """Both tables gain `excluded`: the reason, or "" for those who are analysed."""

    trials: pd.DataFrame
    listeners: pd.DataFrame
    notes: list[str]


def _values(table: pd.DataFrame, name: str) -> pd.Series:
    """A column as numbers, all NaN if it is absent, so that no comparison holds."""
    return table.reindex(columns=[name])[name].astype("Float64").astype(float)


def _mark(table: pd.DataFrame, rows: pd.Series, reason: str | pd.Series) -> None:
    table["excluded"] = table["excluded"].mask(rows & (table["excluded"] == ""), reason)


def _mark_trials(trials: pd.DataFrame, rules: ExcludeSpec) -> None:
    _mark(trials, _values(trials, "training") > 0, "training")
    _mark(trials, _values(trials, "catch") > 0, "catch trial")
    _mark(trials, _values(trials, "timed_out") > 0, "timed out")
    _mark(trials, trials["response"].fillna("") == "", "no response")
    if rules.rt_below_s:
        _mark(trials, _values(trials, "rt_s") < rules.rt_below_s, f"faster than {rules.rt_below_s:g} s")
    if rules.rt_above_s:
        _mark(trials, _values(trials, "rt_s") > rules.rt_above_s, f"slower than {rules.rt_above_s:g} s")
    if rules.interrupted:
        _mark(trials, _values(trials, "interrupted") > 0, "interrupted")
    if rules.underruns:
        _mark(trials, _values(trials, "underruns") > 0, "audio underrun")


def _mark_listeners(listeners: pd.DataFrame, left: pd.Series, rules: ExcludeSpec) -> None:
    named = listeners["participant"].map(rules.listeners)
    _mark(listeners, named.notna(), named)
    failed = _values(listeners, "screening_passed") == 0
    _mark(listeners, failed & (rules.failed_screening | (left == 0)), "failed the screening")
    if least := rules.catch_accuracy_below:
        _mark(listeners, _values(listeners, "catch_accuracy") < least, f"catch accuracy below {least:g}")
    if rules.unfinished and "state" in listeners:
        _mark(listeners, listeners["state"] == "unfinished", "did not finish")
    _mark(listeners, left == 0, "no usable trials")
    if rules.trials_below:
        _mark(listeners, left < rules.trials_below, f"fewer than {rules.trials_below} usable trials")


def _groups(listeners: pd.DataFrame) -> set[str]:
    present = set(listeners.loc[listeners["excluded"] == "", "group"]) - {UNKNOWN_GROUP, "neither"}
    return set(GROUPS) if set(GROUPS) <= present else present


def _balance(listeners: pd.DataFrame, seed: int) -> None:
    """As in section 6.2.6 of the thesis: drop those in no group, then thin the larger groups at random."""
    _mark(listeners, ~listeners["group"].isin(_groups(listeners)), "in no group")
    groups = listeners[listeners["excluded"] == ""].groupby("group")["participant"]
    for group, members in groups:
        spare = stream(seed, "balance", str(group)).permutation(sorted(members))[groups.size().min() :]
        _mark(listeners, listeners["participant"].isin(spare), "drawn at random to balance the groups")


def _notes(trials: pd.DataFrame, listeners: pd.DataFrame, rules: ExcludeSpec) -> list[str]:
    trials = trials[trials["response"].fillna("") != ""]
    needs = {
        "failed_screening": (listeners, "screening_passed"),
        "catch_accuracy_below": (listeners, "catch_accuracy"),
        "unfinished": (listeners, "state"),
        "rt_below_s": (trials, "rt_s"),
        "rt_above_s": (trials, "rt_s"),
        "interrupted": (trials, "interrupted"),
        "underruns": (trials, "underruns"),
    }
    notes = [
        f"The exclusion rule {rule} was not applied, as these data have no {column}."
        for rule, (table, column) in needs.items()
        if getattr(rules, rule) and (column not in table or table[column].isna().all())
    ]
    if rules.balance_groups and len(_groups(listeners)) < 2:
        notes.append("The exclusion rule balance_groups was not applied, as there are not two groups.")
    if failed := ((_values(listeners, "screening_passed") == 0) & (listeners["excluded"] == "")).sum():
        notes.append(f"Analysed although they failed the screening, as no rule excludes them: {failed}.")
    if "state" in listeners and (
        n := (listeners["state"].eq("unfinished") & listeners["excluded"].eq("")).sum()
    ):
        notes.append(f"Analysed although they did not finish, as no rule excludes them: {n}.")
    return notes


def exclude(trials: pd.DataFrame, listeners: pd.DataFrame, rules: ExcludeSpec, seed: int) -> Exclusions:
    """Training, catch and unanswered trials are always left out, and the rest by the declared rules."""
    trials, listeners = (
        table.assign(excluded=table["excluded"].fillna("") if "excluded" in table else "")
        for table in (trials, listeners)
    )
    _mark_trials(trials, rules)
    usable = trials.loc[trials["excluded"] == "", "participant"].value_counts()
    _mark_listeners(listeners, listeners["participant"].map(usable).fillna(0), rules)
    if rules.balance_groups and len(_groups(listeners)) > 1:
        _balance(listeners, seed)
    why = trials["participant"].map(listeners.set_index("participant")["excluded"])
    _mark(trials, why != "", OF_LISTENER + why)
    return Exclusions(trials, listeners, _notes(trials, listeners, rules))
