import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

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
