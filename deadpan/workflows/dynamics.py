"""Dynamics from the score: how well it is predicted, why two performances differ, and a predicted take."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from deadpan.analysis.production.dynamics import corpora
from deadpan.analysis.production.dynamics.data import Piece, Played
from deadpan.analysis.production.dynamics.evaluation import MODELS, by_model, fit, leave_one_out
from deadpan.analysis.production.dynamics.rendition import rendition
from deadpan.analysis.production.dynamics.sources import read_folder, read_piece
from deadpan.analysis.production.style.labels import spelt
from deadpan.analysis.production.targets import TARGETS, Target
from deadpan.core.errors import DeadpanError, suggest
from deadpan.core.files import StrPath, write_file
from deadpan.core.parallel import parallel_map
from deadpan.core.seeds import stream
from deadpan.music.corpora.collections import CORPORA
from deadpan.music.curves import Per
from deadpan.music.midi import midi_bytes, read_midi
from deadpan.music.scorefile import MIDI_SUFFIXES

if TYPE_CHECKING:
    from deadpan.analysis.production.dynamics.explanation import Explanation

_READERS = {
    "mazurkabl": (corpora.mazurka_names, corpora.mazurka),
    "asap": (corpora.asap_names, corpora.asap_piece),
}
_CLIP_RATE, _LEAD_S, _LONGEST_CLIP_S = 44100, 1.0, 60.0


@dataclass(frozen=True)
class Repertoire:
    """Scores with their performances."""

    pieces: Sequence[Piece]
    instruments: Mapping[str, str]
    per: Per
    credit: str = ""

    @property
    def remarks(self) -> list[str]:
        return [remark for piece in self.pieces for remark in piece.remarks]


def _require(name: str, known: Sequence[str], what: str) -> None:
    if name not in known:
        raise DeadpanError(f"There is no {what} '{name}'. {suggest(name, known)}")


def load_repertoire(
    paths: Sequence[StrPath] = (),
    *,
    score: StrPath | None = None,
    corpus: str | None = None,
    data: StrPath | None = None,
    pieces: Sequence[str] = (),
    instruments: Mapping[str, str] | None = None,
    per: Per = "note",
) -> Repertoire:
    """Performances of `score`; or folders, each with a score and its performances; or else a `corpus`.

    `data` is a local copy of the corpus, and `pieces` keeps only those named. `instruments` gives the
    class of parts whose names are unknown.
    """
    files, instruments = [Path(path) for path in paths], instruments or {}
    if bool(files) == bool(corpus or data) or (score and not files) or (pieces and files):
        raise DeadpanError(
            "Give either your own performances, or a corpus (--data or --corpus, with any --pieces)."
        )
    if score:
        return Repertoire(
            [read_piece(Path(score).stem, Path(score), files, instruments, per)], instruments, per
        )
    if files:
        if len({folder.resolve().name for folder in files}) < len(files):
            raise DeadpanError("Two folders have one name, which is the name of the piece. Rename one.")
        found = parallel_map(partial(read_folder, instruments, per), files, "Pieces", serial=len(files) < 4)
        return Repertoire(found, instruments, per)
    _require(corpus := corpus or "mazurkabl", list(_READERS), "corpus")
    (names, read), folder = _READERS[corpus], Path(data) if data else None
    known = names(folder)
    kept = spelt(pieces, known, "piece") or known
    chosen = [name for name in known if name in kept]
    found = parallel_map(partial(read, folder), chosen, "Pieces", serial=len(chosen) < 8)
    return Repertoire(
        found, instruments, "beat", f"Data: {CORPORA[corpus].citation} {CORPORA[corpus].licence}."
    )


@dataclass(frozen=True, eq=False)
class Accuracy:
    """`r2` and `r` are those of `model`, the last asked for. `performances` has every model's, one by one."""

    model: str
    r2: float
    r: float
    models: pd.DataFrame
    performances: pd.DataFrame


def model_dynamics(
    repertoire: Repertoire,
    *,
    models: Sequence[str] = MODELS,
    target: Target = "loudness",
    seed: int = 0,
    output: StrPath | None = None,
) -> Accuracy:
    """Predict each piece from the others, and write a report to `output` if given."""
    _require(target, TARGETS, "target")
    for model in models:
        _require(model, MODELS, "model")
    if len(repertoire.pieces) < 2:
        raise DeadpanError("Leaving one piece out takes two pieces or more. Add some, or use --explain.")
    results = leave_one_out(repertoire.pieces, list(dict.fromkeys(models)), target, seed)
    if output:
        from deadpan.report.dynamics import write_accuracy

        write_accuracy(Path(output), results, target, [*repertoire.remarks, repertoire.credit])
    table = by_model(results)
    return Accuracy(**table.iloc[-1], models=table, performances=results)


