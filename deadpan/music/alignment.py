"""Matching played notes to written notes."""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from deadpan.core.errors import DeadpanError
from deadpan.music.arrays import Array
from deadpan.music.matchfile import apply_match, read_match
from deadpan.music.midi import read_midi
from deadpan.music.performance import EXTRA, Performance
from deadpan.music.score import Score


def _note_array(**columns: Array) -> Array:
    """The structured array that parangonar takes, with each note's index as its id."""
    columns["id"] = np.arange(len(columns["pitch"])).astype(str)
    dtype = [(name, column.dtype) for name, column in columns.items()]
    return np.asarray(np.rec.fromarrays(list(columns.values()), dtype=dtype))


def align_performance(take: Performance, score: Score) -> Performance:
    """Align with parangonar. A unison's one keystroke goes to the first of its written notes."""
    merged, merged_index = score.merge_unisons()
    written = _note_array(
        pitch=merged.pitch,
        onset_beat=merged.onset_quarters,
        duration_beat=merged.duration_quarters,
        is_grace=merged.grace_rank > 0,
    )
    played = _note_array(pitch=take.pitch, onset_sec=take.onset_s, duration_sec=take.offset_s - take.onset_s)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from parangonar import DualDTWNoteMatcher

        links = DualDTWNoteMatcher()(written, played)
    first_written = np.unique(merged_index, return_index=True)[1]
    score_index = np.full(len(take), EXTRA)
    for link in links:
        if link["label"] == "match":
            score_index[int(link["performance_id"])] = first_written[int(link["score_id"])]
    return replace(take, score=score, score_index=score_index)


def read_aligned(path: Path, score: Score, match: Path | None = None) -> Performance:
    """Read a take and align it, by its match file if it has one."""
    take = read_midi(path)
    if len(take) < 2:
        raise DeadpanError(f"{path} holds {len(take)} notes, too few to align. Record it again.")
    return apply_match(take, read_match(match), score) if match else align_performance(take, score)


def alignment_table(performance: Performance) -> pd.DataFrame:
    """`score_id`, `pitch`, `onset`: played notes in time order, then the missing ones."""
    score = performance.aligned_score
    ids = np.where(performance.matched, score.id[performance.score_index].astype(object), np.nan)
    played = pd.DataFrame({"score_id": ids, "pitch": performance.pitch, "onset": performance.onset_s})
    missing = np.setdiff1d(np.arange(len(score)), performance.score_index)
    unplayed = pd.DataFrame({"score_id": score.id[missing], "pitch": score.pitch[missing], "onset": np.nan})
    return pd.concat([played, unplayed], ignore_index=True)
