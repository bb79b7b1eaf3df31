"""The arguments that say which responses a command takes, as `load_responses` names them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import click

from deadpan.cli.common import FILE, PATH


def _pairs(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, list[str]]:
    """Read repeats of NAME=VALUE,VALUE."""
    pairs: dict[str, list[str]] = {}
    for name, equals, values in (text.partition("=") for text in texts):
        if not (name and equals):
            raise click.BadParameter(f"write it as {option.metavar}.")
        pairs.setdefault(name.strip(), []).extend(value.strip() for value in values.split(","))
    return pairs


def _rules(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, Any]:
    return {
        rule: dict.fromkeys(values, "named by the analyst") if rule == "listeners" else ",".join(values)
        for rule, values in _pairs(context, option, texts).items()
    }


def source_options(command: Callable[..., None]) -> Callable[..., None]:
    """Which responses to take, and how to read them."""
    pairs = partial(click.option, multiple=True, callback=_pairs)
    options = [
        click.argument("sources", metavar="DIR|FILE...", nargs=-1, required=True, type=PATH),
        click.option("--simulated", is_flag=True, help="The simulated sessions instead of the real ones."),
        click.option("--pilot", is_flag=True, help="The pilot sessions instead of the real ones."),
        click.option(
            "--pool",
            multiple=True,
            type=click.Choice(["real", "pilot", "simulated"]),
            help="These sessions as well.",
        ),
        click.option(
            "--build",
            "builds",
            multiple=True,
            help="Only sessions that heard this build. Repeat, or say 'all', to pool.",
        ),
        click.option("--mapping", type=FILE, help="Tables: a mapping file, such as the one beside a report."),
        pairs(
            "--column",
            "columns",
            metavar="ROLE=NAME",
            help="Tables: the column of participant, response, correct_answer, condition, group, excerpt, ...",
        ),
        pairs(
            "--answer",
            "answers",
            metavar="NAME=CODE,...",
            help="Tables: the codes of same and of different, or of any two answers, the signal first.",
        ),
        pairs("--keep", metavar="COLUMN=VALUE,...", help="Tables: only these rows are trials."),
        pairs("--drop", metavar="COLUMN=VALUE,...", help="Tables: leave these rows out."),
        pairs(
            "--exclude",
            callback=_rules,
            metavar="RULE=VALUE",
            help="Tables: an exclusion rule, such as rt_below_s=0.2 or listeners=P01,P02.",
        ),
        click.option(
            "--task",
            type=click.Choice(["same-different", "yes-no", "two-choice"]),
            help="Tables: by default same-different if those are the answers, or else yes-no.",
        ),
        click.option("--sheet", help="Tables: the sheet of a workbook."),
        click.option("--reference", help="The condition that the others are set against."),
    ]
    for option in reversed(options):
        command = option(command)
    return command
