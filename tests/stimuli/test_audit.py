import itertools
import re
import shutil
import subprocess
import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import deadpan
from deadpan.music.midi import midi_bytes, read_midi
from deadpan.music.performance import Pedal
from deadpan.stimuli.audit.levels import level_drop
from deadpan.stimuli.instruments import default_instrument, open_instrument
from deadpan.stimuli.instruments.piano import BuiltinPiano
from deadpan.workflows.build import audit, update
from tests.support.studies import STYLES, add_take, cli, edit, sit

PLANTED = {
    "duration": lambda take: take.warp(lambda seconds: seconds / 0.85),
    "level": lambda take: replace(take, velocity=np.round(take.velocity * 10 ** (3 / 40))),
    "pedalling": lambda take: replace(take, sustain=Pedal([0, take.offset_s.max()], [127, 0])),
}


def alike(study, performers, change=lambda take: take):
    """Pianists who all play in one style, but for `change` to the last."""
    shutil.rmtree(study / "takes")
    for who, excerpt, number in itertools.product(performers, ["rise", "fall"], [1, 2]):
        path = add_take(study, who, excerpt, number, STYLES["bob"])
        take = replace(read_midi(path), sustain=Pedal())
        path.write_bytes(midi_bytes(change(take) if who == performers[-1] else take))
    edit(study, excerpts={"rise": {}, "fall": {}}, conditions={"plain": []})


def flagged(study):
    return audit(study).query("flagged").set_index("confound")


def test_pianists_who_play_alike_raise_no_flag(study):
    alike(study, "ab")
    assert update(study).flags == []


@pytest.mark.parametrize(
    ("confound", "performers"),
    [*((name, "ab") for name in PLANTED), ("duration", "abcdefg"), ("level", "abcdefg")],
)
def test_a_planted_confound_is_flagged_and_its_remedy_clears_it(study, confound, performers):
    alike(study, performers, PLANTED[confound])
    assert f"Flag: plain: {confound} alone" in cli("build", study).output
    flag = flagged(study).loc[confound]
    assert len(performers) == 2 or (flag["worst"] == "performer g" and flag["auc"] < 0.7)
    if confound == "level":
        lufs = deadpan.build(study).groupby("performer")["loudness_lufs"].mean()
        assert lufs.iloc[-1] - lufs.iloc[:-1].mean() == pytest.approx(3, abs=0.5)
    edit(study, conditions=tomllib.loads(f"plain = [{flag['remedy'].removeprefix('add ')}]"))
    assert confound not in flagged(study).index


def test_conditions_that_sound_the_same_are_flagged(study):
    alike(study, "ab")
    edit(study, conditions={"plain": [], "even": ["equal-duration"], "slow": [{"tempo": 0.9}]})
    assert update(study).flags == []
    for path in study.glob("takes/*/rise_*.mid"):
        path.write_bytes((study / "takes/a/rise_1.mid").read_bytes())
    assert any(flag.startswith("plain and even are the same sounds in rise.") for flag in update(study).flags)


def test_note_errors_and_identical_audio_are_flagged(study):
    alike(study, "ab", lambda take: take.select(np.arange(len(take)) != 4))
    assert flagged(study).empty
    edit(study, stimuli={"note_errors": "keep"}, task={"same_pairs": "one-take"})
    assert list(flagged(study).loc[["note errors", "identical audio"], "auc"]) == [1, 1]


def test_a_level_that_falls_with_velocity_is_found_only_where_it_is_in_use(study, synth):
    class TwoLayers(BuiltinPiano):
        def add_note(self, mix, pitch, velocity, held):
            super().add_note(mix, pitch, velocity - 10 * (velocity >= 108), held)

    take = read_midi(study / "takes/ann/rise_1.mid")
    loud, soft = (replace(take, velocity=low + np.arange(len(take))) for low in (104, 60))
    drop = level_drop(TwoLayers(48000), [loud])
    assert (drop.softer, drop.harder) == (107, 108) and 1 < drop.drop_db < 2.5
    assert level_drop(TwoLayers(48000), [soft]) is None
    assert level_drop(open_instrument(default_instrument(synth), 48000, study), [loud, soft]) is None


def test_musescore_general_is_flagged(study, fluidsynth):
    font = "/usr/share/sounds/sf3/MuseScore_General_Lite.sf3"
    if not Path(font).exists():
        pytest.skip("needs the SoundFont MuseScore General Lite")
    loud = [{"centre-velocity": 106}]
    edit(
        study,
        instrument={"synth": "fluidsynth", "soundfont": font},
        excerpts={"rise": {}},
        conditions={"loud": loud},
    )
    assert re.match(r"instrument: velocity 1\d\d is \d\.\d dB quieter than 10\d", update(study).flags[-1])


def test_the_tables_and_the_sessions_length(study):
    summary = update(study)
    takes = [read_midi(path) for path in study.glob("takes/ann/rise_*")]
    lengths = [take.offset_s.max() - take.onset_s.min() for take in takes]
    first = pd.read_csv(study / "build/length-loudness.csv").iloc[0]
    assert first["length_s_mean"] == pytest.approx(np.mean(lengths))
    assert first["length_s_sd"] == pytest.approx(np.std(lengths, ddof=1))
    articulation = pd.read_csv(study / "build/articulation.csv")
    assert articulation["note_s_mean"][0] == pytest.approx(np.mean([t.offset_s - t.onset_s for t in takes]))
    assert articulation["gap_s_mean"][1] > 2 * articulation["gap_s_mean"][0]  # bob plays the more detached
    trials = [step for step in sit(study).journal.header.plan if hasattr(step, "gap_s")]
    seconds = sum(sum(sound.duration_s for sound in trial.sounds) + 1.5 + 3 for trial in trials)
    assert summary.session_minutes == pytest.approx(5 + seconds / 60, abs=0.1)


def test_sones_are_added_on_request_and_kept(study):
    edit(study, excerpts={"rise": {}}, conditions={"plain": []})
    deadpan.build(study)
    assert "sones_mean" not in pd.read_csv(study / "build/length-loudness.csv")
    deadpan.build(study, sones=True)
    edit(study, title="Another")
    deadpan.build(study)
    assert pd.read_csv(study / "build/length-loudness.csv")["sones_mean"].between(3, 60).all()


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_page_draws_offline_and_keeps_names_as_text(study, tmp_path):
    edit(study, conditions={"<i>x</i>": []})
    deadpan.build(study)
    browser = ["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    browser += [f"--user-data-dir={tmp_path / 'profile'}", "--window-size=1100,6000", "--dump-dom"]
    page = subprocess.run(
        [*browser, (study / "build/audit.html").as_uri()], capture_output=True, check=True
    ).stdout.decode()
    assert len(re.findall(r'<canvas[^>]* height="190"', page)) == 12
    sources = re.findall(r' src="([^"]*)"', page)
    assert len(sources) == 12 and all((study / "build" / source).is_file() for source in sources)
    assert "<i>" not in page and "&lt;i&gt;x" in page
