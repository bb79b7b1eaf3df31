"""Sound output through Psychtoolbox, the library under PsychoPy's own low-latency backend.

PsychoPy's sound classes resample, open every channel of the device and keep state between sounds.
"""

from psychtoolbox import PsychPortAudio, audio

from deadpan.core.errors import DeadpanError
from deadpan.music.audio import Audio


class Speaker:
    def __init__(self, rate: int) -> None:
        PsychPortAudio("Verbosity", 1)
        # By default the library suspends PulseAudio, and then plays nothing without a word.
        PsychPortAudio("EngineTunables", [], [], 0, 0)
        try:
            self._stream = audio.Stream(
                mode=1, latency_class=0, freq=rate, channels=2, buffer_size=1024, suggested_latency=0.1
            )
        except Exception as error:  # Psychtoolbox raises plain Exception
            raise DeadpanError(
                f"No stereo audio device opens at {rate} Hz. Plug in the headphones and try again. ({error})"
            ) from None

    def play(self, sound: Audio) -> None:
        """Returns once the first sample has reached the device."""
        self._stream.fill_buffer(sound)
        self._stream.start(wait_for_start=1)

    @property
    def active(self) -> bool:
        return bool(self._stream.status["Active"])

    def close(self) -> None:
        self._stream.close()
