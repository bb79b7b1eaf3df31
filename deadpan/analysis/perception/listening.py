"""Everything that is computed from a study's responses."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from deadpan.analysis.perception.counts import sdt_table
from deadpan.analysis.perception.sensitivity import Sensitivity, estimate_sensitivity
from deadpan.analysis.perception.thesis import ThesisAnalysis, thesis_analysis


@dataclass(frozen=True, eq=False)
class ListeningResults:
    trials: pd.DataFrame
    listeners: pd.DataFrame
    sensitivity: Sensitivity
    sdt: dict[str, pd.DataFrame]
    thesis: ThesisAnalysis

    def to_dict(self) -> dict[str, Any]:
        return {
            "listeners": self.trials["participant"].nunique(),
            "trials": len(self.trials),
            "model": self.sensitivity.fit.to_dict(),
            "conditions": self.sensitivity.conditions,
            "contrasts": self.sensitivity.contrasts,
            "sdt": self.sdt,
            "thesis": vars(self.thesis),
        }


def analyze_trials(trials: pd.DataFrame, listeners: pd.DataFrame, conditions: list[str]) -> ListeningResults:
    """`conditions` gives their order; the first is the reference."""
    present = list(trials["condition"].unique())
    order = [name for name in dict.fromkeys([*conditions, *present]) if name in present]
    trials = trials.assign(condition=pd.Categorical(trials["condition"], order))
    sensitivity = estimate_sensitivity(trials)
    levels = {"pooled": [], "conditions": ["condition"], "listeners": ["participant", "group"]}
    counted = {name: sdt_table(trials, by) for name, by in levels.items()}
    return ListeningResults(trials, listeners, sensitivity, counted, thesis_analysis(trials, listeners))
