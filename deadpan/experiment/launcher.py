"""Files that start a command with a double click, with this Python and so with no network."""

import shlex
import sys
from pathlib import Path

from deadpan.core.files import write_file


def write_launcher(folder: Path, title: str, command: str, station: str, *, pinned: bool) -> Path:
    """The name holds the station, because the path of Python is this machine's.

    Unless `pinned`, the command does not: copied to another laptop, it must give that one's ids.
    """
    arguments = f"-P -m deadpan {command} ." + f" --station {station}" * (pinned and command != "status")
    if sys.platform == "win32":
        python = sys.executable.replace("%", "%%")
        lines = ["@echo off", "chcp 65001 >nul", 'pushd "%~dp0"', f'"{python}" {arguments}', "pause"]
        return write_file(folder / f"{title} {station}.bat", "\r\n".join([*lines, ""]))
    lines = [
        "#!/bin/sh",
        'cd "$(dirname "$0")" || exit',
        f"{shlex.quote(sys.executable)} {arguments}",
        "printf 'Press Enter to close this window. '; read -r _",
    ]
    suffix = ".command" if sys.platform == "darwin" else ".sh"
    path = write_file(folder / f"{title} {station}{suffix}", "\n".join([*lines, ""]))
    path.chmod(0o755)
    return path
