"""Lab sessions: before, during and after."""

from pathlib import Path
from typing import Any

import click

from deadpan.cli.common import PATH, emit, json_option, study_argument

pilot_option = click.option("--pilot", is_flag=True, help="Trial runs, which are kept apart in data/pilot.")
station_option = click.option(
    "--station", help="Up to three letters for this computer's ids. By default they follow from its name."
)


@click.command()
@click.argument("folder", metavar="[DIR]", type=PATH, required=False)
@station_option
@click.option("--unattended", is_flag=True, help="Leave out the keyboard and left/right tests.")
@json_option
def doctor(folder: Path | None, station: str | None, unattended: bool, as_json: bool) -> None:
    """Check that this computer can run a session, and write a study's launchers."""
    from deadpan.workflows.doctor import doctor

    result = doctor(folder, station=station, unattended=unattended)
    emit(
        as_json,
        result,
        *(f"{'ok' if c.ok else 'FAILED':<7} {c.name:<11} {c.message}" for c in result.checks),
        "Ready for a session." if result.ok else "Mend what failed, and check again.",
        f"To double-click in {folder}: {', '.join(p.name for p in result.launchers)}"
        if result.launchers
        else "",
    )
    if not result.ok:
        raise SystemExit(1)


@click.command()
@study_argument
@station_option
@json_option
def calibrate(folder: Path, station: str | None, as_json: bool) -> None:
    """Play a reference noise and take a meter's reading, to meet the study's sound level."""
    from deadpan.workflows.calibrate import calibrate

    level = calibrate(folder, station=station)
    emit(
        as_json,
        level.model_dump(),
        f"Sessions will play at {level.level_db_spl:g} dB SPL (gain {level.gain_db:+.1f} dB). "
        "Leave the volume as it is now.",
    )


@click.command()
@study_argument
@click.option("--participant", help="The listener's code; asked on screen if left out.")
@pilot_option
@station_option
@json_option
def run(folder: Path, participant: str | None, pilot: bool, station: str | None, as_json: bool) -> None:
    """Run a listening session in the lab, or resume an unfinished one."""
    from deadpan.workflows.run import run

    if journal := run(folder, participant, pilot=pilot, station=station):
        emit(
            as_json,
            {"participant": journal.header.participant, "state": journal.state, "journal": journal.path},
            f"{journal.header.participant}: {journal.state}. Every answer is saved in {journal.path}.",
            "Start it the same way to continue." if journal.state == "unfinished" else "",
        )
    else:
        emit(as_json, {"participant": None, "state": None, "journal": None}, "No session was started.")


def _table(sessions: list[dict[str, Any]]) -> list[str]:
    from deadpan.study.journal import local_time

    rows = [("id", "started", "state", "trials", "group", "flags")] + [
        (
            row["participant"],
            local_time(row["started"]),
            row["state"],
            f"{row['answered']}/{row['trials']}",
            row["group"],
            "; ".join(row["flags"]),
        )
        for row in sessions
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows] if sessions else []


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items()) or "none"


@click.command()
@study_argument
@pilot_option
@click.option("--simulated", is_flag=True, help="The simulated listeners.")
@json_option
def status(folder: Path, pilot: bool, simulated: bool, as_json: bool) -> None:
    """Show the sessions, the groups' balance and whatever needs a look."""
    from deadpan.workflows.status import status

    if pilot and simulated:
        raise click.UsageError("Give --pilot or --simulated, not both.")
    result = status(folder, kind="pilot" if pilot else "simulated" if simulated else "real")
    emit(
        as_json,
        result,
        *_table(result.sessions),
        f"{result.kind.capitalize()} sessions: {_counts(result.states)}",
        f"Finished, by group: {_counts(result.groups)}" if result.groups else "",
        f"Failed the headphone check: {', '.join(result.screening_failures)}"
        if result.screening_failures
        else "",
        f"Withdrawn: {', '.join(result.withdrawn)}" if result.withdrawn else "",
        *(f"PROBLEM: {problem}" for problem in result.problems),
    )
    if result.problems:
        raise SystemExit(1)


@click.command()
@study_argument
@click.argument("participant", metavar="ID")
@pilot_option
@click.option("--yes", is_flag=True, help="Do not ask first.")
@json_option
def withdraw(folder: Path, participant: str, pilot: bool, yes: bool, as_json: bool) -> None:
    """Delete a participant's answers for good, and the results made from them."""
    from deadpan.workflows.withdraw import withdraw

    def ask(who: str) -> None:
        question = f"Delete the session of {who} for good, and the listening reports and exports in results/ and export/?"
        click.confirm(question, abort=True, err=True)

    result = withdraw(folder, participant, pilot=pilot, confirm=None if yes else ask)
    emit(
        as_json,
        result,
        f"{result.participant} is withdrawn. Files deleted: {len(result.removed)}.",
        f"Copy {result.marker} into every other copy of the data folder, and run 'deadpan status' there.",
        *(f"Not deleted, so check it yourself: {path}" for path in result.kept),
        "Backups, and anything written or copied outside results/ and export/ (as with -o), may still hold "
        "these answers. Delete them, or make them again.",
    )


@click.command()
@study_argument
@click.argument("session")
@click.argument("participant", metavar="NEW_ID")
@pilot_option
@json_option
def relabel(folder: Path, session: str, participant: str, pilot: bool, as_json: bool) -> None:
    """Give a session another id, when two have the same one or it was mistyped."""
    from deadpan.workflows.withdraw import relabel

    path = relabel(folder, session, participant, pilot=pilot)
    emit(as_json, {"participant": participant, "journal": path}, f"It is now {participant}, in {path}.")


COMMANDS = [doctor, calibrate, run, status, withdraw, relabel]
