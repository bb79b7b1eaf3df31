"""A private X server and sound server, in which the real program is driven by real key events."""

import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pytest
from PIL import ImageGrab
from scipy.signal import correlate

RATE = 48000


def wait_for(condition, what, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.02)
    return result


class HeadlessLab:
    def __init__(self, stack):
        self._stack = stack
        # A socket's path must be short, which pytest's own folders are not.
        self.home = home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.env = os.environ | {
            "HOME": str(home),
            "XDG_RUNTIME_DIR": str(home),
            "PULSE_SERVER": f"unix:{home}/pulse.socket",
            "LIBGL_ALWAYS_SOFTWARE": "1",
            "LP_NUM_THREADS": "1",
        }
        x = self.spawn(
            "Xvfb",
            "-displayfd",
            "1",
            "-screen",
            "0",
            "1024x768x24",
            "-nolisten",
            "tcp",
            "-noreset",
            stdout=subprocess.PIPE,
        )
        self.env["DISPLAY"] = ":" + x.stdout.readline().decode().strip()
        self.sound_server = self.spawn(
            *(
                "pulseaudio",
                "-n",
                "--daemonize=no",
                "--exit-idle-time=-1",
                "--use-pid-file=no",
                "--disable-shm=yes",
            ),
            *("-L", f"module-native-protocol-unix socket={home}/pulse.socket auth-anonymous=1"),
            *("-L", f"module-null-sink sink_name=lab rate={RATE} format=float32le channels=2 norewinds=1"),
            stderr=subprocess.DEVNULL,
        )
        wait_for(
            lambda: self.call("pactl", "get-sink-mute", "lab", check=False).returncode == 0, "PulseAudio"
        )
        self.spawn(
            *(
                "parec",
                "-d",
                "lab.monitor",
                "--format=float32le",
                f"--rate={RATE}",
                "--latency-msec=20",
                "--raw",
            ),
            stdout=stack.enter_context((home / "recording").open("wb")),
        )

    def spawn(self, *command, **options):
        process = self._stack.enter_context(subprocess.Popen(command, env=self.env, **options))
        self._stack.callback(process.terminate)
        return process

    def call(self, *command, check=True):
        return subprocess.run(command, env=self.env, check=check, capture_output=True)

    def deadpan(self, *arguments):
        return self.spawn(sys.executable, "-m", "deadpan", *map(str, arguments), stdout=subprocess.PIPE)

    def press(self, *keys):
        self.call("xdotool", "key", *keys)

    def screenshot(self):
        return ImageGrab.grab(xdisplay=self.env["DISPLAY"])

    def recording(self):
        raw = np.fromfile(self.home / "recording", dtype=np.float32)
        return raw[: len(raw) // 2 * 2].reshape(-1, 2)


@contextmanager
def headless_lab():
    missing = [tool for tool in ("Xvfb", "xdotool", "pulseaudio", "parec") if not shutil.which(tool)]
    if missing or not importlib.util.find_spec("psychopy"):
        pytest.skip(f"needs {', '.join(missing) or 'PsychoPy'}")
    with ExitStack() as stack:
        yield HeadlessLab(stack)


def locate(recording, sound, start=0):
    """The first frame from `start` at which `sound` is in the recording, sample for sample."""
    rest = recording[start:]
    likeness = correlate(rest[:, 0].astype(float), sound[:, 0].astype(float), "valid", "fft")
    energy = float(np.sum(sound[:, 0].astype(float) ** 2))
    for frame in np.flatnonzero(np.abs(likeness / energy - 1) < 1e-4):
        if np.abs(rest[frame : frame + len(sound)] - sound).max() < 1e-6:
            return start + frame
    raise AssertionError("the sound is not in the recording")
