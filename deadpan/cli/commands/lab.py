"""Lab sessions."""

from pathlib import Path

import click

from deadpan.cli.common import emit, json_option, study_argument


@click.command()
@study_argument
@click.option("--participant", required=True, help="The listener's code. An unfinished one is resumed.")
@json_option
def run(folder: Path, participant: str, as_json: bool) -> None:
    """Run a listening session in the lab."""
    from deadpan import run

    journal = run(folder, participant)
    emit(
        as_json,
        {"participant": journal.header.participant, "state": journal.state, "journal": journal.path},
        f"{journal.header.participant}: {journal.state}. Every answer is saved in {journal.path}.",
        "Run the same command to continue." if journal.state == "unfinished" else "",
    )


COMMANDS = [run]
