"""A public corpus: pinned, checksummed files, from a local copy or a download."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import pooch

from deadpan.core.errors import DeadpanError
from deadpan.core.files import atomic
from deadpan.core.progress import progress


@dataclass(frozen=True)
class Corpus:
    """`registry` is a pooch registry: a line per file, with its path and SHA-256."""

    name: str
    licence: str
    citation: str
    url: str
    registry: Path

    @property
    def names(self) -> list[str]:
        return list(self._store().registry)

    def _store(self) -> pooch.Pooch:
        store = pooch.create(pooch.os_cache("deadpan") / self.name, self.url)
        store.load_registry(self.registry)
        return store

    def fetch(self, local: Path | None = None, names: Iterable[str] | None = None) -> dict[str, Path]:
        """Where each named file is (all of them by default), after checking it."""
        store = self._store()
        wanted = list(store.registry if names is None else names)
        pooch.get_logger().setLevel("WARNING")
        return {
            name: self._local(store, local, name) if local else self._download(store, name)
            for name in progress(wanted, f"Fetching {self.name}")
        }

    def copy_to(self, folder: Path, local: Path | None = None, names: Iterable[str] | None = None) -> None:
        """Copy the corpus, or its named files, into `folder`, with its licence and citation."""
        for name, source in self.fetch(local, names).items():
            with atomic(folder / name) as scratch:
                shutil.copyfile(source, scratch)
        (folder / "CREDIT.txt").write_text(f"{self.citation}\nLicence: {self.licence}\n", encoding="utf-8")

    def _local(self, store: pooch.Pooch, folder: Path, name: str) -> Path:
        path = folder / name
        if not path.is_file():
            raise DeadpanError(f"{path} is missing. --data must name the top folder of {self.name}.")
        if pooch.file_hash(str(path)) != store.registry[name]:
            raise DeadpanError(
                f"{path} differs from the pinned release of {self.name}. Get it from {self.url}"
            )
        return path

    def _download(self, store: pooch.Pooch, name: str) -> Path:
        try:
            return Path(store.fetch(name))
        except (OSError, ValueError) as error:
            raise DeadpanError(
                f"{self.url}{name} could not be downloaded intact ({error}). "
                "Try again, or name a local copy with --data."
            ) from None
