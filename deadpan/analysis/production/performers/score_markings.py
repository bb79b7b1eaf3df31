"""The markings in a score's file, placed on the beats of a take that may play only some of it."""

from pathlib import Path

import numpy as np
import pandas as pd

from deadpan.music.curves import score_events
from deadpan.music.score import Score, snap
from deadpan.music.scorefile import MUSICXML_SUFFIXES
from deadpan.music.signs import read_marked


def written_markings(path: Path) -> pd.DataFrame:
    """Dynamics, words, hairpins and fermatas. Each `marking` stands `before` the notes `id` by so many quarters.

    Notes keep their ids when an excerpt is cut or a repeat skipped, whereas times and bars do not.
    """
    if path.suffix.lower() not in MUSICXML_SUFFIXES:
        return pd.DataFrame({"id": [], "before": [], "marking": []}).astype({"id": str})
    marked = read_marked(path)
    score = marked.score
    pauses = pd.DataFrame({"start": score.onset_quarters[marked.notes["fermata"]], "text": "fermata"})
    signs = pd.concat([marked.signs, pauses], ignore_index=True)
    signs["marking"] = [" ".join(text.split()) for text in signs["text"]]
    signs, onsets = signs[~signs["marking"].isin(["", "slur"])], np.unique(score.onset_quarters)
    following = onsets[np.minimum(np.searchsorted(onsets, signs["start"]), len(onsets) - 1)]
    notes = pd.DataFrame({"id": score.id, "onset": score.onset_quarters})
    tied = signs.assign(onset=following, before=following - signs["start"]).merge(notes, on="onset")
    return tied[["id", "before", "marking"]]


def placed(markings: pd.DataFrame, played: Score) -> pd.DataFrame:
    """`event` and `marking` of those of `written_markings` that are played. One between beats goes to the beat before."""
    found = markings.merge(pd.DataFrame({"id": played.id, "onset": played.onset_quarters}), on="id")
    beats = score_events(played, "beat")["quarters"].to_numpy()
    events = np.searchsorted(beats, snap(found["onset"] - found["before"]), side="right") - 1
    return pd.DataFrame({"event": np.maximum(events, 0), "marking": found["marking"]})
