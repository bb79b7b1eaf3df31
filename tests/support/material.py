"""A folder of everything that users bring, made up from a seed: scores, takes, sounds and tables."""

import numpy as np
import pandas as pd
import tomlkit

import deadpan
from deadpan.core.files import write_file
from deadpan.core.seeds import stream
from deadpan.music.midi import midi_bytes
from deadpan.music.notation import write_musicxml
from deadpan.music.scorefile import read_score
from deadpan.music.virtual import Style, perform

_LOW, _HIGH = np.array(
    [[0.05, 0.1, 0, 5, 0, 0, 0, 0.7, 0.7], [0.3, 0.35, 0.15, 25, 15, 0.9, 0.03, 0.95, 0.95]]
)


def compose(path, bars, seed):
    """A tune that wanders over a bass, in 3/4."""
    rng = stream(seed, path.stem)
    lengths = [x for n in rng.integers(3, size=bars) for x in ([1, 0.5, 0.5, 1], [0.5] * 6, [1.5, 0.5, 1])[n]]
    steps = np.abs(rng.integers(-2, 3, len(lengths)).cumsum() % 24 - 12)
    tune = [
        f"{'CDEFGAB'[step % 7]}{4 + step // 7}:{length}" for step, length in zip(steps, lengths, strict=True)
    ]
    bass = [f"{root}2:1 {root}3 {root}3" for root in rng.choice(list("CDFGA"), bars)]
    write_musicxml(path, [" ".join(tune), " ".join(bass)], 3)
    return read_score(path)


def play(path, score, performer, seed, bpm=120):
    style = Style(2 + 2 * stream(seed, performer).integers(2), *stream(seed, performer).uniform(_LOW, _HIGH))
    take = perform(score, style, bpm, stream(seed, performer, path.name))
    write_file(path, midi_bytes(take))
    return take


def study_of(folder, pieces, bars, performers, takes, seed, bpm=120):
    """Not built. Its last piece is for training."""
    for piece in pieces:
        score = compose(folder / "scores" / f"{piece}.musicxml", bars, seed)
        for performer in performers:
            for take in range(1, takes + 1):
                play(folder / "takes" / performer / f"{piece}_{take}.mid", score, performer, seed, bpm)
    excerpts = {piece: {"training": piece == pieces[-1]} for piece in pieces}
    write_file(folder / "study.toml", tomlkit.dumps({"simulated_performers": True, "excerpts": excerpts}))


def piece_of(folder, bars, performers, seed):
    """A score with its takes beside it, as the dynamics model reads them."""
    score = compose(folder / f"{folder.name}.musicxml", bars, seed)
    for performer in performers:
        play(folder / f"{performer}.mid", score, performer, seed)


def sound_of(take, path):
    deadpan.render([take], path.parent / "rendered")
    return next((path.parent / "rendered").glob("*.wav")).rename(path)


def trials_of(listeners, seed):
    """Same/different answers to five excerpts in three conditions."""
    rng = stream(seed, "trials")
    who, excerpt, condition, different = np.indices((listeners, 5, 3, 2)).reshape(4, -1)
    evidence = (different - 0.5) * (1.2 - 0.4 * condition + rng.normal(0, 0.3, listeners)[who])
    said = evidence + rng.normal(0, 0.3, listeners)[who] > rng.normal(size=len(who))
    answers = np.array(["same", "different"])
    return pd.DataFrame(
        {
            "participant": [f"simulated-{n}" for n in who],
            "group": np.array(["musician", "other"])[who % 2],
            "excerpt": [f"e{n}" for n in excerpt],
            "condition": np.array(["unaltered", "deadpan-loudness", "deadpan-timing"])[condition],
            "correct_answer": answers[different],
            "response": answers[1 * said],
            "correct": 1 * (said == different),
        }
    )
