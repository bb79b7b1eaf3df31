"""A methods paragraph that can go into a paper."""

from collections.abc import Sequence

import pandas as pd

from deadpan import __version__
from deadpan.analysis.perception.responses import Responses, counted
from deadpan.study.rows import UNKNOWN_GROUP

_TASKS = {
    "yes-no": "yes/no",
    "two-choice": "two-alternative forced-choice",
    "same-different": "same/different",
    "abx": "ABX",
    "oddity": "three-interval oddity",
    "original": "two-interval forced-choice",
    "similarity": "similarity-rating",
}


def _listeners(responses: Responses) -> list[str]:
    people, excluded = responses.listeners, responses.excluded
    groups = people["group"].value_counts().sort_index()
    details = [f"{count} {group}" for group, count in groups.items()] * (
        list(groups.index) != [UNKNOWN_GROUP]
    )
    ages = pd.to_numeric(people.get("age", pd.Series(dtype=float)), errors="coerce").dropna()
    if len(ages) > 1:
        details.append(f"mean age {ages.mean():.1f} years, SD {ages.std():.1f}")
    who = (
        f"{len(people)} {'simulated ' * (responses.kinds == {'simulated'})}listener{'s' * (len(people) > 1)}"
    )
    sentences = [f"We analysed the responses of {who}{' (' + ', '.join(details) + ')' if details else ''}."]
    for column, value, what in (
        ("front_end", "web", "took part online"),
        ("state", "unfinished", "did not finish"),
    ):
        if column in people and (count := (people[column] == value).sum()):
            sentences.append(f"Of these, {count} {what}.")
    if len(excluded):
        reasons = counted(excluded["reason"].value_counts().to_dict())
        sentences.append(f"We excluded {len(excluded)} more: {reasons}.")
    return sentences


def _trials(responses: Responses) -> list[str]:
    trials, every = responses.trials, responses.every_trial
    conditions, each = list(trials["condition"].cat.categories), trials["participant"].value_counts()
    own = str(each.min()) if each.nunique() == 1 else f"{each.min()} to {each.max()}"
    design = [f"{len(conditions)} conditions ({'; '.join(conditions)})"] * (len(conditions) > 1)
    if "excerpt" in trials:
        design.append(f"{(count := trials['excerpt'].nunique())} excerpt{'s' * (count > 1)}")
    task = f"The {_TASKS.get(responses.paradigm, responses.paradigm)} task"
    with_design = f", with {' and '.join(design)}," if design else ""
    sentences = [f"{task}{with_design} gave {len(trials)} trials for analysis, {own} per listener."]
    reasons = every.loc[every["participant"].isin(each.index) & (every["excluded"] != ""), "excluded"]
    if len(reasons):
        sentences.append(f"These trials were left out: {counted(reasons.value_counts().to_dict())}.")
    return sentences


def methods_paragraph(responses: Responses, analysis: Sequence[str]) -> str:
    banner = responses.banner.replace("this report", "this study")
    software = f"The analysis used deadpan {__version__}."
    return " ".join(filter(None, [banner, *_listeners(responses), *_trials(responses), *analysis, software]))
