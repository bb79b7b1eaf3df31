"""Headphone tests: Huggins pitch (Milne et al., 2021) and antiphase tones (Woods et al., 2017)."""

import numpy as np

from deadpan.music.arrays import Floats
from deadpan.study.session_spec import TaskSpec
from deadpan.study.steps import Option, Screening, ScreeningTest
from deadpan.study.texts_spec import TextsSpec, fill

_NEEDED = {"huggins": 6, "antiphase": 5}
_PLACES = ["1", "2", "3"]
_HUGGINS_HZ, _HUGGINS_WIDTH, _TONE_HZ, _QUIETER_DB = 600, 0.06, 200, -6


def screening_steps(
    test: ScreeningTest, task: TaskSpec, texts: TextsSpec, rng: np.random.Generator
) -> list[Screening]:
    targets = rng.permutation(_PLACES * 2).tolist()
    return [
        Screening(
            heading=fill(texts.screening_progress, number=number, of=len(targets)),
            text=getattr(texts, f"{test}_question"),
            options=[Option(value=place, label=place, key=place) for place in _PLACES],
            labels=_PLACES,
            gap_s=0.5,
            correct_answer=target,
            test=test,
            seed=int(rng.integers(2**31)),
            last=number == len(targets),
            needed=_NEEDED[test],
            failure_ends=task.screening_failure == "stop",
        )
        for number, target in enumerate(targets, 1)
    ]


def faded(sound: Floats, rate: int, fade_s: float) -> Floats:
    frames = np.arange(len(sound))
    edge = np.minimum(np.minimum(frames, frames[::-1]) / (fade_s * rate), 1)
    return sound * np.sin(edge * np.pi / 2)[:, None] ** 2


def _huggins(rate: int, target: bool, rng: np.random.Generator) -> Floats:
    noise = rng.normal(size=rate)
    noise /= noise.std()
    spectrum = np.fft.rfft(noise)
    if target:  # the noise lasts a second, so bins are hertz
        spectrum[np.abs(np.arange(len(spectrum)) - _HUGGINS_HZ) <= _HUGGINS_HZ * _HUGGINS_WIDTH] *= -1
    return faded(np.column_stack([noise, np.fft.irfft(spectrum, rate)]), rate, 0.01)


def screening_sounds(step: Screening, rate: int) -> list[Floats]:
    """The three sounds, at an RMS of 1 but for the quieter tone."""
    rng = np.random.default_rng(step.seed)
    if step.test == "huggins":
        return [_huggins(rate, place == step.correct_answer, rng) for place in _PLACES]
    tone = np.sqrt(2) * np.sin(2 * np.pi * _TONE_HZ * np.arange(rate) / rate)
    # Over loudspeakers the antiphase tone cancels, and is taken for the quietest.
    ears = rng.permutation([[1.0, 1.0], [1.0, -1.0]]).tolist()
    ears.insert(_PLACES.index(str(step.correct_answer)), [10 ** (_QUIETER_DB / 20)] * 2)
    return [faded(np.outer(tone, gains), rate, 0.1) for gains in ears]
