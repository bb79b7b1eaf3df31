"""Comparing performances, and measuring loudness."""

from pathlib import Path
from typing import Any

import click

from deadpan.cli.common import FILE, PATH, csv_text, emit, json_option
from deadpan.core.errors import DeadpanError
from deadpan.music.loudness import FULL_SCALE_SPL

score_option = click.option("--score", type=FILE, help="The score, to which MIDI and audio are aligned.")
per_option = click.option(
    "--per",
    type=click.Choice(["beat", "note"]),
    default="beat",
    show_default=True,
    help="The score's events.",
)
measure_option = click.option(
    "--measure",
    type=click.Choice(["sone", "sone-long-term", "r128"]),
    default="sone",
    show_default=True,
    help="Moore-Glasberg short-term or long-term loudness, or EBU R128 momentary loudness.",
)
level_option = click.option(
    "--full-scale-spl",
    type=float,
    metavar="DB",
    default=FULL_SCALE_SPL,
    show_default=True,
    help="The level of a full-scale sine, for sones.",
)


@click.command()
@click.argument("audio", type=FILE)
@measure_option
@level_option
@click.option("--onsets", type=FILE, help="Sonic Visualiser marks, for one value at each.")
@score_option
@per_option
@json_option
def loudness(audio: Path, as_json: bool, **options: Any) -> None:
    """Print a recording's loudness as CSV."""
    from deadpan.workflows.loudness import loudness

    table = loudness(audio, **options)
    for remark in table.attrs.get("remarks", ()):
        click.echo(remark, err=True)
    emit(as_json, table, "" if as_json else csv_text(table))


@click.command()
@click.argument("files", metavar="[FILE]...", type=PATH, nargs=-1)
@score_option
@per_option
@measure_option
@level_option
@click.option("--corpus", type=click.Choice(["mazurkabl", "vienna4x22", "asap"]), help="In place of files.")
@click.option("--data", type=PATH, help="A local copy of the corpus; without it, files are downloaded.")
@click.option("--piece", help="One piece of the corpus; without it, the whole corpus is searched.")
@click.option(
    "--performer", "performers", multiple=True, help="Only this performer of the piece; repeatable."
)
@click.option("--pair", nargs=2, metavar="A B", help="The two performances to look at closely.")
@click.option(
    "-o", "--output", type=PATH, default="comparison", show_default=True, help="The report's folder."
)
@json_option
def compare(
    files: tuple[Path, ...],
    score: Path | None,
    per: Any,
    measure: Any,
    full_scale_spl: float,
    corpus: str | None,
    pair: tuple[str, str] | None,
    output: Path,
    as_json: bool,
    **choice: Any,
) -> None:
    """Report how performances of a piece differ.

    A FILE is a MIDI take, a Sonic Visualiser export, a recording, or a folder of them. Marks and a
    recording with the same name are one performance.
    """
    from deadpan.workflows.compare import compare, compare_corpus, performance_curves

    if corpus and not files and not score:
        result = compare_corpus(corpus, output, per=per, pair=pair, **choice)
    elif files and not corpus and not any(choice.values()):
        curves = performance_curves(
            files, score=score, per=per, measure=measure, full_scale_spl=full_scale_spl
        )
        result = compare(curves, output, pair=pair)
    else:
        raise DeadpanError("Give either files (and --score), or --corpus (and --data, --piece, --performer).")
    emit(as_json, vars(result), repr(result))


COMMANDS = [compare, loudness]
