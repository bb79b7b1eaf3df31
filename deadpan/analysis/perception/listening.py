"""Everything that is computed from the responses of a task with two answers."""

from dataclasses import dataclass
from typing import Any, cast

import pandas as pd

from deadpan.analysis.perception.counts import sdt_table
from deadpan.analysis.perception.measures import Task
from deadpan.analysis.perception.responses import Responses
from deadpan.analysis.perception.roc import Roc, roc
from deadpan.analysis.perception.sensitivity import Sensitivity, estimate_sensitivity
from deadpan.analysis.perception.thesis import ThesisAnalysis, thesis_analysis


@dataclass(frozen=True, eq=False)
class ListeningResults:
    """`roc` needs confidence ratings, and `thesis` a same/different task."""

    trials: pd.DataFrame
    sensitivity: Sensitivity
    sdt: dict[str, pd.DataFrame]
    roc: Roc | None
    thesis: ThesisAnalysis | None

    def __repr__(self) -> str:
        return repr(self.sensitivity)

    def to_dict(self) -> dict[str, Any]:
        model = self.sensitivity
        return {
            "signal": model.signal,
            "model": model.fit.to_dict(),
            "model_notes": model.notes,
            "conditions": model.conditions,
            "contrasts": model.contrasts,
            "margin": model.margin,
            "groups": model.groups,
            "group_contrasts": model.group_contrasts,
            "listener_estimates": model.listeners,
            "comparison": model.comparison,
            "sdt": self.sdt,
            "roc": self.roc and vars(self.roc),
            "thesis": self.thesis
            and {key: item for key, item in vars(self.thesis).items() if key != "models"},
        }


def analyze_listening(responses: Responses) -> ListeningResults:
    trials, spec, task, signal = (
        responses.trials,
        responses.spec,
        cast(Task, responses.paradigm),
        responses.answers[0],
    )
    sensitivity = estimate_sensitivity(
        trials,
        signal=signal,
        task=task,
        contrasts=spec.contrasts,
        margin=spec.margin,
        bootstrap=spec.bootstrap,
        seed=responses.seed,
    )
    levels = {
        "pooled": [],
        "conditions": ["condition"],
        "listeners": ["participant", "group"],
        "listeners_by_condition": ["participant", "condition"],
    } | ({"excerpts": ["excerpt"]} if "excerpt" in trials else {})
    return ListeningResults(
        trials,
        sensitivity,
        {name: sdt_table(trials, by, signal=signal, task=task) for name, by in levels.items()},
        roc(trials, signal),
        thesis_analysis(trials, responses.listeners) if task == "same-different" else None,
    )
