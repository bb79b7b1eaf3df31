"""What a build may no longer change once people have heard it."""

from collections.abc import Sequence

from deadpan.core.errors import DeadpanError
from deadpan.study.data_folder import read_journals
from deadpan.study.folder import Study
from deadpan.study.manifest import Stimulus, read_manifest, write_manifest


def heard_builds(study: Study) -> set[str]:
    return {journal.header.build for journal in read_journals(study, "real")}


def frozen_rows(study: Study, previous: Sequence[Stimulus], heard: set[str]) -> Sequence[Stimulus]:
    """The last build's rows if a real session has heard that build, else none."""
    if heard and not previous:
        raise DeadpanError(
            f"Listeners have heard this study, but {study.manifest_file} is gone. Restore the build folder "
            "from a copy, or make the sounds afresh with: deadpan build --new"
        )
    return previous if previous and previous[0].build in heard else []


def require_unchanged(study: Study, changed: Sequence[Stimulus], bad_takes: Sequence[str]) -> None:
    """`changed` are the frozen rows that would sound otherwise, or be gone."""
    if changed:
        raise DeadpanError(
            f"{study.file}: listeners have heard this build, and this change would alter or drop "
            f"{len(changed)} of its sounds (such as {' / '.join(changed[0].key)}). Undo the change, or run "
            "'deadpan build --new' to start a separate build whose sessions are analysed apart."
            + "".join(f"\n  {message}" for message in bad_takes)
        )


def publish(study: Study, rows: Sequence[Stimulus], previous: Sequence[Stimulus]) -> None:
    """Write the manifest, and delete the stimuli of earlier builds that nobody has heard."""
    headers = [journal.header for journal in read_journals(study, "real") + read_journals(study, "pilot")]
    archive = study.build_dir / "heard"
    if previous and previous[0].build in {header.build for header in headers} - {rows[0].build}:
        write_manifest(archive / f"{previous[0].build}.csv", previous)
    write_manifest(study.manifest_file, rows)
    listed = [*rows, *(row for path in archive.glob("*.csv") for row in read_manifest(path))]
    used = {study.build_dir / name for row in listed for name in row.files}
    used |= {study.sound_file(sound) for header in headers for sound in header.sounds}
    for path in set(study.stimuli_dir.glob("*.*")) - used:
        path.unlink()
