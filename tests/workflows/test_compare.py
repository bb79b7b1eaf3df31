import io
import json
import shutil

import numpy as np
import pandas as pd
import pytest
import soundfile
from click.testing import CliRunner

from deadpan.cli.main import main
from deadpan.core.errors import DeadpanError
from deadpan.music.alignment import read_aligned
from deadpan.music.audio_alignment import align_audio
from deadpan.music.curves import Curves, score_events
from deadpan.music.recordings import find_sources
from deadpan.music.score import Bars, Score
from deadpan.music.scorefile import read_score
from deadpan.stimuli.instruments import default_instrument, open_instrument
from deadpan.workflows.compare import compare, performance_curves
from deadpan.workflows.loudness import loudness

PIECE = "Schubert_D783_no15"


def run(*arguments, status=0):
    result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.fixture(scope="module")
def played(corpus, tmp_path_factory):
    """The score's path, a real take aligned to it, and that take on the built-in piano."""
    folder = corpus("vienna4x22")
    score = folder / f"musicxml/{PIECE}.musicxml"
    take = read_aligned(
        folder / f"midi/{PIECE}_p07.mid", read_score(score), folder / f"match/{PIECE}_p07.match"
    )
    audio = open_instrument(default_instrument("builtin"), 44100, folder).render(take).mean(axis=1)
    return score, take, 0.5 * audio / np.abs(audio).max()


def error_s(table, take, stretch=1.0, delay_s=0.0):
    main = take.select(take.matched)
    truth = {
        "quarters": take.score.onset_quarters[main.score_index],
        "pitch": main.pitch,
        "true_s": main.onset_s,
    }
    both = table.merge(pd.DataFrame(truth))
    assert len(both) > 300
    return np.abs(both["time_s"] - both["true_s"] * stretch - delay_s)


def test_audio_is_aligned_at_baroque_pitch_and_after_applause(played):
    _, take, audio = played
    applause = np.random.default_rng(0).normal(0, audio.std(), 5 * 41600)
    table = align_audio(np.concatenate([applause, audio, applause]), 41600, take.score)
    assert (error_s(table, take, 44100 / 41600, 5) <= 0.05).mean() >= 0.95
    assert not table["doubtful"].any()


def test_a_cut_and_a_wrong_score_are_marked_doubtful(played, corpus):
    _, take, audio = played
    truth = Curves.from_performance(take, name="take", per="note").time_s
    table = align_audio(np.delete(audio, slice(12 * 44100, 17 * 44100)), 44100, take.score)
    table = table.drop_duplicates("quarters")
    assert table["doubtful"][(truth > 12.5) & (truth < 16.5)].mean() > 0.8
    assert not table["doubtful"][(truth < 7) | (truth > 22)].any()
    other = read_score(corpus("vienna4x22") / "musicxml/Mozart_K331_1st-mov.musicxml")
    assert align_audio(audio, 44100, other)["doubtful"].all()


@pytest.mark.parametrize(("stop_s", "resume_s"), [(10, 0.5), (22, 12), (38, 26)])
def test_an_extra_repeat_is_named_and_gives_no_tempo(played, tmp_path, stop_s, resume_s):
    score, take, audio = played
    again = np.concatenate([audio[: stop_s * 44100], audio[int(resume_s * 44100) :]])
    soundfile.write(path := tmp_path / "again.wav", again, 44100)
    result = run("loudness", path, "--score", score, "--measure", "r128")
    assert "Music that the score lacks" in result.stderr
    table = pd.read_csv(io.StringIO(result.stdout))
    beats_s = table["time"].mask(table["doubtful"]).diff()
    assert beats_s.max() < 1.2 * np.nanmax(Curves.from_performance(take, name="take").beat_period_s)
    assert 0 < table["doubtful"].mean() < 0.2


def test_midi_marks_and_audio_of_one_take_give_the_same_curves(played, corpus, tmp_path):
    score, take, audio = played
    shutil.copy(corpus("vienna4x22") / f"midi/{PIECE}_p07.mid", tmp_path / "keys.MID")
    soundfile.write(tmp_path / "heard.flac", audio, 44100)
    np.savetxt(tmp_path / "marked.txt", Curves.from_performance(take, name="take", per="note").time_s, "%.6f")
    heard, keys, marked = curves = performance_curves([tmp_path], score=score)
    assert marked.time_s == pytest.approx(keys.time_s, abs=0.02)
    assert np.percentile(np.abs(heard.time_s - keys.time_s), 95) <= 0.05
    assert (keys.bar[:5].tolist(), keys.beat[:5].tolist()) == ([0, 1, 1, 1, 2], [2, 0, 1, 2, 0])
    assert [each.loudness_unit for each in curves] == ["sones", "velocity", ""]
    result = compare(curves, tmp_path / "out")
    assert result.tables["tau_tempo"].iloc[:, 1:].min().min() > 0.7
    assert result.tables["tau_loudness"]["keys"][0] > 0.4
    assert result.report.read_text().count("<figure>") == 10
    assert result.tables["phrases"]["unit"].tolist() == ["bpm"] * 3 + ["sones", "velocity", ""]


