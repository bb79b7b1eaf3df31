"""Finding each excerpt's score and takes in the study folder."""

import re
import unicodedata
from dataclasses import dataclass, replace
from pathlib import Path

from deadpan.music.scorefile import SCORE_SUFFIXES
from deadpan.study.folder import Study

_FIELD = re.compile(r"\{(performer|take)\}")


@dataclass(frozen=True)
class Source:
    """One take: a file, and which `playing` of the excerpt in it (from 1)."""

    excerpt: str
    performer: str
    take: str
    playing: int
    path: Path
    match: Path | None


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def score_file(study: Study, excerpt: str) -> Path:
    """The score that the study file names, else scores/<excerpt> with any score suffix. It may not exist."""
    named = study.spec.excerpts[excerpt].score
    if named:
        return study.root / named
    present = {_composed(path.name).casefold(): path for path in study.root.glob("scores/*")}
    found = (present.get(_composed(excerpt + suffix).casefold()) for suffix in SCORE_SUFFIXES)
    return next(filter(None, found), study.root / "scores" / f"{excerpt}.musicxml")


def _matching(
    folder: Path, parts: tuple[str, ...], fields: dict[str, str]
) -> list[tuple[Path, dict[str, str]]]:
    """Paths below `folder` that fit a pattern in any letter case, with the fields read from them."""
    if not parts:
        return [(folder, fields)]
    pieces = _FIELD.split(_composed(parts[0]))
    if len(pieces) == 1 and (folder / parts[0]).exists():
        return _matching(folder / parts[0], parts[1:], fields)
    # A take's name has no underscore, so that the excerpt 'a' does not claim the takes of 'a_b'.
    shapes = {"performer": "(?P<performer>.+?)", "take": "(?P<take>[^_]+)"}
    shapes |= {name: re.escape(value) for name, value in fields.items()}
    pattern = "".join(shapes[piece] if index % 2 else re.escape(piece) for index, piece in enumerate(pieces))
    found = []
    for path in sorted(folder.iterdir()) if folder.is_dir() else []:
        if not path.name.startswith(".") and (fit := re.fullmatch(pattern, _composed(path.name), re.I)):
            found += _matching(path, parts[1:], fields | fit.groupdict())
    return found


def find_sources(study: Study, excerpt: str) -> list[Source]:
    spec = study.spec.excerpts[excerpt]
    playings = max(len(spec.bars or spec.beats), 1)
    sources = []
    for path, fields in _matching(study.root, Path(spec.takes.replace("{excerpt}", excerpt)).parts, {}):
        if study.spec.performers is not None and fields["performer"] not in study.spec.performers:
            continue
        match = None
        if spec.match:
            name = _FIELD.sub(lambda field, known=fields: known.get(field[1], ""), spec.match)  # type: ignore[misc]
            match = study.root / name.replace("{excerpt}", excerpt)
        for playing in range(1, playings + 1):
            parts = [fields.get("take"), str(playing) if playings > 1 else None]
            take = ".".join(filter(None, parts)) or "1"
            sources.append(Source(excerpt, fields["performer"], take, playing, path, match))
    return sources


def condition_sources(study: Study, excerpt: str, condition: str) -> list[Source]:
    """An excerpt's takes. Ready-made audio may have a file for each condition."""
    spec = study.spec.excerpts[excerpt]
    filled = spec.model_copy(update={"takes": spec.takes.replace("{condition}", condition)})
    return find_sources(
        replace(study, spec=study.spec.model_copy(update={"excerpts": {excerpt: filled}})), excerpt
    )
