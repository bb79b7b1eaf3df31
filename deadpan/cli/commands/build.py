"""Checking and building a study, and trying a condition on one take."""

import warnings
from pathlib import Path
from typing import Any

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
    from deadpan import check
    from deadpan.workflows.readiness import not_ready, take_counts

    problems = check(folder)
    if as_json or not problems:
        takes = take_counts(folder)
        emit(
            as_json,
            {"ready": not problems, "problems": problems, "takes": takes},
            "Takes found:",
            *(f"  {name}: " + ", ".join(f"{who} {n}" for who, n in by.items()) for name, by in takes.items()),
            f"{folder} is ready to build.",
        )
    if problems:
        raise not_ready(folder, problems)


@click.command()
@study_argument
@click.option("--new", is_flag=True, help="Start a separate build although listeners have heard this one.")
@click.option("--sones", is_flag=True, help="Add loudness in sones to the audit page (slow the first time).")
@json_option
def build(folder: Path, new: bool, sones: bool, as_json: bool) -> None:
    """Make a study's stimuli, manifest and audit page."""
    from deadpan.workflows.build import manifest_rows, update

    done = update(folder, new=new, sones=sones)
    made = f"{done.rendered} sounds made" if done.rendered else "all sounds up to date"
    emit(
        as_json,
        as_json and vars(done) | {"stimuli": manifest_rows(folder)},
        f"Build {done.build}: {done.count} stimuli in {folder / 'build'} ({made}).",
        f"Instrument: {done.synth}." if done.synth else "",
        f"The takes have {done.note_errors} note errors, listed in note-errors.csv."
        if done.note_errors
        else "",
        f"{len(done.excluded)} takes are excluded for their note errors." if done.excluded else "",
        f"A session lasts about {done.session_minutes:.0f} minutes." if done.session_minutes else "",
        *(f"Flag: {flag}" for flag in done.flags),
        f"See and hear it: {folder / 'build' / 'audit.html'}",
    )
    done.raise_problems()


@click.command()
@click.argument("take", type=FILE)
@score_option
@match_option
@click.option(
    "--condition",
    required=True,
    help="""A name, such as deadpan-timing, or a chain as in a study file: '[{ tempo = 1.2 }, "reverse"]'.""",
)
@click.option("--study", type=PATH, help="A study folder whose conditions and functions can be named.")
@click.option("--other", "others", type=FILE, multiple=True, help="Another take, to borrow from or average.")
@click.option(
    "--bpm", type=float, help="The deadpan tempo, in quarter notes a minute; by default the take's own."
)
@click.option("--velocity", type=int, help="The flat velocity; by default the take's own mean.")
@click.option("-o", "--output", type=PATH, required=True, help="The MIDI file to write.")
@json_option
def transform(
    take: Path,
    score: Path,
    match: Path | None,
    condition: str,
    study: Path | None,
    others: tuple[Path, ...],
    bpm: float | None,
    velocity: int | None,
    output: Path,
    as_json: bool,
) -> None:
    """Write one take in one condition as MIDI."""
    from deadpan import transform

    options: dict[str, Any] = {"bpm": bpm, "velocity": velocity, "match": match, "study": study}
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "This condition")
        result = transform(take, score, condition, others=others, output=output, **options)
    for warning in caught:
        click.echo(f"Warning: {warning.message}", err=True)
    emit(
        as_json,
        {"output": output, "notes": len(result), "gain_db": result.gain_db},
        f"Wrote {output}: {len(result)} notes.",
        f"MIDI cannot hold a gain: apply {result.gain_db:+.2f} dB to its sound." if result.gain_db else "",
    )


COMMANDS = [check, build, transform]
