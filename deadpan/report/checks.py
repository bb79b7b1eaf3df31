"""The parts of a report that question the data: diagnostics, and lab against web."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import LogLocator

from deadpan.analysis.perception.checks import doubtful_listeners, drift, front_ends, is_scored
from deadpan.analysis.perception.groups import compare_groups
from deadpan.analysis.perception.listening import ListeningResults
from deadpan.analysis.perception.responses import Responses
from deadpan.report.findings import contrast_findings, evidence
from deadpan.report.listening import estimates_table
from deadpan.report.listening_figures import effects_figure, estimates_figure
from deadpan.report.page import Block, Figure, Section, Table, Text
from deadpan.report.part import Part
from deadpan.report.plotting import figure


def _score(trials: pd.DataFrame) -> str:
    return "proportion correct" if is_scored(trials) else "mean rating"


def _session_figure(trials: pd.DataFrame, order: str) -> Figure:
    parts, times = drift(trials), trials.get("rt_s", pd.Series(dtype=float))
    times = times[times > 0]
    timed = times.nunique() > 1

    def draw(canvas: Canvas) -> None:
        first, *rest = canvas.subplots(1, 1 + timed, squeeze=False)[0]
        first.errorbar(parts["part"], parts["score"], parts["se"].fillna(0), marker="o")
        first.set(xlabel=f"fifth of {order}", ylabel=_score(trials), xticks=parts["part"])
        for axes in rest:
            axes.hist(times, np.geomspace(times.min(), times.max(), 41), histtype="stepfilled")
            axes.set(xscale="log", xlabel="response time (s)", ylabel="trials")
            axes.xaxis.set_major_formatter("{x:g}")
            axes.xaxis.set_major_locator(
                LogLocator(subs=(1, 2, 5) if times.max() < 1000 * times.min() else (1,))
            )
            axes.minorticks_off()

    caption = "In the order of trials, a slope is learning or fatigue (mean of listeners ± standard error)."
    return figure(
        "diagnostic-session", caption + " Right: response times." * timed, draw, (4.5 * (1 + timed), 2.8)
    )


def _fit_blocks(main: Part) -> list[Block]:
    if not main.models:
        return []
    fit = next(iter(main.models.values()))[0]
    state = "The main model converged." if fit.converged else "The main model did not converge."
    singular = " Some variation is estimated at zero (a singular fit), which is usual with few excerpts."
    return [Text(state + singular * fit.singular), *effects_figure(fit)]


def diagnostics_part(responses: Responses, main: Part) -> Part:
    trials = responses.trials
    doubtful = doubtful_listeners(trials)

    def sections() -> list[Section]:
        listed: Sequence[Block] = [
            Table("diagnostic-listeners", "Listeners worth a look, who are still analysed", doubtful)
        ]
        clear = Text("No listener answered always alike, worse than chance or hastily.")
        order = "the session" if responses.study else "each listener's rows"
        blocks = [*_fit_blocks(main), _session_figure(trials, order), *(listed if len(doubtful) else [clear])]
        return [Section("Diagnostics", blocks)]

    return Part(sections, json={"diagnostics": {"listeners": doubtful, "drift": drift(trials)}}, late=True)


def front_ends_part(responses: Responses, main: Part) -> Part | None:
    trials = responses.trials
    if "front_end" not in trials or trials["front_end"].nunique() < 2:
        return None
    scores, cells, contrasts = front_ends(trials), pd.DataFrame(), pd.DataFrame()
    notes = ["Unless listeners were assigned to front ends at random, a difference may lie in who took part."]
    if isinstance(main.results, ListeningResults):
        model = main.results.sensitivity
        table = model.table.assign(group=pd.Categorical(trials["front_end"]))
        cells, contrasts = compare_groups(table, model.task, model.margin, notes)
    named, contrasts = (table.rename(columns={"group": "front_end"}) for table in (cells, contrasts))
    if len(contrasts):
        findings = contrast_findings(
            contrasts, responses.spec.margin, responses.answers, "with the {} front end"
        )
    else:
        findings = [
            f"With the {row.front_end} front end, less the {scores['front_end'].iloc[0]} one, the {_score(trials)} "
            f"was {evidence(row.difference, row.lower, row.upper, row.p, holm=False)}."
            for row in scores.dropna(subset="p").itertuples()
        ]

    def sections() -> list[Section]:
        blocks: list[Block] = [Text(sentence, "finding") for sentence in findings]
        if len(contrasts):
            blocks += [
                estimates_figure(
                    "front-ends", "Each front end, with 95% intervals.", cells, responses.answers[1]
                ),
                estimates_table("front-end-estimates", "Each front end and condition", named),
                estimates_table(
                    "front-end-contrasts", "Differences, averaged over the conditions", contrasts
                ),
            ]
        caption = f"Listeners' {_score(trials)}, with Welch's test against the first row"
        blocks += [Table("front-end-scores", caption, scores), Text(" ".join(notes), "note")]
        return [Section(" and ".join(scores["front_end"]).capitalize(), blocks)]

    return Part(
        sections, findings, {"front_ends": {"scores": scores, "estimates": named, "contrasts": contrasts}}
    )
