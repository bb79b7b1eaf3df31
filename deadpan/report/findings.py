"""The default analysis in plain sentences."""

from typing import Any

import pandas as pd

from deadpan.analysis.perception.sensitivity import ALPHA, SEPARATION_PRIOR_SD, Sensitivity
from deadpan.report.page import format_p, number


def _evidence(row: Any) -> str:
    p = format_p(row.p_holm)
    interval = f"95% interval {number(row.lower)} to {number(row.upper)}"
    return f"{number(row.estimate)}, {interval}, p {p if p.startswith('<') else '= ' + p}"


def _discrimination(row: Any) -> str:
    if row.p_holm >= ALPHA:
        verdict = "there is no clear evidence that listeners told the performers apart"
    elif row.estimate > 0:
        verdict = "listeners told the performers apart"
    else:
        verdict = "listeners did worse than chance, so check that the answers were not swapped"
    return f"In {row.condition}, {verdict} (yes/no d′ {_evidence(row)})."


def _contrast(rows: pd.DataFrame) -> list[str]:
    measures = {row.measure: row for row in rows.itertuples()}
    yesno, differencing, bias = measures["dprime_yesno"], measures["dprime_sd_differencing"], measures["c"]
    name, reference = yesno.condition, yesno.reference
    if yesno.claimed:
        verdict = (
            f"Sensitivity was {'higher' if yesno.estimate > 0 else 'lower'} in {name} than in {reference}"
        )
    elif min(yesno.p_holm, differencing.p_holm) < ALPHA:
        verdict = (
            f"The two d′ scales disagree on whether {name} differs from {reference}, so no claim is made"
        )
    else:
        verdict = f"Sensitivity in {name} did not clearly differ from {reference}"
    sentences = [
        f"{verdict} (change in yes/no d′ {_evidence(yesno)}; in differencing d′ {_evidence(differencing)})."
    ]
    if bias.claimed:
        answer = "same" if bias.estimate > 0 else "different"
        sentences.append(
            f"Listeners leaned more to “{answer}” in {name} than in {reference} (change in c {_evidence(bias)})."
        )
    return sentences


def findings(sensitivity: Sensitivity) -> list[str]:
    if not sensitivity.fit.converged:
        return ["The model did not converge, so no claim is made. Use the counts below."]
    conditions = sensitivity.conditions
    sentences = [
        _discrimination(row) for row in conditions[conditions["measure"] == "dprime_yesno"].itertuples()
    ]
    return sentences + [
        s for _, rows in sensitivity.contrasts.groupby("condition", sort=False) for s in _contrast(rows)
    ]


def caveats(sensitivity: Sensitivity) -> list[str]:
    """What the design cannot generalise over, and what was unusual in the fit."""
    lone = {
        "pair": "one pair of performers, so the results say nothing about other performers",
        "excerpt": "one excerpt, so the results say nothing about other music",
        "participant": "one listener, so the results say nothing about other listeners",
    }
    notes = [
        f"This study has {text}." for group, text in lone.items() if group not in sensitivity.varies_over
    ]
    if sensitivity.shrunk:
        notes.append(
            "In some condition every same pair, or every different pair, got the same answer, which makes d′ "
            f"infinite. A weak normal prior (SD {SEPARATION_PRIOR_SD}) keeps the estimates finite; read large "
            "values as lower bounds."
        )
    return [*notes, "An effect that is not clear may still exist: its interval shows how large it could be."]
