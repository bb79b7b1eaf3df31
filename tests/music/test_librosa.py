import subprocess
import sys

SCRIPT = """
import sys
from filelock import FileLock
from deadpan.music._librosa import load_librosa

def modules():
    return {name for name in sys.modules if name.startswith("librosa.")}

release, under_lock = FileLock.__exit__, set()
FileLock.__exit__ = lambda *arguments: under_lock.update(modules()) or release(*arguments)
assert not modules()
librosa = load_librosa()
librosa.stft, librosa.estimate_tuning, librosa.sequence.dtw, librosa.fft_frequencies, librosa.midi_to_hz
assert "librosa.core.pitch" in under_lock and modules() == under_lock, modules() - under_lock
"""


def test_all_that_compiles_is_imported_under_the_lock():
    subprocess.run([sys.executable, "-c", SCRIPT], check=True)
