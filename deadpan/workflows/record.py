"""Recording takes from a MIDI keyboard into a study."""

import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from deadpan.core.errors import DeadpanError, blaming, suggest
from deadpan.core.files import StrPath, write_file
from deadpan.music.alignment import read_aligned
from deadpan.music.passage import Passage, cut_score
from deadpan.music.repair import NoteError
from deadpan.music.score import Score
from deadpan.music.scorefile import read_score
from deadpan.stimuli.excerpts import passages, take_of
from deadpan.stimuli.keyboard import Capture, CountIn, open_ports
from deadpan.stimuli.sources import Source, find_sources, score_file
from deadpan.study.folder import Study

_SILENCE_S = 3.0
# A take that skips a repeat also skips its first ending.
_COMPLETE = 0.9


@dataclass(frozen=True)
class Recorded:
    """`problem` says why a take is of no use. A take that is not `kept` is in a folder 'discarded'."""

    excerpt: str
    path: Path
    errors: list[NoteError] = field(default_factory=list)
    problem: str | None = None
    kept: bool = True


@dataclass(frozen=True)
class _Excerpt:
    name: str
    score: Score
    places: list[Passage]
    count: CountIn
    silence_s: float


def _plan(study: Study, name: str, bpm: float | None, silence_s: float | None) -> _Excerpt:
    if name not in study.spec.excerpts:
        raise DeadpanError(f"{study.file} has no excerpt '{name}'. {suggest(name, study.spec.excerpts)}")
    spec = study.spec.excerpts[name]
    with blaming(f"{study.file}, excerpts.{name}"):
        if not (bpm := bpm or spec.bpm):
            raise DeadpanError("the metronome needs a tempo. Add bpm to the excerpt, or give --bpm.")
        if "{take}" not in spec.takes or spec.match:
            raise DeadpanError("to record, takes must contain {take}, and match must be left out.")
        score = read_score(score_file(study, name))
        places = passages(spec, score)
    notes = cut_score(score, Passage(places[0].start_quarters, places[-1].end_quarters))
    longest_s = np.diff(notes.onset_quarters).max() * 60 / bpm
    count = CountIn.before(notes.onset_quarters[0], score.bars, bpm)
    return _Excerpt(name, score, places, count, silence_s or max(_SILENCE_S, 2 * longest_s))


def _first_free(paths: Iterator[Path]) -> Path:
    return next(path for path in paths if not path.exists())


def _next_file(study: Study, excerpt: str, performer: str) -> Path:
    used = {s.take.partition(".")[0] for s in find_sources(study, excerpt) if s.performer == performer}
    pattern = (
        study.spec.excerpts[excerpt].takes.replace("{excerpt}", excerpt).replace("{performer}", performer)
    )
    return _first_free(
        study.root / pattern.replace("{take}", n) for n in map(str, itertools.count(1)) if n not in used
    )


def _review(excerpt: _Excerpt, performer: str, path: Path) -> Recorded:
    errors = []
    try:
        aligned = read_aligned(path, excerpt.score)
        for playing, place in enumerate(excerpt.places, 1):
            source = Source(excerpt.name, performer, "", playing, path, None)
            take = take_of(source, aligned, place, mend=True)
            written = set(cut_score(excerpt.score.merge_unisons()[0], place).written_id)
            if (share := len(set(take.performance.aligned_score.written_id)) / len(written)) < _COMPLETE:
                raise DeadpanError(f"{path}: it covers only {share:.0%} of the excerpt.")
            errors += [error for error in take.errors if error.kind in ("extra", "missing")]
    except DeadpanError as error:
        return Recorded(excerpt.name, path, problem=str(error))
    return Recorded(excerpt.name, path, errors)


def _discard(take: Recorded) -> Recorded:
    folder = take.path.parent / "discarded"
    folder.mkdir(exist_ok=True)
    target = _first_free(folder / f"{take.path.stem}_try{n}{take.path.suffix}" for n in itertools.count(1))
    return replace(take, path=take.path.rename(target), kept=False)


def record(
    folder: StrPath,
    performer: str,
    *,
    excerpt: str | None = None,
    takes: int = 1,
    bpm: float | None = None,
    port: str | None = None,
    click_port: str | None = None,
    connect: str | None = None,
    silence_s: float | None = None,
    ready: Callable[[str], object] = lambda excerpt: None,
    again: Callable[[Recorded], bool] = lambda take: False,
) -> list[Recorded]:
    """Record `takes` more takes of one excerpt, or of each in turn.

    `ready` is called before each count-in. `again` is shown each take once it is saved and checked, and
    says whether to play it again. Such a take, or one with a problem, is set aside; none is deleted.
    """
    study = Study.open(folder)
    if not re.fullmatch(r'[^./\\:*?"<>|{}][^/\\:*?"<>|{}]*', performer):
        raise DeadpanError(
            f"'{performer}' cannot be part of a file name. Choose another name for the performer."
        )
    if study.spec.performers is not None and performer not in study.spec.performers:
        raise DeadpanError(
            f"{study.file} has no performer '{performer}'. {suggest(performer, study.spec.performers)}"
        )
    plans = [_plan(study, name, bpm, silence_s) for name in ([excerpt] if excerpt else study.spec.excerpts)]
    results, waiting = [], [plan for plan in plans for _ in range(takes)]
    with open_ports(port, click_port, connect) as (keys, clicks):
        while waiting:
            plan, capture = waiting[0], Capture()
            ready(plan.name)
            try:
                capture.run(keys, clicks, plan.count, plan.silence_s)
            finally:  # an interrupted take is saved too
                if capture.first_note_s is not None:
                    path = write_file(_next_file(study, plan.name, performer), capture.midi())
            if capture.first_note_s is None:
                raise DeadpanError(
                    f"The MIDI port closed before a note of {plan.name}. Earlier takes are saved."
                )
            take = _review(plan, performer, path)
            once_more = again(take)
            results.append(_discard(take) if once_more or take.problem else take)
            if not once_more:
                waiting.pop(0)
    return results
