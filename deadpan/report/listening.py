"""The report of a task with two answers: the default analysis first, then the thesis's own."""

import numpy as np
import pandas as pd

from deadpan.analysis.perception.listening import ListeningResults, analyze_listening
from deadpan.analysis.perception.responses import Responses
from deadpan.analysis.perception.roc import Roc
from deadpan.analysis.perception.sensitivity import Sensitivity
from deadpan.analysis.perception.thesis import ThesisAnalysis
from deadpan.report.findings import MEASURES, caveats, findings
from deadpan.report.listening_figures import estimates_figure, listeners_figure, roc_figure, shrinkage_figure
from deadpan.report.page import Block, Section, Table, Text, number
from deadpan.report.part import Part

_HEADINGS = {
    "participant": "listener",
    "front_end": "front end",
    **{name: name for name in ("group", "excerpt", "condition", "reference", "measure", "estimate")},
    "lower": "95% from",
    "upper": "to",
    "boot_lower": "bootstrap from",
    "boot_upper": "to",
    "df": "df",
    "p_holm": "p (Holm)",
    "claimed": "claimed",
    "p_equivalence": "p (equivalence)",
    "hit_rate": "hit rate",
    "fa_rate": "false-alarm rate",
    **MEASURES,
    "beta": "β",
}


def estimates_table(name: str, caption: str, frame: pd.DataFrame) -> Table:
    if "df" in frame:  # with no variance to estimate, the test is a z test
        frame = frame.assign(df=frame["df"].mask(frame["df"] > 1e9, np.inf))
    return Table(
        name,
        caption,
        frame,
        {column: text for column, text in _HEADINGS.items() if column in frame},
        MEASURES,
    )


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
        "p is corrected by Holm's method over the conditions. A small p of equivalence shows that a d′ or a "
        f"difference lies within ±{sensitivity.margin:g}."
    )
    both_scales = (
        " Yes/no d′ moves with bias in this task, so a change of sensitivity is claimed only where the "
        "differencing d′ shows it too."
    )
    tables = [
        estimates_table("conditions", "Each condition", sensitivity.conditions),
        estimates_table(
            "contrasts",
            "Planned contrasts: each condition minus the reference, or as declared",
            sensitivity.contrasts,
        ),
        Table(
            "comparison",
            "Simpler models by AIC, each with a likelihood-ratio test against the full one",
            sensitivity.comparison,
            digits=1,
        ),
        Table("variation", "Variation between listeners and items", spread),
    ]
    blocks: list[Block] = [
        Text(method + both_scales * (sensitivity.task == "same-different")),
        Text(fit.formula, "code"),
        *(table for table in tables if len(table.frame)),
        *(Text(note, "note") for note in sensitivity.notes),
    ]
    return Section("The model", blocks)


def _groups(sensitivity: Sensitivity, other: str) -> Section:
    caption = "Sensitivity and bias of each group of listeners, with 95% intervals."
    blocks: list[Block] = [
        estimates_figure("groups", caption, sensitivity.groups, other),
        estimates_table(
            "group-contrasts",
            "Each group minus the reference, averaged over the conditions",
            sensitivity.group_contrasts,
        ),
        estimates_table("groups", "Each group and condition", sensitivity.groups),
    ]
    return Section("Groups", blocks)


def _listeners(results: ListeningResults, other: str) -> Section:
    shrunken, counted, measure = results.sensitivity.listeners, results.sdt, results.sensitivity.measures[0]
    blocks: list[Block] = [
        shrinkage_figure(shrunken, counted["listeners_by_condition"], measure),
        listeners_figure(counted["listeners"], measure, other),
        estimates_table("listener-estimates", "From the model, with shrinkage", shrunken),
        estimates_table("sdt-listeners", "From the counts", counted["listeners"]),
        estimates_table(
            "sdt-listeners-by-condition", "From the counts, by condition", counted["listeners_by_condition"]
        ),
    ]
    return Section("Each listener", blocks)


def _confidence(roc: Roc) -> Section:
    method = (
        "Each point counts the answers at least that sure of the signal. The area under the curve is 0.5 at "
        "chance, assumes no model, and is a little low where few levels are used. "
    ) + (
        "As the two answers' ratings hardly overlap, they were read as one scale from surely one to surely the other."
        if roc.across_answers
        else "A higher rating was read as surer of the answer given."
    )
    headings = {
        "condition": "condition",
        "pooled_area": "pooled",
        "listeners": "listeners",
        "mean_area": "mean of listeners",
        "lower": "95% from",
        "upper": "to",
    }
    blocks: list[Block] = [
        Text(method + f" Trials without a rating, left out here: {roc.unrated}." * bool(roc.unrated)),
        roc_figure(roc),
        Table("roc-areas", "Area under the curve", roc.areas, headings, digits=3),
        Table("roc-points", "The points", roc.points, digits=3),
    ]
    return Section("Confidence", blocks)


def _counts(results: ListeningResults) -> Section:
    method = (
        "Signal detection straight from the counts, with 0.5 added to each (the log-linear correction). The signal, "
        f"for hits and for β, is “{results.sensitivity.signal}”. Pooling over listeners who differ in bias lowers d′ a little."
    )
    captions = {"pooled": "Pooled", "conditions": "By condition", "excerpts": "By excerpt"}
    tables = [
        estimates_table(f"sdt-{name}", text, results.sdt[name])
        for name, text in captions.items()
        if name in results.sdt
    ]
    return Section("Counts", [Text(method), *tables])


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


def _sections(results: ListeningResults, answers: tuple[str, str]) -> list[Section]:
    sensitivity, other = results.sensitivity, answers[1]
    caption = "Sensitivity and bias of a typical listener in each condition, with 95% intervals."
    heard: list[Block] = [
        *(Text(sentence, "finding") for sentence in findings(sensitivity, answers)),
        estimates_figure("sensitivity", caption, sensitivity.conditions, other),
        Text(" ".join(caveats(sensitivity)), "note"),
    ]
    sections = [
        Section("What listeners heard", heard),
        _model(sensitivity),
        _groups(sensitivity, other) if len(sensitivity.groups) else None,
        _listeners(results, other),
        results.roc and _confidence(results.roc),
        _counts(results),
        results.thesis and _thesis(results.thesis, results.trials["condition"].cat.categories[0]),
    ]
    return [section for section in sections if section]


def listening_part(responses: Responses) -> Part:
    results = analyze_listening(responses)
    sensitivity, refits = results.sensitivity, responses.spec.bootstrap
    method = [
        sensitivity.method,
        *(
            f"The contrast “{title}” summed the conditions with these weights: "
            f"{', '.join(f'{name} {weight:+g}' for name, weight in weights.items())}."
            for title, weights in responses.spec.contrasts.items()
        ),
        *[f"Percentile intervals came from {refits} parametric-bootstrap refits."] * bool(refits),
        *["Areas under each listener's confidence ROC were found by the trapezoidal rule."]
        * bool(results.roc),
    ]
    return Part(
        sections=lambda: _sections(results, responses.answers),
        findings=findings(sensitivity, responses.answers),
        json=results.to_dict(),
        method=method,
        models={
            "main": (sensitivity.fit, sensitivity.table),
            **(results.thesis.models if results.thesis else {}),
        },
        results=results,
    )
