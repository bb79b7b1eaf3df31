"""Matching played notes to written notes.

parangonar does the matching. It expects a take to run once from the first bar to the last, and its time
grows with the square of the length, so the take is first followed through the score and cut into pieces.
"""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from deadpan.core import limits
from deadpan.core.errors import DeadpanError
from deadpan.music.arrays import Array, Ints
from deadpan.music.following import Chords, follow
from deadpan.music.matchfile import apply_match, read_match
from deadpan.music.midi import read_midi
from deadpan.music.passage import Passage
from deadpan.music.performance import EXTRA, Performance
from deadpan.music.score import Score

if TYPE_CHECKING:
    import pandas as pd

LEAST_AGREEMENT = 0.7
_EDGE_CHORDS = 4
_PIECE_NOTES, _MARGIN_NOTES = 250, 30


def _note_array(**columns: Array) -> Array:
    """The structured array that parangonar takes, with each note's index as its id."""
    columns["id"] = np.arange(len(columns["pitch"])).astype(str)
    dtype = [(name, column.dtype) for name, column in columns.items()]
    return np.asarray(np.rec.fromarrays(list(columns.values()), dtype=dtype))


def _match_piece(take: Performance, score: Score) -> Ints:
    """Rows of played note and written note."""
    if len(np.unique(score.onset_quarters[score.grace_rank == 0])) < 2 or len(take) < 2:
        return np.zeros((0, 2), dtype=int)
    written = _note_array(
        pitch=score.pitch,
        onset_beat=score.onset_quarters,
        duration_beat=score.duration_quarters,
        is_grace=score.grace_rank > 0,
    )
    played = _note_array(pitch=take.pitch, onset_sec=take.onset_s, duration_sec=take.offset_s - take.onset_s)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from parangonar import DualDTWNoteMatcher

        links = DualDTWNoteMatcher()(written, played)
    pairs = [(link["performance_id"], link["score_id"]) for link in links if link["label"] == "match"]
    return np.array(pairs, dtype=int).reshape(-1, 2)


def _stretches(path: Ints, leapt: Array, chords: int) -> list[tuple[Ints, int, int]]:
    """The played notes of each run through the score, with its first and last chord."""
    return [
        (
            notes,
            0 if path[notes[0]] < _EDGE_CHORDS else path[notes[0]],
            chords - 1 if path[notes[-1]] >= chords - _EDGE_CHORDS else path[notes[-1]],
        )
        for notes in np.split(np.arange(len(path)), np.flatnonzero(leapt))
    ]


def _agreement(pitch: Ints, path: Ints, stretches: list[tuple[Ints, int, int]], chords: Chords) -> float:
    """The F-measure of played against written notes, over the stretches that were played."""
    fits, counted = chords.holds[pitch, path], chords.holds[pitch, path] | ~chords.ornament[pitch, path]
    matched = sum(len(np.unique((128 * path + pitch)[notes[fits[notes]]])) for notes, _, _ in stretches)
    written = sum(chords.holds[:, first : last + 1].sum() for _, first, last in stretches)
    return 2 * matched / (counted.sum() + written)


def _tidy(index: Ints, notes: Ints, take: Performance, score: Score, chord_of: Ints, path: Ints) -> None:
    """Mend three habits of parangonar's in `index`, among the played `notes` of one stretch."""
    # It may give a stroke of a repeated note to one far off, and leave out the one that the follower found.
    unplayed = np.delete(128 * chord_of + score.pitch, index[index != EXTRA])
    far = (index[notes] != EXTRA) & (np.abs(chord_of[index[notes]] - path[notes]) > 1)
    index[notes[far & np.isin(128 * path[notes] + take.pitch[notes], unplayed)]] = EXTRA
    # At grace notes and spread chords it leaves an extra note beside a missing one of the same pitch.
    missing = np.setdiff1d(np.arange(len(score)), index)
    for note in notes[index[notes] == EXTRA]:
        fits = np.flatnonzero(score.pitch[missing] == take.pitch[note])
        distance = np.abs(chord_of[missing[fits]] - path[note])
        if distance.min(initial=_EDGE_CHORDS) <= 1:
            index[note] = missing[nearest := fits[distance.argmin()]]
            missing = np.delete(missing, nearest)
    # It takes any stroke of a trill for the written note, which should be the first.
    for note in notes[(index[notes] != EXTRA) & score.ornamented[index[notes]]]:
        same = notes[(notes < note) & (index[notes] == EXTRA) & (take.pitch[notes] == take.pitch[note])]
        if len(earlier := same[path[same] >= chord_of[index[note]]]):
            index[earlier[0]], index[note] = index[note], EXTRA


