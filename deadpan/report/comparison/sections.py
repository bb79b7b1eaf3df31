"""The sections of a report on one piece, and of one on a whole corpus."""

from collections.abc import Sequence

import pandas as pd

from deadpan.analysis.production.comparison import shape, similarity
from deadpan.analysis.production.comparison.copies import (
    FEWEST_EVENTS,
    FEWEST_PERFORMANCES,
    kinship,
    searchable,
)
from deadpan.analysis.production.comparison.panel import Panel
from deadpan.core.errors import DeadpanError
from deadpan.music.curves import UNWRITTEN
from deadpan.report.comparison import figures, likeness
from deadpan.report.comparison.axes import labels
from deadpan.report.comparison.scapes import nearest_figure, scape_figure
from deadpan.report.page import Block, Section, Table, Text, number

_TOO_FEW = f"The search for copies needs {FEWEST_PERFORMANCES} performances of {FEWEST_EVENTS} events or more"


def _taus(panel: Panel) -> dict[str, pd.DataFrame]:
    return {measure: similarity.tau_matrix(values) for measure, values in panel.measures.items()}


def _pair(panel: Panel, pair: tuple[str, str] | None) -> tuple[str, str]:
    """By default, two by the performer who is heard most often, or else the first two."""
    if pair:
        panel.check(*pair)
        if pair[0] == pair[1]:
            raise DeadpanError(f"--pair names '{pair[0]}' twice. Name two performances.")
        return pair
    own = panel.performers.index[panel.performers == panel.performers.mode()[0]]
    first, second = (own if len(own) > 1 else panel.performers.index)[:2]
    return first, second


def _performances(panel: Panel, a: str, b: str) -> Section:
    table, names = shape.summary(panel), labels(panel)
    blocks: list[Block] = []
    if len(speed := table.set_index("name")["overall_bpm"].dropna()):
        slow, fast = (f"{speed[name]:.0f} ({names[name]})" for name in (speed.idxmin(), speed.idxmax()))
        blocks.append(Text(f"Overall tempo runs from {slow} to {fast} beats a minute.", "finding"))
    if (poor := panel.tempo.isna().mean() > 0.1 + 1 / len(panel.events)).any():
        shares = ", ".join(
            f"{names[name]} ({panel.curves[name].doubtful.mean():.0%})" for name in poor.index[poor]
        )
        advice = "Check the score, the repeats and the marks."
        blocks.append(Text(f"Many events are doubtful, and left out, in: {shares}. {advice}", "finding"))
    for name, curves in panel.curves.items():
        blocks += [Text(f"{names[name]}: {r}", "finding") for r in curves.remarks if r.startswith(UNWRITTEN)]
    table = table.assign(year=table["year"].map(lambda year: f"{year:.0f}", na_action="ignore").fillna(""))
    table = table.drop(columns="year") if not table["year"].any() else table
    blocks += [figures.curves_figure(panel, a, b), figures.means_figure(panel)]
    blocks.append(Table("summary", "Means and standard deviations", table))
    if len(passages := shape.doubtful_passages(panel)):
        blocks.append(Table("doubtful", "Doubtful passages, which no measure uses", passages))
    if remarks := [(name, remark) for name, curves in panel.curves.items() for remark in curves.remarks]:
        groups = pd.DataFrame(remarks, columns=["performances", "remark"]).groupby("remark", sort=False)
        whose = groups["performances"].agg(lambda some: "all" if len(some) == len(names) else ", ".join(some))
        blocks.append(Table("remarks", "Remarks on the sources", whose.reset_index()))
    everything = pd.concat(
        curves.to_frame().assign(tempo_bpm=panel.tempo[n]) for n, curves in panel.curves.items()
    )
    return Section("Performances", [*blocks, Table("curves", "Every event of every performance", everything)])


def _likeness(panel: Panel, copies: pd.DataFrame) -> Section:
    taus, blocks = _taus(panel), list[Block]()
    own = similarity.own_and_others(panel, taus, copies)
    for measure, table in own.groupby("measure", sort=False):
        closer, (near, far) = (table["own"] > table["others"]).sum(), table[["own", "others"]].mean()
        blocks.append(
            Text(
                f"Performers who are closer to themselves than to others in {measure}: {closer} of {len(table)} "
                f"heard more than once (mean tau {number(near)} against {number(far)}).",
                "finding",
            )
        )
    if len(own):
        blocks.append(
            Table("own_and_others", "Mean tau with a performer's own and others' performances", own)
        )
    blocks.append(likeness.tau_figure(panel, taus))
    if len(panel.curves) > 2:
        blocks += [likeness.tree_figure(panel, taus), likeness.map_figure(panel, taus)]
    for measure, tau in taus.items():
        matrix = tau.reset_index(names="Kendall's tau")
        blocks.append(Table(f"tau_{measure}", f"Kendall's tau in {measure}", matrix, {c: c for c in matrix}))
    return Section("Who is alike", blocks)


