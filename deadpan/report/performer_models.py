"""The report of `deadpan model sequence` and `deadpan model markings`."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from deadpan.analysis.production.performers.experiments import HEADLINE, Plan, Prediction
from deadpan.report import performer_figures as figures
from deadpan.report.page import Block, Section, Table, Text

TITLES = {"sequence": "Predicting the next beat", "markings": "Predicting the bar at a marking"}
_DIGITS = 5
_INTERVAL = {"low": "95% from", "high": "to"}
_FEATURES = {
    "sequence": "Features: own is the predicted curve's earlier beats, other those of the other curve (loudness "
    "for tempo, and tempo for loudness), metre the place in the bar, and rhythm the melody's onsets in the beat.",
    "markings": "Features: B is the score's markings alone, L adds the loudness of the two bars before, T their "
    "tempo, and A both.",
}
_MODELS = {
    "persistence": "persistence repeats the last beat",
    "lstm": "lstm is a recurrent network",
    "mlp": "mlp is a multilayer perceptron",
    "rf": "rf is a random forest",
    "knn": "knn is the nearest neighbours",
    "best": "best is a Gaussian process corrected by small networks, and sees any notes and all earlier beats",
}
_METHOD = (
    "Tempo is the beat period. Each take's curves are divided by their maxima, its mean squared error (MSE) is "
    "taken, and the takes' errors are averaged. A score-based model learns from other performers; a "
    "performer-based model from the same performer's other pieces. No model sees the take that it is tested on, "
    "in training or in choosing its settings. Intervals resample both pieces and performers. The tests use one "
    "mean for each performer or piece, so they generalise over that alone; where a test and an interval "
    "disagree, trust the interval. Holm's correction is within each table."
)


def _findings(summary: pd.DataFrame) -> Iterator[Text]:
    for (setting, target), part in summary.groupby(["setting", "target"], sort=False):
        top = part.loc[part["mse"].idxmin()]
        features = "" if top["model"] in ("best", "persistence") else f" with {top['features']}"
        mse, low, high = (
            np.format_float_positional(top[name], 3, fractional=False, trim="-")
            for name in ("mse", "low", "high")
        )
        yield Text(
            f"{setting.capitalize()}-based {target}: the least error is {mse} ({low} to {high}), from the model '{top['model']}'{features}.",
            "finding",
        )


def _tests(name: str, tests: pd.DataFrame, anova: bool) -> Iterator[Table]:
    headings = {"first": "first", "second": "second", "difference": "second − first", **_INTERVAL}
    headings |= {"p_anova": "ANOVA p"} if anova else {}
    headings |= {"p_wilcoxon": "paired Wilcoxon p", "p_holm": "after Holm"}
    for family, part in tests.groupby("family", sort=False):
        what = "the models" if family == "models" else f"the features of {family}"
        caption = (
            f"Differences in MSE between {what}, tested over {part['units'].max()} {part['unit'].iloc[0]}s"
        )
        yield Table(f"{name}-tests-{family}", caption, part, headings, digits=_DIGITS)


def _markings(predictions: Sequence[Prediction]) -> Table:
    table = pd.DataFrame(
        {"piece": piece.name, "beat": event + 1, "marking": marking, "target": kind}
        for piece, target in dict.fromkeys((p.take.piece, p.target) for p in predictions)
        for event, marking, kind in piece.markings.itertuples(index=False)
        if kind == target
    )
    return Table("markings", "The markings, with beats counted from the first as played", table)


def _experiment(
    plan: Plan,
    predictions: Sequence[Prediction],
    errors: pd.DataFrame,
    summary: pd.DataFrame,
    tests: pd.DataFrame,
) -> Section:
    setting, target = predictions[0].setting, predictions[0].target
    name, is_sequence = f"{setting}-{target}", plan.task == "sequence"
    headings = {"model": "model", "features": "features", "takes": "takes", "mse": "MSE", **_INTERVAL}
    blocks: list[Block] = [Table(name, "Mean errors", summary, headings, digits=_DIGITS)]
    if not is_sequence and len(grid := summary[summary["model"] != "best"]):
        wide = grid.pivot_table("mse", "features", "model", sort=False)
        wide.loc["mean"] = wide.mean()
        blocks.insert(0, Table(f"{name}-sets", "MSE by feature set", wide.reset_index(), digits=4))
    is_lstm = errors["model"] == "lstm"
    lines = errors.assign(label=errors["model"].mask(is_lstm, errors["features"]))
    blocks.append(
        figures.by_performer(name, lines[is_lstm | (errors["features"] == errors["model"].map(HEADLINE))])
    )
    if len(tests):
        blocks += _tests(
            name, tests[(tests["setting"] == setting) & (tests["target"] == target)], is_sequence
        )
    if is_sequence:
        headline = [p for p in predictions if HEADLINE[p.model] == p.features]
        drawn = [p for p in headline if p.model != "persistence"] or headline
        blocks += [
            figures.curves(name, drawn),
            figures.density(name, [p for p in drawn if p.model == drawn[0].model]),
        ]
    return Section(f"{setting.capitalize()}-based {target}", blocks)


def model_sections(
    plan: Plan,
    predictions: Sequence[Prediction],
    errors: pd.DataFrame,
    summary: pd.DataFrame,
    tests: pd.DataFrame,
    settings: pd.DataFrame,
    remarks: Sequence[str],
) -> list[Section]:
    headings = {name: name for name in ("setting", "target", "model", "features")} | {
        "mse": "MSE",
        **_INTERVAL,
    }
    first: list[Block] = [
        *_findings(summary),
        *(Text(remark, "note") for remark in remarks),
        Table("summary", "Each model's error", summary[summary["headline"]], headings, digits=_DIGITS),
        Text(f"Models: {'; '.join(_MODELS[model] for model in summary['model'].unique())}.", "note"),
        *([Text(_FEATURES[plan.task], "note")] * bool((summary["model"] != "best").any())),
    ]
    if len(settings):
        shown = {"target": "target", "model": "model", "difference": "score − performer", **_INTERVAL}
        caption = "Does the piece predict better than the performer? Below 0, it does"
        first.append(
            Table("settings", caption, settings, shown | {"p_wilcoxon": "paired Wilcoxon p"}, digits=_DIGITS)
        )
    sections = [Section("Findings", first)]
    for key, part in errors.groupby(["setting", "target"], sort=False):
        own = [p for p in predictions if (p.setting, p.target) == key]
        rows = summary[(summary["setting"] == key[0]) & (summary["target"] == key[1])]
        sections.append(_experiment(plan, own, part, rows, tests))
    choices = f"Grid: {plan.grid}. Seed: {plan.seed}."
    if plan.split == "thesis":
        choices += (
            " Models learn from one half of the markings, and are tested on a quarter from the other half."
        )
    method: list[Block] = [
        Text(_METHOD),
        Text(choices),
        Table("errors", "Each take's error", errors, digits=_DIGITS),
    ]
    if plan.task == "markings":
        method.append(_markings(predictions))
    return [*sections, Section("Method", method)]
