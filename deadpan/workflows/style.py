"""Telling performance styles apart."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from deadpan.analysis.production.style.hmm import hmm_class
from deadpan.analysis.production.style.labels import (
    Labelled,
    by_period,
    by_table,
    own_recordings,
    read_labels,
    spelt,
)
from deadpan.analysis.production.style.search import PERMUTATIONS, STATES, Styles, classify_styles
from deadpan.core.errors import DeadpanError
from deadpan.core.files import StrPath
from deadpan.music.corpora.mazurkabl import MAZURKABL, MazurkaBL
from deadpan.report.style import write_style_report


def _labelled(
    path: Path | None, label: str | None, data: StrPath | None, periods: tuple[int, int] | None
) -> tuple[Labelled, str]:
    """The recordings with their labels, and whom to credit for them."""
    if path:
        table = read_labels(path, label)
        if "file" in table:
            if data:
                raise DeadpanError(f"{path} names its own files, so leave out --data.")
            return own_recordings(table, path), ""
    corpus = MazurkaBL(data)
    recordings = [curves for piece in corpus.pieces for curves in corpus.recordings(piece)]
    if path:
        found = by_table(recordings, table, path)
    else:
        found = by_period(recordings, *periods) if periods else [(c, c.performer) for c in recordings]
    return found, f"Data: {MAZURKABL.citation} {MAZURKABL.licence}."


def model_style(
    labels: StrPath | None = None,
    *,
    label: str | None = None,
    data: StrPath | None = None,
    periods: tuple[int, int] | None = None,
    performers: Sequence[str] = (),
    pieces: Sequence[str] = (),
    features: Sequence[str] = (),
    states: Iterable[int] = STATES,
    permutations: int = PERMUTATIONS,
    seed: int = 0,
    output: StrPath | None = None,
) -> Styles:
    """Fit a hidden Markov model to each label's recordings, and write a report to `output` if given.

    The labels are the column `label` of the table `labels`; or else MazurkaBL's `periods` (the last early
    year and the first late one); or else its `performers`. `data` is a local copy of MazurkaBL.
    `performers` and `pieces` keep only those named.
    """
    if (labels and periods) or not (labels or periods or performers) or (label and not labels):
        raise DeadpanError("Give one source of labels: a table (with --label), --periods, or --performers.")
    hmm_class()  # refuses before the recordings are aligned
    found, credit = _labelled(Path(labels) if labels else None, label, data, periods)
    for what, wanted in (("performer", performers), ("piece", pieces)):
        if kept := spelt(wanted, (getattr(curves, what) for curves, _ in found), what):
            found = [(curves, name) for curves, name in found if getattr(curves, what) in kept]
    styles = classify_styles(
        [curves for curves, _ in found],
        [name for _, name in found],
        combinations=features,
        states=states,
        permutations=permutations,
        seed=seed,
    )
    if output:
        write_style_report(Path(output), styles, credit)
    return styles
