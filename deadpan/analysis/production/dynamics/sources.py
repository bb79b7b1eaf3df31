"""Users' scores with their recordings or MIDI takes, as pieces."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from deadpan.analysis.production.dynamics.data import Piece, Played
from deadpan.core.cells import as_numbers
from deadpan.core.errors import DeadpanError
from deadpan.core.progress import progress
from deadpan.core.tables import read_cells, respelt
from deadpan.music.arrays import Floats
from deadpan.music.curves import Per, score_events
from deadpan.music.loudness.measure import loudness_over_time
from deadpan.music.loudness.r128 import WINDOW_S
from deadpan.music.orchestra import UNKNOWN, instrument_classes
from deadpan.music.recordings import Source, find_sources, read_curves
from deadpan.music.scorefile import MUSICXML_SUFFIXES
from deadpan.music.signs import read_marked

# Digital silence reads minus infinity, which would swamp the standardisation.
_RANGE_LU = 60


def centred_loudness(audio: Path, time_s: Floats) -> Floats:
    """R128 momentary loudness in LUFS, over the 400 ms centred on each time."""
    curve = loudness_over_time(audio, "r128", 0)
    length_s = curve["time"].max() if len(curve) else 0
    if np.nanmax(time_s) > length_s + WINDOW_S:
        raise DeadpanError(
            f"{audio} ends at {length_s:.1f} s, before its alignment does ({np.nanmax(time_s):.1f} s). "
            "Use the table of this recording."
        )
    if not np.isfinite(curve["loudness"]).any():
        raise DeadpanError(f"{audio} is silent.")
    loudness = curve["loudness"].clip(lower=curve["loudness"].max() - _RANGE_LU)
    return np.interp(time_s + WINDOW_S / 2, curve["time"], loudness)


def _is_table(path: Path | None) -> bool:
    return bool(path and "quarters" in path.read_text(encoding="utf-8", errors="replace")[:2000].casefold())


def _tabled(path: Path, name: str, events: pd.DataFrame) -> Played:
    """Times between the rows are interpolated. Beyond them the performance is unknown."""
    cells = respelt(read_cells(path), ["quarters", "time_s"])
    if not {"quarters", "time_s"} <= set(cells):
        raise DeadpanError(f"{path} needs the columns 'quarters' and 'time_s'.")
    table = pd.DataFrame({column: as_numbers(cells[column], path) for column in ("quarters", "time_s")})
    table = table.dropna().sort_values("quarters", kind="stable")
    if (back := table["time_s"].diff() < 0).any():
        raise DeadpanError(
            f"{path}, row {back.idxmax()}: time runs backwards. Correct it, or delete the row."
        )
    if len(table) < 2 or table["quarters"].max() > 1.05 * events["quarters"].max() + 8:
        raise DeadpanError(
            f"{path} does not fit the score, whose last onset is at quarter {events['quarters'].max():g}. "
            "Count quarter notes from the first downbeat, with every repeat."
        )
    time_s = np.interp(events["quarters"], table["quarters"], table["time_s"], np.nan, np.nan)
    if np.isnan(time_s).all():
        raise DeadpanError(f"{path} covers no note of the score.")
    period = pd.Series(np.diff(time_s, append=np.nan)) / events["position_beats"].diff().shift(-1)
    return Played(
        name, time_s, np.full(len(events), np.nan), np.log(60 / period.where(period > 0)).to_numpy()
    )


def read_played(source: Source, piece: Piece, per: Per) -> Played:
    events = piece.events
    if source.marks and _is_table(source.marks):
        played, doubtful = _tabled(source.marks, source.name, events), np.zeros(len(events), bool)
    else:
        timing = replace(source, audio=None) if source.midi else source
        curves = read_curves(
            timing, piece.marked.score, piece=piece.name, per=per, measure="r128", full_scale_spl=0
        )
        # Marks may be of other events than the piece's, such as bars.
        own, columns = Played.of(curves), ("time_s", "loudness", "log_bpm")
        *values, doubt = (
            np.interp(events["position_beats"], curves.position_beats, column, np.nan, np.nan)
            for column in (*(getattr(own, name) for name in columns), curves.doubtful)
        )
        played, doubtful = Played(source.name, values[0], values[1], values[2]), doubt > 0
    if source.midi or not source.audio:
        return replace(played, sound=source.midi)
    # Centred on its onset, a window would be half filled by the event before.
    middle_s = played.time_s + np.fmin(np.diff(played.time_s, append=np.nan), WINDOW_S) / 2
    loudness = np.where(doubtful, np.nan, centred_loudness(source.audio, middle_s))
    return replace(played, loudness=loudness, sound=source.audio)


def read_piece(
    name: str, score: Path, paths: Sequence[Path], instruments: Mapping[str, str], per: Per
) -> Piece:
    """A score, and the performances in the files and folders `paths`."""
    sources, marked = find_sources(paths), read_marked(score)
    if paths and not sources:
        raise DeadpanError(f"{paths[0]} holds no recordings or MIDI takes.")
    # Notation programs leave a solo piano's part unnamed.
    names = marked.parts if any(marked.parts) or len(marked.parts) > 2 else ["piano"] * len(marked.parts)
    classes = instrument_classes(names, instruments)
    piece = Piece.of(name, marked, classes, score_events(marked.score, per))
    played = [read_played(source, piece, per) for source in progress(sources, f"Performances of {name}")]
    remarks = [
        f"{name}: the instrument '{part}' is unknown, and counts as '{UNKNOWN}'. "
        f"Give its class with --instrument '{part}=CLASS'."
        for part in dict.fromkeys(
            part for part, found in zip(names, classes, strict=True) if found == UNKNOWN
        )
    ]
    remarks += [
        f"{name}: {share:.0%} of {each.name} is not played or not surely aligned, and is left out."
        for each in played
        if (share := np.isnan(each.loudness if each.sound else each.time_s).mean()) >= 0.05
    ]
    return replace(piece, played=played, remarks=remarks)


def read_folder(instruments: Mapping[str, str], per: Per, folder: Path) -> Piece:
    """A folder holds one score and its performances."""
    if not folder.is_dir():
        raise DeadpanError(
            f"{folder} is not a folder. Name one for each piece, or name the score with --score."
        )
    scores = [f for f in folder.iterdir() if f.suffix.lower() in MUSICXML_SUFFIXES and f.name[0] != "."]
    if len(scores) != 1:
        raise DeadpanError(f"{folder} holds {len(scores)} MusicXML scores. It needs one, or else --score.")
    return read_piece(folder.resolve().name, scores[0], [folder], instruments, per)
