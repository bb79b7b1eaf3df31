"""Starting a study from a protocol."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import tomlkit

from deadpan.core.errors import DeadpanError, suggest
from deadpan.core.files import StrPath, write_file
from deadpan.core.seeds import stream
from deadpan.music.corpora.asap import ASAP, recordings
from deadpan.music.corpora.vienna import VIENNA
from deadpan.music.midi import midi_bytes
from deadpan.music.notation import write_musicxml
from deadpan.music.scorefile import read_score
from deadpan.music.virtual import Style, perform
from deadpan.stimuli.instruments import default_instrument
from deadpan.study.folder import Study
from deadpan.study.stimulus_spec import InstrumentSpec

PROTOCOLS = Path(__file__).parents[1] / "protocols"
_ASAP_PIECES = {
    "beethoven-op31-1": "Beethoven/Piano_Sonatas/16-1",
    "beethoven-op31-3": "Beethoven/Piano_Sonatas/18-1",
    "beethoven-op78": "Beethoven/Piano_Sonatas/24-1",
    "chopin-ballade": "Chopin/Ballades/1",
    "liszt-campanella": "Liszt/Gran_Etudes_de_Paganini/2_La_campanella",
}


def protocols() -> list[str]:
    return sorted(path.parent.name for path in PROTOCOLS.glob("*/study.toml"))


def _simulated_takes(root: Path, data: Path | None) -> None:
    material = tomllib.loads((PROTOCOLS / "demo" / "pieces.toml").read_text(encoding="utf-8"))
    for name, piece in material["pieces"].items():
        path = root / "scores" / f"{name}.musicxml"
        write_musicxml(path, piece["voices"], piece["beats"])
        score = read_score(path)
        for pianist, style in material["pianists"].items():
            for take in range(1, material["takes"] + 1):
                played = perform(score, Style(**style), piece["bpm"], stream(0, name, pianist, take))
                write_file(root / "takes" / pianist / f"{name}_{take}.mid", midi_bytes(played))


def _empty_folders(root: Path, data: Path | None) -> None:
    for folder in ("scores", "takes/pianist-1", "takes/pianist-2"):
        (root / folder).mkdir(parents=True, exist_ok=True)


def _asap_takes(root: Path, data: Path | None) -> None:
    """Every take by a pianist who recorded a piece more than once."""
    takes = defaultdict(list)
    for recording in recordings():
        for piece, folder in _ASAP_PIECES.items():
            if recording.piece.startswith(folder):
                takes[piece, recording.performer].append(recording.midi)
    copies = {
        f"scores/{piece}.musicxml": f"{folder}/xml_score.musicxml" for piece, folder in _ASAP_PIECES.items()
    }
    for (piece, performer), own in takes.items():
        if len(own) > 1:
            copies |= {f"takes/{performer}/{piece}_{number}.mid": midi for number, midi in enumerate(own, 1)}
    fetched = ASAP.fetch(data, copies.values())
    for name, source in copies.items():
        write_file(root / name, fetched[source].read_bytes())


# A protocol that is not listed here uses the simulated pianists.
_MATERIAL: dict[str, Callable[[Path, Path | None], None]] = {
    "asap": _asap_takes,
    "blank": lambda root, data: None,
    "vaquero2019": _empty_folders,
    "vienna": lambda root, data: VIENNA.copy_to(root / "corpus", data),
}


def with_instrument(text: str, instrument: InstrumentSpec) -> str:
    """A study file's text with its instrument set, and its comments kept."""
    document, table = tomlkit.parse(text), tomlkit.inline_table()
    table.update(instrument.model_dump(exclude_none=True))
    if "instrument" in document:
        document["instrument"] = table
        return tomlkit.dumps(document)
    # Straight after the opening comment, where it cannot come between a table and the comment above it.
    opening = re.match(r"(#.*\n)*", text)
    place = opening.end() if opening else 0
    return f"{text[:place]}instrument = {table.as_string()}\n{text[place:]}"


def init(
    folder: StrPath, protocol: str = "blank", *, data: StrPath | None = None, synth: str | None = None
) -> Study:
    """Create a study. `data` is a local copy of the protocol's corpus, which is otherwise downloaded.

    `synth` is "fluidsynth" or "builtin"; by default, FluidSynth where it is installed.
    """
    root = Path(folder)
    if protocol not in protocols():
        raise DeadpanError(f"There is no protocol '{protocol}'. {suggest(protocol, protocols())}")
    if (root / "study.toml").exists():
        raise DeadpanError(f"{root} already holds a study. Choose another folder.")
    material = _MATERIAL.get(protocol, _simulated_takes)
    if material in (_simulated_takes, _asap_takes) and any(
        (root / name).exists() for name in ("scores", "takes")
    ):
        raise DeadpanError(f"{root} already holds scores or takes. Choose another folder.")
    material(root, Path(data) if data else None)
    text = (PROTOCOLS / protocol / "study.toml").read_text(encoding="utf-8")
    write_file(root / "study.toml", with_instrument(text, default_instrument(synth)))
    return Study.open(root)
