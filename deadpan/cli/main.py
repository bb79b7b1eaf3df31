"""The `deadpan` command. Each module in `commands` adds its own, and imports its work only when run."""

import errno
import importlib
import pkgutil
from typing import Any

import click

from deadpan import __version__
from deadpan.cli import commands
from deadpan.core.errors import DeadpanError

_REMEDIES = {
    errno.EACCES: "Close it in any other program, or choose a place that you have the rights to.",
    errno.EEXIST: "Name a folder in place of that file.",
    errno.EISDIR: "Name a file.",
    errno.ENOENT: "Check the path.",
    errno.ENOSPC: "Free some space, and run the command again.",
    errno.ENOTDIR: "Name a folder in place of that file.",
    errno.EROFS: "Copy the folder to a disk that can be written.",
}


class _UserError(click.ClickException):
    exit_code = 2


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except DeadpanError as error:
            raise _UserError(str(error)) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            fault = f"{error.filename}: {error.strerror}." if error.filename else str(error)
            raise _UserError(f"{fault} {_REMEDIES.get(error.errno or 0, '')}".rstrip()) from None


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(__version__)
def main() -> None:
    """Listening experiments on what makes a music performer recognisable.

    Start with: deadpan demo
    """


for _module in pkgutil.iter_modules(commands.__path__, f"{commands.__name__}."):
    for _command in importlib.import_module(_module.name).COMMANDS:
        main.add_command(_command)
