"""Generating rhythms with expressive timing."""

from pathlib import Path
from typing import Any

import click

from deadpan.cli.common import FILE, PATH, emit, json_option


@click.command()
@click.argument("rules", type=FILE, required=False)
@click.option("-o", "--output", type=PATH, required=True, help="The folder to write to.")
@click.option(
    "--categories", type=FILE, help="A table of ellipses, or of listeners' responses to fit them from."
)
@click.option("--bar-s", type=float, default=1.0, help="Seconds in a bar of three intervals.")
@click.option("--bars", type=int, help="Keep only the first so many bars.")
@click.option("--seed", type=int, default=0, help="For stochastic productions and random turns.")
@click.option(
    "--synth", type=click.Choice(["fluidsynth", "builtin"]), help="By default FluidSynth, if installed."
)
@json_option
def rhythm(rules: Path | None, output: Path, as_json: bool, **options: Any) -> None:
    """Generate expressive timing inside rhythm categories.

    RULES is an L-system's rule file; by default a Fibonacci system. Writes MIDI, audio and a picture.
    """
    from deadpan.workflows.rhythm import rhythm

    result = rhythm(rules, output=output, **options)
    categories = result.categories
    emit(
        as_json,
        {
            "output": output,
            "rhythms": result.rhythms,
            "categories": categories.to_frame(),
            "categories_source": categories.source,
            "remarks": categories.remarks,
        },
        f"Wrote {len(result.rhythms)} bars to {output}: rhythm.mid, rhythm.wav, path.svg and report.html.",
        f"The categories are {categories.source}.",
        *categories.remarks,
    )


COMMANDS = [rhythm]
