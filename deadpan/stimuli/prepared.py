"""Scores and alignments, worked out once and kept under the hashes of their files."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import fields, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from deadpan import __version__
from deadpan.core.errors import DeadpanError
from deadpan.core.files import atomic, hash_file, hash_value
from deadpan.core.parallel import parallel_stream
from deadpan.music.alignment import align_performance, read_aligned
from deadpan.music.arrays import Array
from deadpan.music.midi import read_midi
from deadpan.music.performance import Performance
from deadpan.music.score import Bars, Score
from deadpan.music.scorefile import read_score

# Each worker spends seconds importing the aligner, which fewer notes than this do not repay.
_WORTH_WORKERS = 30_000


def _score_index(job: tuple[Performance, Score]) -> Array | None:
    with suppress(DeadpanError):  # `aligned` meets it again, and names the take
        return align_performance(*job).score_index
    return None


class Prepared:
    """The folder can be deleted at any time."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._versions = folder, [__version__, version("partitura"), version("parangonar")]
        self._hash = cache(lambda path: path and path.is_file() and hash_file(path))
        self._take, self.score, self.aligned = cache(read_midi), cache(self._score), cache(self._aligned)

    def _file(self, *paths: Path | None) -> Path:
        return self._folder / f"{hash_value([self._versions, *map(self._hash, paths)])}.npz"

    def _load(self, file: Path) -> dict[str, Array]:
        with suppress(OSError, EOFError, ValueError, BadZipFile), np.load(file) as arrays:
            return dict(arrays)
        return {}

    def _save(self, file: Path, arrays: dict[str, Array]) -> None:
        with suppress(OSError), atomic(file) as scratch, scratch.open("wb") as stream:  # it may be read-only
            np.savez(stream, allow_pickle=False, **arrays)

    def _score(self, path: Path) -> Score:
        if kept := self._load(self._file(path)):
            bars = Bars(*(kept.pop(field.name) for field in fields(Bars)))
            return Score(bars=bars, **kept)
        score = read_score(path)
        self._save(self._file(path), {k: v for k, v in vars(score).items() if k != "bars"} | vars(score.bars))
        return score

    def _aligned(self, take: Path, score: Path, match: Path | None) -> Performance:
        file = self._file(take, score, match)
        if kept := self._load(file):
            return replace(self._take(take), score=self.score(score), score_index=kept["score_index"])
        aligned = read_aligned(take, self.score(score), match)
        self._save(file, {"score_index": aligned.score_index})
        return aligned

    def align_ahead(self, pairs: Iterable[tuple[Path, Path]]) -> None:
        """Align every new (take, score), in parallel if they are long."""
        jobs = {}
        for take, score in pairs:
            if not (file := self._file(take, score, None)).exists():
                with suppress(DeadpanError):
                    jobs[file] = self._take(take), self.score(score)
        serial = sum(len(take) for take, _ in jobs.values()) < _WORTH_WORKERS
        results = parallel_stream(_score_index, list(jobs.values()), "Aligning", serial=serial)
        for file, index in zip(jobs, results, strict=True):
            if index is not None:
                self._save(file, {"score_index": index})
