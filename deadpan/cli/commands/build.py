"""Checking and building a study, and trying a condition on one take."""

from pathlib import Path

import click

from deadpan.cli.common import (
    FILE,
    PATH,
    emit,
    json_option,
    match_option,
    score_option,
    study_argument,
)


@click.command()
@study_argument
@json_option
def check(folder: Path, as_json: bool) -> None:
    """List what is missing or wrong in a study."""
    from deadpan.workflows.build import check, not_ready

    problems = check(folder)
    if as_json or not problems:
        emit(as_json, {"ready": not problems, "problems": problems}, f"{folder} is ready to build.")
    if problems:
        raise not_ready(folder, problems)


@click.command()
@study_argument
@click.option("--new", is_flag=True, help="Start a separate build although listeners have heard this one.")
@json_option
def build(folder: Path, new: bool, as_json: bool) -> None:
    """Make a study's stimuli and manifest."""
    from deadpan import build

    manifest = build(folder, new=new)
    first, errors = (
        manifest.iloc[0],
        manifest.drop_duplicates(["excerpt", "performer", "take"])["note_errors"].sum(),
    )
    emit(
        as_json,
        {"build": first["build"], "gain_db": first["gain_db"], "stimuli": manifest},
        f"Build {first['build']}: {len(manifest)} stimuli in {folder / 'build'}, made with {first['synth']}.",
        f"The takes have {errors} note errors, listed in note-errors.csv there." if errors else "",
    )


@click.command()
@click.argument("take", type=FILE)
@score_option
@match_option
@click.option("--condition", required=True, help="unaltered, deadpan-timing or deadpan-loudness.")
@click.option("--bpm", type=float, help="Quarter notes a minute; by default the take's own tempo.")
@click.option("--velocity", type=int, help="The flat velocity; by default the take's own mean.")
@click.option("-o", "--output", type=PATH, required=True, help="The MIDI file to write.")
@json_option
def transform(
    take: Path,
    score: Path,
    match: Path | None,
    condition: str,
    bpm: float | None,
    velocity: int | None,
    output: Path,
    as_json: bool,
) -> None:
    """Write one take in one condition as MIDI."""
    from deadpan import transform

    result = transform(take, score, condition, bpm=bpm, velocity=velocity, match=match, output=output)
    emit(as_json, {"output": output, "notes": len(result)}, f"Wrote {output}: {len(result)} notes.")


COMMANDS = [check, build, transform]
