"""The cues of a study's pairs of sounds: from its build, or from its takes before anything is rendered."""

import runpy
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd

from deadpan.analysis.linking.distances import CUES, SENSITIVITY, OwnCue, distances, own_distances, pair_table
from deadpan.analysis.linking.features import SONE_STEP_MS, Features, Sound, sound_features
from deadpan.analysis.linking.likeness import likeness
from deadpan.core.errors import DeadpanError, blaming, suggest
from deadpan.core.files import StrPath, atomic
from deadpan.core.parallel import parallel_map
from deadpan.core.progress import progress
from deadpan.music.arrays import Floats
from deadpan.study.folder import Study
from deadpan.study.manifest import Stimulus, current_manifest, load_performance

SONE_CUE = "sone-curve"
_QUIETEST_DB = -70
# Cues become columns beside these.
_COLUMNS = {
    *("participant", "group", "kind", "build", "slot", "block", "trial", "training", "catch", "excerpt"),
    *("condition", "response", "correct", "confidence", "replays", "underruns", "interrupted", "time"),
    *("takes", "said", "different", "answers", "predicted", "often"),
}


def by_cell[T: (Sound, Stimulus)](sounds: Iterable[T]) -> list[list[T]]:
    """Grouped by excerpt and condition, which is where sounds are compared."""
    cells = defaultdict(list)
    for sound in sounds:
        cells[sound.excerpt, sound.condition].append(sound)
    return list(cells.values())


def _labs_cues(study: Study) -> dict[str, OwnCue]:
    if not (name := study.spec.analysis.cues.functions):
        return {}
    from deadpan.stimuli.manipulations.chain import running

    if not (file := study.root / name).is_file():
        raise DeadpanError(f"analysis.cues.functions: the file {file} is missing.")
    with running(str(file)):
        own = {c.name: c for c in runpy.run_path(str(file)).values() if isinstance(c, OwnCue)}
    if not own:
        raise DeadpanError(f"{file} has no function marked with @deadpan.cue.")
    if taken := sorted(own.keys() & {*CUES, *_COLUMNS}):
        raise DeadpanError(f"{file}: '{taken[0]}' is the name of a built-in cue or column. Rename yours.")
    return own


def own_cues(study: Study, named: Collection[str] = ()) -> dict[str, OwnCue]:
    """The cues that are functions of two performances: the lab's, and a slow one if it is `named` or weighed."""
    if SENSITIVITY not in (*named, *study.spec.analysis.cues.weigh):
        return _labs_cues(study)
    from deadpan.analysis.production.dynamics.rendition import sensitivity_distance

    return {SENSITIVITY: OwnCue(SENSITIVITY, sensitivity_distance)} | _labs_cues(study)


def require_cues(names: Iterable[str], known: Collection[str], place: str) -> None:
    for name in names:
        if name not in known:
            raise DeadpanError(f"{place}: there is no cue '{name}'. {suggest(name, known)}")


def _sones(study: Study, sound: str) -> Floats:
    """Measured once for each sound, from the mean of its channels, and kept."""
    kept = study.build_dir / "cache" / f"sones-{SONE_STEP_MS}ms-{sound}.npy"
    with suppress(OSError, ValueError, EOFError):
        return np.load(kept)
    from deadpan.music.audio import read_audio
    from deadpan.music.loudness.sones import sones

    audio, rate = read_audio(study.sound_file(sound))
    curve = sones((audio[:, 0] + audio[:, -1]) / 2, rate, step_ms=SONE_STEP_MS)["short_term"].to_numpy()
    with (
        suppress(OSError),
        atomic(kept) as scratch,
        scratch.open("wb") as file,
    ):  # the folder may be read-only
        np.save(file, curve)
    return curve


def built_sounds(study: Study, stimuli: Sequence[Stimulus], *, sones: bool) -> list[Sound]:
    """Ready-made audio has no notes, and is left out."""
    played = [(row, notes) for row in stimuli if (notes := load_performance(study, row))]
    names = list(dict.fromkeys(row.sound for row, _ in played if sones))
    measured = parallel_map(partial(_sones, study), names, "Loudness in sones", threads=True)
    curves = dict(zip(names, measured, strict=True))
    return [
        Sound(
            *(row.excerpt, row.condition, row.performer, row.take, row.playing, row.duration_s),
            level_db=max(row.loudness_lufs, _QUIETEST_DB),
            performance=notes,
            sones=curves.get(row.sound),
        )
        for row, notes in played
    ]


def _model_norm(study: Study, sounds: Sequence[Sound]) -> Features:
    """Surprise under each fitted model that the study file names, in place of departure from the mean."""
    found = {}
    for name in study.spec.analysis.cues.norm:
        from deadpan.analysis.production.performers.storage import load_forecaster
        from deadpan.music.curves import Curves
        from deadpan.workflows.surprise import model_apply

        with blaming(f"analysis.cues.norm, excerpt {sounds[0].excerpt}"):
            model = load_forecaster(study.root / name)
            takes = (
                Curves.from_performance(s.performance, name=s.take, piece=s.excerpt, performer=s.performer)
                for s in sounds
            )
            surprises = [model_apply(model, take)["surprise"].fillna(0) for take in takes]
        found[f"{model.target}_surprise"] = np.round(surprises, 6)
    return found


def _own_matrix(study: Study, sounds: Sequence[Sound], own: OwnCue) -> Floats:
    from deadpan.stimuli.manipulations.chain import running

    file = study.root / str(study.spec.analysis.cues.functions)
    with running(str(file)):
        matrix = own_distances(sounds, own)
    if not (np.isfinite(matrix) & (matrix >= 0)).all():
        raise DeadpanError(f"{file}: {own.name} must return a number of 0 or more, for {sounds[0].excerpt}.")
    return matrix


def measure_pairs(
    study: Study, sounds: Sequence[Sound], names: Collection[str] | None = None, *, observer: bool = False
) -> pd.DataFrame:
    """A row for every ordered pair of sounds, with the named cues, or else all that can be measured.

    With `observer`, the model observer's measures follow them.
    """
    if not sounds:
        raise DeadpanError("The stimuli are ready-made audio, and cues are measured from aligned notes.")
    own, tables = own_cues(study, names or ()), []
    require_cues(names or (), [*CUES, *own], str(study.root))
    names = [*CUES, *own] if names is None else names
    for cell in progress(by_cell(sounds), "Measuring cues"):
        features = sound_features(cell)
        if {"norm-timing", "norm-loudness"} & {*names}:
            # A model of tempo also reads loudness, which must not make equal timings seem to differ.
            features |= {n: surprise for n, surprise in _model_norm(study, cell).items() if features[n].any()}
        matrices = {name: _own_matrix(study, cell, own[name]) for name in own if name in names}
        matrices = distances(features, names) | matrices
        tables.append(pair_table(cell, matrices | (likeness(features, matrices) if observer else {})))
    return pd.concat(tables, ignore_index=True)


def cue_distances(folder: StrPath, cues: Collection[str] | None = None) -> pd.DataFrame:
    """A row for each ordered pair of takes of an excerpt in a condition, with each cue in its own unit."""
    study = Study.open(folder)
    sounds = built_sounds(study, current_manifest(study), sones=cues is None or SONE_CUE in cues)
    return measure_pairs(study, sounds, cues)
