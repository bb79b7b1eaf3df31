"""The takes described: the thesis's Tables 6.1 and 6.2, and the note errors."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict

import pandas as pd

from deadpan.core.files import write_file
from deadpan.core.progress import progress
from deadpan.music.audio import read_audio
from deadpan.music.performance import Performance
from deadpan.music.pitches import pitch_name
from deadpan.music.timemap import TimeMap
from deadpan.stimuli.build import Build
from deadpan.stimuli.excerpts import Take
from deadpan.study.folder import Study
from deadpan.study.manifest import Stimulus

FULL_SCALE_SPL = 100
_TAKE = ["excerpt", "performer", "take"]


def note_error_table(takes: Sequence[Take]) -> pd.DataFrame:
    rows = [
        {"excerpt": t.source.excerpt, "performer": t.source.performer, "take": t.source.take, **asdict(error)}
        for t in takes
        for error in t.errors
    ]
    return pd.DataFrame(rows, columns=[*_TAKE, "kind", "pitch", "bar", "quarters"])


def unplayed_notes(takes: Sequence[Take]) -> dict[str, str]:
    """By excerpt, the written notes that every take lacks, if several performers played it."""
    found = {}
    for excerpt in dict.fromkeys(take.source.excerpt for take in takes):
        own = [take for take in takes if take.source.excerpt == excerpt and take.source.playing == 1]
        lacking = [{(e.bar, e.pitch) for e in take.errors if e.kind == "missing"} for take in own]
        if len({take.source.performer for take in own}) > 1 and (notes := set.intersection(*lacking)):
            names = (f"{pitch_name(pitch)} in bar {bar}" for bar, pitch in sorted(notes))
            found[excerpt] = ", ".join(names)
    return found


def twin_conditions(rows: Sequence[Stimulus]) -> dict[tuple[str, ...], list[str]]:
    """Conditions whose sounds are the same for every take of a tested excerpt, and those excerpts."""
    sounds: dict[tuple[str, str], set[tuple[str, ...]]] = defaultdict(set)
    for row in (row for row in rows if not row.training):
        sounds[row.excerpt, row.condition].add((row.performer, row.take, row.sound))
    alike, twins = defaultdict(list), defaultdict(list)
    for (excerpt, condition), own in sounds.items():
        alike[excerpt, frozenset(own)].append(condition)
    for (excerpt, _), conditions in alike.items():
        twins[tuple(conditions)].append(excerpt)
    return {conditions: excerpts for conditions, excerpts in twins.items() if len(conditions) > 1}


def unaltered_rows(build: Build) -> list[Stimulus]:
    """The stimuli of the first condition that changes nothing, if there is one."""
    name = next((row.condition for row in build.rows if row.manipulations == "[]"), None)
    return [row for row in build.rows if row.condition == name]


def mean_sones(study: Study, rows: Sequence[Stimulus], *, measure: bool) -> dict[str, float]:
    """Each sound's mean long-term loudness, where known. Measuring is slow, so the values are kept."""
    path = study.build_dir / ".sones.json"
    known = json.loads(path.read_bytes()) if path.exists() else {}
    for row in progress([row for row in rows if measure and row.sound not in known], "Loudness in sones"):
        from deadpan.music.loudness.sones import sones

        audio, rate = read_audio(study.build_dir / row.wav)
        heard = sones(audio[audio.any(axis=1).argmax() :], rate, full_scale_spl=FULL_SCALE_SPL)
        known[row.sound] = float(heard["long_term"].mean())
        write_file(path, json.dumps(known))
    return known


def _timing(performance: Performance) -> dict[str, float]:
    notes = performance.select(performance.matched)
    score, index = notes.aligned_score, notes.score_index
    gap_s = TimeMap.of(notes).to_seconds(score.offset_quarters[index]) - notes.offset_s
    return {
        "length_s": float(performance.offset_s.max() - performance.onset_s.min()),
        "gap_s": float(gap_s[score.grace_rank[index] == 0].mean()),
        "note_s": float((notes.offset_s - notes.onset_s).mean()),
    }


def take_table(build: Build, sones: Mapping[str, float]) -> pd.DataFrame:
    """A row per excerpt and performer, with the mean and SD over takes of whatever can be measured."""
    takes: dict[tuple[str, ...], dict[str, float]] = {row.key[:3]: {} for row in build.rows}
    for row in unaltered_rows(build):
        takes[row.key[:3]] = {"length_s": row.duration_s, "lufs": row.loudness_lufs}
        takes[row.key[:3]] |= {"sones": sones[row.sound]} if row.sound in sones else {}
    for take in build.takes:
        if (key := (take.source.excerpt, take.source.performer, take.source.take)) in takes:
            takes[key] |= _timing(take.performance)
    frame = pd.DataFrame([dict(zip(_TAKE, key, strict=True)) | values for key, values in takes.items()])
    groups = frame.groupby(_TAKE[:2], sort=False)
    columns = {"takes": groups.size()}
    for name in frame.columns.difference(_TAKE):
        columns |= {f"{name}_mean": groups[name].mean(), f"{name}_sd": groups[name].std()}
    return pd.DataFrame(columns).reset_index()
