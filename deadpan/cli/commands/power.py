"""Sample size by simulation."""

from pathlib import Path
from typing import Any

import click

from deadpan.cli.commands.simulate import by_condition, hearing_options
from deadpan.cli.common import PATH, emit, json_option, study_argument


@click.command()
@study_argument
@click.option(
    "--dprime", multiple=True, callback=by_condition, metavar="[CONDITION=]D", help="Others stay at 1."
)
@click.option(
    "--criterion", multiple=True, callback=by_condition, metavar="[CONDITION=]C", help="Others stay at 0."
)
@click.option(
    "--model", type=click.Choice(["yes-no", "differencing"]), default="yes-no", help="The scale of d′."
)
@click.option(
    "--pilot", type=PATH, help="Take the effects from a study's pilot sessions, or from a trial table."
)
@click.option("--listeners", default=26, help="The planned number.")
@click.option("--excerpts", type=int, help="In place of the study's number.")
@click.option("--performers", type=int, help="In place of the study's number.")
@click.option("--listener-sd", type=float, help="Of d′ and criterion over listeners. Default: 0.3.")
@click.option("--within-sd", type=float, help="Of both over a listener's conditions. Default: 0.1.")
@click.option("--excerpt-sd", type=float, help="Of d′ over an excerpt's conditions. Default: 0.1.")
@click.option("--pair-sd", type=float, help="Of d′ over a pair's conditions. Default: 0.1.")
@hearing_options
@click.option("--target", default=0.8, help="The power to reach.")
@click.option("--most-listeners", default=200, help="Where the search stops.")
@click.option("--curves/--no-curves", default=True, help="Simulate other designs too, and find the smallest.")
@click.option("--runs", default=200, help="Simulated studies for each design.")
@click.option("--seed", default=0)
@click.option("--scheduler", metavar="ADDRESS", help="Spread the runs over a Dask cluster.")
@json_option
def power(folder: Path, as_json: bool, **options: Any) -> None:
    """Find how many listeners the study needs."""
    from deadpan.workflows.power import power

    found = power(folder, **options)
    emit(as_json, found, repr(found))


COMMANDS = [power]
