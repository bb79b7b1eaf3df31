"""The default analysis in plain sentences."""

from typing import Any

import pandas as pd

from deadpan.analysis.perception.glmm.inference import ALPHA
from deadpan.analysis.perception.paradigms import ParadigmResults
from deadpan.analysis.perception.sensitivity import Sensitivity
from deadpan.report.page import format_p, number

MEASURES: dict[str, str] = {
    "dprime_yesno": "yes/no d′",
    "dprime_2afc": "two-choice d′",
    "dprime_sd_differencing": "differencing d′",
    "dprime_sd_independent": "independent-observation d′",
    "dprime_abx_differencing": "ABX differencing d′",
    "dprime_abx_independent": "ABX independent-observation d′",
    "dprime_oddity_differencing": "oddity differencing d′",
    "dprime_oddity_independent": "oddity independent-observation d′",
    "same_performer_effect": "same-performer effect",
    "c": "criterion c",
}


def _p(p: float) -> str:
    return f"p {format_p(p)}" if p < 0.001 else f"p = {format_p(p)}"


def evidence(estimate: float, lower: float, upper: float, p: float, *, holm: bool = True) -> str:
    """The interval is never corrected, so it can exclude 0 where a corrected p does not."""
    return f"{number(estimate)}, 95% interval {number(lower)} to {number(upper)}, {'Holm ' * holm}{_p(p)}"


def measure_evidence(row: Any) -> str:
    return f"{MEASURES[row.measure]} {evidence(row.estimate, row.lower, row.upper, row.p_holm)}"


def _discrimination(row: Any, told: str, several: bool) -> str:
    if row.p_holm >= ALPHA:
        verdict = f"there is no clear evidence that listeners told {told}"
    elif row.estimate > 0:
        verdict = f"listeners told {told}"
    else:
        verdict = "listeners did worse than chance, so check that the answers were not swapped"
    return f"{f'In {row.condition}' if several else 'Overall'}, {verdict} ({measure_evidence(row)})."


def _contrast(rows: pd.DataFrame, margin: float, answers: tuple[str, str], place: str) -> list[str]:
    *scales, bias = rows.itertuples()
    first = scales[0]
    one, other = place.format(rows.iloc[0, 0]), place.format(first.reference)
    if not first.reference:
        one, other = f"on the plus side of the contrast “{rows.iloc[0, 0]}”", "on its minus side"
    if first.claimed:
        verdict = f"Sensitivity was {'higher' if first.estimate > 0 else 'lower'} {one} than {other}"
    elif min(scale.p_holm for scale in scales) < ALPHA:
        verdict = f"The two d′ scales disagree on whether sensitivity {one} differs from that {other}, so no claim is made"
    else:
        verdict = f"Sensitivity {one} did not clearly differ from that {other}"
    sentence = f"{verdict} (difference in {'; in '.join(map(measure_evidence, scales))})."
    if first.equivalent:
        sentence += f" The difference in {MEASURES[first.measure]} is smaller than {margin:g} (equivalence test, {_p(first.p_equivalence)})."
    leaning = f"Answers leaned more to “{answers[int(bias.estimate > 0)]}” {one} than {other} (difference in {measure_evidence(bias)})."
    return [sentence, *[leaning] * bool(bias.claimed)]


def contrast_findings(
    contrasts: pd.DataFrame, margin: float, answers: tuple[str, str], place: str
) -> list[str]:
    """The first column names what is compared, and `place` words it, as in 'in {}'."""
    compared = contrasts.groupby(contrasts.columns[0], sort=False)
    return [sentence for _, rows in compared for sentence in _contrast(rows, margin, answers, place)]


def findings(sensitivity: Sensitivity, answers: tuple[str, str]) -> list[str]:
    """`answers` are the signal and the other answer."""
    if not sensitivity.fit.converged:
        return ["The model did not converge, so no claim is made. Use the counts below."]
    told = "the performers apart" if "pair" in sensitivity.table else f"“{answers[0]}” from “{answers[1]}”"
    headline = sensitivity.conditions[sensitivity.conditions["measure"] == sensitivity.measures[0]]
    return [
        *(_discrimination(row, told, len(headline) > 1) for row in headline.itertuples()),
        *contrast_findings(sensitivity.contrasts, sensitivity.margin, answers, "in {}"),
        *contrast_findings(sensitivity.group_contrasts, sensitivity.margin, answers, "in the group {}"),
    ]


def caveats(sensitivity: Sensitivity | ParadigmResults) -> list[str]:
    """What the design cannot generalise over, and what was unusual in the fit."""
    lone = {
        "pair": "one pair of performers, so the results say nothing about other performers",
        "excerpt": "one excerpt, so the results say nothing about other music",
        "participant": "one listener, so the results say nothing about other listeners",
    }
    notes = [
        f"This study has {text}."
        for group, text in lone.items()
        if group in sensitivity.table and group not in sensitivity.varies_over
    ]
    if "excerpt" in sensitivity.varies_over and sensitivity.table["excerpt"].nunique() == 2:
        notes.append(
            "Two excerpts hardly show how much an effect varies from one to the next, so the results hold "
            "for these two only."
        )
    if "excerpt" not in sensitivity.table:
        notes.append("No column is mapped to excerpt, so the results hold for these stimuli only.")
    if sensitivity.shrunk:
        notes.append(
            "In some condition, or for many listeners, all or nearly all trials of one kind got the same answer, "
            "which leaves d′ with hardly any upper limit. A weak normal prior keeps the estimates finite; "
            "read large values as lower bounds."
        )
    return [*notes, "An effect that is not clear may still exist: its interval shows how large it could be."]
