"""The page of `deadpan model style`."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Canvas

from deadpan.analysis.production.style.search import Styles
from deadpan.core.tables import write_table
from deadpan.report.page import Section, Table, Text, format_p, write_page
from deadpan.report.plotting import COLOURS, GREY, figure

_ALPHA = 0.05


def summary(styles: Styles) -> list[str]:
    best, p = styles.models.iloc[0], format_p(styles.p)
    verdict = "The styles differ" if styles.p <= _ALPHA else "No difference between the styles was found"
    if max(styles.p, styles.repertoire_p) <= _ALPHA:
        verdict = (
            "The labels' recordings differ, but so does their choice of pieces, which may be the whole cause"
        )
    return [
        f"{verdict} (p {p if p.startswith('<') else f'= {p}'}, from {len(styles.null):,} shuffles of the labels, "
        f"allowing for the search; models tried: {len(styles.models)}).",
        f"With each {styles.held_out} held out in turn, {styles.accuracy:.0%} of a label's recordings are classified "
        f"rightly on average; chance is {styles.chance:.0%}.",
        f"The best model has {best['states']} states and uses {best['features']}.",
    ]


def _advantage(styles: Styles) -> pd.DataFrame:
    scores = styles.fits[[f"loglik_{label}" for label in styles.labels]].set_axis(styles.labels, axis=1)
    return scores.sub(scores.mean(axis=1), axis=0)


def _draw_fits(canvas: Canvas, styles: Styles) -> None:
    advantage, jitter = _advantage(styles), np.random.default_rng(0)
    # With two styles, one panel is the mirror image of the other.
    shown = styles.labels[1:] if len(styles.labels) == 2 else styles.labels
    columns = min(len(shown), 4)
    panels = canvas.subplots(
        -(-len(shown) // columns), columns, sharex=True, sharey=True, squeeze=False
    ).ravel()
    for axes, style in zip(panels, shown, strict=False):
        axes.axvline(0, color=GREY, linewidth=0.8)
        axes.tick_params(labelbottom=True)
        for row, label in enumerate(styles.labels):
            values = advantage.loc[styles.fits["label"] == label, style]
            colour = COLOURS[0] if label == style else COLOURS[1] if len(shown) == 1 else GREY
            axes.plot(
                values,
                row + jitter.uniform(-0.25, 0.25, len(values)),
                "o",
                color=colour,
                markersize=4,
                alpha=0.6,
            )
        axes.set_title(
            f"← fits {styles.labels[0]}        fits {style} →" if len(shown) == 1 else f"Fit to {style}"
        )
    for axes in panels[len(shown) :]:
        axes.set_axis_off()
    panels[0].set(
        yticks=range(len(styles.labels)), yticklabels=styles.labels, ylim=(len(styles.labels) - 0.5, -0.5)
    )
    canvas.supxlabel("Log-likelihood a beat, less its mean over the styles", size=10)


def _draw_search(canvas: Canvas, styles: Styles) -> None:
    grid = styles.models.pivot(index="features", columns="states", values="separation")
    axes = canvas.subplots()
    reach = max(grid.abs().max(axis=None), 0.01)
    canvas.colorbar(
        axes.imshow(grid, cmap="RdBu", vmin=-reach, vmax=reach, aspect="auto"), label="Separation"
    )
    found = styles.models[styles.models["p"] <= _ALPHA]
    places = grid.columns.get_indexer(found["states"]), grid.index.get_indexer(found["features"])
    axes.plot(*places, "o", color="white", markeredgecolor="black", markersize=5)
    axes.set(xticks=range(grid.shape[1]), xticklabels=grid.columns, xlabel="States")
    axes.set_yticks(range(len(grid)), grid.index, size=8)


def _draw_null(canvas: Canvas, styles: Styles) -> None:
    axes = canvas.subplots()
    axes.hist(styles.null, 40, color=GREY, label="shuffled labels")
    axes.axvline(styles.models["separation"].iloc[0], color=COLOURS[1], label="true labels")
    axes.set(xlabel="Separation of the best model", ylabel="Shuffles")
    canvas.legend(loc="outside right upper")


def write_style_report(folder: Path, styles: Styles, credit: str) -> Path:
    write_table(styles.likelihoods, folder / "likelihoods.csv")
    count, fits = len(styles.labels), styles.fits
    fitting = figure(
        "fits",
        f"Each dot is a recording, in the row of its label, under the best model trained without its {styles.held_out}.",
        lambda canvas: _draw_fits(canvas, styles),
        (9, 0.6 + (0.9 + 0.2 * count) * -(-count // 4) + (count == 2)),
    )
    search = figure(
        "search",
        "Separation is 0 where held-out recordings fit their own style no better than the others, and 1 where "
        f"all fit it better by the same margin. Dots mark p ≤ {_ALPHA}, allowing for the search.",
        lambda canvas: _draw_search(canvas, styles),
        (9, 1.2 + 0.25 * styles.models["features"].nunique()),
    )
    null = figure(
        "null", "The whole search, repeated on each shuffle.", lambda c: _draw_null(c, styles), (9, 2.4)
    )
    confusion = pd.crosstab(fits["label"], fits["closest"]).reindex(columns=styles.labels, fill_value=0)
    headings = {name: name for name in ("recording", "piece", "performer", "label", "closest")}
    headings |= {f"loglik_{label}": label for label in styles.labels}
    notes = [Text(remark, "note") for remark in styles.remarks]
    sections = [
        Section("Findings", [*(Text(line, "finding") for line in summary(styles)), *notes]),
        Section(
            "How each performance fits each style",
            [
                fitting,
                Table(
                    "confusion",
                    "Recordings by label and closest style.",
                    confusion.add_prefix("as ").reset_index(),
                ),
                Table(
                    "fits",
                    "Each recording's log-likelihood a beat under each style.",
                    fits,
                    headings,
                    digits=3,
                ),
                Text(
                    "The best model was picked on these recordings, so this section flatters it a little.",
                    "note",
                ),
            ],
        ),
        Section(
            "The search",
            [
                search,
                null,
                Table("models", "Every model. Its likelihoods are in likelihoods.csv.", styles.models),
            ],
        ),
    ]
    subtitle = f"{len(fits)} recordings by {fits['performer'].nunique()} performers. {credit}"
    return write_page(
        folder / "report.html", f"Styles: {', '.join(styles.labels)}", sections, subtitle=subtitle
    )
