"""Analysing responses."""

from pathlib import Path
from typing import Any

import click

from deadpan.cli.common import PATH, emit, json_option
from deadpan.cli.sources import source_options


@click.command()
@source_options
@click.option("--bootstrap", type=int, help="Add parametric-bootstrap intervals from this many refits.")
@click.option(
    "-o", "--output", type=PATH, help="The report's folder. Default: results/ in the study, or here."
)
@json_option
def analyze(sources: tuple[Path, ...], as_json: bool, **options: Any) -> None:
    """Write the report of a study, or of other software's tables."""
    from deadpan import analyze

    report = analyze(*sources, **options)
    emit(as_json, report, repr(report))


@click.command()
@source_options
@click.option("-o", "--output", type=PATH, help="Default: export/ in the study, or here.")
@json_option
def export(sources: tuple[Path, ...], as_json: bool, **options: Any) -> None:
    """Write tidy tables with a data dictionary, an R script and a BIDS dataset."""
    from deadpan.workflows.export import export

    made = export(*sources, **options)
    emit(as_json, vars(made), *made.notes, *(f"{name}: {path}" for name, path in made.paths.items()))


@click.command()
@click.option("--hits", type=int, required=True)
@click.option("--misses", type=int, required=True)
@click.option("--false-alarms", type=int, required=True)
@click.option("--correct-rejections", type=int, required=True)
@click.option("--correction", type=click.Choice(["none", "loglinear", "half_count"]), default="none")
@json_option
def sdt(as_json: bool, **counts: Any) -> None:
    """d′, c and β from four counts."""
    from deadpan import sdt

    measures = sdt(**counts)
    emit(as_json, counts | measures, *(f"{name:24} {value:8.4f}" for name, value in measures.items()))


COMMANDS = [analyze, export, sdt]
