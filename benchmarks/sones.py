"""Sones beside phonometry's, on tones and on music: agreement and speed."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
import soxr

from deadpan.music.loudness.sones import sones
from deadpan.music.midi import read_midi
from deadpan.stimuli.instruments import default_instrument, open_instrument

RATE = 48000
PASCALS = 2e-5 * 10 ** (100 / 20) * 2**0.5


def sounds(data):
    clock = np.arange(RATE // 4) / RATE
    for hz in (63, 125, 250, 440, 1000, 3000, 6000, 10000):
        for level in (20, 35, 50, 70, 90):
            yield f"tones/{hz} Hz {level} dB", 10 ** ((level - 100) / 20) * np.sin(2 * np.pi * hz * clock)
    violin, rate = soundfile.read(data / "bach-violin/audio/john-garner/john-garner_bwv1002_mov8.mp3")
    yield "real violin, stereo/", soxr.resample(violin[30 * rate : 33 * rate], rate, RATE)
    take = read_midi(data / "vienna4x22/midi/Schubert_D783_no15_p05.mid")
    piano = open_instrument(default_instrument("fluidsynth"), RATE, Path()).render(take)[5 * RATE : 8 * RATE]
    yield "rendered piano, mono/", 0.5 * piano.mean(axis=1) / np.abs(piano).max()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="an interpreter that has phonometry")
    parser.add_argument("--data", type=Path, default=os.environ.get("DEADPAN_DATA"))
    args = parser.parse_args()
    cases, rows = dict(sounds(args.data)), []
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "sounds.npz"), *(sound * PASCALS for sound in cases.values()))
        script = Path(__file__).parent / "peers" / "phonometry_sones.py"
        peer = json.loads(subprocess.check_output([args.python, script, path]))
    for (name, sound), theirs in zip(cases.items(), peer.values(), strict=True):
        wall, cpu = time.perf_counter(), time.process_time()
        ours = sones(sound, RATE)
        row = {
            "wall": time.perf_counter() - wall,
            "cpu": time.process_time() - cpu,
            "audio_s": len(sound) / RATE,
        }
        # A tone is judged once it has settled; music at every millisecond.
        span = slice(150, 210) if name.startswith("tones") else slice(0, len(ours))
        for term in ("short_term", "long_term"):
            row[term] = 100 * np.abs(ours[term][span] / theirs[term][span] - 1).max()
        rows.append({"name": name, "peer_wall": theirs["wall"], "peer_cpu": theirs["cpu"], **row})
    table = pd.DataFrame(rows).set_index("name")
    groups = table.groupby(lambda name: name.split("/")[0])
    summary = groups.sum().assign(**groups[["short_term", "long_term"]].max())
    print("short_term and long_term are the largest differences, in per cent.")
    print(summary.assign(times_faster=summary["peer_wall"] / summary["wall"]).round(2).to_string())
    print(table.nlargest(3, "short_term")[["short_term", "long_term"]].round(2).to_string())


if __name__ == "__main__":
    main()
