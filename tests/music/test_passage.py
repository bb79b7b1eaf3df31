import pandas as pd
import pytest

from deadpan import DeadpanError
from deadpan.music.passage import Passage, by_bars, by_beats, cut
from deadpan.music.performance import Pedal, Performance
from deadpan.music.score import Bars, Score
from deadpan.music.scorefile import read_score

# A pick-up, two bars of 3/4 played twice, and a last bar.
BARS = Bars([0, 1, 2, 1, 2, 3], [-3, 0, 3, 6, 9, 12], [0, 3, 6, 9, 12, 15], [1] * 6)


@pytest.mark.parametrize(
    ("read", "text", "span"),
    [
        (by_bars, "1-2", (0, 6)),
        (by_bars, "2", (3, 6)),
        (by_bars, "0.3 – 2.2", (-1, 5)),
        (by_bars, "1-3@2", (6, 15)),
        (by_beats, "1-4", (0, 4)),
        (by_beats, "0-15", (-1, 15)),
    ],
)
def test_ranges(read, text, span):
    assert read(BARS, text) == Passage(*span)


@pytest.mark.parametrize(
    ("read", "text"),
    [(by_bars, "1-9"), (by_bars, "3-1"), (by_bars, "1.7-2"), (by_bars, "x"), (by_beats, "1-16")],
)
def test_a_bad_range_is_named(read, text):
    with pytest.raises(DeadpanError, match=text):
        read(BARS, text)


def test_a_cut_keeps_the_pedal_but_nothing_from_before():
    score = Score(list("abcd"), [48, 60, 62, 64], [0, 3, 4, 6], [6, 1, 4, 1], [0] * 4, BARS)
    whole = Performance(
        [0, 3, 4, 6],
        [6, 4, 8, 7],
        score.pitch,
        [64] * 4,
        Pedal([1, 9], [90, 0]),
        score=score,
        score_index=range(4),
    )
    part = cut(whole, by_bars(BARS, "2"))
    assert (part.pitch.tolist(), part.offset_s.tolist()) == ([60, 62], [4, 6])
    assert (part.sustain.time_s.tolist(), part.sustain.value.tolist()) == ([3, 6], [90, 0])


def test_musicxml_and_match_files_agree_on_bars_and_notes(corpus):
    vienna = corpus("vienna4x22")
    for row in pd.read_csv(vienna / "repeats.csv").itertuples():
        scores = [
            read_score(vienna / name)
            for name in (f"musicxml/{row.piece}.musicxml", f"match/{row.piece}_p01.match")
        ]
        for score in scores:
            beat = score.bars.beat_quarters[0]
            assert by_bars(score.bars, row.first_bars) == Passage(
                row.first_onset_beats_from * beat, row.first_onset_beats_before * beat
            )
        merged = [score.merge_unisons()[0] for score in scores]
        for name in ("pitch", "onset_quarters", "grace_rank"):
            assert getattr(merged[0], name).tolist() == getattr(merged[1], name).tolist()
