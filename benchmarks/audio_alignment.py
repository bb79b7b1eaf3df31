"""Audio-to-score alignment on rendered Vienna takes and real violin recordings, beside two peers.

Pianists 1 to 3 and the violin's movement 6 were used to tune the method, so the pianists start at 4.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import librosa
import numpy as np
import pandas as pd
import soundfile

from deadpan.music.alignment import read_aligned
from deadpan.music.audio_alignment import align_audio
from deadpan.music.score import snap
from deadpan.music.scorefile import read_score
from deadpan.stimuli.instruments import default_instrument, open_instrument

DOUBTFUL = []


def vienna(folder, pianists):
    """Name, audio, rate, score, and the index and true time of every note but grace notes."""
    piano = open_instrument(default_instrument("fluidsynth"), 44100, Path())
    for path in sorted(folder.glob("musicxml/*")):
        score = read_score(path)
        for name in (f"{path.stem}_p{number:02}" for number in range(4, 4 + pianists)):
            take = read_aligned(folder / f"midi/{name}.mid", score, folder / f"match/{name}.match")
            main = take.select(take.matched & (score.grace_rank[take.score_index] == 0))
            yield "Vienna", piano.render(take), 44100, score, main.score_index, main.onset_s


def violin(folder):
    for movement, score_name, offset_s in ((6, "6", 1), (7, "7_10", 0), (8, "8_10", 0)):
        name = f"john-garner/john-garner_bwv1002_mov{movement}"
        audio, rate = soundfile.read(folder / f"audio/{name}.mp3", dtype="float32")
        score = read_score(folder / f"scores/bwv1002/bwv1002_mov{score_name}.mxl")
        notes = pd.read_csv(folder / f"notes/{name}.csv").join(pd.read_csv(folder / f"alignments/{name}.csv"))
        notes["quarters"] = snap((notes["onset"] - notes["onset"][0]) / 24 + score.onset_quarters[0])
        both = written_notes(score).reset_index().merge(notes)
        yield f"violin {movement}", audio, rate, score, both["index"].to_numpy(), both["start"] + offset_s


def written_notes(score):
    return pd.DataFrame({"quarters": score.onset_quarters, "pitch": score.pitch})


def plain_notes(score, seconds):
    """The score at the one tempo that fills the recording."""
    scale = seconds / (score.offset_quarters.max() - score.onset_quarters[0])
    start = (score.onset_quarters - score.onset_quarters[0]) * scale
    duration = np.maximum(score.duration_quarters * scale, 0.05)
    return pd.DataFrame({"start": start, "duration": duration, "pitch": score.pitch})


def ours(audio, rate, score):
    table = align_audio(audio, rate, score)
    DOUBTFUL.extend(table["doubtful"])
    return written_notes(score).merge(table.drop_duplicates(["quarters", "pitch"]), how="left")["time_s"]


def chroma_dtw(audio, rate, score):
    mono = librosa.resample(audio.mean(axis=1), orig_sr=rate, target_sr=22050)
    heard, notes = librosa.feature.chroma_stft(y=mono, hop_length=441), plain_notes(score, len(audio) / rate)
    written = np.full_like(heard, 0.01)
    for start, duration, pitch in notes.itertuples(index=False):
        written[pitch % 12, round(50 * start) : round(50 * (start + duration))] += 1
    path = librosa.sequence.dtw(written, heard + 1e-6, metric="cosine")[1][::-1] / 50
    return np.interp(notes["start"], path[:, 0], path[:, 1])


def timed(method, *case):
    wall, cpu = time.perf_counter(), time.process_time()
    return {"times": method(*case), "wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu}


def synctoolbox(python, audio, rate, score):
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "notes.csv"), Path(folder, "audio.wav")
        plain_notes(score, len(audio) / rate).to_csv(files[0], index=False)
        soundfile.write(files[1], audio, rate, "FLOAT")
        script = Path(__file__).parent / "peers" / "synctoolbox_align.py"
        return json.loads(subprocess.check_output([python, script, *files]).splitlines()[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=os.environ.get("DEADPAN_DATA"))
    parser.add_argument("--pianists", type=int, default=1, help="1 to 19")
    parser.add_argument("--peers", metavar="PYTHON", help="an interpreter that has synctoolbox")
    args = parser.parse_args()
    methods = {"deadpan": ours} | ({"librosa chroma": chroma_dtw} if args.peers else {})
    rows, errors = [], []
    for cases in (vienna(args.data / "vienna4x22", args.pianists), violin(args.data / "bach-violin")):
        for name, audio, rate, score, index, truth in cases:
            if not rows:
                for method in methods.values():
                    method(audio, rate, score)  # compiling is not timed
            results = {label: timed(method, audio, rate, score) for label, method in methods.items()}
            if args.peers:
                results["synctoolbox"] = synctoolbox(args.peers, audio, rate, score)
            for label, result in results.items():
                error = np.abs(np.asarray(result.pop("times"))[index] - truth)
                errors.append(pd.DataFrame({"set": name, "method": label, "error": error}))
                rows.append({"set": name, "method": label, "audio_s": len(audio) / rate, **result})
    shares = [
        (each["error"] <= 0.05).mean() for each in errors if tuple(each.iloc[0, :2]) == ("Vienna", "deadpan")
    ]
    print(
        f"deadpan, {len(shares)} takes: worst {min(shares):.3f}; {np.sum(np.array(shares) >= 0.95)} reach 0.95"
    )
    error = pd.concat(errors).groupby(["set", "method"])["error"]
    table = error.agg(
        notes="size",
        median_s="median",
        within_50=lambda e: (e <= 0.05).mean(),
        within_100=lambda e: (e <= 0.1).mean(),
    )
    print(table.join(pd.DataFrame(rows).groupby(["set", "method"]).sum()).round(3).to_string())
    print(f"deadpan marked {np.mean(DOUBTFUL):.1%} of the notes as doubtful")


if __name__ == "__main__":
    main()
