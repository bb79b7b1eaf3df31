"""What the last build read and wrote, so that an unchanged study is known without opening a file."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from deadpan import __version__
from deadpan.core.files import hash_file, hash_value, write_file
from deadpan.stimuli.instruments import find_soundfont
from deadpan.stimuli.sources import condition_sources, score_file
from deadpan.study.folder import Study

Stamps = dict[str, list[int] | None]


def source_files(study: Study) -> list[Path]:
    """The scores, takes and font that the study file leads to now."""
    spec = study.spec
    paths = [spec.instrument and find_soundfont(spec.instrument, study.root)]
    for name, excerpt in spec.excerpts.items():
        paths.append(score_file(study, name))
        for condition in spec.conditions if "{condition}" in excerpt.takes else [""]:
            paths += [p for s in condition_sources(study, name, condition) for p in (s.path, s.match)]
    return [path for path in paths if path]


def stamps(paths: Iterable[Path]) -> Stamps:
    found = {str(path.absolute()): path.stat() if path.is_file() else None for path in paths}
    return {name: stat and [stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns] for name, stat in found.items()}


def fingerprint(study: Study) -> str:
    paths = [str(path.absolute()) for path in (study.root, *source_files(study))]
    return hash_value([__version__, study.spec.model_dump_json(), paths])


@dataclass(frozen=True)
class State:
    """`summary` is what the build had to say, to be said again."""

    fingerprint: str
    files: Stamps
    summary: Mapping[str, Any]

    @classmethod
    def read(cls, study: Study) -> State:
        try:
            return cls(**json.loads((study.build_dir / ".state.json").read_bytes()))
        except OSError, ValueError, TypeError:
            return cls("", {}, {})

    def write(self, study: Study) -> None:
        write_file(study.build_dir / ".state.json", json.dumps(asdict(self)))

    def intact(self, study: Study, name: str) -> bool:
        """Whether a file of the build is untouched, or else still has the hash that names it."""
        path = study.build_dir / name
        untouched = stamps([path]).items() <= self.files.items()
        return path.is_file() and (untouched or hash_file(path) == path.stem)

    def holds(self, study: Study) -> bool:
        return self.files == stamps(map(Path, self.files)) and self.fingerprint == fingerprint(study)