def _two(panel: Panel, a: str, b: str) -> Section:
    table, (first, second) = shape.differences(panel, a, b), labels(panel)[[a, b]]
    worst = ", ".join(map(str, table.dropna(subset="difference")["bar"].drop_duplicates().head(5)))
    blocks: list[Block] = [
        Text(f"{first} and {second} differ most in bars {worst}.", "finding")
        if worst and table["difference"].max() > 1e-6
        else Text(f"No difference in shape can be measured between {first} and {second}.", "finding"),
        Text(f"Choose another two with --pair; these are --pair {a} {b}.", "note"),
        figures.differences_figure(panel, table),
        Table("differences", f"Bars by their difference; a is {first}, b is {second}", table),
        scape_figure(panel, a, b),
    ]
    if len(panel.curves) > 2:
        blocks.append(nearest_figure(panel, a))
    if heard := [name for name in (a, b) if panel.loudness[name].notna().any()]:
        blocks.append(figures.worm_figure(panel, heard))
    return Section("Two performances", blocks)


def _phrases(panel: Panel) -> Section:
    units = {"tempo": "bpm", "loudness": [curves.loudness_unit for curves in panel.curves.values()]}
    summaries = [
        shape.phrase_summary(values).assign(measure=measure, unit=units[measure])
        for measure, values in panel.measures.items()
    ]
    typical = panel.events.assign(
        **{name: shape.typicality(values) for name, values in panel.measures.items()}
    )
    caption = "Local maxima: their number, mean strength, and volatility (the SD of strength)"
    tables = [
        Table("phrases", caption, pd.concat(summaries)),
        Table("typicality", "Typicality by event", typical),
    ]
    return Section("Phrases", [figures.typicality_figure(panel), *tables])


def _copies(copies: pd.DataFrame) -> list[Block]:
    if copies.empty:
        return [Text("No two performances look like one recording.", "finding")]
    whole = copies[copies["shared"] != "loudness"]
    names = [
        " and ".join(sorted(pair))
        for pair in whole[["performer_a", "performer_b"]].values
        if len({*pair}) > 1
    ]
    listed = ", ".join(f"{pair} ({count})" for pair, count in pd.Series(names).value_counts().items())
    finding = f"Pairs that look like one recording: {len(whole)}." + f" Under two names: {listed}." * bool(
        names
    )
    if len(mixed := copies.loc[copies["shared"] == "loudness", "piece"].unique()):
        finding += (
            f" In {', '.join(mixed)}, some pairs share loudness but not timing, so distrust the loudness."
        )
    note = (
        "Kinship is the rank correlation of two performances' departures from the typical one. A flag is a reason "
        "to listen, not proof, and does not say which came first."
    )
    return [Text(finding, "finding"), Text(note, "note"), Table("copies", "Flagged pairs", copies)]


def piece_sections(panel: Panel, copies: pd.DataFrame, pair: tuple[str, str] | None) -> list[Section]:
    a, b = _pair(panel, pair)
    found = _copies(copies) if searchable(panel) or len(copies) else [Text(f"{_TOO_FEW}.", "note")]
    sections = [_performances(panel, a, b), _likeness(panel, copies), _two(panel, a, b), _phrases(panel)]
    return [*sections, Section("Copies", found)]


def corpus_sections(panels: Sequence[Panel]) -> list[Section]:
    pairs = [kinship(panel) for panel in panels]
    flagged = [table[table["shared"] != ""] for table in pairs]
    found: list[Block] = []
    if searched := [table for table in pairs if len(table)]:
        found += [
            *_copies(pd.concat(flagged, ignore_index=True)),
            likeness.kinship_figure(pd.concat(searched)),
        ]
    if skipped := [panel.piece for panel in panels if not searchable(panel)]:
        found.append(Text(f"{_TOO_FEW}, so it left out: {', '.join(skipped)}.", "note"))
    tables = [
        similarity.own_and_others(p, _taus(p), copies) for p, copies in zip(panels, flagged, strict=True)
    ]
    by_piece = pd.concat([table for table in tables if len(table)] or tables, ignore_index=True)
    own: list[Block] = [Text("No performer is heard twice in one piece.", "note")]
    if len(by_piece):
        overall = similarity.across_pieces(by_piece)
        most = overall[overall["performer"] == overall["performer"][0]]
        own = [
            Text(
                f"In {row.measure}, {row.performer}'s performances are closer to each other than to others' in "
                f"{row.closer} of {row.pieces} pieces (mean tau {number(row.own)} against {number(row.others)}).",
                "finding",
            )
            for row in most.itertuples()
        ]
        own += [
            likeness.own_figure(by_piece, overall["performer"][0]),
            Table("performers", "Mean tau over pieces; a recording issued twice counts once", overall),
            Table("own_and_others", "The same for each piece", by_piece),
        ]
    return [Section("Copies", found), Section("Performers and themselves", own)]
