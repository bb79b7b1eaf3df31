"""Starting a study."""

import shlex
from pathlib import Path

import click

from deadpan.cli.common import PATH, emit, json_option, study_argument


def _instrument_line(folder: Path) -> str:
    from deadpan.study.folder import Study

    instrument = Study.open(folder).spec.instrument
    if instrument and instrument.soundfont:
        return f"Instrument: FluidSynth with {instrument.soundfont}, as written in study.toml."
    return "Instrument: the built-in piano, as written in study.toml. FluidSynth gives a sampled one."


@click.command()
@click.argument("folder", metavar="[DIR]", type=PATH, default="demo-study")
@json_option
def demo(folder: Path, as_json: bool) -> None:
    """Run a whole study on simulated pianists and listeners."""
    from deadpan import demo

    report = demo(folder)
    emit(
        as_json,
        report,
        report.banner,
        _instrument_line(folder),
        *(f"- {sentence}" for sentence in report.findings),
        f"Report: {report.path}",
        f"The quickest way to take the test yourself: deadpan serve {shlex.quote(str(folder))}",
        f"Or in a lab window: deadpan run {shlex.quote(str(folder))} --pilot",
    )


@click.command()
@study_argument
@click.option(
    "--protocol",
    default="blank",
    help="The design to start from, such as demo, vienna, asap or vaquero2019. Default: blank, a study file for your own takes.",
)
@click.option("--data", type=PATH, help="A local copy of the protocol's corpus; otherwise it is downloaded.")
@click.option(
    "--synth", type=click.Choice(["fluidsynth", "builtin"]), help="Default: FluidSynth if installed."
)
@json_option
def init(folder: Path, protocol: str, data: Path | None, synth: str | None, as_json: bool) -> None:
    """Create a study from a protocol."""
    from deadpan import init

    study = init(folder, protocol, data=data, synth=synth)
    emit(
        as_json,
        {"study": study.file, "instrument": study.spec.model_dump()["instrument"]},
        f"Wrote {study.file}.",
        _instrument_line(folder),
        f"Next: deadpan check {shlex.quote(str(folder))}",
    )


COMMANDS = [demo, init]
