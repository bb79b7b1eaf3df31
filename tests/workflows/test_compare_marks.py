"""Files and marks that must not be paired as they come."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from deadpan import Curves, DeadpanError, Panel, performance_curves
from deadpan.core.files import write_file
from deadpan.music.recordings import find_sources
from tests.support.scores import musicxml, note

TIMES = 1 + np.random.default_rng(0).uniform(0.45, 0.55, 25).cumsum()
LABELS = [f"{n // 4 + 1}.{n % 4 + 1}" for n in range(25)]


def marks(path, times, labels):
    return write_file(path, "".join(f"{t:.3f}\t{label}\n" for t, label in zip(times, labels, strict=True)))


@pytest.mark.parametrize(
    ("files", "performers"),
    [
        (["ann/take_1.mid", "bob/take_1.wav"], ["ann", "bob"]),
        (["Claudio/take_1.mid", "Mark/take_1.wav"], ["Claudio", "Mark"]),
        (["Marks/take_1.mid", "Jones/take_1.wav"], ["Marks", "Jones"]),
        (["Marks/take_1.txt", "Jones/take_1.txt"], ["Marks", "Jones"]),
        (["ann_midi/take_1.mid", "bob_audio/take_1.wav"], ["ann_midi", "bob_audio"]),
        (["op10_midi/ann.mid", "op10_audio/ann.wav"], ["ann"]),
        (["ann/midi/x.mid", "bob/midi/y.mid"], ["ann", "bob"]),
        (["ann/audio/x.txt", "ann/audio/x.wav", "bob/audio/x.txt", "bob/audio/x.wav"], ["ann", "bob"]),
        (["audio/ann.txt", "audio/ann.wav", "audio/bob.mid"], ["ann", "bob"]),
        (["marks/ann/x.txt", "marks/bob/x.txt", "audio/ann/x.wav", "audio/bob/x.wav"], ["ann", "bob"]),
        (["ann/x.txt", "bob/y.mid"], ["ann", "bob"]),
        (["ann/x.txt", "bob/y.wav"], ["ann", "bob"]),
        (["marks/ann.txt", "midi/bob.mid", "audio/ann.wav", "audio/bob.wav"], ["ann", "bob"]),
        (["mine/ann.txt", "cd/ann.wav"], ["ann"]),
        (["marks/ann.txt", "marks/bob.txt", "audio/ann.wav", "audio/bob.wav"], ["ann", "bob"]),
    ],
)
def test_no_performer_is_lost_to_another_folders_file_of_the_same_name(tmp_path, files, performers):
    assert [
        s.performer for s in find_sources(write_file(tmp_path / name, "") for name in files)
    ] == performers


def test_marks_whose_labels_disagree_are_not_paired(tmp_path):
    files = [
        marks(tmp_path / f"{name}.txt", TIMES[n : n + 20], LABELS[n : n + 20])
        for name, n in (("a", 0), ("b", 4))
    ]
    with pytest.raises(DeadpanError, match=r"Mark 1 is labelled 1\.1 in a but 2\.1 in b"):
        performance_curves(files)


@pytest.mark.parametrize("missed", range(7, 20, 3))
def test_a_missed_tap_is_not_hidden_by_an_extra_one(tmp_path, missed):
    score = musicxml(tmp_path / "score.xml", [note("C", quarters=1) * 4] * 6)
    late = marks(tmp_path / "late.txt", np.delete(TIMES, missed), np.delete(LABELS, missed))
    with pytest.raises(
        DeadpanError, match=f"labelled {LABELS[missed + 1]}, but falls on beat {missed % 4 + 1}"
    ):
        performance_curves([late], score=score)
    double = marks(tmp_path / "double.txt", [*np.delete(TIMES[:24], missed), TIMES[2] + 0.08], [""] * 24)
    (found,) = performance_curves([double], score=score)
    trusted = ~found.doubtful
    assert (
        found.time_s[trusted] == pytest.approx(TIMES[:24][trusted], abs=0.001) and trusted[missed + 2 :].all()
    )
    assert (
        len(performance_curves([marks(tmp_path / "upbeat.txt", TIMES[:24], LABELS[1:])], score=score)[0])
        == 24
    )


def test_beats_beside_downbeats_give_each_bars_peak():
    levels = np.random.default_rng(0).uniform(40, 90, 24)
    beats = Curves.from_table(pd.DataFrame({"time_s": TIMES[:24], "loudness": levels}), name="beats")
    bars = replace(
        beats.select(slice(None, None, 4)), name="bars", loudness=levels.reshape(-1, 4).max(axis=1)
    )
    panel = Panel.of([beats, bars])
    assert panel.loudness["beats"].equals(panel.loudness["bars"])
    assert "Only the 6 events" in panel.curves["beats"].remarks[0]
