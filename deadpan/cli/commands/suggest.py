"""Choosing stimuli."""

import shlex
from pathlib import Path
from typing import Any

import click

from deadpan.cli.commands.simulate import hearing_options
from deadpan.cli.common import PATH, emit, json_option, study_argument

_SHOWN = 10


@click.command()
@study_argument
@hearing_options
@click.option(
    "--pilot", type=PATH, help="Fit the weights to this study's sessions: its pilots, if it has any."
)
@click.option("--excerpts", default=5, help="How many to choose.")
@click.option("--performers", default=2, help="How many to choose, from all who have takes.")
@json_option
def suggest(folder: Path, as_json: bool, **options: Any) -> None:
    """Choose the excerpts and performers that listeners should tell apart best."""
    from deadpan.workflows.suggest import suggest

    found = suggest(folder, **options)
    weights = " ".join(f"--weight {name}={weight:g}" for name, weight in found.weights.items())
    predicted = ", ".join(f"{name} {dprime:z.2f}" for name, dprime in found.dprime.items())
    place = shlex.quote(str(folder))
    emit(
        as_json,
        found,
        found.ranking.head(_SHOWN).to_string(index=False, float_format="{:.2f}".format),
        f"All {len(found.ranking)} rows: {folder / 'results' / 'suggestions.csv'}",
        f"Suggested: {', '.join(found.performers)} in {', '.join(found.excerpts)}.",
        f"Yes/no d′ predicted for simulated listeners with these weights: {predicted}.",
        *found.notes,
        f"Wrote {found.path}. To use it, put it in place of study.toml, and then run:",
        f"  deadpan build {place}",
        f"  deadpan power {place} {weights} --noise {options['noise']:g} --lapse {options['lapse']:g}",
    )


COMMANDS = [suggest]
