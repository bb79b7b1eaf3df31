"""A synthetic check of `deadpan model dynamics` on the OpenScore Orchestra movements.

Each is rendered twice by FluidSynth, at two conductors' beat times, with a difference planted in the first.
The model gets the score and the audio, and aligns them itself.

    python benchmarks/orchestra.py planted [FIRST SEED]   # ten passages, and the other two movements
    python benchmarks/orchestra.py long                   # Bruckner's 24 parts, whole, by the command line
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pretty_midi

from deadpan.analysis.production.dynamics.data import Piece
from deadpan.analysis.production.dynamics.explanation import explain
from deadpan.analysis.production.dynamics.sources import read_played
from deadpan.analysis.production.performers.words import DYNAMICS
from deadpan.music.curves import score_events
from deadpan.music.orchestra import UNKNOWN, instrument_classes
from deadpan.music.recordings import Source
from deadpan.music.signs import read_marked
from deadpan.stimuli.instruments import default_instrument, find_soundfont

DATA = Path(os.environ["DEADPAN_DATA"], "openscore-orchestra")
PROGRAMS = {
    **{"flute": 73, "oboe": 68, "clarinet": 71, "bassoon": 70, "horn": 60, "trumpet": 56, "trombone": 57},
    **{"timpani": 47, "violin": 48, "viola": 48, "cello": 48, "double bass": 43, "harpsichord": 6},
}
BRASS = ("horn", "trumpet", "trombone")
CAUSES = {
    "downbeat": lambda name: name == "all: downbeat",
    "brass": lambda name: name in [f"{brass}: ff" for brass in BRASS],
    "diminuendo": lambda name: name.endswith(": diminuendo"),
}
CASES = {
    **dict.fromkeys(
        ["Bach_BWV.1048_1", "Beethoven_Op.21_2", "Beethoven_Op.92_2", "Beethoven_Op.93_2"], "downbeat"
    ),
    **dict.fromkeys(["Beethoven_Op.67_1", "Beethoven_Op.67_2", "Beethoven_Op.55_2"], "brass"),
    **dict.fromkeys(["Beethoven_Op.68_1", "Beethoven_Op.68_2", "Brahms_Op.68_3"], "diminuendo"),
    **dict.fromkeys(["Beethoven_Op.21_3", "Bruckner_WAB.105_2"], None),
}
PASSAGE_S = 60


def whole(name):
    marked = read_marked(DATA / f"{name}.mxl")
    classes = instrument_classes(marked.parts, {})
    assert UNKNOWN not in classes, marked.parts
    return Piece.of(name, marked, classes, score_events(marked.score, "note")), classes


def conducted(piece, rng):
    """Two functions from quarters to seconds, through real conductors' beats, where the corpus has them."""
    path, quarters = DATA / f"{piece.name}_alignment.csv", piece.events["quarters"].to_numpy()
    if not path.exists():
        return [lambda q, length=length: q * length / quarters[-1] for length in (900, 930)]
    table = pd.read_csv(path)
    table.index = table["qstamp"] - table["qstamp"].iloc[0] + quarters[0]
    beats = np.arange(np.floor(quarters[0]), quarters[-1] + 9)
    maps = []
    for column in rng.choice(table.filter(like="_tstamp").columns, 2, replace=table.shape[1] < 6):
        times = table[column].dropna()
        periods = np.diff(np.interp(beats, times.index, times))
        usual = np.median(periods[periods > 0])
        # The corpus's alignments are automatic, and stall or leap in places.
        times = np.append(0, np.cumsum(periods.clip(usual / 2, usual * 2)))
        maps.append(lambda q, times=times: np.interp(q, beats, times))
    return maps


def passage(piece, classes, seconds, cause):
    """The first minute or, for a marking, the minute in which the score best sets it apart from the others."""
    quarters = piece.events["quarters"].to_numpy()
    times = seconds(quarters)
    ends = np.searchsorted(times, times + PASSAGE_S)
    starts = np.flatnonzero((ends < len(times)) & (piece.events["beat"] == 0))
    applies = piece.basis.loc[:, [CAUSES[cause](name) for name in piece.basis]].sum(axis=1).to_numpy()
    steps = [name for name in piece.basis if name.partition(": ")[2] in DYNAMICS]
    others = piece.basis[[name for name in steps if not name.startswith(BRASS)]].assign(one=1).to_numpy()

    def apart(at):
        x, y = others[at : ends[at]], applies[at : ends[at]]
        return np.var(y - x @ np.linalg.lstsq(x, y)[0])

    first = 0 if cause == "downbeat" else max(starts[::2], key=apart)
    onsets = piece.marked.score.onset_quarters
    inside = (onsets >= quarters[first]) & (onsets < quarters[ends[first]])
    marked = replace(
        piece.marked,
        score=piece.marked.score.select(inside),
        notes=piece.marked.notes[inside].reset_index(drop=True),
    )
    return Piece.of(piece.name, marked, classes, score_events(marked.score, "note"))


