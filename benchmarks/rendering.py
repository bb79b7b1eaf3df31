"""`deadpan render` and `deadpan build` against a loop over pretty_midi's fluidsynth(), and their fidelity.

    python -m venv PEER && PEER/bin/pip install pretty_midi pyfluidsynth
    python -m benchmarks.rendering PEER/bin/python [DATA] [--soundfont FILE]

pyfluidsynth needs an environment of its own, because partitura starts a download when it can import it.
DATA (or DEADPAN_DATA) holds the folder vienna4x22. Every side is a fresh process, imports included.
deadpan writes its sounds to disk; the loops discard theirs.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tomlkit

from deadpan.music.midi import midi_bytes, read_midi
from deadpan.music.performance import Performance
from deadpan.stimuli.instruments import find_soundfont, open_instrument
from deadpan.study.manifest import read_manifest
from deadpan.study.stimulus_spec import InstrumentSpec
from tests.support.fluid import play_itself, residual_db, window

RATE, COUNT = 48000, 120
LOOP = f"""
import sys, pretty_midi
for path in sys.argv[2:]:
    pretty_midi.PrettyMIDI(path).fluidsynth({RATE}, sys.argv[1])
"""
KEPT_OPEN = f"""
import sys, fluidsynth, pretty_midi
synth = fluidsynth.Synth(samplerate={RATE}.0)
font = synth.sfload(sys.argv[1])
for path in sys.argv[2:]:
    pretty_midi.PrettyMIDI(path).fluidsynth(synthesizer=synth, sfid=font)
"""
# Five pianists play each passage twice: 40 takes, in three conditions.
PASSAGES = [
    ("Mozart_K331_1st-mov", ["1-6", "9-14"]),
    ("Mozart_K331_1st-mov", ["17-22", "27-32"]),
    ("Chopin_op10_no3", ["2-5", "10-13"]),
    ("Chopin_op38", ["4-8", "12-16"]),
]


def timed(label, *command):
    def now():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return np.array([time.perf_counter(), usage.ru_utime + usage.ru_stime])

    start = now()
    subprocess.run([str(part) for part in command], check=True, stdout=subprocess.DEVNULL)
    wall, cpu = spent = now() - start
    print(f"{label:46}{wall:6.2f} s wall {cpu:6.2f} s CPU", flush=True)
    return spent


def write_excerpts(vienna, folder):
    rng, takes = np.random.default_rng(0), [read_midi(path) for path in sorted(vienna.glob("midi/*_p??.mid"))]
    paths = [folder / f"{number}.mid" for number in range(COUNT)]
    for path, take in zip(paths, rng.permutation(COUNT) % len(takes), strict=True):
        start_s = rng.uniform(0, takes[take].onset_s.max() - 20)
        path.write_bytes(midi_bytes(window(takes[take], start_s, rng.uniform(15, 20))))
    return paths


def write_study(vienna, folder, font):
    """Without match files, so that the build has to align every take."""
    folder.mkdir()
    (folder / "corpus").symlink_to(vienna.resolve())
    excerpts = {
        f"passage-{number}": {
            "score": f"corpus/musicxml/{piece}.musicxml",
            "takes": f"corpus/midi/{piece}_{{performer}}.mid",
            "bars": bars,
        }
        for number, (piece, bars) in enumerate(PASSAGES)
    }
    spec = {
        "instrument": {"synth": "fluidsynth", "soundfont": str(font)},
        "performers": [f"p0{number}" for number in range(1, 6)],
        "excerpts": excerpts,
    }
    (folder / "study.toml").write_text(tomlkit.dumps(spec), encoding="utf-8")


def fidelity(spec, font, paths):
    instrument, rng, errors = open_instrument(spec, RATE, Path()), np.random.default_rng(0), []
    for pitch, velocity, frame in rng.integers([21, 20, 0], [109, 128, RATE], (20, 3)):
        own = play_itself(Performance([0], [0.2], [pitch], [velocity]), font, RATE, RATE // 10)[:, 0]
        placed = instrument.render(Performance([frame / RATE], [frame / RATE + 0.2], [pitch], [velocity]))
        near = np.pad(placed[:, 0], 100)[frame : frame + len(own) + 200]
        errors.append(np.correlate(near, own).argmax() - 100)
    residuals = [residual_db(instrument, read_midi(path), font) for path in paths[::10]]
    print(f"Largest onset error in {len(errors)} notes: {np.abs(errors).max()} samples")
    print(
        f"Residual against FluidSynth, {len(residuals)} excerpts: median {np.median(residuals):.1f} dB, worst {max(residuals):.1f} dB"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", help="a Python that has pretty_midi and pyfluidsynth")
    parser.add_argument("data", nargs="?", type=Path, default=os.environ.get("DEADPAN_DATA"))
    parser.add_argument("--soundfont", default="FluidR3_GM.sf2")
    options = parser.parse_args()
    spec = InstrumentSpec(synth="fluidsynth", soundfont=options.soundfont)
    font, vienna = find_soundfont(spec, Path()).resolve(), options.data / "vienna4x22"
    deadpan = [sys.executable, "-m", "deadpan"]
    with tempfile.TemporaryDirectory() as scratch:
        paths, study = write_excerpts(vienna, Path(scratch)), Path(scratch, "study")
        write_study(vienna, study, font)
        loop = timed(f"pretty_midi loop, {COUNT} excerpts", options.peer, "-c", LOOP, font, *paths)
        kept = timed(
            "pretty_midi loop, one synthesiser kept open", options.peer, "-c", KEPT_OPEN, font, *paths
        )
        render = timed(
            "deadpan render", *deadpan, "render", *paths, "-o", Path(scratch, "wav"), "--soundfont", font
        )
        first = timed("deadpan build, first", *deadpan, "build", study)
        again = timed("deadpan build, unchanged", *deadpan, "build", study)
        lengths = [row.duration_s for row in read_manifest(study / "build" / "manifest.csv")]
        print(f"The build has {len(lengths)} stimuli of {np.mean(lengths):.1f} s on average")
        for label, ratio in {
            "loop / render": loop / render,
            "loop kept open / render": kept / render,
            "first build / loop": first / loop,
            "unchanged build / loop": again / loop,
        }.items():
            print(f"{label:46}{ratio[0]:6.2f}   wall {ratio[1]:6.2f}   CPU")
        fidelity(spec, font, paths)


if __name__ == "__main__":
    main()
