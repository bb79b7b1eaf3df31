"""What every command shares: argument types, --json, and printing."""

import json
import math
from pathlib import Path
from typing import Any

import click

PATH = click.Path(path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
json_option = click.option("--json", "as_json", is_flag=True, help="Write only JSON to standard output.")
score_option = click.option("--score", type=FILE, required=True, help="MusicXML, MIDI or a match file.")
match_option = click.option("--match", type=FILE, help="This take's match file, to use its alignment.")
study_argument = click.argument("folder", metavar="DIR", type=PATH)


def _plain(value: Any) -> Any:
    """Tables become lists of rows, and NaN and infinity, which JSON lacks, become null."""
    if hasattr(value, "columns"):
        return _plain(value.to_dict("records"))
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    if hasattr(value, "to_dict"):
        return _plain(value.to_dict())
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def emit(as_json: bool, result: Any, *lines: str) -> None:
    """Print `result` as JSON, or else `lines`, leaving out the empty ones."""
    click.echo(
        json.dumps(_plain(result), indent=2, default=str) if as_json else "\n".join(filter(None, lines))
    )


def csv_text(table: Any) -> str:
    return str(table.to_csv(index=False, float_format="%.6f", lineterminator="\n")).removesuffix("\n")
