"""Single files: notes, alignment and rendering."""

from pathlib import Path

import click

from deadpan.cli.common import (
    FILE,
    PATH,
    csv_text,
    emit,
    json_option,
    match_option,
    score_option,
)


@click.command()
@click.argument("file", type=FILE)
@json_option
def notes(file: Path, as_json: bool) -> None:
    """Print the notes of a take or score as CSV."""
    from deadpan import notes

    table = notes(file)
    emit(as_json, table, csv_text(table))


@click.command()
@click.argument("take", type=FILE)
@score_option
@match_option
@click.option("-o", "--output", type=PATH, help="The CSV file to write; otherwise it is printed.")
@json_option
def align(take: Path, score: Path, match: Path | None, output: Path | None, as_json: bool) -> None:
    """Match a take's notes to a score's."""
    from deadpan import align
    from deadpan.core.files import require_apart
    from deadpan.core.tables import write_table

    if output:
        require_apart([output], [take, score, match])
    table = align(take, score, match=match)
    if output:
        write_table(table.round(6), output)
    extra, missing = table["score_id"].isna().sum(), table["onset"].isna().sum()
    summary = f"Wrote {output}: {len(table) - extra - missing} matched, {extra} extra, {missing} missing."
    emit(as_json, table, summary if output else csv_text(table))


@click.command()
@click.argument("files", metavar="MIDI...", type=FILE, nargs=-1, required=True)
@click.option("-o", "--output", type=PATH, required=True, help="The folder for the WAV files.")
@click.option("--soundfont", help="An SF2 or SF3 file; by default the system's General MIDI font.")
@click.option(
    "--synth", type=click.Choice(["fluidsynth", "builtin"]), help="Default: FluidSynth if installed."
)
@click.option("--rate", type=click.Choice([44100, 48000, 88200, 96000]), default=48000)
@json_option
def render(
    files: tuple[Path, ...], output: Path, soundfont: str | None, synth: str | None, rate: int, as_json: bool
) -> None:
    """Render MIDI files to WAV, all at one gain."""
    from deadpan import render

    table = render(files, output, soundfont=soundfont, synth=synth, rate=rate)
    first = table.iloc[0]
    instrument = first["synth"] + (f" and {first['soundfont']}" if first["soundfont"] else "")
    emit(as_json, table, f"Wrote {len(table)} WAV files to {output} with {instrument}.")


COMMANDS = [notes, align, render]
