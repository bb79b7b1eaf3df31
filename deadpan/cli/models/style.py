"""`deadpan model style`."""

from pathlib import Path
from typing import Any

import click

from deadpan.cli.common import FILE, PATH, emit, json_option


def _names(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> list[str]:
    return [name.strip() for value in values for name in value.split(",")]


@click.command()
@click.argument("labels", type=FILE, required=False)
@click.option("--label", help="The table's column of labels, if it could be several.")
@click.option("--data", type=PATH, help="A local copy of MazurkaBL, which is otherwise downloaded.")
@click.option("--periods", type=(int, int), metavar="UNTIL SINCE", help="Label by year: early against late.")
@click.option("--performers", multiple=True, callback=_names, help="Keep only these, with commas between.")
@click.option("--pieces", multiple=True, callback=_names, help="Keep only these, with commas between.")
@click.option("--features", multiple=True, callback=_names, help="As in timing,loudness+loudness-d1; or all.")
@click.option(
    "--states", type=(int, int), default=(2, 15), metavar="FEWEST MOST", help="Hidden states to try."
)
@click.option("--permutations", type=int, default=1000, help="Shuffles of the labels.")
@click.option("--seed", type=int, default=0)
@click.option("--scheduler", metavar="ADDRESS", help="Spread the models over a Dask cluster.")
@click.option("-o", "--output", type=PATH, help="The folder for the report and its tables.")
@json_option
def style(
    labels: Path | None,
    states: tuple[int, int],
    scheduler: str | None,
    output: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Tell styles apart with hidden Markov models.

    LABELS is a table that labels your own files, or MazurkaBL's recordings. Without it, the styles are
    MazurkaBL's --periods, or else its --performers.
    """
    from deadpan.core.parallel import cluster
    from deadpan.report.style import summary
    from deadpan.workflows.style import model_style

    with cluster(scheduler):
        styles = model_style(labels, states=range(states[0], states[1] + 1), output=output, **options)
    keys = ("labels", "held_out", "accuracy", "chance", "p", "repertoire_p", "models", "fits", "remarks")
    emit(
        as_json,
        {key: getattr(styles, key) for key in keys},
        *summary(styles),
        *styles.remarks,
        f"Wrote {output / 'report.html'}." if output else "",
    )


COMMANDS = [style]
