import mido
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from deadpan.music.midi import midi_bytes, playable, read_midi
from deadpan.music.performance import Pedal, Performance
from deadpan.music.sounding import damped_s

NOTES = st.lists(
    st.tuples(st.floats(0, 3), st.floats(0, 1), st.integers(60, 63), st.integers(1, 127)),
    min_size=1,
    max_size=25,
)


@given(NOTES)
def test_any_notes_survive_a_file(tmp_path_factory, notes):
    onset, length, pitch, velocity = np.array(notes).T
    performance = Performance(onset, onset + length, pitch, velocity, sustain=Pedal([0.5, 1.0], [100, 0]))
    path = tmp_path_factory.getbasetemp() / "notes.mid"
    path.write_bytes(midi_bytes(performance))
    read = read_midi(path)
    np.testing.assert_allclose(read.to_frame(), playable(performance).to_frame(), atol=1e-9)
    assert len(read) == len(notes) and read.sustain.value.tolist() == [100, 0]


def test_a_lost_release_does_not_shift_later_notes(tmp_path):
    events = [(0, 80), (480, 80), (240, 0), (240, 80), (240, 0)]
    track = [mido.Message("note_on", note=60, velocity=velocity, time=time) for time, velocity in events]
    mido.MidiFile(tracks=[mido.MidiTrack(track)]).save(tmp_path / "take.mid")
    np.testing.assert_allclose(read_midi(tmp_path / "take.mid").offset_s, [0.5, 0.75, 1.25])


def test_pedals_hold_the_right_notes():
    pedals = {"sustain": Pedal([1.0, 2.0], [127, 63]), "sostenuto": Pedal([3.1, 5.0], [127, 0])}
    performance = Performance([0, 0.5, 3, 3.5], [0.4, 1.5, 3.2, 3.6], [60, 62, 64, 65], [64] * 4, **pedals)
    assert damped_s(performance).tolist() == [0.4, 2.0, 5.0, 3.6]
