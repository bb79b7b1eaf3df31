"""Responses that are ready to analyse, wherever they came from, with an account of what was left out."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pandas as pd

from deadpan.study.analysis_spec import AnalysisSpec
from deadpan.study.folder import Study
from deadpan.study.mapping import TableMapping
from deadpan.study.steps import Question

SIGNAL_FIRST = {"abx": ("b", "a"), "original": ("second", "first")}


def counted(counts: Mapping[str, int]) -> str:
    return "; ".join(f"{reason} ({count})" for reason, count in counts.items())


@dataclass(frozen=True, eq=False)
class Responses:
    """`every_trial` and `every_listener` have the column `excluded`, which is "" for those analysed.

    `study` is None for other software's tables, which have a `mapping` and `files` instead.
    """

    title: str
    paradigm: str
    every_trial: pd.DataFrame
    every_listener: pd.DataFrame
    conditions: list[str]
    spec: AnalysisSpec
    seed: int
    notes: list[str]
    study: Study | None = None
    mapping: TableMapping | None = None
    files: list[Path] = field(default_factory=list)
    questions: Mapping[str, Question] = field(default_factory=dict)
    not_trials: Mapping[str, int] = field(default_factory=dict)

    def __repr__(self) -> str:
        dropped = counted(dict(self.dropped.to_numpy())) or "none"
        size = f"{len(self.trials)} trials of {len(self.listeners)} listeners"
        return f"{self.title}: {size}. Dropped: {dropped}. {self.banner}".rstrip()

    @cached_property
    def trials(self) -> pd.DataFrame:
        """The analysed trials. `condition` is categorical, with the reference first."""
        kept = self.every_trial[self.every_trial["excluded"] == ""].drop(columns="excluded").infer_objects()
        present = list(kept["condition"].unique())
        order = [name for name in dict.fromkeys([*self.conditions, *present]) if name in present]
        return kept.assign(condition=pd.Categorical(kept["condition"], order)).reset_index(drop=True)

    @property
    def listeners(self) -> pd.DataFrame:
        return self.every_listener[self.every_listener["excluded"] == ""].drop(columns="excluded")

    @property
    def excluded(self) -> pd.DataFrame:
        out = self.every_listener.loc[
            self.every_listener["excluded"] != "", ["participant", "group", "excluded"]
        ]
        return out.rename(columns={"excluded": "reason"})

    @property
    def dropped(self) -> pd.DataFrame:
        """Every row that was read and not analysed, counted by reason."""
        reasons = self.every_trial["excluded"]
        counts = Counter(self.not_trials) + Counter(reasons[reasons != ""].value_counts().to_dict())
        return pd.DataFrame(counts.items(), columns=["reason", "rows"])

    @property
    def answers(self) -> tuple[str, str]:
        """The signal, and the other answer, of a task with two."""
        own = SIGNAL_FIRST.get(self.paradigm, ("different", "same"))
        signal, other = (
            self.mapping.answers if self.mapping and self.mapping.paradigm == self.paradigm else own
        )
        return signal, other

    @property
    def kinds(self) -> set[str]:
        return set(self.trials.get("kind", ()))

    @property
    def banner(self) -> str:
        """What a reader must know before taking any number for a real result."""
        pianists = bool(self.study and self.study.spec.simulated_performers)
        simulated = ["pianists"] * pianists + ["listeners"] * (self.kinds == {"simulated"})
        sentences = [f"The {' and the '.join(simulated)} in this report are simulated."] * bool(simulated)
        if len(self.kinds) > 1:
            sentences.append(f"On request, this report pools {' and '.join(sorted(self.kinds))} sessions.")
        return " ".join(sentences + ["These are pilot sessions."] * (self.kinds == {"pilot"}))
