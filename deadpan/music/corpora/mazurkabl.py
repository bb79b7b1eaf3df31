"""MazurkaBL: beat times, beat loudness and markings of 2,098 recordings of 46 Chopin mazurkas."""

import html
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from deadpan.core.errors import DeadpanError, suggest
from deadpan.core.files import StrPath
from deadpan.music.corpora.corpus import Corpus
from deadpan.music.curves import SHORTEST_BEAT_S, Curves

MAZURKABL = Corpus(
    name="mazurkabl",
    licence="CC BY-NC-SA 4.0",
    citation=(
        "Katerina Kosta, Oscar F. Bandtlow and Elaine Chew (2018), MazurkaBL: Score-aligned loudness, beat, "
        "expressive markings data for 2000 Chopin Mazurka recordings, TENOR. Discography from CHARM."
    ),
    url="https://raw.githubusercontent.com/katkost/MazurkaBL/00c5b67cc5a1a0d9b7cce401729f2bca666aa6f5/",
    registry=Path(__file__).with_name("mazurkabl.txt"),
)

# Tables 4.1 and 4.2 of Vaquero (2019). Discs are picked by number, as the sources disagree on years.
THESIS_PIECES = (
    *("M06-1", "M06-3", "M07-1", "M07-2", "M17-2", "M17-3", "M24-1", "M24-2", "M24-4", "M30-1", "M30-2"),
    *("M33-1", "M33-2", "M41-2", "M41-4", "M50-2", "M56-1", "M56-2", "M56-3", "M59-2", "M59-3", "M63-3"),
    *("M67-1", "M67-4", "M68-2", "M68-3"),
)
THESIS_DISCS = ("9174", "9192", "9048", "9054", "9058", "9059", "9063", "9066", "9072", "9104", "9118")
_SPELLINGS = {"Olejniczac": "Olejniczak", "Frideman": "Friedman"}


def disc(pid: str) -> str:
    """The number of the set of discs: 9059 for pid9059b-21."""
    return pid.removeprefix("pid").split("-")[0].rstrip("abcdefgh")


class MazurkaBL:
    """The corpus in a local folder, which may hold only some pieces, or else downloaded as needed."""

    def __init__(self, local: StrPath | None = None) -> None:
        self.local = None if local is None else Path(local)
        self._names = MAZURKABL.names

    def _path(self, name: str) -> Path:
        return MAZURKABL.fetch(self.local, [name])[name]

    def _file(self, folder: str, piece: str, suffix: str) -> Path:
        if piece not in self.pieces:
            raise DeadpanError(f"MazurkaBL has no piece '{piece}'. {suggest(piece, self.pieces)}")
        return self._path(f"{folder}/{piece}{suffix}.csv")

    @cached_property
    def pieces(self) -> list[str]:
        """Names such as M06-1, for Op. 6 No. 1."""
        names = [name for name in self._names if name.startswith("beat_time/")]
        present = [name for name in names if self.local is None or (self.local / name).is_file()]
        if not present:
            raise DeadpanError(f"{self.local} has no beat_time tables. Name the top folder of MazurkaBL.")
        return [Path(name).name[:5] for name in present]

    @cached_property
    def _discography(self) -> dict[str, tuple[str, int]]:
        table = pd.read_csv(self._path("mazurka-discography.txt"), sep="\t")
        performers = table["performer"].map(html.unescape).replace(_SPELLINGS)
        return dict(zip("pid" + table["pid"], zip(performers, table["year"], strict=True), strict=True))

    def recordings(self, piece: str) -> list[Curves]:
        """Every recording of a piece, per beat, with the values as published. Each is named by its pid."""
        times, sones = (
            pd.read_csv(self._file(folder, piece, suffix), index_col=0)
            for folder, suffix in (("beat_time", "beat_time"), ("beat_dyn", "beat_dynNORM"))
        )
        uneven = (
            f"The corpus has {len(times)} beat times and {len(sones)} loudness values, paired from the start."
        )
        shared = [uneven] if len(times) != len(sones) else []
        shared.append("Bar numbers are the corpus's: it counts bars as played, and a pick-up as bar 1.")
        if piece == "M17-4":
            shared.append("Some of this piece's loudness columns seem to belong to other recordings.")
        sones = sones.reindex(times.index)
        bar, beat = times["measure_number"].to_numpy(), times["beat_number"].to_numpy()
        recordings = []
        for pid in times.columns[2:]:
            time_s, loudness, remarks = times[pid].to_numpy(), sones[pid].to_numpy(), list(shared)
            short = np.append(np.diff(time_s) < SHORTEST_BEAT_S, False)
            if short.any():
                remarks.append(f"Beats under 50 ms, marked doubtful: {short.sum()}.")
            if (loudness <= 0).any():
                remarks.append(f"Loudness values of 0 or less, kept: {(loudness <= 0).sum()}.")
            if pid not in self._discography:
                remarks.append("Not in the discography, so the performer is unknown.")
            performer, year = self._discography.get(pid, (pid, None))
            columns = (bar, beat, np.full(len(bar), 3), 3 * (bar - 1) + beat, time_s, loudness, short)
            recordings.append(
                Curves(piece, pid, performer, *columns, "normalised sones", year, tuple(remarks))
            )
        return recordings

    def thesis_subset(self, pieces: Iterable[str] = THESIS_PIECES) -> list[Curves]:
        """The 11 pianists by 26 mazurkas of Vaquero (2019), piece by piece, in the thesis's order."""
        by_disc = ({disc(curves.name): curves for curves in self.recordings(piece)} for piece in pieces)
        return [recordings[number] for recordings in by_disc for number in THESIS_DISCS]

    def markings(self, piece: str, *, dynamics: bool = False) -> pd.DataFrame:
        """`event` (an index into the piece's curves) and `marking`, in order, one marking a row.

        Markings are the corpus's free text, or with `dynamics` its plain pp, p, mf, f and ff.
        """
        path = self._file("markings_dyn" if dynamics else "markings", piece, "markings")
        rows = pd.read_csv(path, header=None, dtype=str).dropna(axis="columns").T
        labels = rows[2 if dynamics else 0].str.split("+")
        table = pd.DataFrame({"event": rows[1].astype(int) - 1, "marking": labels}).explode("marking")
        table["marking"] = table["marking"].str.strip()
        return table.drop_duplicates().sort_values("event", kind="stable", ignore_index=True)

    def score_path(self, piece: str) -> Path | None:
        """The MusicXML file, if there is one. Few hold any markings, and some differ in their beat count."""
        wanted = f"xml_scores/mazurka{piece[1:]}.xml"
        return next((self._path(name) for name in self._names if name.lower() == wanted), None)
