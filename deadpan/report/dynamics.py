"""The reports of the basis-function model: Table 2 and Figure 4 of Grachten et al. (2017)."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from deadpan.analysis.production.dynamics.basis import ALL
from deadpan.analysis.production.dynamics.evaluation import accuracy, by_model, by_piece
from deadpan.report.page import Block, Figure, Html, Section, Table, Text, number, write_page
from deadpan.report.plotting import figure

if TYPE_CHECKING:
    from deadpan.analysis.production.dynamics.explanation import Explanation

_ROWS = 8
_COLOURS = ("#b35806", "#542788")  # the two ends of the colour map
_LEAST_EXPLAINED = 0.25
_LEAST_SHARE = 0.05
_LEAST_SIZE = 0.01
_MORE = {"loudness": "louder", "tempo": "faster"}
_MEASURES = {"r2": "R²", "r": "r"}
_PLAYER = Markup(
    '<p><audio controls aria-label="{0}" style="vertical-align:middle" src="data:audio/mpeg;base64,{1}"></audio> {0}</p>'
)


def _notes(remarks: Sequence[str]) -> list[Text]:
    return [Text(remark, "note") for remark in remarks if remark]


def write_accuracy(folder: Path, results: pd.DataFrame, target: str, remarks: Sequence[str]) -> None:
    pieces = (
        by_piece(results)
        .pivot(index="piece", columns="model")
        .reindex(columns=results["model"].unique(), level=1)
    )
    headings = {"piece": "piece"} | {f"{a}_{b}": f"{_MEASURES[a]} {b}" for a, b in pieces.columns}
    pieces = pieces.reset_index().set_axis(list(headings), axis=1)
    blocks: list[Block] = [
        Text(
            f"Each piece's {target} is predicted by a model of the other pieces. R² and r are averaged over a "
            "piece's performances, and then over pieces. R² is negative where the mean would predict better."
        ),
        Table("models", "By model", by_model(results), {"model": "model"} | _MEASURES),
        Table("pieces", "By piece", pieces, headings),
        Table("performances", "By performance", results),
    ]
    write_page(
        folder / "report.html",
        f"Predicting {target} from the score",
        [Section("Accuracy", blocks + _notes(remarks))],
    )


def _bars(found: Explanation, events: slice) -> str:
    first, last = found.piece.events["bar"].iloc[events].iloc[[0, -1]]
    again = found.piece.together["repeat"].iloc[events].all()
    if last < first:
        return f"Bar {first} and back to bar {last}"
    return (f"Bar {first}" if first == last else f"Bars {first}–{last}") + (" (repeat)" if again else "")


def _attribution(found: Explanation, events: slice, leaning: pd.Series) -> str:
    """`leaning` is positive for the basis functions that favour the first performance."""
    causes, share = found.causes(events).nlargest(3, "share"), found.explained(events)
    reasons = [
        f"{name.removeprefix(f'{ALL}: ')} ({_MORE[found.target]} in {found.pair[0 if leaning[name] > 0 else 1].name})"
        for name in causes.loc[causes["share"] >= max(causes["share"].max() / 2, _LEAST_SHARE), "basis"]
    ]
    if not reasons or share <= 0:
        return "The model attributes this to nothing in the score."
    doubt = ", too little to rely on" if share < _LEAST_EXPLAINED else ""
    return f"The model attributes this to {' and '.join(reasons)}, and reproduces {share:.0%} of it{doubt}."


def sentence(found: Explanation, events: slice) -> str:
    """What differs in a passage, what the model puts it down to, and how far to believe that."""
    gap, names = np.subtract(*found.measured)[events], [played.name for played in found.pair]
    mean, size = np.nanmean(gap), np.sqrt(np.nanmean(gap**2))
    more, less = names if mean > 0 else names[::-1]
    what = (
        f"{more} is {_MORE[found.target]} than {less} by {abs(mean):.1f} SD"
        if abs(mean) > size / 2
        else f"{names[0]} and {names[1]} differ by {size:.1f} SD, in both directions"
    )
    return (
        f"{_bars(found, events)}: {what}. {_attribution(found, events, found.difference.iloc[events].mean())}"
    )


def summary(found: Explanation) -> str:
    """The same for the whole piece, where a cause is louder in the performance that makes more of it."""
    size, basis = np.sqrt(np.nanmean(np.subtract(*found.measured) ** 2)), found.piece.basis
    if not size:
        return "The two do not differ."
    leaning = (found.difference * (basis - basis.mean())).mean()
    return f"The whole piece: the two differ by {size:.1f} SD. {_attribution(found, slice(None), leaning)}"


def _graphs(name: str, caption: str, found: Explanation, events: slice) -> Figure:
    table, rows = found.piece.events.iloc[events], found.causes(events)["basis"].head(_ROWS).tolist()
    beats = table["position_beats"].to_numpy()
    edges = np.append(beats, beats[-1] + (np.median(np.diff(beats)) if len(beats) > 1 else 1))
    first, second = (played.name for played in found.pair)
    graphs = [graph[rows].iloc[events].to_numpy().T for graph in (*found.sensitivities, found.difference)]
    titles = [f"Sensitivity: {first}", f"Sensitivity: {second}"]
    titles.append(f"Difference: orange adds more in {first}, purple in {second}")

    def draw(canvas: Any) -> None:
        top, *below = canvas.subplots(4, sharex=True, height_ratios=[1.3, 1, 1, 1])
        for played, measured, fitted, colour in zip(
            found.pair, found.measured, found.fitted, _COLOURS, strict=True
        ):
            middles = (edges[:-1] + edges[1:]) / 2
            top.plot(
                middles,
                measured[events],
                color=colour,
                lw=0.8,
                alpha=0.6,
                ls="--",
                label=f"{played.name}, measured",
            )
            top.plot(middles, fitted[events], color=colour, lw=1.4, label=f"{played.name}, fitted")
        top.set_ylabel(f"{found.target} (SD)")
        top.legend(ncols=2, loc="lower left", bbox_to_anchor=(0, 1))
        # Causes that are slight beside the measured difference must look slight.
        gap = np.sqrt(np.nanmean(np.subtract(*found.measured)[events] ** 2))
        limits = [np.abs(graphs[:2]).max()] * 2 + [max(np.abs(graphs[2]).max(), gap / 2)]
        for axes, graph, title, limit, colours in zip(
            below, graphs, titles, limits, ("RdBu_r", "RdBu_r", "PuOr_r"), strict=True
        ):
            limit = max(limit, _LEAST_SIZE)
            mesh = axes.pcolormesh(
                edges, np.arange(len(rows) + 1), graph, cmap=colours, vmin=-limit, vmax=limit, rasterized=True
            )
            axes.set_yticks(np.arange(len(rows)) + 0.5, rows, fontsize=8.5)
            axes.invert_yaxis()
            axes.set_title(title, loc="left")
            canvas.colorbar(mesh, ax=axes, label="SD", pad=0.01, aspect=10)
        starts = table[table["bar"].diff().ne(0)]
        starts = starts.iloc[:: -(-len(starts) // 16)]
        below[-1].set_xticks(starts["position_beats"], starts["bar"])
        below[-1].set_xlabel("bar")

    return figure(name, caption, draw, (9, 8))


def write_explanation(
    folder: Path, found: Explanation, clips: Sequence[Sequence[bytes | None]], remarks: Sequence[str]
) -> None:
    """`clips` has both performances' sound, as MP3, for each passage."""
    names = [played.name for played in found.pair]
    fits = [number(accuracy(*curves)[0]) for curves in zip(found.measured, found.fitted, strict=True)]
    curves = found.piece.events[["bar", "beat", "quarters"]].assign(
        **{
            f"{kind} {name}": curve
            for kind in ("measured", "fitted")
            for name, curve in zip(names, getattr(found, kind), strict=True)
        }
    )
    overview: list[Block] = [
        Text(summary(found), "finding"),
        Text(
            f"The fitted curves reach an R² of {fits[0]} for {names[0]} and {fits[1]} for {names[1]}. "
            "The graphs explain only the part of the difference that they reproduce. "
            f"Other pieces used in pretraining: {found.pretrained_on}."
        ),
        Text(
            "Each curve is standardised, so louder and faster are relative to the performance's own mean and range. "
            "Where parts always share a marking, the model cannot tell which of them made the difference.",
            "note",
        ),
        _graphs(
            "piece",
            "The whole piece, with the basis functions whose influence differs most.",
            found,
            slice(None),
        ),
        Table(
            "causes",
            "Basis functions by their size in the difference graph (RMS, in SD)",
            found.causes(),
            digits=3,
        ),
        Table("curves", "Measured and fitted curves", curves),
        Table(
            "difference",
            "The difference graph",
            curves.iloc[:, :3].join(found.difference),
            {n: n for n in ("bar", "beat", *found.causes()["basis"].head(_ROWS))},
        ),
    ]
    sections = [Section("The whole piece", overview + _notes(remarks))]
    for index, (events, sounds) in enumerate(zip(found.passages(), clips, strict=True), 1):
        blocks: list[Block] = [Text(sentence(found, events), "finding")]
        blocks += [
            Html(_PLAYER.format(name, base64.b64encode(sound).decode()))
            for name, sound in zip(names, sounds, strict=True)
            if sound
        ]
        blocks.append(_graphs(f"passage-{index}", f"{_bars(found, events)}.", found, events))
        sections.append(Section(_bars(found, events), blocks))
    write_page(
        folder / "report.html",
        f"{names[0]} and {names[1]}",
        sections,
        subtitle=f"{found.piece.name}: {found.target}, explained from the score",
    )
