"""Fitting the best model of performers for keeps, and asking it what it expected of a new take."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from deadpan.analysis.production.performers.best import Forecaster, fit_best
from deadpan.analysis.production.performers.data import Piece, Take
from deadpan.analysis.production.performers.experiments import eligible
from deadpan.analysis.production.performers.folds import SETTINGS, Setting
from deadpan.analysis.production.performers.storage import load_forecaster, save_forecaster
from deadpan.analysis.production.style.labels import spelt
from deadpan.analysis.production.targets import TARGETS, Target
from deadpan.core.errors import DeadpanError, suggest
from deadpan.core.files import StrPath
from deadpan.core.seeds import stream
from deadpan.music.curves import Curves
from deadpan.music.scorefile import read_score
from deadpan.workflows.compare import performance_curves
from deadpan.workflows.performer_models import choices, needs
from deadpan.workflows.performer_takes import Playings, material, pieces_of


def model_fit(
    source: StrPath | None = None,
    *,
    setting: Setting,
    target: Target,
    output: StrPath,
    performer: str | None = None,
    bar: bool = False,
    data: StrPath | None = None,
    markings: StrPath | None = None,
    pieces: Sequence[str] = (),
    seed: int = 0,
) -> Forecaster:
    """Fit the best model to all the takes, or all of one `performer`'s, and save it as `output`.

    It predicts the next beat or, with `bar`, the mean over the coming bar. See `model_sequence` for the rest.
    """
    choices("setting", setting, SETTINGS)
    choices("target", target, TARGETS)
    takes = material(source, data, markings, pieces).takes
    performers = dict.fromkeys(take.performer for take in takes)
    if performer:
        (name,) = spelt([performer], performers, "performer")
        takes = [take for take in takes if take.performer == name]
    elif setting == "performer" and len(performers) > 1:
        raise DeadpanError(f"Name the performer to model with --performer. {suggest('', performers)}")
    if not (takes := eligible(takes, setting, target, "sequence")):
        raise DeadpanError(needs(setting, target, marked=False))
    model = fit_best(takes, setting, target, stream(seed, "fit"), bar=bar)
    save_forecaster(model, Path(output))
    return model


def _piece(model: Forecaster, curves: Curves, score: StrPath | None, markings: StrPath | None) -> Piece:
    """The model's own copy of the piece or, for a performer-based model, a new one."""
    known = {take.piece.name.casefold(): take.piece for take in model.takes}
    if curves.piece.casefold() in known:
        return known[curves.piece.casefold()]
    names = suggest(curves.piece, (piece.name for piece in known.values()))
    if model.setting == "score":
        raise DeadpanError(f"A score-based model knows only its own pieces. Name one with --piece. {names}")
    if not score and all(piece.notes for piece in known.values()):
        raise DeadpanError(f"This model reads the score. Give --score, or a --piece that it knows. {names}")
    if model.bar and (curves.beats_in_bar == 1).all():
        raise DeadpanError(
            "This model predicts bars, and the take has none. Give --score, or a --piece that it knows."
        )
    file = Path(score) if score and any(piece.notes for piece in known.values()) else None
    playings = Playings([curves], read_score(file) if file else None, file)
    return pieces_of({curves.piece: playings}, markings)[curves.piece]


def model_apply(
    model: StrPath | Forecaster,
    take: Sequence[StrPath] | StrPath | Curves,
    *,
    score: StrPath | None = None,
    piece: str | None = None,
    markings: StrPath | None = None,
) -> pd.DataFrame:
    """A row a beat: `observed`, `expected` and its `sd` (in seconds a beat, or the take's loudness unit),
    and `surprise`, which is their difference in standard deviations.

    `take` is a MIDI file, or beat marks and audio. `piece` defaults to the name of the score's file.
    """
    fitted = model if isinstance(model, Forecaster) else load_forecaster(Path(model))
    if not isinstance(take, Curves):
        found = performance_curves(take if isinstance(take, list | tuple) else [take], score=score)  # type: ignore[list-item]
        if len(found) != 1:
            raise DeadpanError(f"These files hold {len(found)} performances. Give one at a time.")
        take = found[0]
    curves = replace(take, piece=piece or take.piece)
    played = Take.of(curves, _piece(fitted, curves, score, markings), sure_only=True)
    observed, scale = played.truth(fitted.target, bar=fitted.bar), played.scale[fitted.target]
    if pd.isna(scale):
        raise DeadpanError(f"{curves.name} has no loudness. Give its audio or MIDI file as well.")
    expected, spread = fitted.expect(played)
    if fitted.target == "tempo":
        expected[-1] = spread[-1] = np.nan  # the last beat has no period
    values = {"observed": observed * scale, "expected": expected * scale, "sd": spread * scale}
    beat, barred = played.piece.beat, (curves.beats_in_bar > 1).any()
    bar = curves.bar if barred else np.cumsum(np.diff(beat, prepend=np.inf) <= 0)
    place = {"bar": bar, "beat": beat + 1, "time_s": curves.time_s}
    return pd.DataFrame(place | values | {"surprise": (observed - expected) / spread})
