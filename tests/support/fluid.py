"""FluidSynth playing a whole take itself, pedals and all, as the reference for rendering."""

import ctypes
import os

import numpy as np

from deadpan.music.midi import CONTROLLERS, playable
from deadpan.stimuli.instruments.libfluidsynth import BLOCK, load_library


def on_blocks(take, rate):
    """The take with every event on a block boundary, the only times at which FluidSynth can act."""
    return playable(take).warp(lambda seconds: np.round(seconds * rate / BLOCK) * BLOCK / rate)


def play_itself(take, font, rate, frames):
    library = load_library()
    library.fluid_synth_cc.argtypes = [ctypes.c_void_p, *[ctypes.c_int] * 3]
    settings = library.new_fluid_settings()
    library.fluid_settings_setnum(settings, b"synth.sample-rate", rate)
    for name, value in {
        "reverb.active": 0,
        "chorus.active": 0,
        "polyphony": 1024,
        "dynamic-sample-loading": 1,
    }.items():
        library.fluid_settings_setint(settings, f"synth.{name}".encode(), value)
    synth = library.new_fluid_synth(settings)
    library.fluid_synth_program_select(
        synth, 0, library.fluid_synth_sfload(synth, os.fsencode(font), 0), 0, 0
    )
    events = [(t, library.fluid_synth_noteoff, p) for t, p in zip(take.offset_s, take.pitch, strict=True)]
    for name, control in CONTROLLERS.items():
        pedal = getattr(take, name)
        events += [
            (t, library.fluid_synth_cc, control, v) for t, v in zip(pedal.time_s, pedal.value, strict=True)
        ]
    events += [
        (t, library.fluid_synth_noteon, p, v)
        for t, p, v in zip(take.onset_s, take.pitch, take.velocity, strict=True)
    ]
    audio, done = np.zeros((frames, 2), dtype=np.float32), 0
    for seconds, send, *data in [
        *sorted(events, key=lambda event: event[0]),
        (frames / rate, lambda *_: None),
    ]:
        until, address = min(round(seconds * rate), frames), audio[done:].ctypes.data
        library.fluid_synth_write_float(synth, until - done, address, 0, 2, address, 1, 2)
        send(synth, 0, *map(int, data))
        done = until
    library.delete_fluid_synth(synth)
    library.delete_fluid_settings(settings)
    return audio


def residual_db(instrument, take, font):
    """The energy by which our rendering differs from FluidSynth's own, relative to the latter."""
    take = on_blocks(take, instrument.rate)
    ours = instrument.render(take).astype(float)
    theirs = play_itself(take, font, instrument.rate, len(ours)).astype(float)
    return 10 * np.log10(((ours - theirs) ** 2).sum() / (theirs**2).sum())


def window(take, start_s, length_s):
    """The notes that begin in a stretch of a take, with its pedalling, from a quarter of a second on."""
    end_s = start_s + length_s
    notes = take.select((take.onset_s >= start_s) & (take.onset_s < end_s - 0.1))
    notes = notes.map_pedals(lambda pedal: pedal.between(start_s, end_s))
    return notes.warp(lambda seconds: np.minimum(seconds, end_s) - start_s + 0.25)
