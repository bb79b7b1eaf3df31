import shutil

import numpy as np
import pytest

import deadpan
from deadpan import DeadpanError
from deadpan.core.files import hash_file
from deadpan.music.audio import read_audio
from deadpan.music.midi import midi_bytes, read_midi
from tests.support.studies import add_take, edit, sit

KEY = ["excerpt", "performer", "take", "condition"]


def test_one_gain_one_lead_in_and_names_by_content(study):
    manifest = deadpan.build(study)
    assert len(manifest) == 3 * 2 * 2 * 3 and manifest["gain_db"].nunique() == 1
    assert -7 < manifest["peak_db"].max() <= -6 and manifest["peak_db"].nunique() > 20
    for row in manifest.itertuples():
        audio, rate = read_audio(study / "build" / row.wav)
        assert hash_file(study / "build" / row.wav) == row.sound
        assert np.flatnonzero(audio.any(axis=1))[0] == rate // 4
        assert not audio[-10:].any() and len(audio) / rate == row.duration_s


def test_a_build_from_scratch_repeats(study):
    first = deadpan.build(study)
    shutil.rmtree(study / "build")
    assert deadpan.build(study).equals(first)


def test_deadpan_loudness_uses_the_mean_of_the_excerpt_or_the_study(study):
    def velocities():
        rows = deadpan.build(study).query("condition == 'deadpan-loudness'")
        return {
            (r.excerpt, v) for r in rows.itertuples() for v in read_midi(study / "build" / r.midi).velocity
        }

    def mean(*names):
        return round(
            np.concatenate(
                [read_midi(p).velocity for n in names for p in study.glob(f"takes/*/{n}_*")]
            ).mean()
        )

    assert velocities() == {(name, mean(name)) for name in ("rise", "fall", "turn")}
    edit(study, stimuli={"flat_velocity": "study"})
    assert velocities() == {(name, mean("rise", "fall")) for name in ("rise", "fall", "turn")}


@pytest.mark.parametrize(("policy", "notes"), [("repair", [9] * 3), ("keep", [8] * 3), ("exclude", [])])
def test_note_errors(study, policy, notes):
    path = add_take(study, "ann", "rise", 3)
    path.write_bytes(midi_bytes((take := read_midi(path)).select(take.pitch != 76 - 2)))
    edit(study, stimuli={"note_errors": policy})
    rows = deadpan.build(study).query("take == '3'")
    assert [len(read_midi(study / "build" / name)) for name in rows["midi"]] == notes
    assert "rise,ann,3,missing,74,1" in (study / "build" / "note-errors.csv").read_text()


def test_a_take_added_after_the_first_session_changes_no_sound(study):
    before = deadpan.build(study).set_index(KEY)
    sit(study)
    add_take(study, "bob", "rise", 3)
    after = deadpan.build(study).set_index(KEY)
    assert len(after) == len(before) + 3
    assert after.loc[before.index].equals(before)


def test_a_heard_build_changes_only_on_request_and_its_sounds_stay(study):
    before = deadpan.build(study)
    sit(study)
    edit(study, stimuli={"lead_in_s": 0.5})
    with pytest.raises(DeadpanError, match="--new"):
        deadpan.build(study)
    after = deadpan.build(study, new=True)
    assert not set(after["sound"]) & set(before["sound"])
    assert all((study / "build" / name).exists() for name in [*before["wav"], *before["midi"]])
    sit(study, "p2", 1)
    with pytest.raises(DeadpanError, match="--build"):
        deadpan.analyze(study)


def test_sounds_that_nobody_heard_are_cleared_away(study):
    deadpan.simulate(study, 1)
    edit(study, stimuli={"lead_in_s": 0.5})
    sounds = set(deadpan.build(study)["sound"])
    assert {path.stem for path in study.glob("build/stimuli/*.wav")} == sounds
