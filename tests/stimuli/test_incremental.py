"""Rebuilds, interruptions, bad takes, a lab's own functions and ready-made audio."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import soundfile

import deadpan
from deadpan import DeadpanError
from deadpan.core.files import hash_file
from deadpan.music.audio import read_audio
from deadpan.music.midi import midi_bytes, read_midi
from deadpan.stimuli import build as building
from deadpan.stimuli.readymade import read_stereo
from deadpan.study.folder import Study
from deadpan.study.manifest import load_performance, read_manifest
from deadpan.study.stimulus_spec import STANDARD_CONDITIONS
from deadpan.workflows.build import update
from tests.support.studies import add_take, cli, edit, sit

KEY = ["excerpt", "performer", "take", "condition"]
LAB = """
from dataclasses import replace
import deadpan

@deadpan.manipulation(changes=["velocity"])
def softer(performance, context, by: int = 5):
    return replace(performance, velocity=performance.velocity - by - context.rng().integers(3, size=len(performance)))
"""


def rewrite(path, change):
    path.write_bytes(midi_bytes(change(read_midi(path))))


def with_a_slip(study, performer="ann", excerpt="rise"):
    rewrite(add_take(study, performer, excerpt, 3), lambda take: take.select(np.arange(len(take)) != 4))


def assert_as_from_scratch(study):
    incremental = deadpan.build(study)
    shutil.rmtree(study / "build")
    assert deadpan.build(study).equals(incremental)


def test_an_unchanged_rebuild_imports_nothing_heavy_and_says_the_same(study):
    said = cli("build", study).output
    code = f"import sys; from deadpan.cli.main import main; main(['build', {str(study)!r}], standalone_mode=False); print(*sys.modules)"
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert output.startswith(said) and "Flag:" in said
    assert not {"pandas", "scipy", "matplotlib", "numba", "joblib", "jinja2"} & set(output.split())


def test_only_what_depends_on_a_change_is_remade(study):
    assert update(study).rendered == 0
    edit(study, conditions=STANDARD_CONDITIONS | {"soft": [{"centre-velocity": 30}]})
    assert update(study).rendered == 12
    rewrite(study / "takes/bob/fall_1.mid", lambda t: replace(t, velocity=t.velocity[::-1]))
    assert update(study).rendered == 3  # its deadpan loudness sounds as before
    assert_as_from_scratch(study)


def test_a_new_gain_remakes_everything(study):
    before = update(study)
    edit(study, conditions=STANDARD_CONDITIONS | {"loud": [{"centre-velocity": 125}]})
    after = update(study)
    assert after.gain_db < before.gain_db and after.rendered == 48
    assert_as_from_scratch(study)


def test_the_study_wide_velocity_follows_a_take_of_another_excerpt(study):
    edit(study, stimuli={"flat_velocity": "study"})
    before = deadpan.build(study)["flat_velocity"][0]
    rewrite(study / "takes/bob/fall_1.mid", lambda t: replace(t, velocity=t.velocity // 3))
    assert (deadpan.build(study)["flat_velocity"] < before).all()
    assert_as_from_scratch(study)


def test_exclusion_and_the_study_wide_velocity_hold_in_a_frozen_build(study):
    with_a_slip(study)
    edit(study, stimuli={"note_errors": "exclude", "flat_velocity": "study"})
    before = deadpan.build(study).set_index(KEY)["sound"]
    assert update(study).excluded == ["rise / ann / 3"] and len(before) == 36
    sit(study)
    rewrite(add_take(study, "ann", "rise", 3), lambda t: replace(t, velocity=t.velocity // 3))
    assert update(study).rendered == 3
    assert deadpan.build(study).set_index(KEY)["sound"][before.index].equals(before)


def test_damaged_and_missing_files_are_made_again(study):
    before = deadpan.build(study)
    (study / "build" / before["wav"][0]).write_bytes(b"RIFF")
    for name in (before["performance"][5], "audit.html"):
        (study / "build" / name).unlink()
    assert update(study).rendered == 2 and (study / "build" / "audit.html").exists()
    assert deadpan.build(study).equals(before)
    assert hash_file(study / "build" / before["wav"][0]) == before["sound"][0]


def test_an_interrupted_build_leaves_the_last_one_whole(study, monkeypatch):
    manifest, calls = (study / "build" / "manifest.csv").read_bytes(), iter(range(99))

    def interrupted(performance):
        if next(calls) == 5:
            raise KeyboardInterrupt
        return midi_bytes(performance)

    edit(study, stimuli={"lead_in_s": 0.5})
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(building, "midi_bytes", interrupted)
        deadpan.build(study)
    assert (study / "build" / "manifest.csv").read_bytes() == manifest
    assert all(hash_file(path) == path.stem for path in study.glob("build/stimuli/[!.]*"))
    assert all((study / "build" / row.wav).exists() for row in read_manifest(study / "build/manifest.csv"))
    (study / "build/stimuli/.left-by-a-kill.part").write_bytes(b"RIFF")
    deadpan.build(study)
    listed = {name for row in read_manifest(study / "build/manifest.csv") for name in row.files}
    assert {f"stimuli/{path.name}" for path in study.glob("build/stimuli/*")} == listed


def test_a_bad_take_is_named_each_time_and_the_rest_is_built(study):
    (study / "takes/ann/rise_3.mid").write_text("not MIDI")
    add_take(study, "bob", "fall", 3)
    for _ in range(2):
        result = cli("build", study, "--json")
        assert result.exit_code == 2 and "rise_3.mid" in result.stderr
        assert len(json.loads(result.stdout)["stimuli"]) == 39
    assert "rise_3.mid" in (study / "build/audit.html").read_text(encoding="utf-8")


def test_each_stimulus_keeps_its_performance(study):
    row = read_manifest(study / "build/manifest.csv")[1]
    performance = load_performance(Study.open(study), row)
    assert performance.matched.all()
    np.testing.assert_allclose(performance.to_frame(), read_midi(study / "build" / row.midi).to_frame())


def test_a_labs_function_is_built_verified_and_tracked(study, tmp_path):
    (study / "lab.py").write_text(LAB)
    edit(study, stimuli={"functions": "lab.py"}, conditions={"unaltered": [], "soft": [{"softer": 9}]})
    assert deadpan.build(study).groupby("condition")["loudness_lufs"].mean().diff().iloc[1] > 1
    (study / "lab.py").write_text(LAB.replace("- by", "- 2 * by"))
    assert update(study).rendered == 12
    take, score = study / "takes/ann/rise_1.mid", study / "scores/rise.musicxml"
    cli(
        "transform", take, "--score", score, "--study", study, "--condition", "soft", "-o", tmp_path / "o.mid"
    )
    assert 18 <= read_midi(take).velocity.mean() - read_midi(tmp_path / "o.mid").velocity.mean() <= 20
    (study / "lab.py").write_text(
        LAB.replace("replace(performance,", "replace(performance.warp(lambda s: s * 2),")
    )
    with pytest.raises(DeadpanError, match=r"_1.mid, condition soft: softer changed tempo, but declares"):
        deadpan.build(study)
    (study / "lab.py").write_text("\n\ndef broken(:")
    assert "lab.py, line 3: SyntaxError" in deadpan.check(study)[0]


def test_transform_takes_a_studys_flat_velocity(study):
    edit(study, stimuli={"flat_velocity": 40})
    files = study / "takes/ann/rise_1.mid", study / "scores/rise.musicxml"
    assert set(deadpan.transform(*files, "deadpan-loudness", study=study).velocity) == {40}


def test_transform_mixes_takes(study, tmp_path):
    ann, bob = (study / "takes" / who / "rise_1.mid" for who in ("ann", "bob"))
    shutil.copy(bob, tmp_path / "bob.mid")
    chain = '[{ borrow = "loudness", performer = "bob" }, { transpose = 2 }]'
    options = [
        "--score",
        study / "scores/rise.musicxml",
        "--other",
        tmp_path / "bob.mid",
        "--condition",
        chain,
    ]
    assert cli("transform", ann, *options, "-o", tmp_path / "out.mid").exit_code == 0
    mixed = read_midi(tmp_path / "out.mid")
    assert sorted(zip(mixed.pitch - 2, mixed.velocity, strict=True)) == sorted(
        zip(read_midi(bob).pitch, read_midi(bob).velocity, strict=True)
    )


def tone(path, rate, channels, amplitude, hz=1000):
    path.parent.mkdir(exist_ok=True)
    wave = amplitude * np.sin(2 * np.pi * hz * np.arange(rate) / rate)
    soundfile.write(path, np.tile(wave[:, None], channels), rate, subtype="PCM_24")
    return path


def test_ready_made_audio_keeps_its_pitch_length_and_relative_level(tmp_path):
    for name, *shape in [
        ("a_1", 8000, 1, 0.4),
        ("a_2", 44100, 2, 0.2),
        ("b_1", 96000, 2, 0.1),
        ("b_2", 22050, 6, 0.1),
    ]:
        tone(tmp_path / "audio" / f"{name}.FLAC", *shape)
    (tmp_path / "study.toml").write_text('[excerpts.x]\ntakes = "audio/{performer}_{take}.flac"')
    assert "conditions.deadpan-timing needs notes" in deadpan.check(tmp_path)[0]
    edit(tmp_path, conditions={"as-is": [], "level": ["equal-loudness"]})
    manifest = deadpan.build(tmp_path)
    sounds = [read_audio(tmp_path / "build" / wav) for wav in manifest.query("condition == 'as-is'")["wav"]]
    assert {(audio.shape, rate) for audio, rate in sounds} == {((48000, 2), 48000)}
    spectra = np.array([np.abs(np.fft.rfft(audio[:, 1])) for audio, _ in sounds])
    assert set(spectra.argmax(axis=1)) == {1000}
    np.testing.assert_allclose(
        spectra[:, 1000] / spectra[0, 1000], [1, 0.5, 0.25, 0.25 * (1 + 2**0.5)], rtol=1e-3
    )
    assert np.ptp(manifest.query("condition == 'level'")["loudness_lufs"]) <= 0.02
    sit(tmp_path)
    tone(tmp_path / "audio/b_3.flac", 48000, 1, 0.3)
    (tmp_path / "audio/b_4.flac").write_text("not audio")
    summary = update(tmp_path)
    assert summary.rendered == 2 and "b_4.flac" in summary.problems[0]


def test_resampling_does_not_alias(tmp_path):
    audio = read_stereo(tone(tmp_path / "high.wav", 96000, 1, 0.5, hz=30000), 48000)
    assert np.abs(audio[4800:-4800]).max() < 1e-5


def test_ready_made_audio_can_have_a_file_for_each_condition(tmp_path):
    for who, condition, amplitude in [("a", "real", 0.4), ("a", "fake", 0.1), ("b", "real", 0.3)]:
        tone(tmp_path / "audio" / f"{who}-{condition}.wav", 48000, 1, amplitude)
    (tmp_path / "study.toml").write_text('[excerpts.x]\ntakes = "audio/{performer}-{condition}.wav"')
    edit(tmp_path, conditions={"real": [], "fake": []}, task={"paradigm": "original"})
    assert deadpan.check(tmp_path) == ["excerpts.x: take 1 of b has no file for the condition fake."]
    tone(tmp_path / "audio/b-fake.wav", 48000, 1, 0.15)
    [flag] = update(tmp_path).flags
    assert flag.startswith("fake: level alone tells the original from it (AUC 1.00)")
    edit(tmp_path, conditions={"real": ["equal-loudness"], "fake": ["equal-loudness"]})
    assert update(tmp_path).flags == []
