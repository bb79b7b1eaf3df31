"""Reading a condition's chain of manipulations, and applying it under verification."""

import inspect
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from deadpan.core.errors import DeadpanError, suggest
from deadpan.music.cues import changed_cues
from deadpan.music.performance import PEDALS, Performance
from deadpan.stimuli.manipulations.base import Context, Manipulation
from deadpan.study.model import explain
from deadpan.study.stimulus_spec import Chain


@dataclass(frozen=True)
class Link:
    step: Manipulation
    options: dict[str, Any]
    declared: frozenset[str]

    @property
    def files(self) -> list[Path]:
        return [value for value in self.options.values() if isinstance(value, Path)]

    @property
    def levels(self) -> bool:
        """Whether it is the one step that needs sound."""
        return self.step.name == "equal-loudness"


def _option(parameter: inspect.Parameter, value: Any, folder: Path) -> Any:
    if parameter.annotation is not inspect.Parameter.empty:
        value = TypeAdapter(parameter.annotation).validate_python(value)
    if isinstance(value, Path) and not (value := folder / value).is_file():
        raise DeadpanError(f"the file {value} is missing.")
    return value


def _link(entry: str | dict[str, Any], known: Mapping[str, Manipulation], folder: Path) -> Link:
    options = {entry: True} if isinstance(entry, str) else dict(entry)
    name = next((key for key in options if key in known), next(iter(options), ""))
    if name not in known:
        raise DeadpanError(f"there is no manipulation '{name}'. {suggest(name, known)}")
    signature = list(inspect.signature(known[name].function, eval_str=True).parameters.items())
    if len(signature) < 2:
        raise DeadpanError(f"the function of {name} must take (performance, context) before any options.")
    parameters = dict(signature[2:])
    first = options.pop(name)
    if first is False:
        raise DeadpanError(f"{name} cannot be switched off with false. Leave the step out.")
    if first is not True:
        if (key := next(iter(parameters), name)) in options:
            raise DeadpanError(f"{name} is given its option '{key}' twice. Keep one.")
        options[key] = first
    for key, value in options.items():
        if key not in parameters:
            raise DeadpanError(f"{name} has no option '{key}'. {suggest(key, parameters)}")
        try:
            options[key] = _option(parameters[key], value, folder)
        except ValidationError as error:
            raise DeadpanError(f"{name}, {key}: {explain(error)}") from None
    for key, parameter in parameters.items():
        if options.setdefault(key, parameter.default) is inspect.Parameter.empty:
            raise DeadpanError(f"{name} needs the option '{key}'.")
    return Link(known[name], options, known[name].declared(options))


def read_chain(chain: Chain, known: Mapping[str, Manipulation], folder: Path = Path()) -> list[Link]:
    """Each entry is a name, or a table whose key names the manipulation and gives its first option.

    An option annotated as a `Path` names a file in `folder`.
    """
    links = [_link(entry, known, folder) for entry in chain]
    if any(link.levels for link in links[:-1]):
        raise DeadpanError("put equal-loudness last, as any later step would change the loudness again.")
    return links


@contextmanager
def running(file: str) -> Iterator[None]:
    """Turn a crash in a lab's Python file into a message that gives the line."""
    try:
        yield
    except Exception as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file
        ]
        lines += [error.lineno] if isinstance(error, SyntaxError) else []
        if not lines or Path(file).is_relative_to(Path(__file__).parent):
            raise
        raise DeadpanError(f"{file}, line {lines[-1]}: {type(error).__name__}: {error}") from error


def _fault(before: Performance, after: object) -> str | None:
    if not isinstance(after, Performance):
        return f"{type(after).__name__}, not a Performance"
    written, index = before.aligned_score.onset_quarters, after.score_index[after.matched]
    if after.score is None or not np.array_equal(after.score.onset_quarters, written):
        return "a performance without its score. Use dataclasses.replace, or from_pretty_midi with like="
    pedals = [getattr(after, name) for name in PEDALS]
    numbers = np.concatenate([after.onset_s, after.offset_s, [after.gain_db], *(p.time_s for p in pedals)])
    faults = {
        "a time or gain that is not a finite number": not np.isfinite(numbers).all(),
        "a note that ends before it begins": (after.offset_s < after.onset_s).any(),
        "a velocity outside 1 to 127": ((after.velocity < 1) | (after.velocity > 127)).any(),
        "a pitch outside 0 to 127": ((after.pitch < 0) | (after.pitch > 127)).any(),
        "a pedal value outside 0 to 127": any(((p.value < 0) | (p.value > 127)).any() for p in pedals),
        "pedal events that are out of order": any((np.diff(p.time_s) < -1e-9).any() for p in pedals),
        "a score_index that is repeated or not in the score. An added note has -1": len(index)
        != len(np.intersect1d(index, np.arange(len(written)))),
    }
    return next((fault for fault, found in faults.items() if found), None)


def apply_chain(links: Sequence[Link], performance: Performance, context: Context) -> Performance:
    """Apply each step, and refuse one that changes a cue which it does not declare."""
    for number, link in enumerate(links):
        own, name = replace(context, purpose=(*context.purpose, number)), link.step.name
        with running(inspect.unwrap(link.step.function).__code__.co_filename):
            result = link.step(performance, own, **link.options)
        if fault := _fault(performance, result):
            raise DeadpanError(f"{name} returned {fault}.")
        if stray := sorted(changed_cues(performance, result) - link.declared):
            raise DeadpanError(
                f"{name} changed {', '.join(stray)}, but declares only "
                f"{', '.join(sorted(link.declared)) or 'nothing'}. Mend it, or add to its changes."
            )
        performance = result
    return performance
