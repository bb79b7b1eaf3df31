"""The loudness of a recording."""

from pathlib import Path

import pandas as pd

from deadpan.core.errors import DeadpanError
from deadpan.core.files import StrPath
from deadpan.music.annotations import read_annotations
from deadpan.music.curves import Per
from deadpan.music.loudness import FULL_SCALE_SPL
from deadpan.music.loudness.measure import Measure, loudness_at_events, loudness_over_time
from deadpan.music.streaming import stream_audio


def loudness(
    audio: StrPath,
    measure: Measure = "sone",
    *,
    full_scale_spl: float = FULL_SCALE_SPL,
    onsets: StrPath | None = None,
    score: StrPath | None = None,
    per: Per = "beat",
) -> pd.DataFrame:
    """`time` in seconds and `loudness`: over time, at each mark of `onsets`, or at each beat or note of `score`.

    With a score the table also has `bar`, `beat` (from 0) and `doubtful`, and `attrs["remarks"]`.
    """
    path = Path(audio)
    if score:
        from deadpan.music.recordings import Source, read_curves
        from deadpan.music.scorefile import read_score

        source = Source(path.stem, path.stem, marks=Path(onsets) if onsets else None, audio=path)
        curves = read_curves(
            source, read_score(Path(score)), piece="", per=per, measure=measure, full_scale_spl=full_scale_spl
        )
        table = curves.to_frame().rename(columns={"time_s": "time"})
        table.attrs["remarks"] = list(curves.remarks)
        return table[["time", "loudness", "bar", "beat", "doubtful"]]
    if not onsets:
        return loudness_over_time(path, measure, full_scale_spl)
    times_s = read_annotations(Path(onsets), stream_audio(path)[1])["time_s"].to_numpy()
    if not len(times_s):
        raise DeadpanError(f"{onsets} holds no marks.")
    return pd.DataFrame(
        {"time": times_s, "loudness": loudness_at_events(path, times_s, measure, full_scale_spl)}
    )
