import json

import numpy as np
import pandas as pd
import pytest
import soundfile

from deadpan.analysis.production.dynamics.sources import centred_loudness, read_piece
from deadpan.core.errors import DeadpanError
from deadpan.music.alignment import read_aligned
from deadpan.music.midi import midi_bytes
from deadpan.music.performance import Performance
from deadpan.music.scorefile import read_score
from deadpan.stimuli.instruments.piano import BuiltinPiano
from deadpan.workflows.cues import cue_distances
from tests.support.ensembles import tune
from tests.support.studies import cli, edit, small_study

RATE = 16000


def simulated_take(score, downbeat=0):
    """Louder and faster in forte."""
    piece = read_piece("piece", score, [], {}, "note")
    forte = piece.together["f"].to_numpy()
    onset = 0.5 + np.append(0, np.cumsum(0.5 - 0.1 * forte)[:-1])
    velocity = 50 + 35 * forte + downbeat * piece.together["downbeat"].to_numpy()
    return Performance(onset, onset + 0.35, piece.marked.score.pitch, velocity), forte


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("pieces")
    for seed, name in enumerate(["one", "two", "three"]):
        score = tune(root / name / "score.musicxml", seed, bars=16)
        for take, downbeat in (("even", 0), ("stressed", 25)):
            (root / name / f"{take}.mid").write_bytes(midi_bytes(simulated_take(score, downbeat)[0]))
    return sorted(root.iterdir())


def test_takes_are_predicted_piece_by_piece(folders, tmp_path):
    arguments = ["--model", "linear", "--target", "tempo", "--json", "-o", tmp_path]
    result = json.loads(cli("model", "dynamics", *folders, *arguments).stdout)
    assert result["r2"] > 0.9
    assert result["r"] > 0.95
    assert pd.read_csv(tmp_path / "pieces.csv")["r2_linear"].mean() == pytest.approx(result["r2"], abs=1e-3)


def test_two_takes_are_explained_with_players(folders, tmp_path):
    result = cli(
        "model", "dynamics", *folders, "--explain", "even", "stressed", "--piece", "two", "-o", tmp_path
    )
    assert "downbeat (louder in stressed)" in result.stdout
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert result.stdout.startswith("The whole piece: ")
    assert page.count("<audio") == 2 * result.stdout.count("Bars ") > 0


def test_recordings_are_aligned_by_ear_or_by_table_alike(tmp_path):
    score = tune(tmp_path / "score.musicxml", 5, bars=8, instrument="Serpent")
    take, forte = simulated_take(score)
    for name in ("heard", "tabled"):
        soundfile.write(tmp_path / f"{name}.wav", BuiltinPiano(RATE).render(take), RATE)
    table = pd.DataFrame({"Quarters": range(len(take)), "Time_s": take.onset_s})
    table.to_csv(tmp_path / "tabled.csv", sep=";", decimal=",", index=False)
    piece = read_piece("piece", score, [tmp_path], {}, "note")
    heard, tabled = piece.played
    np.testing.assert_allclose(tabled.time_s, take.onset_s)
    assert np.nanmedian(abs(heard.loudness - tabled.loudness)) < 0.5
    assert np.corrcoef(tabled.loudness, forte)[0, 1] > 0.8
    assert "'Serpent' is unknown" in piece.remarks[0]
    assert not read_piece("piece", score, [], {"serpent": "tuba"}, "note").remarks
    table.assign(Time_s=-take.onset_s).to_csv(tmp_path / "tabled.csv", index=False)
    with pytest.raises(DeadpanError, match="row 3: time runs backwards"):
        read_piece("piece", score, [tmp_path / "tabled.csv"], {}, "note")


def test_the_loudness_window_is_centred(tmp_path):
    time = np.arange(3 * RATE) / RATE
    soundfile.write(tmp_path / "burst.wav", 0.1 * np.sin(2000 * np.pi * time) * (abs(time - 1.5) < 0.2), RATE)
    before, middle, after, silent = centred_loudness(tmp_path / "burst.wav", np.array([1.3, 1.5, 1.7, 0.3]))
    assert middle == pytest.approx(-23, abs=0.15)
    assert [middle - before, middle - after, middle - silent] == pytest.approx([3.01, 3.01, 60], abs=0.05)


def test_a_predicted_performance_is_a_take_of_its_score(folders, tmp_path):
    score, path = tune(tmp_path / "new.musicxml", 9, bars=16), tmp_path / "model" / "new_1.mid"
    command = [
        "model",
        "dynamics",
        *folders,
        "--predict",
        score,
        "--model",
        "linear",
        "--bpm",
        100,
        "-o",
        path,
    ]
    assert cli(*command).exit_code == 0
    take, forte = read_aligned(path, read_score(score)), simulated_take(score)[1]
    assert take.matched.all()
    assert np.corrcoef(take.velocity, forte)[0, 1] > 0.9
    assert np.corrcoef(np.diff(take.onset_s), forte[:-1])[0, 1] < -0.9
    assert "must be a new file" in cli(*command).stderr


def test_a_study_plays_the_model_and_measures_the_distance_between_sensitivities(folders, tmp_path):
    study = small_study(tmp_path)
    edit(study, excerpts={"rise": {}}, conditions={"unaltered": []})
    for take, model in enumerate(["linear", "best"], 1):
        predict = ["--predict", study / "scores/rise.musicxml", "-o", study / f"takes/model/rise_{take}.mid"]
        cli("model", "dynamics", *folders, "--model", model, *predict)
    built = cli("build", study)
    assert built.exit_code == 0, built.output
    pairs = cue_distances(study, ["sensitivity-distance"])
    apart = pairs.query("performer_1 == 'model' and performer_2 != 'model'")["sensitivity-distance"]
    assert len(apart) and (apart > 0).all()
    (study / "cues.py").write_text("import deadpan\ndynamics = deadpan.cue(deadpan.sensitivity_distance)\n")
    edit(study, analysis={"cues": {"functions": "cues.py"}})
    pd.testing.assert_frame_equal(cue_distances(study, ["sensitivity-distance"]), pairs, atol=1e-4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--explain", "even", "stresed"], "stressed"),
        (["--model", "best"], "gradients"),
        (["--data", "."], "either"),
    ],
)
def test_mistakes_are_named(folders, arguments, message):
    result = cli("model", "dynamics", folders[0], *arguments)
    assert result.exit_code
    assert message in result.stderr
