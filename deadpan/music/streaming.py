"""Long recordings a few seconds at a time, so that memory does not grow with their length."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from deadpan.core import limits
from deadpan.core.errors import DeadpanError
from deadpan.core.progress import progress
from deadpan.music.arrays import Array
from deadpan.music.audio import open_audio, read_frames

# One array (frames, or frames by channels), or consecutive blocks of one.
Sound = Array | Iterable[Array]


def stream_audio(path: Path) -> tuple[Iterator[Array], int]:
    """A file's blocks, read as they are needed, and its sample rate."""

    def blocks() -> Iterator[Array]:
        with open_audio(path, limits.RECORDING_S) as file:
            # An MP3 can be shorter than its header says, so the file's own end stops the reading.
            for _ in progress(range(0, file.frames, file.samplerate), f"Seconds of {path.name}"):
                yield read_frames(file, file.samplerate)

    with open_audio(path, limits.RECORDING_S) as file:
        return blocks(), file.samplerate


def overlapping(sound: Sound, size: int, margin: int) -> Iterator[Array]:
    """`size` frames at a time (fewer at the end), with `margin` frames of their neighbours on each side."""
    held: list[Array] = []
    for block in [sound] if isinstance(sound, np.ndarray) else sound:
        if block.dtype.kind != "f" or not np.isfinite(block).all():
            raise DeadpanError("Audio must hold finite floating-point samples, with full scale at 1.")
        frames = block[:, None] if block.ndim == 1 else block
        silence = np.zeros((margin, frames.shape[1]), np.float32)
        held = [*(held or [silence]), frames]
        if sum(map(len, held)) >= size + 2 * margin:
            rest = np.concatenate(held)
            while len(rest) >= size + 2 * margin:
                yield rest[: size + 2 * margin]
                rest = rest[size:]
            held = [rest]
    if held:
        rest = np.concatenate([*held, silence])
        for start in range(0, len(rest) - 2 * margin, size):
            yield rest[start : start + size + 2 * margin]
