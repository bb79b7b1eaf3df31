"""`deadpan model sequence`, `markings`, `fit` and `apply`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from deadpan.cli.common import FILE, PATH, csv_text, emit, json_option

_SETTING = click.Choice(["score", "performer"])
_TARGET = click.Choice(["tempo", "loudness"])
_SOURCE_HELP = "SOURCE is a study folder or a table of beats. Without it, the takes are MazurkaBL's."
_markings_option = click.option(
    "--markings", type=FILE, help="A table of piece, bar, beat and marking, in place of the scores' markings."
)


def _together(*decorators: Callable) -> Callable:
    def decorate(function: Callable) -> Callable:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


_takes = _together(
    click.argument("source", type=click.Path(exists=True, path_type=Path), required=False),
    click.option("--data", type=PATH, help="A local copy of MazurkaBL, which is otherwise downloaded."),
    _markings_option,
    click.option("--piece", "pieces", multiple=True, help="Keep only this piece. Repeat it for several."),
    click.option("--seed", type=int, default=0),
    json_option,
)


def _experiment(models: list[str], output: str) -> Callable:
    return _together(
        click.command(epilog=_SOURCE_HELP),
        click.option("--model", type=click.Choice(models), help="Run only this model."),
        click.option("--setting", type=_SETTING, help="Learn only from other performers, or other pieces."),
        click.option("--target", type=_TARGET, help="Predict only this."),
        _takes,
        click.option(
            "--grid", type=click.Choice(["default", "thesis"]), default="default", help="The search."
        ),
        click.option("--scheduler", metavar="ADDRESS", help="Spread the fits over a Dask cluster."),
        click.option(
            "-o", "--output", type=PATH, default=output, help="The folder for the report and cache."
        ),
    )


def _run(workflow: Callable, scheduler: str | None, as_json: bool, **options: Any) -> None:
    from deadpan.core.parallel import cluster

    with cluster(scheduler):
        found = workflow(**options)
    result = {name: getattr(found, name) for name in ("summary", "comparisons", "remarks", "report")}
    headline = found.summary[found.summary["headline"]].drop(columns="headline")
    emit(
        as_json,
        result if found.mse is None else {"mse": found.mse} | result,
        headline.to_string(index=False, float_format="{:.5f}".format),
        *found.remarks,
        f"Wrote {found.report}.",
    )


@_experiment(["persistence", "lstm", "best"], "sequence-models")
def sequence(**options: Any) -> None:
    """Predict the tempo and loudness of the next beat."""
    from deadpan.workflows.performer_models import model_sequence

    _run(model_sequence, **options)


@_experiment(["mlp", "rf", "knn", "best"], "marking-models")
@click.option(
    "--split",
    type=click.Choice(["whole", "thesis"]),
    default="whole",
    help="Learn from all the markings, or from the half that is not tested.",
)
def markings(**options: Any) -> None:
    """Predict the tempo and loudness of the bar at each marking."""
    from deadpan.workflows.performer_models import model_markings

    _run(model_markings, **options)


@click.command(epilog=_SOURCE_HELP)
@click.option("--setting", type=_SETTING, required=True, help="Model the pieces, or one performer.")
@click.option("--target", type=_TARGET, required=True)
@click.option("--performer", help="Whom a performer-based model is of.")
@click.option("--bar", is_flag=True, help="Predict the mean over the coming bar, as at markings.")
@_takes
@click.option("-o", "--output", type=PATH, required=True, help="The file for the model.")
def fit(as_json: bool, output: Path, **options: Any) -> None:
    """Fit the best model to all the takes, and save it."""
    from deadpan.workflows.surprise import model_fit

    takes = len(model_fit(output=output, **options).takes)
    emit(as_json, {"model": output, "takes": takes}, f"Wrote {output}, fitted to {takes} takes.")


@click.command()
@click.argument("model", type=FILE)
@click.argument("take", type=FILE, nargs=-1, required=True)
@click.option("--score", type=FILE, help="The take's score.")
@click.option("--piece", help="Which of the model's pieces it plays, if the score's file has another name.")
@_markings_option
@json_option
def apply(as_json: bool, **options: Any) -> None:
    """Print what a saved model expected at each beat of a take, and its surprise, as CSV.

    TAKE is a MIDI file, or beat marks and audio.
    """
    from deadpan.workflows.surprise import model_apply

    table = model_apply(**options)
    emit(as_json, {"beats": table}, csv_text(table))


COMMANDS = [sequence, markings, fit, apply]
