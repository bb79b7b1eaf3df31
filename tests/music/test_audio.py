import numpy as np
import pytest
import soundfile

from deadpan import DeadpanError
from deadpan.music.audio import read_audio, wav_bytes
from tests.support.studies import cli


@pytest.mark.parametrize("sample", [np.nan, np.inf])
def test_a_sample_that_is_no_number_is_blamed_on_its_file(tmp_path, sample):
    soundfile.write(path := tmp_path / "bad.wav", np.append(np.zeros(20_000), sample), 16_000, "FLOAT")
    message = f"{path} holds samples that are not numbers"
    for measure in ("sone", "r128"):
        assert message in cli("loudness", path, "--measure", measure).stderr
    with pytest.raises(DeadpanError, match=message):
        read_audio(path)


def test_a_long_sound_is_written_whole_and_to_the_nearest_step(tmp_path):
    audio = np.random.default_rng(0).uniform(-0.4, 0.4, (150_001, 2)).astype(np.float32)
    (tmp_path / "a.wav").write_bytes(wav_bytes(audio, 48_000))
    np.testing.assert_allclose(read_audio(tmp_path / "a.wav")[0], audio, rtol=0, atol=2**-24)
