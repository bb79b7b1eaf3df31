"""The page of a power analysis."""

import pandas as pd
from matplotlib.figure import Figure as Canvas

from deadpan.analysis.perception.power import Outcome, PowerStudy, Rate
from deadpan.report.page import Block, Section, Table, Text
from deadpan.report.plotting import COLOURS, GREY, figure

_AXES = {"listeners": "listeners", "excerpts": "excerpts", "performers": "pairs"}


def _rate(rate: Rate) -> str:
    return f"{rate.share:.1%} (Monte Carlo error {100 * rate.mc_error:.1f} points)"


def _design(outcome: Outcome) -> str:
    listeners, excerpts, performers = outcome.size
    return f"{listeners} listeners, {excerpts} excerpt{'s' * (excerpts > 1)} and {performers} performers"


def _hours(outcome: Outcome) -> str:
    return f"{outcome.hours:.1f} hours of listening, {60 * outcome.hours / outcome.size.listeners:.0f} minutes each"


def _assumed(found: PowerStudy) -> str:
    dprimes = ", ".join(f"{value:.2f} in {name}" for name, value in found.assumed["dprime"].items())
    return f"Assuming a {found.assumed['model']} d′ of {dprimes}:"


def power_findings(found: PowerStudy) -> list[str]:
    planned, smallest = found.planned, found.smallest
    sentences = [
        _assumed(found),
        f"With {_design(planned)} ({_hours(planned)}), power is {_rate(planned.power)}.",
    ]
    hardest = next(name for name, rate in planned.effects.items() if rate is planned.power)
    sentences[-1] += f" That is for {hardest}{', the hardest effect to find' * (len(planned.effects) > 1)}."
    if smallest:
        sentences.append(
            f"The smallest design found that reaches {found.target:.0%} has {_design(smallest)} "
            f"({_hours(smallest)}), with power {_rate(smallest.power)}."
        )
    elif len(found.outcomes) > 1:
        best = max(found.outcomes, key=lambda outcome: outcome.power.share)
        widened = any(outcome.size.excerpts > planned.size.excerpts for outcome in found.outcomes)
        sentences.append(
            f"No number of listeners tried reaches {found.target:.0%}{', even with twice the excerpts' * widened}. The best was "
            f"{_design(best)}, with {_rate(best.power)}. Try more --excerpts, --most-listeners or repetitions."
        )
    sentences.append(
        f"With no true effect, {'that' if smallest else 'the planned'} design's false-positive rate is {_rate(found.false_positives)}."
    )
    return sentences


def _draw(found: PowerStudy, canvas: Canvas) -> None:
    for axes, (over, column) in zip(canvas.subplots(1, 3, sharey=True), _AXES.items(), strict=True):
        curve = found.curve(over)
        power, error = 100 * curve["power"], 196 * curve["mc_error"]
        axes.axhline(100 * found.target, color=GREY, linestyle="--", linewidth=1)
        axes.errorbar(curve[column], power, error, marker="o", markersize=4, capsize=2)
        axes.plot(
            found.planned.to_dict()[column], 100 * found.planned.power.share, "o", color=COLOURS[1], zorder=3
        )
        axes.set(xlabel=column.replace("pairs", "pairs of performers"), xlim=(0, None), ylim=(0, 102))
        axes.locator_params(axis="x", integer=True)
    canvas.axes[0].set_ylabel("power (%)")


def power_sections(found: PowerStudy) -> list[Section]:
    assumed = found.assumed
    effects = pd.DataFrame(
        [(name, rate.share, rate.mc_error) for name, rate in found.planned.effects.items()],
        columns=["effect", "power", "mc_error"],
    )
    means = pd.DataFrame({name: assumed[name] for name in ("dprime", "criterion")}).rename_axis("condition")
    error = {"power": "power", "mc_error": "Monte Carlo error"}
    sizes = {name: name for name in ("listeners", "excerpts", "performers", "pairs")}
    designs: list[Block] = [
        Table(
            "power-effects",
            "Each effect in the planned design",
            effects,
            {"effect": "effect"} | error,
            digits=3,
        ),
        Table(
            "power-designs",
            "Every design simulated",
            found.designs,
            sizes | {"hours": "listening hours"} | error,
        ),
    ]
    if len(found.outcomes) > 1:
        caption = (
            "Power as one number changes from the planned design (orange), with 95% Monte Carlo intervals. The dashed "
            "line is the target. More pairs can lower power: the claim is then about performers in general."
        )
        designs.insert(0, figure("power", caption, lambda canvas: _draw(found, canvas)))
    if failed := sum(outcome.failed for outcome in found.outcomes):
        designs.append(Text(f"{failed} fits did not converge, and count as finding nothing.", "note"))
    method = (
        "Each simulated study draws new listeners and items, answers the study's own schedule, and goes through the "
        "default analysis, with Holm's correction over the planned contrasts. Power is the chance of claiming an "
        "effect in its true direction; with several effects it is that of the hardest to find. Hours count the "
        "sounds, gaps and answers of every trial, but not instructions, breaks or forms."
    )
    spread = (
        f"SD of d′ and criterion over listeners: {assumed['listener_sd']:.2f}, and over a listener's conditions: "
        f"{assumed['within_sd']:.2f}. SD of d′ over the conditions of an excerpt: {assumed['excerpt_sd']:.2f}, and "
        f"of a pair of performers: {assumed['pair_sd']:.2f}."
    )
    opening, *findings = power_findings(found)
    headings = {"condition": "condition", "dprime": f"d′ ({assumed['model']})", "criterion": "criterion"}
    return [
        Section(
            "Findings",
            [
                Text(opening),
                *(Text(text, "finding") for text in findings),
                *(Text(note, "note") for note in found.notes),
            ],
        ),
        Section("Designs", designs),
        Section(
            "Assumptions",
            [
                Table("power-assumed", "The effects", means.reset_index(), headings),
                Text(spread),
                Text(method),
            ],
        ),
    ]
