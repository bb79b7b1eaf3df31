import numpy as np
import pytest
import soundfile

from deadpan import DeadpanError
from deadpan.music.audio import read_audio
from tests.support.studies import cli


@pytest.mark.parametrize("sample", [np.nan, np.inf])
def test_a_sample_that_is_no_number_is_blamed_on_its_file(tmp_path, sample):
    soundfile.write(path := tmp_path / "bad.wav", np.append(np.zeros(20_000), sample), 16_000, "FLOAT")
    message = f"{path} holds samples that are not numbers"
    for measure in ("sone", "r128"):
        assert message in cli("loudness", path, "--measure", measure).stderr
    with pytest.raises(DeadpanError, match=message):
        read_audio(path)