def _match(take: Performance, score: Score) -> Ints:
    """The written note of each played one, for a take in time order and a score without unisons."""
    chords = Chords.of(score)
    path, leapt = follow(take.pitch, take.onset_s, chords)
    stretches = _stretches(path, leapt, len(chords.quarters))
    if (agreement := _agreement(take.pitch, path, stretches, chords)) < LEAST_AGREEMENT:
        raise DeadpanError(
            f"The take does not fit the score: at best {agreement:.0%} of their notes agree. Check that it "
            "is of this piece, with both hands, and that the keyboard was not transposed."
        )
    # Music played twice is taken from the later playing, unless that follows the furthest point reached.
    final = np.flatnonzero(path >= path.max() - _EDGE_CHORDS)[-1]
    index, free_until = np.full(len(take), EXTRA), len(chords.quarters)
    for notes, first, last in reversed([stretch for stretch in stretches if stretch[0][0] <= final]):
        fresh = np.unique(128 * path[notes] + take.pitch[notes], return_index=True)[1]
        fresh = fresh[chords.holds[take.pitch, path][notes[fresh]]]
        notes = notes[: fresh.max(initial=0) + 1]  # nothing of the score comes after that
        at, later = path[notes], free_until
        for core in reversed(np.array_split(notes, max(round(len(notes) / _PIECE_NOTES), 1))):
            # Pieces overlap, and each answers for the chords from its own first to the next piece's.
            low = first if core[0] - _MARGIN_NOTES <= notes[0] else path[core[0] - _MARGIN_NOTES]
            high = last if core[-1] + _MARGIN_NOTES >= notes[-1] else path[core[-1] + _MARGIN_NOTES]
            own = first if core[0] == notes[0] else path[core[0]]
            if own >= free_until:
                continue
            played = notes[(at >= low) & (at <= high)]
            written = np.flatnonzero((chords.of_note >= low) & (chords.of_note <= high))
            strokes, heads = _match_piece(take.select(played), score.select(written)).T
            strokes, heads = played[strokes], written[heads]
            mine = (
                (chords.of_note[heads] >= own)
                & (chords.of_note[heads] < free_until)
                & (index[strokes] == EXTRA)
            )
            index[strokes[mine]] = heads[mine]
            free_until = own
        _tidy(index, notes[at < later], take, score, chords.of_note, path)
    return index


def align_performance(take: Performance, score: Score, within: Passage | None = None) -> Performance:
    """Align a take to the score, or to one passage of it. A take of another piece is refused.

    A unison's one keystroke goes to the first of its written notes.
    """
    if len(take) < 2:
        raise DeadpanError(f"The take holds {len(take)} notes, too few to align. Record it again.")
    limits.require_within("The take", len(take), limits.ALIGNED_NOTES, "notes")
    limits.require_within("Its score", len(score), limits.ALIGNED_NOTES, "notes")
    merged, merged_index = score.merge_unisons()
    inside: Array = (within or Passage()).holds(merged.onset_quarters)
    order = np.lexsort((take.pitch, take.onset_s))
    index = _match(take.select(order), merged.select(inside))
    first_written = np.unique(merged_index, return_index=True)[1][inside]
    score_index = np.full(len(take), EXTRA)
    score_index[order] = np.where(index == EXTRA, EXTRA, first_written[index])
    return replace(take, score=score, score_index=score_index)


def read_aligned(path: Path, score: Score, match: Path | None = None) -> Performance:
    """Read a take and align it, by its match file if it has one."""
    take = read_midi(path)
    try:
        return apply_match(take, read_match(match), score) if match else align_performance(take, score)
    except DeadpanError as error:
        raise DeadpanError(f"{path}: {error}") from None


def alignment_table(performance: Performance) -> pd.DataFrame:
    """`score_id`, `pitch`, `onset`: played notes in time order, then the missing ones."""
    import pandas as pd

    score = performance.aligned_score
    ids = np.where(performance.matched, score.id[performance.score_index].astype(object), np.nan)
    played = pd.DataFrame({"score_id": ids, "pitch": performance.pitch, "onset": performance.onset_s})
    missing = np.setdiff1d(np.arange(len(score)), performance.score_index)
    unplayed = pd.DataFrame({"score_id": score.id[missing], "pitch": score.pitch[missing], "onset": np.nan})
    return pd.concat([played, unplayed], ignore_index=True)
