"""One take in one condition, outside any build."""

import tomllib
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from deadpan.core.errors import DeadpanError, blaming, suggest
from deadpan.core.files import AUDIO_SUFFIXES, StrPath, require_apart, write_file
from deadpan.music.alignment import read_aligned
from deadpan.music.cues import changed_cues
from deadpan.music.midi import midi_bytes
from deadpan.music.passage import Passage
from deadpan.music.performance import Performance
from deadpan.music.scorefile import MUSICXML_SUFFIXES, read_score
from deadpan.stimuli.conditions import study_instrument, study_manipulations
from deadpan.stimuli.excerpts import median_bpm, prepare, with_lead_in
from deadpan.stimuli.manipulations import BUILT_IN
from deadpan.stimuli.manipulations.base import Context, Manipulation
from deadpan.stimuli.manipulations.chain import Link, apply_chain, read_chain
from deadpan.study.folder import Study
from deadpan.study.spec import StudySpec
from deadpan.study.stimulus_spec import STANDARD_CONDITIONS, Chain

Step = str | dict[Any, Any] | Manipulation
Condition = Step | Sequence[Step]


def _parsed(text: str, conditions: Mapping[str, Chain], known: Mapping[str, Manipulation]) -> Any:
    if text.lstrip().startswith(("[", "{")):
        try:
            return tomllib.loads(f"chain = {text}")["chain"]
        except tomllib.TOMLDecodeError as error:
            raise DeadpanError(f"Write the chain {text} as in a study file ({error}).") from None
    if text not in conditions and text not in known:
        raise DeadpanError(
            f"There is no condition or manipulation '{text}'. {suggest(text, {**conditions, **known})}"
        )
    return conditions.get(text, text)


def _chain(condition: Condition, study: Study) -> tuple[Chain, dict[str, Manipulation]]:
    """The condition as a study file would write it, and the manipulations that it can name."""
    known = dict(study_manipulations(study))

    def named(step: Any) -> Any:
        if isinstance(step, Manipulation):
            known[step.name] = step
            return step.name
        if not isinstance(step, str | dict):
            raise DeadpanError(f"{step!r} is no manipulation. Mark a function with @deadpan.manipulation.")
        return {named(key): value for key, value in step.items()} if isinstance(step, dict) else step

    if isinstance(condition, str):
        condition = _parsed(condition, STANDARD_CONDITIONS | study.spec.conditions, known)
    return [
        named(step) for step in (condition if isinstance(condition, list | tuple) else [condition])
    ], known


def _warn_of_unused(
    links: Sequence[Link], performance: Performance, context: Context, **given: object
) -> None:
    """A lab's own step may read either setting, so the way to know is to try another value."""
    others: dict[str, Any] = {"bpm": context.bpm * 1.25, "velocity": (context.velocity + 63) % 127 + 1}
    remedies = {
        "bpm": "To change its tempo, add a step such as { tempo = 1.2 } or { flatten = 'tempo' }.",
        "velocity": "To change its level, add the step 'centre-velocity'.",
    }
    steps = [link for link in links if not link.levels]

    @cache
    def notes(**changes: Any) -> str:
        return apply_chain(steps, performance, replace(context, **changes)).to_json()

    for name, value in given.items():
        if value is not None and notes() == notes(**{name: others[name]}):
            warnings.warn(f"This condition does not use the {name} given. {remedies[name]}", stacklevel=3)


def load_take(take: StrPath, score: StrPath, *, match: StrPath | None = None) -> Performance:
    """A whole take, aligned to its score and repaired: what a manipulation is given."""
    aligned = read_aligned(Path(take), read_score(Path(score)), Path(match) if match else None)
    with blaming(take):
        return prepare(aligned, Passage(), mend=True)[0]


def manipulate(
    performance: Performance,
    condition: Condition,
    *,
    others: Mapping[str, Performance] | None = None,
    bpm: float | None = None,
    velocity: int | None = None,
    seed: int | None = None,
    study: StrPath | None = None,
) -> Performance:
    """An aligned performance in one condition, verified as in a build.

    `condition` is a name, or a chain as in a study file, where a function can stand for its name.
    `others` are takes of the same score by performer. `bpm` (quarter notes) and `velocity` default to
    the means over all the takes; giving one that the condition does not use is warned of.
    A `study` folder lends its conditions, functions, seed and instrument, and a flat velocity that is a number.
    """
    if not (bpm is None or 5 <= bpm <= 1000) or not (velocity is None or 1 <= velocity <= 127):
        raise DeadpanError("bpm must be from 5 to 1000, and velocity from 1 to 127.")
    source = Study.open(study) if study else Study(Path(), StudySpec())
    spec, links = source.spec, read_chain(*_chain(condition, source), source.root)
    takes = {("", "1"): performance} | {(name, "1"): other for name, other in (others or {}).items()}
    for (name, _), other in takes.items():
        if not np.array_equal(other.aligned_score.onset_quarters, performance.aligned_score.onset_quarters):
            raise DeadpanError(f"The take '{name}' plays other notes or repeats, so the two cannot be mixed.")
    instrument = None
    if any("gain" in link.declared or link.step.name not in BUILT_IN for link in links):
        instrument = study_instrument(source)
    flat = spec.stimuli.flat_velocity
    mean = round(float(np.mean([take.velocity.mean() for take in takes.values()])))
    context = Context(
        bpm=bpm or median_bpm(list(takes.values())),
        velocity=velocity or (mean if isinstance(flat, str) else flat),
        takes=takes,
        grace_s=spec.stimuli.grace_s,
        lead_in_s=spec.stimuli.lead_in_s,
        seed=spec.seed if seed is None else seed,
        instrument=instrument,
        take="1",
    )
    if not others and any(link.step is BUILT_IN["average"] for link in links):
        raise DeadpanError("average needs other takes. Name them with --other, or in Python with others=.")
    result = apply_chain(links, performance, context)
    if links and not changed_cues(performance, result):
        remedy = (
            "" if others else " A step that equalises takes needs others to go by: name them with --other."
        )
        warnings.warn(f"This condition leaves the take as it was.{remedy}", stacklevel=2)
    _warn_of_unused(links, performance, context, bpm=bpm, velocity=velocity)
    return with_lead_in(result, context.lead_in_s)


def transform(
    take: StrPath,
    score: StrPath,
    condition: Condition,
    *,
    bpm: float | None = None,
    velocity: int | None = None,
    match: StrPath | None = None,
    study: StrPath | None = None,
    others: Sequence[StrPath] = (),
    output: StrPath | None = None,
) -> Performance:
    """`manipulate` for files, also written to `output` as MIDI if that is given.

    The performer of each of `others` is named as the file, without its suffix.
    """
    if output:
        require_apart([output], [take, score, match, *others])
        if Path(output).suffix.lower() in (*AUDIO_SUFFIXES, *MUSICXML_SUFFIXES, ".csv"):
            raise DeadpanError(f"{output} would hold MIDI. End its name in .mid; 'render' makes audio of it.")
    named = {Path(other).stem: load_take(other, score) for other in others}
    if len(named) < len(others):
        raise DeadpanError("Two of the other takes have the same file name. Rename one.")
    played = load_take(take, score, match=match)
    result = manipulate(played, condition, others=named, bpm=bpm, velocity=velocity, study=study)
    if output:
        write_file(Path(output), midi_bytes(result))
    return result
