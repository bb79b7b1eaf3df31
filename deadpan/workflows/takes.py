"""Single files, outside any study: notes, alignment, rendering."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from deadpan.core.errors import DeadpanError
from deadpan.core.files import StrPath, write_file
from deadpan.core.parallel import parallel_map
from deadpan.music.alignment import alignment_table, read_aligned
from deadpan.music.audio import wav_bytes
from deadpan.music.midi import read_midi
from deadpan.music.performance import Performance
from deadpan.music.scorefile import MUSICXML_SUFFIXES, read_score
from deadpan.stimuli.instruments import default_instrument, open_instrument
from deadpan.stimuli.instruments.base import require_renderable
from deadpan.stimuli.render import common_gain_db, rendering
from deadpan.study.stimulus_spec import InstrumentSpec, StimuliSpec

_DEFAULTS = StimuliSpec()


def notes(file: StrPath) -> pd.DataFrame:
    """`onset`, `offset`, `pitch` and `velocity`.

    A MIDI file is read as a take, in seconds from its start. A score is in quarter notes from its first
    downbeat, and has no velocities.
    """
    path = Path(file)
    if path.suffix.lower() not in (*MUSICXML_SUFFIXES, ".match"):
        return read_midi(path).to_frame()
    score = read_score(path)
    columns = {"onset": score.onset_quarters, "offset": score.offset_quarters, "pitch": score.pitch}
    return pd.DataFrame(columns).assign(velocity=float("nan"))


def _aligned(take: StrPath, score: StrPath, match: StrPath | None) -> Performance:
    return read_aligned(Path(take), read_score(Path(score)), Path(match) if match else None)


def align(take: StrPath, score: StrPath, *, match: StrPath | None = None) -> pd.DataFrame:
    """`score_id`, `pitch` and `onset`. An extra note has no id, and a missing note no onset."""
    return alignment_table(_aligned(take, score, match))


def render(
    files: Sequence[StrPath],
    output: StrPath,
    *,
    soundfont: StrPath | None = None,
    synth: str | None = None,
    rate: int = _DEFAULTS.rate,
) -> pd.DataFrame:
    """Write `output/<stem>.wav` for each MIDI file, all at one gain and with their times kept."""
    paths = [Path(file) for file in files]
    for stem, count in Counter(path.stem.casefold() for path in paths).items():
        if count > 1:
            raise DeadpanError(f"{count} inputs would be written to {stem}.wav. Rename them.")
    if soundfont and synth == "builtin":
        raise DeadpanError("The built-in piano takes no SoundFont. Leave one of the two out.")
    spec = (
        InstrumentSpec(synth="fluidsynth", soundfont=str(soundfont))
        if soundfont
        else default_instrument(synth)
    )
    performances = [read_midi(path) for path in paths]
    for path, performance in zip(paths, performances, strict=True):
        require_renderable(performance, path)
    if not any(map(len, performances)):
        raise DeadpanError(f"There are no notes to render in {', '.join(map(str, paths))}.")
    instrument = open_instrument(spec, rate, Path())
    with rendering(performances, instrument) as sounds:
        gain_db = common_gain_db([sound.peak_db for sound in sounds])

        def write(index: int) -> dict[str, object]:
            sound = sounds[index]
            wav = write_file(
                Path(output, f"{paths[index].stem}.wav"), wav_bytes(sound.audio(), rate, gain_db)
            )
            return {"wav": str(wav), "duration_s": sound.duration_s, "peak_db": sound.peak_db + gain_db}

        rows = parallel_map(write, range(len(paths)), "Writing", threads=True)
    return pd.DataFrame(rows).assign(gain_db=gain_db, synth=instrument.synth, soundfont=spec.soundfont)
