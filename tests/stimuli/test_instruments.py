from pathlib import Path

import numpy as np
import pytest

from deadpan import DeadpanError
from deadpan.music.performance import Pedal, Performance
from deadpan.stimuli.instruments import default_instrument, open_instrument
from deadpan.study.stimulus_spec import InstrumentSpec

RATE = 48000


@pytest.fixture
def piano(synth):
    return open_instrument(default_instrument(synth), RATE, Path())


def note(onset=0.0, length=0.5, pitch=60, velocity=80, **pedals):
    return Performance([onset], [onset + length], [pitch], [velocity], **pedals)


def level_db(audio):
    return 10 * np.log10(np.mean(audio.astype(float) ** 2) + 1e-30)


def spectrum(audio):
    size = 1 << 19
    return np.fft.rfftfreq(size, 1 / RATE), np.abs(np.fft.rfft(audio[:, 0] * np.hanning(len(audio)), size))


@pytest.mark.parametrize("frame", [1, 63, 64, 12345])
def test_an_onset_falls_on_its_sample(piano, frame):
    early, late = piano.render(note()), piano.render(note(frame / RATE))
    assert not late[:frame].any() and late[frame : frame + 3].any()
    np.testing.assert_array_equal(late[frame:], early)


def test_renders_repeat_bit_for_bit(piano, synth):
    rng = np.random.default_rng(0)
    onsets = rng.uniform(0, 2, 30)
    take = Performance(onsets, onsets + 0.3, rng.integers(30, 100, 30), rng.integers(1, 128, 30))
    first = piano.render(take)
    np.testing.assert_array_equal(piano.render(take), first)
    np.testing.assert_array_equal(
        open_instrument(default_instrument(synth), RATE, Path()).render(take), first
    )


def test_a_release_damps_unless_the_pedal_is_down(piano):
    dry, wet = piano.render(note()), piano.render(note(sustain=Pedal([0.1, 1.5], [127, 0])))
    assert level_db(dry[RATE:60000]) < level_db(wet[RATE:60000]) - 40
    assert np.abs(wet[-100:]).max() < 1e-6


def test_level_rises_with_velocity(piano):
    assert (np.diff([level_db(piano.render(note(velocity=v))) for v in range(20, 128, 15)]) > 1).all()


@pytest.mark.parametrize("pitch", [21, 40, 69, 90, 108])
def test_the_builtin_piano_is_in_tune(pitch):
    hz, size = spectrum(
        open_instrument(InstrumentSpec(synth="builtin"), RATE, Path()).render(note(0, 2, pitch))
    )
    cents = 1200 * np.log2(hz[1:] / 440) - 100 * (pitch - 69)
    near = np.abs(cents) < 300
    assert abs(cents[near][size[1:][near].argmax()]) < 3


def test_the_builtin_piano_is_inharmonic_and_brighter_when_struck_harder():
    piano = open_instrument(InstrumentSpec(synth="builtin"), RATE, Path())
    (hz, soft), (_, hard) = (spectrum(piano.render(note(0, 1, 57, velocity))) for velocity in (30, 120))
    assert np.average(hz, weights=hard**2) > 1.2 * np.average(hz, weights=soft**2)
    tenth = np.abs(hz - 2200) < 100
    assert hz[tenth][hard[tenth].argmax()] > 2215


@pytest.mark.parametrize("font", ["TimGM6mb.sf2", "MuseScore_General_Lite.sf3"])
def test_other_fonts_play(fluidsynth, font):
    try:
        piano = open_instrument(InstrumentSpec(synth="fluidsynth", soundfont=font), RATE, Path())
    except DeadpanError:
        pytest.skip(f"needs the SoundFont {font}")
    assert level_db(piano.render(note())) > -70


def test_a_file_that_is_no_font_is_refused(fluidsynth, tmp_path):
    (tmp_path / "piano.sf2").write_text("not a font")
    with pytest.raises(DeadpanError, match="not an SF2"):
        open_instrument(InstrumentSpec(synth="fluidsynth", soundfont="piano.sf2"), RATE, tmp_path)
