"""Analysing responses."""

from pathlib import Path
from typing import Any

import click

from deadpan.cli.common import emit, json_option, study_argument


@click.command()
@study_argument
@click.option("--simulated", is_flag=True, help="Analyse the simulated sessions instead of the real ones.")
@click.option("--build", "builds", multiple=True, help="Only sessions that heard this build. Repeat to pool.")
@json_option
def analyze(folder: Path, simulated: bool, builds: tuple[str, ...], as_json: bool) -> None:
    """Write a study's report."""
    from deadpan import analyze

    report = analyze(folder, simulated=simulated, builds=builds)
    emit(as_json, report, report.banner, *(f"- {s}" for s in report.findings), f"Report: {report.path}")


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


COMMANDS = [analyze, sdt]
