"""The process that holds the audio device, through the library under PsychoPy's low-latency backend.

When a device vanishes, the library's next call can hang for good; a process can be ended and replaced.
PsychoPy's own sound classes resample, open every channel of the device and keep state between sounds.
"""

import os
import pickle
import sys
from typing import Any

from psychtoolbox import GetSecs, PsychPortAudio, audio

_LATENCY_S = 0.25  # a deep buffer rides out a busy machine, and nothing is timed from the request to play


class Player:
    def open(self, rate: int) -> str:
        PsychPortAudio("Verbosity", 1)
        # By default the library suspends PulseAudio, and then plays nothing without a word.
        PsychPortAudio("EngineTunables", [], [], 0, 0)
        self._stream = audio.Stream(
            mode=1, latency_class=0, freq=rate, channels=2, buffer_size=1024, suggested_latency=_LATENCY_S
        )
        index = self._stream.status["OutDeviceIndex"]
        return next(device["DeviceName"] for device in audio.get_devices() if device["DeviceIndex"] == index)

    def start(self, sound: Any) -> None:
        self._stream.fill_buffer(sound)
        self._stream.start(wait_for_start=1)

    def status(self) -> dict[str, float]:
        return {**self._stream.status, "Now": GetSecs()}

    def stop(self) -> None:
        self._stream.stop()


def serve() -> None:
    """Answer each pickled (method, arguments) with (result, error), until the parent is gone."""
    player, replies = Player(), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # the library prints
    try:
        while True:
            method, arguments = pickle.load(sys.stdin.buffer)
            try:
                reply: tuple[Any, str | None] = getattr(player, method)(*arguments), None
            except Exception as error:  # Psychtoolbox raises plain Exception
                reply = None, str(error)
            pickle.dump(reply, replies)
            replies.flush()
    finally:
        os._exit(0)  # closing a dead device would hang


if __name__ == "__main__":
    serve()
