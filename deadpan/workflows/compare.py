"""Comparing performances of a piece, or searching a whole corpus."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import pandas as pd

from deadpan.analysis.production.comparison.copies import find_copies
from deadpan.analysis.production.comparison.panel import Panel
from deadpan.core.errors import DeadpanError, suggest
from deadpan.core.files import StrPath
from deadpan.music.batches import read_batch
from deadpan.music.corpora.collections import CORPORA, corpus_curves
from deadpan.music.curves import Curves, Per
from deadpan.music.loudness import FULL_SCALE_SPL
from deadpan.music.loudness.measure import Measure
from deadpan.music.recordings import find_sources
from deadpan.music.scorefile import read_score
from deadpan.report.comparison import corpus_sections, piece_sections
from deadpan.report.page import Section, Table, Text, write_page


@dataclass(frozen=True, eq=False)
class Comparison:
    """The page, its main findings, and its tables by the names of their CSV files."""

    report: Path
    findings: list[str]
    tables: dict[str, pd.DataFrame]

    def __repr__(self) -> str:
        return "\n".join([*self.findings, f"Wrote {self.report}."])


def _require_same_marks(curves: Sequence[Curves]) -> None:
    """Only their order pairs the marks, so one mark too few would shift everything after it."""
    if len({len(each) for each in curves}) > 1:
        counts = ", ".join(f"{each.name} has {len(each)}" for each in curves)
        raise DeadpanError(
            f"The files differ in their number of marks: {counts}. Mark the same events in each."
        )
    for pair in pairwise(each for each in curves if each.beat.any()):
        one, other = pair
        if (apart := (one.bar != other.bar) | (one.beat != other.beat)).any():
            at = apart.argmax()
            labels = " but ".join(f"{each.bar[at]}.{each.beat[at] + 1:g} in {each.name}" for each in pair)
            raise DeadpanError(
                f"Mark {at + 1} is labelled {labels}. Mark the same events, and label them alike."
            )


def performance_curves(
    files: Sequence[StrPath],
    *,
    score: StrPath | None = None,
    per: Per = "beat",
    measure: Measure = "sone",
    full_scale_spl: float = FULL_SCALE_SPL,
) -> list[Curves]:
    """Curves from MIDI takes, onset marks and recordings, or folders of them."""
    written = read_score(Path(score)) if score else None
    sources = find_sources(map(Path, files), skip=Path(score) if score else None)
    piece = Path(score).stem if score else ""
    curves = read_batch([(source, written, piece) for source in sources], per, measure, full_scale_spl)
    if not score:
        _require_same_marks(curves)
    return curves


def _write(output: StrPath, title: str, sections: list[Section], subtitle: str) -> Comparison:
    blocks = [block for section in sections for block in section.blocks]
    return Comparison(
        write_page(Path(output, "report.html"), title, sections, subtitle=subtitle),
        [block.text for block in blocks if isinstance(block, Text) and block.style == "finding"],
        {block.name: block.frame for block in blocks if isinstance(block, Table)},
    )


def _report(
    panel: Panel, copies: pd.DataFrame, output: StrPath, pair: tuple[str, str] | None, credit: str
) -> Comparison:
    title = f"{len(panel.curves)} performances" + (f" of {panel.piece}" if panel.piece else "")
    return _write(output, title, piece_sections(panel, copies, pair), credit)


def compare(
    performances: Sequence[Curves], output: StrPath, *, pair: tuple[str, str] | None = None
) -> Comparison:
    """Write `output/report.html` and its tables. `pair` names the two performances to look at closely."""
    panel = Panel.of(performances)
    return _report(panel, find_copies(panel), output, pair, "")


def compare_corpus(
    name: str,
    output: StrPath,
    *,
    data: StrPath | None = None,
    piece: str | None = None,
    performers: Sequence[str] = (),
    per: Per = "beat",
    pair: tuple[str, str] | None = None,
) -> Comparison:
    """Compare one piece's performances or, with no `piece`, search the corpus for copies and personal styles."""
    if not piece and (performers or pair):
        raise DeadpanError("--performer and --pair choose among the performances of one piece. Add --piece.")
    pieces = corpus_curves(name, data, [piece] if piece else None, per)
    credit = f"{CORPORA[name].citation} Licence: {CORPORA[name].licence}."
    if not piece:
        panels = [Panel.of(curves) for curves in pieces.values() if len(curves) > 1]
        return _write(output, f"The corpus {name}", corpus_sections(panels), credit)
    (curves,) = pieces.values()
    known = {each.performer.casefold(): each.performer for each in curves}
    for performer in performers:
        if performer.casefold() not in known:
            raise DeadpanError(
                f"{piece} has no performance by '{performer}'. {suggest(performer, known.values())}"
            )
    chosen = {known[performer.casefold()] for performer in performers} or set(known.values())
    panel = Panel.of([each for each in curves if each.performer in chosen])
    # Everyone's performances make the typical one that the search needs, whoever is shown.
    copies = find_copies(Panel.of(curves))
    return _report(
        panel, copies[copies[["a", "b"]].isin(list(panel.curves)).all(axis=1)], output, pair, credit
    )
