"""From users' files (MIDI takes, onset marks, recordings) to curves."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

import numpy as np
import pandas as pd

from deadpan.core.errors import DeadpanError
from deadpan.core.files import AUDIO_SUFFIXES
from deadpan.music.alignment import read_aligned
from deadpan.music.annotations import ANNOTATION_SUFFIXES, read_annotations
from deadpan.music.curves import UNWRITTEN, Curves, Per, score_events, timed_events
from deadpan.music.loudness.measure import UNITS, Measure, loudness_at_events
from deadpan.music.mark_columns import labelled_bars
from deadpan.music.repair import detours
from deadpan.music.score import Score
from deadpan.music.scorefile import MIDI_SUFFIXES
from deadpan.music.streaming import stream_audio

_KIND_WORDS = {"midi": "midi?", "marks": "annotation|onset|beat|tap|marks", "audio": "audio|wav|flac|mp3"}
_DOUBLE_TAP = 0.2  # of the beats around it
_KINDS = {"midi": MIDI_SUFFIXES, "marks": ANNOTATION_SUFFIXES, "audio": AUDIO_SUFFIXES}
_KIND_OF = {suffix: kind for kind, suffixes in _KINDS.items() for suffix in suffixes}


@dataclass(frozen=True)
class Source:
    """The files of one performance. Timing comes from the marks, else the MIDI, else the audio."""

    name: str
    performer: str
    midi: Path | None = None
    marks: Path | None = None
    audio: Path | None = None


def _files(paths: Iterable[Path]) -> Iterable[Path]:
    for path in paths:
        if path.is_dir():
            yield from (
                f for f in sorted(path.iterdir()) if f.suffix.lower() in _KIND_OF and f.name[0] != "."
            )
        elif not path.is_file():
            raise DeadpanError(f"{path} does not exist.")
        elif path.suffix.lower() not in _KIND_OF:
            raise DeadpanError(
                f"{path} is not a performance. Use {', '.join(_KIND_OF)}; a score goes after --score."
            )
        else:
            yield path


def _folders(files: Collection[Path]) -> dict[Path, list[tuple[str, str]]]:
    """Each file's folders, below those that all share: the name, and the name less any word for what it holds."""
    words = defaultdict(set)
    for file in files:
        for folder in file.parents:
            words[folder].add(_KIND_WORDS[_KIND_OF[file.suffix.lower()]])

    def rest(folder: Path) -> str:
        kind = rf"(?i)(?<![a-z])({'|'.join(words[folder])})s?([ _-]?(files|takes|recordings))?(?![a-z])"
        return re.sub(kind, "", folder.name or str(folder)).strip(" _-")

    own = {folder: rest(folder) for folder in words if not all(folder in file.parents for file in files)}
    return {file: [(f.name, own[f]) for f in reversed(file.parents) if f in own] for file in files}


def find_sources(paths: Iterable[Path], skip: Path | None = None) -> list[Source]:
    """Files that share a name are one performance, in one folder or in a folder for each kind.

    The performer is the folder, if they lie in several, and else the name without its closing number.
    """
    files = dict.fromkeys(file.absolute() for file in _files(paths) if not (skip and file.samefile(skip)))
    midi, marks, audio = ([f for f in files if _KIND_OF[f.suffix.lower()] == kind] for kind in _KINDS)
    paired = {f.stem.casefold() for f in marks} & {f.stem.casefold() for f in audio}
    folders = _folders(files)
    home = {file: tuple(rest for _, rest in above if rest) for file, above in folders.items()}
    by_kind = any(not rest for above in folders.values() for _, rest in above[-1:])
    parts = [midi, marks, audio] if by_kind else [marks + midi, audio] if paired else [list(files)]
    by_folder = any(len({home[file] for file in part}) > 1 for part in parts)
    groups: dict[tuple[tuple[str, ...], str], dict[str, Path]] = defaultdict(dict)
    for file in files:
        group, kind = (
            groups[home[file] if by_folder else (), file.stem.casefold()],
            _KIND_OF[file.suffix.lower()],
        )
        if group.setdefault(kind, file) != file:
            raise DeadpanError(f"{group[kind]} and {file} have one name. Leave one out, or rename it.")
    leads = [next(iter(group.values())) for group in groups.values()]
    words = zip(*(re.findall(r"[^_ -]*[_ -]", lead.stem) for lead in leads), strict=False)
    shared = "".join(word for word, *_ in takewhile(lambda column: len(set(column)) == 1, words))
    sources = []
    for lead, group in zip(leads, groups.values(), strict=True):
        own = lead.stem.removeprefix(shared)
        name = own if re.match(r"\D", own) else lead.stem
        folder = next((name for name, rest in reversed(folders[lead]) if rest), lead.parent.name)
        performer = folder if by_folder else re.sub(r"(?<=.)[_ -]\d+$|(?<=\D)\d{4}$", "", name)
        sources.append(Source(f"{performer}/{lead.stem}" if by_folder else name, performer, **group))
    return sources


