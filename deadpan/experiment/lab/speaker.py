"""Sound output that knows whether a sound was really played."""

import pickle
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import Any

from deadpan.core.errors import DeadpanError
from deadpan.experiment.lab.mixer import Mixer, read_mixer
from deadpan.music.audio import Audio

_PATIENCE_S = 15
_STRETCH_S = 0.02  # unbroken sounds last their length to within 2 ms


class AudioFailure(DeadpanError):
    """The speaker has closed itself, and can be opened again."""


class Speaker:
    """With `calibrated`, the output and its volume must stay as they were when it was measured."""

    def __init__(self, rate: int, calibrated: str | None = None) -> None:
        self._rate, self._calibrated, self._held = rate, calibrated, ExitStack()
        self._is_open = False

    def open(self) -> None:
        if self._is_open:
            return
        # -P keeps a lab's own numpy.py, say, in the working folder from being imported.
        command = [sys.executable, "-P", "-m", "deadpan.experiment.lab.player"]
        pipe = subprocess.PIPE
        self._player = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        self._held.enter_context(suppress(BrokenPipeError))
        self._held.enter_context(self._player)
        self._thread = self._held.enter_context(ThreadPoolExecutor(1))
        self._held.callback(self._player.kill)
        self._device = self._call("open", self._rate)
        self._route, self._is_open = read_mixer().route, True
        self._check_mixer()

    def close(self) -> None:
        self._is_open = False
        self._held.close()

    def _failure(self, what: str) -> AudioFailure:
        self.close()
        return AudioFailure(what)

    def _exchange(self, request: object) -> tuple[Any, str | None]:
        assert self._player.stdin and self._player.stdout
        pickle.dump(request, self._player.stdin)
        self._player.stdin.flush()
        return pickle.load(self._player.stdout)

    def _call(self, method: str, *arguments: object) -> Any:
        try:
            result, error = self._thread.submit(self._exchange, (method, arguments)).result(_PATIENCE_S)
        except OSError, EOFError:
            error = "it does not answer"
        if error is not None:
            raise self._failure(
                f"No stereo audio device plays at {self._rate} Hz ({error}). Plug in the headphones, "
                "choose them in the sound settings, and try again."
            )
        return result

    def output(self, mixer: Mixer | None = None) -> str:
        """The device and, where they can be known, the route and the volume."""
        mixer = mixer or read_mixer()
        return ", ".join(filter(None, [self._device, mixer.route, mixer.volume]))

    def _check_mixer(self) -> None:
        output = self.output(mixer := read_mixer())
        if mixer.silent:
            raise self._failure("The sound is muted, or has no output. Turn it on in the sound settings.")
        if mixer.route != self._route:
            raise self._failure(f"The sound has left {self._route}. Plug the headphones in again.")
        if self._calibrated not in (None, output):
            raise self._failure(
                f"The level was calibrated for '{self._calibrated}', but the output is now '{output}'. "
                "Set it back, or calibrate again."
            )

    def play(self, sound: Audio) -> None:
        """Returns once the first sample has reached the device."""
        self.open()
        self._check_mixer()
        self._frames, self._xruns = len(sound), self._call("status")["XRuns"]
        self._call("start", sound)
        self._deadline = time.monotonic() + len(sound) / self._rate + _PATIENCE_S

    def position_s(self) -> float | None:
        """How much of the sound has been heard, or None once its last sample has left the device."""
        status = self._status = self._call("status")
        # A device that is pulled out looks just like one that has finished, but for the count of samples.
        cut_short = not status["Active"] and status["ElapsedOutSamples"] < self._frames
        if cut_short or time.monotonic() > self._deadline:
            raise self._failure("The audio device stopped during the sound. Check the headphones' cable.")
        if status["Active"] or status["Now"] < status["EstimatedStopTime"]:
            return status["Now"] - status["StartTime"]
        self._check_mixer()
        return None

    @property
    def underruns(self) -> int:
        """Of the sound that has just ended. The driver misses long dropouts, which stretch the sound."""
        status = self._status
        stretch_s = status["EstimatedStopTime"] - status["StartTime"] - self._frames / self._rate
        return max(int(status["XRuns"] - self._xruns), int(stretch_s > _STRETCH_S))

    def stop(self) -> None:
        if self._is_open:
            with suppress(AudioFailure):
                self._call("stop")
