"""Sessions in a browser."""

from pathlib import Path

import click

from deadpan.cli.commands.lab import pilot_option
from deadpan.cli.common import emit, json_option, study_argument


@click.command()
@study_argument
@click.option("--port", type=click.IntRange(0, 65535), default=8000, help="0 takes any free port.")
@click.option("--host", default="127.0.0.1", help="The address to listen on; by default, only this computer.")
@pilot_option
@json_option
def serve(folder: Path, port: int, host: str, pilot: bool, as_json: bool) -> None:
    """Run the study in web browsers, until Ctrl+C."""
    from deadpan.workflows.serve import serve

    serve(
        folder,
        port=port,
        host=host,
        pilot=pilot,
        ready=lambda links: emit(
            as_json, links, str(links), "Stop with Ctrl+C. Sessions resume at the next start."
        ),
    )


COMMANDS = [serve]
