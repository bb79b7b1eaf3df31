import tracemalloc

import numpy as np
import pandas as pd
import pyloudnorm
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from deadpan.core.errors import DeadpanError
from deadpan.music.loudness.r128 import integrated_lufs, momentary_lufs
from deadpan.music.loudness.sones import sones
from deadpan.music.streaming import overlapping, stream_audio


def tone(hz, level_dbfs, seconds, rate=32000):
    return 10 ** (level_dbfs / 20) * np.sin(2 * np.pi * hz * np.arange(round(seconds * rate)) / rate)


@pytest.mark.parametrize("rate", [11025, 32000, 44100, 96000])
def test_1_khz_at_40_db_is_one_sone(rate):
    table = sones(tone(1000, -50, 1, rate), rate, full_scale_spl=90)
    assert len(table) == 1000
    assert table.iloc[900].to_dict() == pytest.approx(
        {"time": 0.9, "short_term": 1, "long_term": 1}, abs=0.002
    )


# Short-term loudness 0.22 s into the tone, by phonometry 3.3.0.
@pytest.mark.parametrize(
    ("hz", "level_db", "expected"),
    [
        *[(50, 90, 5.721), (100, 40, 0.092), (100, 90, 11.4), (250, 30, 0.159), (500, 60, 3.56)],
        *[(1000, 20, 0.137), (1000, 90, 31.56), (4000, 20, 0.362), (8000, 60, 2.177), (12000, 90, 10.682)],
    ],
)
def test_tones_agree_with_phonometry(hz, level_db, expected):
    assert sones(tone(hz, level_db - 100, 0.3), 32000)["short_term"][220] == pytest.approx(expected, rel=0.02)


def test_loudness_decays_at_the_published_rates():
    table = sones(np.append(tone(1000, -40, 0.5), np.zeros(32000)), 32000)
    assert table["short_term"][630] / table["short_term"][600] == pytest.approx(0.967**30, rel=1e-3)
    assert table["long_term"][1400] / table["long_term"][900] == pytest.approx(0.99867**500, rel=1e-3)


def test_a_longer_step_gives_nearly_the_same_contour():
    sound = tone(1000, -40, 9, 8000) * (1.2 + np.sin(np.arange(72000) / 4000))
    fine, coarse = sones(sound, 8000)[::20], sones(sound, 8000, step_ms=20)
    assert coarse[20:].to_numpy() == pytest.approx(fine[20:].to_numpy(), rel=0.02)


def test_two_ears_are_half_as_loud_again_as_one():
    sound = tone(1000, -40, 0.3)
    mono, both, one = (
        sones(audio, 32000)["short_term"][250]
        for audio in (sound, np.c_[sound, sound], np.c_[sound, 0 * sound])
    )
    assert both == pytest.approx(mono, rel=1e-5)
    assert both / one == pytest.approx(1.5, rel=0.01)


def test_nothing_shows_where_the_parts_of_a_long_sound_meet():
    sound = tone(1000, -40, 31, 8000)
    assert np.ptp(sones(sound[:72000], 8000)["short_term"][1000:8900]) < 0.005
    momentary = momentary_lufs(iter(np.array_split(sound, 7)), 8000)
    assert momentary["time"].iloc[-1] == 31
    assert np.ptp(momentary["loudness"][8:]) < 0.005


def test_memory_does_not_grow_with_the_audio():
    def peak(seconds):
        tracemalloc.start()
        momentary_lufs((tone(1000, -40, 1, 8000) for _ in range(seconds)), 8000)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(190) < 1.2 * peak(65)


@given(st.lists(st.integers(0, 30), min_size=1, max_size=8), st.integers(1, 12), st.integers(1, 6))
def test_parts_cover_the_sound_once_however_it_is_cut(lengths, size, margin):
    sound = np.arange(1.0, sum(lengths) + 1)
    padded = np.pad(sound, margin)
    parts = overlapping(np.split(sound, np.cumsum(lengths)[:-1]), size, margin)
    expected = [padded[start : start + size + 2 * margin].tolist() for start in range(0, len(sound), size)]
    assert [part[:, 0].tolist() for part in parts] == expected


def test_the_ebu_cases(corpus):
    cases = pd.read_csv(corpus("loudness-reference") / "ebu_tech3341.csv")
    assert len(cases) == 5
    for case in cases.itertuples():
        segments = [map(float, segment.split("@")) for segment in case.segments_dbfs_at_seconds.split()]
        sound = np.concatenate([tone(1000, *segment, 48000) for segment in segments])
        measured = integrated_lufs(np.c_[sound, sound], 48000)
        assert measured == pytest.approx(case.expected_integrated_lufs, abs=case.tolerance_lu)


@pytest.mark.parametrize("channels", [1, 2, 5])
def test_integrated_loudness_equals_pyloudnorms(channels):
    rng = np.random.default_rng(channels)
    sound = rng.normal(size=(96000, channels)) * np.repeat(10 ** rng.uniform(-5, -1, 12), 8000)[:, None]
    expected = pyloudnorm.Meter(16000, filter_class="DeMan").integrated_loudness(sound)
    assert integrated_lufs(sound, 16000) == pytest.approx(expected, abs=1e-3)


def test_momentary_loudness_covers_the_window_that_ends_at_its_time():
    sound = np.append(np.zeros(48000), tone(1000, -23, 1, 48000))
    loudness = momentary_lufs(np.c_[sound, sound], 48000).set_index("time")["loudness"]
    assert loudness[0.95] == -np.inf
    assert loudness[[1.2, 1.4, 2.0]].tolist() == pytest.approx([-26, -23, -23], abs=0.03)


def test_silence_and_very_short_sounds():
    assert integrated_lufs(np.zeros(48000), 48000) == integrated_lufs(np.ones(10), 48000) == -np.inf
    assert sones(np.zeros(4800), 48000)["short_term"].max() < 1e-9


@pytest.mark.parametrize(
    ("sound", "level", "message"),
    [
        (np.zeros((100, 6)), 100, "one channel or two"),
        (np.array([0, np.nan]), 100, "finite"),
        (np.zeros(100, np.int16), 100, "floating-point"),
        (np.zeros(100), -20, "dB SPL"),
    ],
)
def test_bad_input_is_refused(sound, level, message):
    with pytest.raises(DeadpanError, match=message):
        sones(sound, 48000, level)


def test_the_third_of_four_channels_is_a_surround():
    tone = np.sin(np.arange(48000) / 8)[:, None] / 10
    front, rear = (momentary_lufs(tone * np.eye(4)[n], 48000)["loudness"].iloc[-1] for n in (0, 2))
    assert rear - front == pytest.approx(1.5, abs=0.01)


@pytest.mark.parametrize("rate", [22050, 44100])
def test_an_mp3_in_blocks_is_the_mp3_read_whole(tmp_path, rate):
    soundfile.write(
        path := tmp_path / "tone.mp3", np.sin(np.arange(5 * rate) * 2 * np.pi * 440 / rate) / 10, rate
    )
    blocks = np.concatenate(list(stream_audio(path)[0]))
    np.testing.assert_allclose(blocks, soundfile.read(path, always_2d=True)[0], atol=1e-6)
