"""The report's main part for ABX, oddity, two-interval choice and similarity ratings."""

from typing import NamedTuple

import pandas as pd

from deadpan.analysis.perception.default_model import PRIOR_METHOD
from deadpan.analysis.perception.glmm.inference import ALPHA, REML_METHOD
from deadpan.analysis.perception.paradigms import ParadigmResults, analyse_paradigm
from deadpan.analysis.perception.responses import Responses
from deadpan.report.findings import caveats, evidence, measure_evidence
from deadpan.report.listening import estimates_table
from deadpan.report.listening_figures import estimates_figure
from deadpan.report.page import Block, Section, Table, Text
from deadpan.report.part import Part


class _Wording(NamedTuple):
    above: str
    below: str
    model: str


_TOLD = "listeners told the performers apart"
_WORSE = "listeners did worse than chance, so check that the answers were not swapped"
_SLOPE = "a probit mixed model of the response, whose slope on the right answer is z(hits) − z(false alarms)"
_WORDING = {
    "abx": _Wording(_TOLD, _WORSE, f"{_SLOPE}; ABX d′ follows from it under each decision rule"),
    "oddity": _Wording(
        _TOLD,
        _WORSE,
        "a probit mixed model of accuracy, tested against one in three; oddity d′ follows from it under each "
        "decision rule, for a listener with no liking for one position",
    ),
    "original": _Wording(
        "listeners picked out the original",
        "listeners took the altered version for the original",
        f"{_SLOPE}, which is √2 times the two-choice d′",
    ),
    "similarity": _Wording(
        "listeners rated two takes by one performer as more similar than takes by two",
        "listeners rated two takes by one performer as less similar than takes by two",
        "a cumulative probit mixed model of the ordered ratings, in which the effect of "
        "one performer playing both takes is in units of the rating noise's SD",
    ),
}


def _findings(results: ParadigmResults, words: _Wording) -> list[str]:
    if not results.fit.converged:
        return ["The model did not converge, so no claim is made. Use the counts below."]
    sentences = []
    for row in results.conditions.drop_duplicates("condition").itertuples():
        verdict = words.above if row.effect > 0 else words.below
        if row.p_holm >= ALPHA:
            verdict = f"there is no clear evidence that {words.above}"
        sentences.append(f"In {row.condition}, {verdict} ({measure_evidence(row)}).")
    for row in results.contrasts.itertuples():
        one, other = f"in {row.condition}", f"in {row.reference}"
        if not row.reference:
            one, other = f"on the plus side of the contrast “{row.condition}”", "on its minus side"
        verdict = f"{one} did not clearly differ from that {other}"
        if row.p_holm < ALPHA:
            verdict = f"was {'larger' if row.estimate > 0 else 'smaller'} {one} than {other}"
        difference = evidence(row.estimate, row.lower, row.upper, row.p_holm)
        sentences.append(f"The effect {verdict} (difference on the probit scale {difference}).")
    return sentences


def _counted(trials: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """The share of right answers or, where there are none, the mean rating of each kind of pair."""
    if trials["correct_answer"].notna().all():
        right = trials.astype({"correct": float}).groupby(by, observed=True)["correct"]
        return right.agg(trials="size", share_correct="mean").reset_index()
    same = trials["performer_1"] == trials["performer_2"]
    rated = trials.assign(
        rating=trials["response"].astype(float),
        pair=same.map({True: "mean_rating_same_performer", False: "mean_rating_different_performers"}),
    )
    return rated.pivot_table("rating", by, "pair", observed=True).reset_index()


def paradigm_part(responses: Responses) -> Part:
    results = analyse_paradigm(responses.paradigm, responses.trials, responses.spec.contrasts)
    words, fit = _WORDING[responses.paradigm], results.fit
    findings = _findings(results, words)
    method = (
        f"Responses were analysed with {words.model}. Tests are two-sided t tests on the probit scale, with "
        f"Satterthwaite's degrees of freedom and Holm's correction. {REML_METHOD}"
    ) + f" {PRIOR_METHOD}" * results.shrunk
    by = {
        "conditions": ["condition"],
        "groups": ["group", "condition"],
        "listeners": ["participant", "group"],
    }
    counts = {name: _counted(responses.trials, columns) for name, columns in by.items()}

    def sections() -> list[Section]:
        caption = "A typical listener in each condition, with 95% intervals."
        heard: list[Block] = [
            *(Text(sentence, "finding") for sentence in findings),
            estimates_figure("sensitivity", caption, results.conditions, ""),
            Text(" ".join(caveats(results)), "note"),
        ]
        model: list[Block] = [
            Text(method),
            Text(fit.formula, "code"),
            *(Text(message, "note") for message in fit.messages),
            estimates_table("conditions", "Each condition", results.conditions),
            *[estimates_table("contrasts", "Planned contrasts, on the probit scale", results.contrasts)]
            * bool(len(results.contrasts)),
        ]
        counted = [Table(f"counts-{name}", f"By {name[:-1]}", frame) for name, frame in counts.items()]
        return [
            Section("What listeners heard", heard),
            Section("The model", model),
            Section("Counts", counted),
        ]

    json = {"model": fit, "conditions": results.conditions, "contrasts": results.contrasts, "counts": counts}
    return Part(sections, findings, json, [method], {"main": (fit, results.table)}, results)
