"""A private X server and sound server, in which the real program is driven by real key events."""

import importlib.util
import os
import re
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

import deadpan
from deadpan.core.files import write_file
from deadpan.music.notation import write_musicxml
from deadpan.study.data_folder import read_journals
from deadpan.study.folder import Study
from tests.support.studies import STYLES, add_take, edit

RATE = 48000
SINK = f"module-null-sink sink_name=lab rate={RATE} format=float32le channels=2 norewinds=1"


def wait_for(condition, what, seconds=60):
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
            "LC_ALL": "C.UTF-8",
            # Fonts are otherwise indexed afresh in each new home.
            "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")),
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
            *("-L", SINK),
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
        self._stack.callback(process.kill if command[0] == sys.executable else process.terminate)
        return process

    def call(self, *command, check=True):
        return subprocess.run(command, env=self.env, check=check, capture_output=True)

    def deadpan(self, *arguments):
        command = sys.executable, "-m", "deadpan", *map(str, arguments)
        self.program = self.spawn(*command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        return self.program

    def launch(self, file):
        """As a double click does: from some other folder, with no arguments."""
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self.program = self.spawn(file, cwd=self.home, text=True, **options)
        self.program.stdin.write("\n")

    def layout(self, name):
        self.call("setxkbmap", name)

    def finish(self, status=0):
        """What the program printed."""
        output = self.program.communicate(timeout=90)[0]
        assert self.program.returncode == status, output
        return output

    def title(self):
        """The window's title repeats its heading, its text and the sound that is playing."""
        return self.call("xdotool", "getwindowfocus", "getwindowname", check=False).stdout.decode().strip()

    def see(self, pattern, picture=None):
        """Wait for a screen. With DEADPAN_SCREENSHOTS naming a folder, keep its `picture` there."""

        def shown():
            assert self.program.poll() is None, self.program.stdout.read()
            return re.search(pattern, self.title())

        match = wait_for(shown, f"a screen with '{pattern}'")
        if picture and (folder := os.environ.get("DEADPAN_SCREENSHOTS")):
            self.screenshot().save(Path(folder, f"{picture}.png"))
        return match

    def answer(self, pattern, *keys, picture=None):
        self.see(pattern, picture)
        self.press(*keys)

    def press(self, *keys):
        self.call("xdotool", "key", "--delay", "0", *keys)

    def click(self, x, y, times=1):
        self.call(
            "xdotool", "mousemove", str(x), str(y), "click", "--repeat", str(times), "--delay", "150", "1"
        )

    def add_output(self):
        self.call("pactl", "load-module", *SINK.split())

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


def begin(lab, study):
    """Start p1's session, and go on to its first trial."""
    program = lab.deadpan("run", study, "--participant", "p1")
    lab.answer("Do you agree", "y")
    lab.answer("^You will hear", "space")
    return program


def brief_study(folder, **task):
    """Two trials of very short sounds, and nothing else unless `task` asks for it."""
    write_musicxml(folder / "scores" / "bit.musicxml", ["C5:0.5 E5", "C3:1"], 1)
    for performer in STYLES:
        for take in (1, 2):
            add_take(folder, performer, "bit", take)
    write_file(folder / "study.toml", "")
    edit(
        folder,
        simulated_performers=True,
        instrument={"synth": "builtin"},
        excerpts={"bit": {}},
        conditions={"unaltered": []}
        | ({"flat": ["deadpan-loudness"]} if task.get("paradigm") == "original" else {}),
        task={"gap_s": 0.2, "questionnaire": False} | task,
    )
    deadpan.build(folder)
    return folder


def journal_of(folder, participant="p1", kind="real"):
    return next(
        (j for j in read_journals(Study.open(folder), kind) if j.header.participant == participant), None
    )


def locate(recording, sound, start=0):
    """The first frame from `start` at which `sound` is in the recording, sample for sample."""
    rest = recording[start:]
    likeness = correlate(rest[:, 0].astype(float), sound[:, 0].astype(float), "valid", "fft")
    energy = float(np.sum(sound[:, 0].astype(float) ** 2))
    for frame in np.flatnonzero(np.abs(likeness / energy - 1) < 1e-4):
        if np.abs(rest[frame : frame + len(sound)] - sound).max() < 1e-6:
            return start + frame
    raise AssertionError("the sound is not in the recording")
