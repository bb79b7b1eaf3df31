import json

import numpy as np
import pandas as pd
import pytest
import tomlkit
from click.testing import CliRunner

import deadpan
from deadpan.cli.main import main
from deadpan.music.audio import read_audio
from deadpan.music.midi import read_midi


def run(*arguments):
    return CliRunner().invoke(main, ["rhythm", "--synth", "builtin", *map(str, arguments)])


def test_midi_audio_picture_and_table_agree(tmp_path):
    result = json.loads(run("-o", tmp_path, "--bars", 4, "--bar-s", 1.5, "--json").stdout)
    intervals = pd.DataFrame(result["rhythms"]).filter(like="ioi_").to_numpy().ravel()
    onsets = read_midi(tmp_path / "rhythm.mid").onset_s
    assert len(onsets) == 13
    assert np.diff(onsets) == pytest.approx(intervals, abs=2e-4)
    audio, rate = read_audio(tmp_path / "rhythm.wav")
    for start in np.round(onsets * rate).astype(int):
        assert audio[start : start + 960].std() > 3 * audio[start - 960 : start].std()
    for name in ("path.svg", "report.html"):
        assert "not measured from listeners" in (tmp_path / name).read_text(encoding="utf-8")

    own = ["--categories", tmp_path / "categories.csv", "--bars", 4, "--bar-s", 1.5]
    assert "would be written over" in run("-o", tmp_path, *own).stderr
    assert "read from categories.csv" in run("-o", tmp_path / "again", *own).stdout
    assert read_midi(tmp_path / "again" / "rhythm.mid").onset_s == pytest.approx(onsets)


@pytest.mark.parametrize(("generations", "message"), [(12, "30 minutes"), (60, "1,000,000 symbols")])
def test_too_much_is_refused_before_anything_is_written(tmp_path, generations, message):
    (tmp_path / "my.rules").write_text(f"axiom: A\ngenerations: {generations}\nA -> AA\nA = forward 0.1")
    result = run(tmp_path / "my.rules", "-o", tmp_path / "out")
    assert result.exit_code == 2 and message in result.stderr
    assert not (tmp_path / "out").exists()


def test_the_protocol_runs_and_a_changed_rule_file_changes_its_sounds(tmp_path):
    deadpan.init(tmp_path, "rhythm", synth="builtin")
    spec = tomlkit.parse((tmp_path / "study.toml").read_text(encoding="utf-8"))
    for name in ("march", "lullaby", "ballad"):
        del spec["excerpts"][name]
    spec["conditions"]["mine"] = tomlkit.array('[{ generated-timing = "my.rules" }]')
    (tmp_path / "study.toml").write_text(tomlkit.dumps(spec), encoding="utf-8")
    for take in tmp_path.glob("takes/*/*_[23].mid"):
        take.unlink()
    builds = []
    for step in (0.3, 0.6):
        (tmp_path / "my.rules").write_text(f"axiom: A\ngenerations: 0\nA = forward {step}")
        builds.append(deadpan.build(tmp_path))
    changed = builds[0]["wav"] != builds[1]["wav"]
    assert (changed == (builds[0]["condition"] == "mine")).all()
    trials = deadpan.simulate(tmp_path, 2)
    assert set(trials["condition"]) == {"deadpan-timing", "generated-timing", "mine"}
