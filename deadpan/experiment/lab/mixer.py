"""Where the sound server sends sound, and how loudly. It reroutes or mutes without telling the player."""

import json
import shutil
import subprocess
from dataclasses import dataclass


@dataclass(frozen=True)
class Mixer:
    route: str = ""
    volume: str = ""
    silent: bool = False


def _pactl(*arguments: str) -> str:
    return subprocess.run(
        ["pactl", *arguments], capture_output=True, text=True, check=True, timeout=10
    ).stdout


def read_mixer() -> Mixer:
    """PulseAudio and PipeWire can be asked. Elsewhere nothing is known."""
    if not shutil.which("pactl"):
        return Mixer()
    try:
        name = _pactl("get-default-sink").strip()
        sink = next(s for s in json.loads(_pactl("--format=json", "list", "sinks")) if s["name"] == name)
    except subprocess.SubprocessError, StopIteration, ValueError:
        return Mixer()
    channels = sink["volume"].values()
    return Mixer(
        route=f"{name} {sink['active_port'] or ''}".strip(),
        volume=" / ".join(channel["db"] for channel in channels),
        # auto_null is the stand-in that the server makes when the last real output has gone.
        silent=sink["mute"] or name == "auto_null" or not all(channel["value"] for channel in channels),
    )
