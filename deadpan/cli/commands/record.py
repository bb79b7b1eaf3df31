"""Recording takes."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from deadpan.cli.common import emit, json_option, study_argument
from deadpan.music.pitches import pitch_name


def _list_ports(context: click.Context, option: click.Parameter, wanted: bool) -> None:
    if wanted:
        from deadpan.stimuli.keyboard import port_names

        for kind, names in port_names().items():
            click.echo("\n  ".join([f"MIDI {kind}:", *(names or ["none"])]))
        context.exit()


def _ready(excerpt: str) -> None:
    click.pause(f"Next: {excerpt}. Press any key to start the metronome.", err=True)
    click.echo(f"Recording {excerpt}. The take ends when the playing stops.", err=True)


def _again(take: Any) -> bool:
    slips = [f"  bar {e.bar}: {e.kind} {pitch_name(e.pitch, plain=True)}" for e in take.errors]
    verdict = take.problem or f"Saved {take.path}. Wrong notes: {len(slips) or 'none'}."
    click.echo("\n".join([verdict, *slips]), err=True)
    faulty = bool(take.problem or slips)
    return sys.stdin.isatty() and click.confirm("Play it again?", default=faulty, err=True)


@click.command()
@study_argument
@click.option("--performer", required=True, help="Who is playing.")
@click.option("--excerpt", help="One excerpt; by default each in turn.")
@click.option("--takes", type=click.IntRange(1), default=1, help="How many more takes of each excerpt.")
@click.option(
    "--bpm", type=click.FloatRange(5, 1000), help="Quarter notes a minute; by default the excerpt's."
)
@click.option("--port", help="Part of the keyboard's name; needless if it is the only one.")
@click.option("--click-port", help="Part of the name of the metronome's output; by default the keyboard.")
@click.option("--connect", metavar="HOST:PORT", help="A mido socket port, in place of a local keyboard.")
@click.option(
    "--silence", "silence_s", type=click.FloatRange(0.1), help="Seconds of silence that end a take."
)
@click.option(
    "--list-ports",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_list_ports,
    help="Show the MIDI ports and stop.",
)
@json_option
def record(folder: Path, as_json: bool, **options: Any) -> None:
    """Record takes from a MIDI keyboard, after two bars of metronome."""
    from deadpan.workflows.record import record

    takes = record(folder, ready=_ready, again=_again, **options)
    emit(
        as_json,
        [asdict(take) for take in takes],
        *(f"{'Kept' if t.kept else 'Set aside'}: {t.path}" for t in takes),
    )


COMMANDS = [record]
