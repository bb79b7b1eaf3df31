"""One take in one condition, outside any study."""

from pathlib import Path

from deadpan.core.errors import DeadpanError
from deadpan.core.files import StrPath, write_file
from deadpan.music.alignment import read_aligned
from deadpan.music.midi import midi_bytes
from deadpan.music.passage import Passage
from deadpan.music.performance import Performance
from deadpan.music.scorefile import read_score
from deadpan.stimuli.excerpts import blaming, median_bpm, prepare, with_lead_in
from deadpan.stimuli.manipulations import BUILT_IN
from deadpan.stimuli.manipulations.base import Context, apply_chain, read_chain
from deadpan.study.stimulus_spec import STANDARD_CONDITIONS, Chain, StimuliSpec

_DEFAULTS = StimuliSpec()


def transform(
    take: StrPath,
    score: StrPath,
    condition: str | Chain,
    *,
    bpm: float | None = None,
    velocity: int | None = None,
    match: StrPath | None = None,
    output: StrPath | None = None,
) -> Performance:
    """The repaired take in one condition, also written to `output` as MIDI if that is given.

    `bpm` (quarter notes) and `velocity` default to the take's own means.
    """
    chain = STANDARD_CONDITIONS.get(condition, [condition]) if isinstance(condition, str) else condition
    links = read_chain(chain, BUILT_IN)
    if not (bpm is None or 5 <= bpm <= 1000) or not (velocity is None or 1 <= velocity <= 127):
        raise DeadpanError("bpm must be from 5 to 1000, and velocity from 1 to 127.")
    if output and Path(output).resolve() in (Path(take).resolve(), Path(score).resolve()):
        raise DeadpanError(f"{output} is one of the inputs. Choose another name for the output.")
    aligned = read_aligned(Path(take), read_score(Path(score)), Path(match) if match else None)
    with blaming(take):
        played = prepare(aligned, Passage(), mend=True)[0]
        context = Context(bpm or median_bpm([played]), velocity or round(float(played.velocity.mean())))
        result = with_lead_in(apply_chain(links, played, context), _DEFAULTS.lead_in_s)
    if output:
        write_file(Path(output), midi_bytes(result))
    return result