def _clip(played: Played, events: slice) -> bytes | None:
    """The passage as MP3, at the level it was recorded; a MIDI take is played on the default piano."""
    import soundfile
    import soxr

    times = played.time_s[events.start : events.stop + 1]
    if not played.sound or np.isnan(times).all():
        return None
    start = max(np.nanmin(times) - _LEAD_S, 0)
    end = min(np.nanmax(times) + _LEAD_S, start + _LONGEST_CLIP_S)
    if played.sound.suffix.lower() in MIDI_SUFFIXES:
        from deadpan.stimuli.instruments import default_instrument, open_instrument

        take = read_midi(played.sound)
        take = take.select((take.onset_s >= start) & (take.onset_s <= end))
        if not len(take):
            return None
        take = take.map_pedals(lambda pedal: pedal.between(start, end)).warp(lambda time: time - start)
        audio = open_instrument(default_instrument(), _CLIP_RATE, Path()).render(take)
    else:
        rate = soundfile.info(played.sound).samplerate
        audio = soundfile.read(played.sound, start=int(start * rate), stop=int(end * rate), always_2d=True)[0]
        audio = soxr.resample(np.ascontiguousarray(audio[:, :2]), rate, _CLIP_RATE)
    soundfile.write(file := io.BytesIO(), audio.clip(-1, 1), _CLIP_RATE, format="MP3")
    return file.getvalue()


def _pair(pieces: Sequence[Piece], names: Sequence[str], wanted: str | None) -> tuple[Piece, Any]:
    if wanted:
        kept = spelt([wanted], [piece.name for piece in pieces], "piece")
        pieces = [piece for piece in pieces if piece.name in kept]
    known = list(dict.fromkeys(played.name for piece in pieces for played in piece.played))
    names = names or known
    if len(set(names)) != 2:
        raise DeadpanError(f"Name two performances after --explain, from: {', '.join(known[:12])}.")
    for name in names:
        _require(name, known, "performance")
    both = [piece for piece in pieces if set(names) <= {played.name for played in piece.played}]
    if len(both) != 1:
        remedy = "Choose one with --piece." if both else "Name two performances of one piece."
        raise DeadpanError(f"{names[0]} and {names[1]} share {len(both)} pieces. {remedy}")
    by_name = {played.name: played for played in both[0].played}
    return both[0], (by_name[names[0]], by_name[names[1]])


def explain_dynamics(
    repertoire: Repertoire,
    performances: Sequence[str] = (),
    *,
    piece: str | None = None,
    model: str = "birnn",
    target: Target = "loudness",
    seed: int = 0,
    output: StrPath | None = None,
) -> Explanation:
    """Say why two performances differ, after pretraining on the other pieces. Write a report to `output`."""
    from deadpan.analysis.production.dynamics.explanation import explain

    _require(target, TARGETS, "target")
    if model not in MODELS[:3]:
        raise DeadpanError(f"Sensitivities are gradients, so they need one of: {', '.join(MODELS[:3])}.")
    own, pair = _pair(repertoire.pieces, performances, piece)
    found = explain(own, pair, [each for each in repertoire.pieces if each is not own], model, target, seed)
    if output:
        from deadpan.report.dynamics import write_explanation

        clips = [[_clip(played, events) for played in pair] for events in found.passages()]
        write_explanation(Path(output), found, clips, [*own.remarks, repertoire.credit])
    return found


def predict_take(
    repertoire: Repertoire,
    score: StrPath,
    take: StrPath,
    *,
    model: str = "best",
    bpm: float | None = None,
    seed: int = 0,
) -> list[str]:
    """Write `score` to the MIDI file `take`, with predicted loudness and tempo. Returns any remarks.

    Pieces that open as `score` does are not learnt from. `bpm` counts the time signature's beats,
    and is by default the median of the performances learnt from.
    """
    _require(model, MODELS, "model")
    if Path(take).suffix.lower() not in MIDI_SUFFIXES or Path(take).exists():
        raise DeadpanError(f"{take} must be a new file whose name ends in .mid.")
    if bpm is not None and not 10 <= bpm <= 600:
        raise DeadpanError("--bpm must be from 10 to 600.")
    piece = read_piece(Path(score).stem, Path(score), [], repertoire.instruments, repertoire.per)
    others = piece.others(repertoire.pieces)
    loudness, tempo = (
        fit(model, others, target, stream(seed, target))(piece) for target in ("loudness", "tempo")
    )
    tempi = [played.log_bpm for each in others for played in each.played]
    centre, spread = np.median([(np.nanmean(curve), np.nanstd(curve)) for curve in tempi], axis=0)
    log_bpm = (np.log(bpm) if bpm else centre) + spread * (tempo - np.median(tempo)).clip(-3, 3)
    write_file(Path(take), midi_bytes(rendition(piece, loudness - loudness.mean(), log_bpm)))
    return [*piece.remarks, *repertoire.remarks]
