from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import deadpan
from deadpan import DeadpanError
from deadpan.music.audio import read_audio, wav_bytes
from deadpan.music.midi import midi_bytes, read_midi
from deadpan.music.performance import Pedal, Performance
from deadpan.stimuli.instruments import default_instrument, find_soundfont, open_instrument, tones
from deadpan.study.stimulus_spec import InstrumentSpec
from tests.support.fluid import play_itself, residual_db, window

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


@pytest.fixture(scope="module", params=["FluidR3_GM.sf2", "TimGM6mb.sf2", "MuseScore_General_Lite.sf3"])
def sampled(request, fluidsynth):
    spec = InstrumentSpec(synth="fluidsynth", soundfont=request.param)
    try:
        return open_instrument(spec, RATE, Path()), find_soundfont(spec, Path())
    except DeadpanError:
        pytest.skip(f"needs the SoundFont {request.param}")


def test_a_pedalled_take_sounds_as_fluidsynth_plays_it(sampled, corpus):
    take = window(read_midi(corpus("vienna4x22") / "midi" / "Schubert_D783_no15_p03.mid"), 3, 5)
    assert len(take.sustain.spans()[0]) > 1
    assert residual_db(sampled[0], take, sampled[1]) < -40


@pytest.mark.parametrize("pitch", [60, 90])
def test_a_long_release_decays_fully(sampled, pitch):
    ours = sampled[0].render(short := note(0, 0.12, pitch))
    whole = play_itself(short, sampled[1], RATE, 12 * RATE)
    assert np.abs(whole[len(ours) - RATE // 10 :]).max() < np.abs(whole).max() * 10 ** (-65 / 20)


def test_a_sound_does_not_depend_on_the_others_or_on_threads(fluidsynth, monkeypatch):
    rng = np.random.default_rng(0)
    takes = [
        Performance(
            onsets, onsets + rng.exponential(0.5, 12), rng.integers(60, 63, 12), rng.integers(1, 128, 12)
        )
        for onsets in rng.uniform(0, 1, (6, 12))
    ]
    alone = [open_instrument(default_instrument(), RATE, Path()).render(take) for take in takes[-2:]]
    monkeypatch.setattr(tones, "_KEPT_BYTES", 2 * 10**6)
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(open_instrument(default_instrument(), RATE, Path()).render, takes))
    for one, other in zip(alone, together[-2:], strict=True):
        np.testing.assert_array_equal(one, other)


def test_a_wav_file_holds_the_audio_to_half_a_step(tmp_path):
    audio = np.random.default_rng(0).uniform(-1, 1, (40_001, 2)).astype(np.float32)
    (tmp_path / "sound.wav").write_bytes(wav_bytes(audio, RATE))
    read, rate = read_audio(tmp_path / "sound.wav")
    assert rate == RATE and np.abs(read - audio).max() <= 2**-24


def test_an_overlong_file_is_refused_before_anything_is_rendered(tmp_path):
    for name, onset in {"short": 0, "long": 4000}.items():
        (tmp_path / f"{name}.mid").write_bytes(midi_bytes(note(onset)))
    with pytest.raises(DeadpanError, match=r"long.mid .* over the limit of 3,600"):
        deadpan.render([tmp_path / "short.mid", tmp_path / "long.mid"], tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_file_that_is_no_font_is_refused(fluidsynth, tmp_path):
    (tmp_path / "piano.sf2").write_text("not a font")
    with pytest.raises(DeadpanError, match="not an SF2"):
        open_instrument(InstrumentSpec(synth="fluidsynth", soundfont="piano.sf2"), RATE, tmp_path)
