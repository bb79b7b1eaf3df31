"""A selection from ASAP: 97 concert performances of long piano pieces, some recorded twice by one pianist."""

import re
from dataclasses import dataclass
from pathlib import Path

from deadpan.music.corpora.corpus import Corpus

ASAP = Corpus(
    name="asap",
    licence="CC BY-NC-SA 4.0",
    citation=(
        "Foscarin, McLeod, Rigaux, Jacquemard and Sakai (2020), ASAP: a dataset of aligned scores and "
        "performances for piano transcription, ISMIR. Peter et al. (2023), Automatic Note-Level "
        "Score-to-Performance Alignments in the ASAP Dataset, doi:10.5334/tismir.149."
    ),
    url="https://raw.githubusercontent.com/CPJKU/asap-dataset/4097b45757bed854818cf87e77b92323ebf90615/",
    registry=Path(__file__).with_name("asap.txt"),
)

_NOT_ROBUST = {
    "Beethoven/Piano_Sonatas/16-1/LuoJ03M.mid",
    "Beethoven/Piano_Sonatas/18-1/Levitsky01.mid",
    "Beethoven/Piano_Sonatas/18-1/Levitsky05M.mid",
}


@dataclass(frozen=True)
class Recording:
    """One performance. `midi`, `score`, `beats` and `alignment` are names for `ASAP.fetch`.

    `performer` is the surname in the file's name, which is all that the corpus says of who played.
    `robust` is the corpus's own verdict on its automatic note alignment.
    """

    piece: str
    name: str
    performer: str
    midi: str
    score: str
    beats: str
    alignment: str
    robust: bool


def recordings() -> list[Recording]:
    """Every pinned performance, piece by piece. No file of the corpus is read."""
    names = [line.split()[0] for line in ASAP.registry.read_text(encoding="utf-8").splitlines()]
    return [
        Recording(
            piece=found["piece"],
            name=found["name"],
            performer=found["who"].title() if found["who"].isupper() else found["who"],
            midi=midi,
            score=f"{found['piece']}/xml_score.musicxml",
            beats=f"{found['stem']}_annotations.txt",
            alignment=f"{found['stem']}_note_alignments/note_alignment.tsv",
            robust=midi not in _NOT_ROBUST,
        )
        for midi in names
        if (found := re.fullmatch(r"(?P<stem>(?P<piece>.+)/(?P<name>(?P<who>[A-Za-z]+)\w*))\.mid", midi))
    ]
