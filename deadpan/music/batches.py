"""Reading the curves of many performances, on every core where that pays."""

from collections.abc import Sequence
from functools import partial

from deadpan.core.parallel import parallel_map
from deadpan.music.curves import Curves, Per
from deadpan.music.loudness import FULL_SCALE_SPL
from deadpan.music.loudness.measure import Measure
from deadpan.music.recordings import Source, read_curves
from deadpan.music.score import Score

Job = tuple[Source, Score | None, str]  # a performance, its score and its piece's name
_FEW_RECORDINGS, _FEW_NOTES = 3, 12_000


def _read(job: Job, per: Per, measure: Measure, full_scale_spl: float) -> Curves:
    source, score, piece = job
    return read_curves(source, score, piece=piece, per=per, measure=measure, full_scale_spl=full_scale_spl)


def read_batch(
    jobs: Sequence[Job], per: Per = "beat", measure: Measure = "sone", full_scale_spl: float = FULL_SCALE_SPL
) -> list[Curves]:
    recordings = sum(bool(source.audio) for source, _, _ in jobs)
    notes = sum(len(score) for source, score, _ in jobs if score and source.midi)
    read = partial(_read, per=per, measure=measure, full_scale_spl=full_scale_spl)
    return parallel_map(read, jobs, "Measuring", serial=recordings < _FEW_RECORDINGS and notes < _FEW_NOTES)
