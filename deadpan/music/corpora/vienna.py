"""The Vienna 4x22 Piano Corpus: 22 pianists playing four pieces."""

from pathlib import Path

from deadpan.music.corpora.corpus import Corpus

VIENNA = Corpus(
    name="vienna4x22",
    licence="CC BY 4.0",
    citation=(
        "Werner Goebl (1999), The Vienna 4x22 Piano Corpus, doi:10.21939/4X22. Scores and match files "
        "by the Institute of Computational Perception, JKU Linz."
    ),
    url="https://raw.githubusercontent.com/CPJKU/vienna4x22/decce458a2ae1fa41395fc71117180f91cff4aa4/",
    registry=Path(__file__).with_name("vienna4x22.txt"),
)
