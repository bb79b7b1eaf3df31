"""Files that are made together and replaced together, so that no reader meets two runs' files at once."""

from collections.abc import Mapping
from pathlib import Path

from deadpan.core.errors import DeadpanError
from deadpan.core.files import write_file


def replace_files(folder: Path, label: str, files: Mapping[str, str | bytes], *, spare_others: bool) -> None:
    """Remove what was last written under `label`, and write `files`, which are named relative to `folder`.

    With `spare_others`, a file of the same name that came from elsewhere is an error. Only a folder
    that is deadpan's own does without.
    """
    record = folder / f".{label}.files"
    listed = record.read_text(encoding="utf-8").splitlines() if record.exists() else []
    for name in files.keys() - set(listed) if spare_others else ():
        if (folder / name).exists():
            raise DeadpanError(
                f"{folder / name} would be overwritten. Move it, or choose another folder with -o."
            )
    for path in (folder / name for name in listed):
        if path.resolve().is_relative_to(folder.resolve()):
            path.unlink(missing_ok=True)
            for parent in path.parents:
                if parent == folder or not parent.is_dir() or any(parent.iterdir()):
                    break
                parent.rmdir()
    write_file(record, "\n".join(files))
    for name, content in files.items():
        write_file(folder / name, content)
