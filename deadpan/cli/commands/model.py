"""The `deadpan model` group."""

import importlib
import pkgutil

import click

from deadpan.cli import models


@click.group()
def model() -> None:
    """Model what performers do."""


for _module in pkgutil.iter_modules(models.__path__, f"{models.__name__}."):
    for _command in importlib.import_module(_module.name).COMMANDS:
        model.add_command(_command)

COMMANDS = [model]
