"""The report of a listening study: the default analysis first, then the thesis's own."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Canvas

from deadpan.analysis.perception.listening import ListeningResults, analyze_trials
from deadpan.analysis.perception.responses import Responses
from deadpan.analysis.perception.sensitivity import Sensitivity
from deadpan.analysis.perception.thesis import ThesisAnalysis
from deadpan.report.findings import caveats, findings
from deadpan.report.page import Block, Figure, Section, Table, Text, number
from deadpan.report.part import Part
from deadpan.report.plotting import COLOURS, GREY, figure

MEASURES = {
    "dprime_yesno": "yes/no d′",
    "dprime_sd_differencing": "differencing d′",
    "dprime_sd_independent": "independent-observation d′",
    "c": "criterion c",
}
_ESTIMATES = {"estimate": "estimate", "lower": "95% from", "upper": "to", "df": "df", "p_holm": "p (Holm)"}
_COUNTED = {
    "hit_rate": "hit rate",
    "fa_rate": "false-alarm rate",
    **MEASURES,
    "beta": "β (signal: different)",
}


def _estimates_figure(conditions: pd.DataFrame) -> Figure:
    def draw(canvas: Canvas) -> None:
        panels = {"dprime_yesno": "", "dprime_sd_differencing": "", "c": " (+ leans to “same”)"}
        for axes, (measure, hint) in zip(canvas.subplots(1, 3, sharey=True), panels.items(), strict=True):
            rows = conditions[conditions["measure"] == measure]
            places = -np.arange(len(rows))
            axes.axvline(0, color=GREY, linewidth=0.8)
            axes.hlines(places, rows["lower"], rows["upper"], color=COLOURS[0], linewidth=2)
            axes.plot(rows["estimate"], places, "o", color=COLOURS[0], markersize=7)
            axes.set_yticks(places, rows["condition"])
            axes.set(xlabel=MEASURES[measure] + hint, ylim=(0.5 - len(rows), 0.5))

    caption = "Sensitivity and bias of a typical listener in each condition, with 95% intervals."
    return figure("sensitivity", caption, draw, (9, 1.1 + 0.42 * conditions["condition"].nunique()))


def _listeners_figure(listeners: pd.DataFrame) -> Figure:
    def draw(canvas: Canvas) -> None:
        axes = canvas.subplots()
        axes.axhline(0, color=GREY, linewidth=0.8)
        axes.axvline(0, color=GREY, linewidth=0.8)
        for (group, rows), marker in zip(listeners.groupby("group"), "osD^v" * 20, strict=False):
            axes.scatter(rows["c"], rows["dprime_yesno"], label=group, alpha=0.7, marker=marker)
        axes.set(xlabel="criterion c (above 0 leans to “same”)", ylabel="yes/no d′")
        canvas.legend(loc="outside right upper")

    return figure("listeners", "Each listener, over all conditions.", draw, (7, 3.4))


def _model(sensitivity: Sensitivity) -> Section:
    fit = sensitivity.fit
    spread = pd.DataFrame(
        [
            (term.group, "sensitivity" if name == "signal" else "bias", sd)
            for term in fit.random_effects
            for name, sd in term.sd.items()
        ],
        columns=["varies_over", "quantity", "sd"],
    )
    method = (
        "These results come from one probit mixed model of the response, which separates sensitivity from a "
        "leaning towards one answer. Tests and intervals use t with Satterthwaite's degrees of freedom, and "
        "p is corrected by Holm's method over the conditions. Yes/no d′ moves with bias in this task, so a "
        "change of sensitivity is claimed only where the differencing d′ shows it too."
    )
    singular = "Some variation is estimated at zero (a singular fit), which is usual with few excerpts."
    return Section(
        "The model",
        [
            Text(method),
            Text(fit.formula, "code"),
            Table(
                "conditions",
                "Each condition",
                sensitivity.conditions,
                {"condition": "condition", "measure": "measure", **_ESTIMATES},
                MEASURES,
            ),
            Table(
                "contrasts",
                "Planned contrasts: each condition minus the reference",
                sensitivity.contrasts,
                {
                    "condition": "condition",
                    "reference": "reference",
                    "measure": "measure",
                    **_ESTIMATES,
                    "claimed": "claimed",
                },
                MEASURES,
            ),
            Table("variation", "Variation between listeners and items", spread),
            *[Text(singular, "note")] * fit.singular,
        ],
    )


def _counts(results: ListeningResults) -> Section:
    tables = results.sdt
    method = (
        "Signal detection straight from the counts, with 0.5 added to each (the log-linear correction). A hit "
        "is “different” to a different pair. Pooling over listeners who differ in bias lowers d′ a little."
    )
    return Section(
        "Counts",
        [
            Text(method),
            Table("sdt-pooled", "Pooled", tables["pooled"], _COUNTED),
            Table(
                "sdt-conditions", "By condition", tables["conditions"], {"condition": "condition", **_COUNTED}
            ),
            _listeners_figure(tables["listeners"]),
            Table(
                "sdt-listeners",
                "By listener",
                tables["listeners"],
                {"participant": "listener", "group": "group", **_COUNTED},
            ),
        ],
    )


def _thesis(thesis: ThesisAnalysis, reference: str) -> Section:
    method = (
        "The analysis of Vaquero Patricio (2019, section 6.3) on the same responses, for comparison. It models "
        "accuracy with random intercepts only, so it reads a shift of bias as an interaction and gives p values "
        f"that are too small. Each condition is set against {reference}, and estimates are log odds."
    )
    pooled = (
        f"Pooled yes/no d′ is {number(thesis.dprime)} and β is {number(thesis.beta)}. Here, as in the thesis, "
        "the signal is “same”, so β below 1 leans to “same”."
    )
    left_out = f"Left out here, as neither musicians nor non-musicians: {thesis.left_out} of the listeners."
    return Section(
        "The thesis's analysis",
        [
            Text(method),
            Text(pooled),
            *[Text(note, "note") for note in [left_out] * bool(thesis.left_out) + thesis.notes],
            Table("thesis-6.3", "Table 6.3: the listeners", thesis.demographics, digits=1),
            Table("thesis-6.4", "Table 6.4: accuracy on all pairs", thesis.model, digits=3),
            Table(
                "thesis-6.5", "Table 6.5: accuracy on same and on different pairs", thesis.subsets, digits=3
            ),
            Table("thesis-aic", "Models compared by AIC, best first", thesis.aic, digits=1),
        ],
    )


def listening_sections(results: ListeningResults) -> list[Section]:
    sensitivity = results.sensitivity
    heard: list[Block] = [
        *(Text(sentence, "finding") for sentence in findings(sensitivity)),
        _estimates_figure(sensitivity.conditions),
        Text(" ".join(caveats(sensitivity)), "note"),
    ]
    return [
        Section("What listeners heard", heard),
        _model(sensitivity),
        _counts(results),
        _thesis(results.thesis, results.trials["condition"].cat.categories[0]),
    ]


def listening_part(responses: Responses) -> Part:
    results = analyze_trials(responses.trials, responses.listeners, responses.conditions)
    return Part(
        lambda: listening_sections(results), findings(results.sensitivity), results.to_dict(), results=results
    )
