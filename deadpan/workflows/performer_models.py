"""Cross-validating models of performers: the next beat, and the bar at a marking."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, get_args

import pandas as pd

from deadpan.analysis.production.performers.data import Take
from deadpan.analysis.production.performers.experiments import (
    MODELS,
    Grid,
    Plan,
    Prediction,
    eligible,
    error_table,
    predict,
)
from deadpan.analysis.production.performers.folds import FEWEST, SETTINGS, Setting
from deadpan.analysis.production.performers.marking_features import Split
from deadpan.analysis.production.performers.mazurkas import NOT_IN_SEQUENCES
from deadpan.analysis.production.performers.statistics import between_settings, comparisons, summarise
from deadpan.analysis.production.targets import TARGETS, Target
from deadpan.core.errors import DeadpanError, suggest
from deadpan.core.files import StrPath
from deadpan.report.page import write_page
from deadpan.report.performer_models import TITLES, model_sections
from deadpan.workflows.performer_takes import Material, material


@dataclass(frozen=True, eq=False)
class ModelResults:
    """`summary` has a row for each model and feature set, and `errors` one for each take under each."""

    summary: pd.DataFrame
    errors: pd.DataFrame
    comparisons: pd.DataFrame
    predictions: list[Prediction]
    remarks: list[str]
    report: Path

    @property
    def mse(self) -> float | None:
        """The mean error, where one model ran on one setting and target."""
        headline = self.summary.loc[self.summary["headline"], "mse"]
        return float(headline.iloc[0]) if len(headline) == 1 else None


def choices(what: str, chosen: str | None, known: Sequence[Any]) -> Sequence[Any]:
    """The one chosen, or all."""
    if chosen and chosen not in known:
        raise DeadpanError(f"There is no {what} '{chosen}'. {suggest(chosen, known)}")
    return [chosen] if chosen else known


def needs(setting: Setting, target: Target, marked: bool) -> str:
    company = (
        f"a piece played by {FEWEST} performers"
        if setting == "score"
        else f"{FEWEST} pieces by one performer"
    )
    kind = "tempo" if target == "tempo" else "dynamic"
    have = f"{target} values" + (f" and {kind} markings (in the score, or from --markings)" if marked else "")
    return f"A {setting}-based model of {target} needs {company}, with {have}."


def _left_out(takes: Sequence[Take], kept: Sequence[Take]) -> str:
    names, pieces = {take.name for take in kept}, {take.piece.name for take in kept}
    lost = [take for take in takes if take.name not in names]
    named = list(dict.fromkeys(t.name if t.piece.name in pieces else f"all of {t.piece.name}" for t in lost))
    listed = f": {', '.join(named[:10])}{' and more' * (len(named) > 10)}" if kept else ""
    return f"{len(lost)} of {len(takes)} takes are left out{listed}."


def run_experiments(
    found: Material,
    plan: Plan,
    output: Path,
    model: str | None,
    setting: Setting | None,
    target: Target | None,
) -> ModelResults:
    choices("grid", plan.grid, get_args(Grid))
    choices("split", plan.split, get_args(Split))
    models = choices(
        "model", model, [name for name in MODELS[plan.task] if (name, plan.split) != ("best", "thesis")]
    )
    predictions: list[Prediction] = []
    remarks = []
    for where, what in product(choices("setting", setting, SETTINGS), choices("target", target, TARGETS)):
        takes = eligible(found.takes, where, what, plan.task)
        if len(takes) < len(found.takes):
            remarks.append(f"{needs(where, what, plan.task == 'markings')} {_left_out(found.takes, takes)}")
        for name in models if takes else ():
            predictions += predict(takes, where, what, name, plan)
    if not predictions:
        raise DeadpanError("\n  ".join(["There is too little to predict from.", *remarks]))
    errors = error_table(predictions)
    summary, tests = summarise(errors), comparisons(errors, plan.task)
    report = write_page(
        output / "report.html",
        TITLES[plan.task],
        model_sections(plan, predictions, errors, summary, tests, between_settings(errors), remarks),
        subtitle=found.credit,
        banner="The performers are simulated." if found.simulated else "",
    )
    return ModelResults(summary, errors, tests, predictions, remarks, report)


def model_sequence(
    source: StrPath | None = None,
    *,
    data: StrPath | None = None,
    markings: StrPath | None = None,
    pieces: Sequence[str] = (),
    model: str | None = None,
    setting: Setting | None = None,
    target: Target | None = None,
    grid: Grid = "default",
    seed: int = 0,
    output: StrPath = "sequence-models",
) -> ModelResults:
    """Predict each beat from those before it, and write `output/report.html`.

    `source` is a study folder or a table of beats; a table of `markings` replaces those of its scores.
    Without a source the takes are MazurkaBL's, of which `data` is a local copy. `model`, `setting` and `target`
    default to all. Finished fits are kept in `output/cache`.
    """
    found = material(source, data, markings, pieces, without=NOT_IN_SEQUENCES)
    plan = Plan("sequence", Path(output, "cache"), grid, seed=seed)
    return run_experiments(found, plan, Path(output), model, setting, target)


def model_markings(
    source: StrPath | None = None,
    *,
    data: StrPath | None = None,
    markings: StrPath | None = None,
    pieces: Sequence[str] = (),
    model: str | None = None,
    setting: Setting | None = None,
    target: Target | None = None,
    grid: Grid = "default",
    split: Split = "whole",
    seed: int = 0,
    output: StrPath = "marking-models",
) -> ModelResults:
    """Predict the bar at each marking. The arguments are those of `model_sequence`.

    With `split="thesis"`, models learn from one half of the markings and are tested on the other.
    """
    found = material(source, data, markings, pieces)
    plan = Plan("markings", Path(output, "cache"), grid, split, seed)
    return run_experiments(found, plan, Path(output), model, setting, target)