def _mistapped(events: pd.DataFrame) -> pd.Series:
    """Double taps. If one makes up for a missed tap, every mark between the two is on the wrong beat."""
    period = events["time_s"].diff() / events["position_beats"].diff()
    ratio = period / period.rolling(9, 1, center=True).median()
    steady = (ratio.shift(1) + ratio.shift(-1)).between(1.5, 2.4)
    short, missed = ratio < _DOUBLE_TAP, events.index[steady & ratio.between(1.7, 2.3)]
    doubtful = short | short.shift(-1, fill_value=False)
    for at in events.index[short & steady] if len(missed) else ():
        first, last = sorted((at, missed[np.abs(missed - at).argmin()]))
        doubtful.loc[first:last] = True
    return doubtful


def _require_labels_in_step(events: pd.DataFrame, path: Path) -> None:
    labelled = labelled_bars(events["label"]).get("beat")
    # Labels that never agreed with the score come from a counter that was merely left running.
    if labelled is not None and (agree := labelled == events["beat"])[:4].all() and not agree.all():
        time_s, label, bar, beat = events.loc[agree.idxmin(), ["time_s", "label", "bar", "beat"]]
        raise DeadpanError(
            f"{path}: the mark at {time_s:g} s is labelled {label}, but falls on beat {beat + 1:g} of bar {bar} in "
            "the score. Look for a missing or extra mark there, or delete the labels."
        )


def _marked(path: Path, rate: int | None, score: Score | None, per: Per) -> pd.DataFrame:
    """With a score, the number of marks says whether they are its beats, its onsets or its bars."""
    marks = read_annotations(path, rate)
    if score is None:
        return marks.assign(**labelled_bars(marks["label"]))
    beats, onsets = score_events(score, "beat"), score_events(score, "note")
    grids = {"beat": beats, "note": onsets, "bar": beats[beats["beat"] == 0]}
    kind = next((kind for kind in (per, *grids) if len(grids[kind]) == len(marks)), None)
    if kind is None:
        raise DeadpanError(
            f"{path} has {len(marks)} marks, but the score as played, with every repeat, has {len(onsets)} onsets, "
            f"{len(beats)} beats and {len(grids['bar'])} downbeats. Add or delete marks, or leave out --score."
        )
    events = grids[kind].reset_index(drop=True).join(marks)
    if kind == "beat":
        _require_labels_in_step(events, path)
    if kind != "note":
        events["doubtful"] = _mistapped(events)
    if (kind, per) == ("note", "beat") and "loudness" not in marks:
        return timed_events(score, per, events.assign(doubtful=False))
    return events


def read_curves(
    source: Source, score: Score | None, *, piece: str, per: Per, measure: Measure, full_scale_spl: float
) -> Curves:
    """Loudness comes from the audio if there is any; a MIDI take keeps its velocities."""
    labels = {"piece": piece, "performer": source.performer}
    remarks = () if score else ("With no score, each mark counts as one beat.",)
    if source.marks:
        events = _marked(source.marks, stream_audio(source.audio)[1] if source.audio else None, score, per)
    elif score is None:
        raise DeadpanError(
            f"{source.midi or source.audio} needs a score to be aligned to. Name it with --score."
        )
    elif source.midi:
        take = read_aligned(source.midi, score)
        curves = Curves.from_performance(take, name=source.name, per=per, **labels)
        return curves.doubting([time for detour in detours(take) for time in detour.onset_s])
    elif source.audio:
        from deadpan.music.audio_alignment import align_audio

        sound, rate = stream_audio(source.audio)
        try:
            notes = align_audio(sound, rate, score)
        except DeadpanError as error:
            raise DeadpanError(f"{source.audio}: {error}") from None
        events = timed_events(score, per, notes.groupby("quarters", as_index=False).median())
        if spans := ", ".join(f"{start:.0f} to {end:.0f} s" for start, end in notes.attrs["unwritten_s"]):
            remarks = (f"{UNWRITTEN}: {spans}.",)
    curves = Curves.from_table(events, name=source.name, remarks=remarks, **labels)
    curves = curves.doubting() if source.marks else curves
    if source.audio is None:
        return replace(curves, loudness_unit="as annotated" if np.isfinite(curves.loudness).any() else "")
    loudness = loudness_at_events(source.audio, curves.time_s, measure, full_scale_spl)
    return replace(curves, loudness=loudness, loudness_unit=UNITS[measure])