def render(path, piece, classes, seconds, planted, rng):
    """Velocity follows the markings and the expression controller the hairpins, with each take's own noise."""
    score, events = piece.marked.score, piece.events
    midi, quarters = pretty_midi.PrettyMIDI(), events["quarters"].to_numpy()
    event, start_s = np.searchsorted(quarters, score.onset_quarters), seconds(quarters[0]) - 0.5
    drift = rng.normal(0, 2, events["bar"].max() + 1)[events["bar"]]
    for name in dict.fromkeys(classes):
        own = piece.basis.reindex(
            columns=[f"{name}: {sign}" for sign in (*DYNAMICS, "crescendo", "diminuendo", "sf")], fill_value=0
        )
        *steps, crescendo, diminuendo, sf = own.to_numpy().T
        velocity = 72 + 11 * np.dot(list(DYNAMICS.values()), steps) + 15 * sf + drift
        expression = 90 + 25 * crescendo - 30 * diminuendo
        if planted == "downbeat":
            velocity += 18 * (events["beat"] == 0).to_numpy()
        elif planted == "brass" and name in BRASS:
            expression += 37 * own[f"{name}: ff"].to_numpy()
        elif planted == "diminuendo":
            expression = 90 + 25 * crescendo - 30 * np.minimum(4 * diminuendo, 1)
        player = pretty_midi.Instrument(PROGRAMS[name])
        player.control_changes = [
            pretty_midi.ControlChange(11, int(np.clip(value, 1, 127)), seconds(at) - start_s - 0.01)
            for at, value in zip(quarters, expression, strict=True)
        ]
        notes = np.flatnonzero(
            (np.array(classes)[piece.marked.notes["part"]] == name) & (score.grace_rank == 0)
        )
        played = (
            np.clip(velocity[event[notes]] + rng.normal(0, 3, len(notes)), 10, 127).astype(int),
            score.pitch[notes],
            seconds(score.onset_quarters[notes]) - start_s,
            seconds((score.onset_quarters + 0.95 * score.duration_quarters)[notes]) - start_s + 0.003,
        )
        player.notes = [pretty_midi.Note(*note) for note in zip(*played, strict=True)]
        midi.instruments.append(player)
    midi.write(str(source := path.with_suffix(".mid")))
    font = find_soundfont(default_instrument("fluidsynth"), Path())
    options = ["-ni", "-q", "-R0", "-C0", "-r16000", "-g0.25", "-o", "synth.dynamic-sample-loading=1"]
    subprocess.run(["fluidsynth", *options, "-F", path, font, source], check=True, capture_output=True)
    source.unlink()


def planted(folder, first_seed):
    found = 0
    for seed, (name, cause) in enumerate(CASES.items(), first_seed):
        rng, (movement, classes) = np.random.default_rng(seed), whole(name)
        maps = conducted(movement, rng)
        piece, pair = passage(movement, classes, maps[0], cause or "downbeat"), []
        for take, seconds, plant in zip("ab", maps, (cause, None), strict=True):
            render(path := folder / f"{name}-{take}.wav", piece, classes, seconds, plant, rng)
            pair.append(read_played(Source(take, take, audio=path), piece, "note"))
        result = explain(piece, tuple(pair), [], "birnn", "loudness", seed)
        ranked = result.causes()["basis"].tolist()
        rank = cause and next(at for at, basis in enumerate(ranked, 1) if CAUSES[cause](basis))
        found += bool(cause) and rank <= 3
        aligned = min(np.isfinite(take.loudness).mean() for take in pair)
        print(
            f"{name}: {len(classes)} parts, {movement.basis.shape[1]} basis functions, {aligned:.0%} surely aligned; "
            f"planted {cause}, rank {rank}; {result.explained():.0%} reproduced; top: {', '.join(ranked[:3])}",
            flush=True,
        )
    print(f"The planted cause is in the top three in {found} of {sum(map(bool, CASES.values()))} cases.")


def long(folder):
    rng, (piece, classes) = np.random.default_rng(0), whole("Bruckner_WAB.105_2")
    for take, seconds, plant in zip("ab", conducted(piece, rng), ("brass", None), strict=True):
        render(folder / f"{take}.wav", piece, classes, seconds, plant, rng)
    command = ["model", "dynamics", folder, "--score", DATA / f"{piece.name}.mxl", "-o", folder / "report"]
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run([sys.executable, "-m", "deadpan", *command], check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(
        f"{len(classes)} parts, {len(piece.events)} onsets: {time.perf_counter() - began:.0f} s, "
        f"{sum(after[:2]) - sum(before[:2]):.0f} s of CPU, {after.ru_maxrss / 1024:.0f} MB at most."
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        if sys.argv[1] == "long":
            long(Path(scratch))
        else:
            planted(Path(scratch), int(sys.argv[2]) if len(sys.argv) > 2 else 0)