def test_events_in_a_changing_metre_with_a_pick_up():
    bars = Bars([0, 1, 2], [-3, 0, 3], [0, 3, 4.5], [1, 1, 0.5])
    score = Score(list("abcd"), [60] * 4, [-0.5, 0, 3.25, 4], [0.5] * 4, [0] * 4, bars)
    assert score_events(score, "beat")["position_beats"].tolist() == [0, 1, 2, 3, 4, 5]
    notes = score_events(score, "note")[["bar", "beat", "position_beats"]]
    assert notes.to_numpy().tolist() == [[0, 2.5, -0.5], [1, 0, 0], [2, 0.5, 3.5], [2, 2, 5]]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ("suite_Ann_1979.txt suite_Ann_1979.wav suite_Bo1992.txt", [("Ann_1979", "Ann"), ("Bo1992", "Bo")]),
        ("ann/take_1.mid bo/take_1.mid", [("ann/take_1", "ann"), ("bo/take_1", "bo")]),
        ("marks/p01.txt marks/p02.txt audio/P01.wav audio/p02.wav", [("p01", "p01"), ("p02", "p02")]),
    ],
)
def test_names_and_performers_come_from_the_files(tmp_path, files, expected):
    paths = [tmp_path / name for name in files.split()]
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        path.touch()
    assert [(source.name, source.performer) for source in find_sources(paths)] == expected


def test_marks_alone_are_compared_and_names_stay_text(tmp_path):
    names = ["=A1&$x_1", "=A1&$x_2", "steady"]
    for name, times in zip(names, [[0, 1, 3, 4, 7, 8], [0, 2, 6, 8, 14, 16], range(6)], strict=True):
        np.savetxt(tmp_path / f"{name}.txt", times, "%.1f")
    result = json.loads(run("compare", tmp_path, "-o", tmp_path / "out", "--json").stdout)
    assert [row["overall_bpm"] for row in result["tables"]["summary"]] == [37.5, 18.75, 60]
    assert "No difference in shape" in result["findings"][-1]
    assert "=A1&$" not in (tmp_path / "out/report.html").read_text()
    assert "'=A1" in (tmp_path / "out/summary.csv").read_text()
    np.savetxt(tmp_path / "short.txt", range(5), "%.1f")
    assert "short has 5" in run("compare", tmp_path, status=2).output


def test_mistakes_are_explained(played, tmp_path):
    np.savetxt(marks := tmp_path / "a.txt", range(7), "%.1f")
    soundfile.write(sound := tmp_path / "b.wav", np.zeros(16000), 8000)
    (text := tmp_path / "c.wav").write_text("not sound")
    for arguments, message in [
        (["compare"], "Give either files"),
        (["compare", sound, marks], "needs a score"),
        (["compare", marks, "--score", played[0]], "has 7 marks, but the score"),
        (["compare", sound, "--score", played[0]], "b.wav: The recording is silent"),
        (["loudness", text], "cannot be read as audio"),
        (["loudness", sound, "--onsets", marks], "before the mark at 6.0 s"),
    ]:
        assert message in run(*arguments, status=2).output


def test_one_piece_of_a_corpus(corpus, tmp_path):
    choice = ["--piece", "m30-1", "--performer", "hatto", "--performer", "Indjic"]
    output = run(
        "compare", "--corpus", "mazurkabl", "--data", corpus("mazurkabl"), *choice, "-o", tmp_path
    ).stdout
    assert "Hatto and Indjic (1)" in output
    assert "CC BY-NC-SA 4.0" in (tmp_path / "report.html").read_text()


def test_the_loudness_command(tmp_path):
    clock = np.arange(3 * 16000) / 16000
    level = np.where(clock < 1.5, 0.1, 0.01)
    soundfile.write(path := tmp_path / "tone.wav", level * np.sin(2 * np.pi * 1000 * clock), 16000, "FLOAT")
    table = pd.read_csv(
        io.StringIO(run("loudness", path, "--measure", "sone", "--full-scale-spl", 80).stdout)
    )
    assert list(table) == ["time", "loudness"]
    assert table["loudness"][[1000, 2500]].tolist() == pytest.approx([4.13, 1], rel=0.01)
    rows = json.loads(run("loudness", path, "--measure", "r128", "--json").stdout)
    assert rows[19] == pytest.approx({"time": 1, "loudness": -23}, abs=0.1)
    np.savetxt(tmp_path / "marks.txt", [0.2, 1.0, 2.0, 2.5], "%.1f")
    per_mark = loudness(path, "r128", onsets=tmp_path / "marks.txt")["loudness"]
    assert per_mark.tolist() == pytest.approx([-23, -23, -43, -43], abs=0.1)
    with pytest.raises(DeadpanError, match="Did you mean 'sone'"):
        loudness(path, "sones")
