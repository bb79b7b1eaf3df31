"""Simulated listeners."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from deadpan.cli.common import emit, json_option, study_argument


def by_condition(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, float]:
    """Read repeats of 'NUMBER' and 'CONDITION=NUMBER'."""
    found: dict[str, float] = {}
    for name, _, text in (text.rpartition("=") for text in texts):
        value = click.FloatRange(-20, 20)(text, option, context)
        if found.setdefault(name or "*", value) != value:
            raise click.BadParameter(f"{name or 'it'} is given two different values.")
    return found


def hearing_options(command: Callable[..., None]) -> Callable[..., None]:
    """The options that describe listeners who respond to the cues."""
    weight = click.option(
        "--weight",
        "weights",
        multiple=True,
        callback=by_condition,
        metavar="CUE=W",
        help="Listeners weigh this cue of the sounds, such as tempo-curve=1. Repeat it for more.",
    )
    noise = click.option("--noise", default=1.0, help="The SD of those listeners' internal noise.")
    lapse = click.option("--lapse", default=0.02, help="The share of trials on which they guess.")
    return weight(noise(lapse(command)))


@click.command()
@study_argument
@click.option("--listeners", default=26)
@click.option("--seed", default=0)
@click.option("--dprime", multiple=True, callback=by_condition, metavar="[CONDITION=]D", help="Default: 1.")
@click.option(
    "--criterion",
    multiple=True,
    callback=by_condition,
    metavar="[CONDITION=]C",
    help="Above 0 leans to 'same'.",
)
@click.option("--model", type=click.Choice(["yes-no", "differencing"]), default="yes-no")
@click.option(
    "--listener-sd", default=0.3, help="SD of d′, criterion and relative weights between listeners."
)
@click.option("--excerpt-sd", default=0.0, help="SD of d′ between the conditions of each excerpt.")
@hearing_options
@json_option
def simulate(folder: Path, listeners: int, as_json: bool, **options: Any) -> None:
    """Put simulated listeners through the session."""
    from deadpan import simulate

    trials = int((~simulate(folder, listeners, **options)["training"]).sum())
    emit(
        as_json,
        {"simulated": True, "listeners": listeners, "trials": trials},
        f"{listeners} simulated listeners answered {trials} trials.",
        f"Next: deadpan analyze {shlex.quote(str(folder))} --simulated",
    )


COMMANDS = [simulate]
