"""MIDI as other programs write it."""

import struct

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import deadpan
from deadpan import DeadpanError
from deadpan.music.midi import read_midi
from deadpan.music.scorefile import read_score

# Middle C from tick 96 to tick 192, which at 96 ticks a beat and 120 BPM is 0.5 to 1 s.
NOTE = "60 90 3c 50  60 80 3c 00"
PLAIN = [[0.5, 1.0, 60, 80]]
TEMPO_60 = "ff 51 03 0f 42 40"


def smf(*tracks, division=96, kind=1):
    chunks = [bytes.fromhex(f"{track} 00 ff 2f 00") for track in tracks]
    header = struct.pack(">4sIHHh", b"MThd", 6, kind, len(chunks), division)
    return header + b"".join(b"MTrk" + len(chunk).to_bytes(4) + chunk for chunk in chunks)


FILES = {
    "no tempo event": (smf(NOTE), PLAIN),
    "tempo outside track 0": (smf(NOTE, f"60 {TEMPO_60}"), [[0.5, 1.5, 60, 80]]),
    "SMPTE, 25 frames of 40 ticks": (smf(f"00 {TEMPO_60} {NOTE}", division=-25 << 8 | 40), [[0.096, 0.192, 60, 80]]),
    "SMPTE, 29.97 frames": (smf(NOTE, division=-29 << 8 | 96), [[1.001 / 30, 2.002 / 30, 60, 80]]),
    "note-on with velocity 0": (smf("60 90 3c 50  60 3c 00"), PLAIN),
    "overlapping": (smf("00 90 3c 50  60 3c 40  60 3c 00  60 3c 00"), [[0, 1, 60, 80], [0.5, 1.5, 60, 64]]),
    "struck before released": (smf("00 90 3c 50  60 3c 40  00 3c 00  60 3c 00"), [[0, 0.5, 60, 80], [0.5, 1, 60, 64]]),
    "that after a stray release": (smf("00 90 3c 00  00 3c 50  60 3c 40  00 3c 00  60 3c 00"), [[0, 0.5, 60, 80], [0.5, 1, 60, 64]]),
    "zero length": (smf(f"00 90 3c 40  00 3c 00 {NOTE}"), [[0, 0, 60, 64], *PLAIN]),
    "zero length, release first": (smf(f"00 90 3c 00  00 3c 40 {NOTE}"), [[0, 0, 60, 64], *PLAIN]),
    "never released": (smf("60 90 3c 50  60 b0 40 00"), PLAIN),
    "all notes off": (smf("60 90 3c 50  60 b0 7b 00  60 40 00"), PLAIN),
    "invalid key signature": (smf(f"00 ff 59 02 0c ff {NOTE}"), PLAIN),
    "invalid SMPTE offset": (smf(f"00 ff 54 05 00 7f 7f 7f 7f {NOTE}"), PLAIN),
    "non-ASCII track name": (smf(f"00 ff 03 06 e9 8b bc e7 90 ff {NOTE}"), PLAIN),
    "running status after sysex": (smf("60 90 3c 50  00 f0 03 7e 09 f7  60 3c 00"), PLAIN),
    "a click track": (smf(NOTE, "00 99 4c 64  10 4c 00"), PLAIN),
    "RIFF wrapper and padding": (b"RIFF\0\0\0\0RMIDdata\0\0\0\0" + smf(NOTE) + bytes(9), PLAIN),
}  # fmt: skip


@pytest.mark.parametrize("kind", FILES)
def test_notes_and_times(kind, tmp_path):
    (path := tmp_path / "Étude nº 1.MID").write_bytes(FILES[kind][0])
    np.testing.assert_allclose(deadpan.notes(path), FILES[kind][1], atol=1e-9)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it is empty"),
        (b"ID3 a sound file", "no MIDI header"),
        (smf(NOTE)[:-6], "cut short"),
        (smf(NOTE, division=0), "division is 0"),
        (smf("ff ff ff 7f 90 3c 50"), "limit of 10,800"),
        (smf(NOTE) + bytes(2_000_000), "3 MB, over the limit of 2"),
    ],
    ids=range(6),
)
def test_a_file_that_cannot_be_used_is_named_with_the_cause(content, cause, tmp_path):
    (path := tmp_path / "take.mid").write_bytes(content)
    with pytest.raises(DeadpanError, match=f"take.mid.*{cause}"):
        read_midi(path)


@given(st.lists(st.tuples(st.integers(0, 57), st.integers(0, 255)), min_size=1, max_size=3))
def test_damage_is_never_a_crash(tmp_path_factory, changes):
    content = bytearray(smf(f"00 {TEMPO_60} 00 ff 58 04 03 02 18 08", NOTE))
    for place, byte in changes:
        content[place] = byte
    (path := tmp_path_factory.getbasetemp() / "damaged.mid").write_bytes(content)
    try:
        take = read_midi(path)
    except DeadpanError as error:
        assert "damaged.mid" in str(error)
    else:
        assert (take.offset_s >= take.onset_s).all()


def test_a_midi_score_with_a_pick_up(tmp_path):
    metres = "00 ff 58 04 01 02 18 08  60 ff 58 04 03 02 18 08"
    (path := tmp_path / "score.mid").write_bytes(smf(metres, "00 90 3c 50  60 3c 00  00 3e 50  83 00 3e 00"))
    score = read_score(path)
    assert (score.onset_quarters.tolist(), score.duration_quarters.tolist()) == ([-1, 0], [1, 4])
    assert (score.bars.number.tolist(), score.bars.start_quarters.tolist()) == ([0, 1, 2], [-3, 0, 3])


def test_the_public_test_files(corpus):
    folder = corpus("midi-tests")
    scale = "60 62 64 65 67 69 71 72"
    for row in pd.read_csv(folder / "observed.csv", dtype=str, keep_default_na=False).itertuples():
        take = read_midi(folder / row.file)
        pitches = row.pitches if row.type else scale
        assert sorted(take.pitch) == sorted(map(int, pitches.split())), row.file
        if pitches == scale:
            np.testing.assert_allclose([take.onset_s, take.offset_s - 0.5], [np.arange(8) / 2] * 2)
    in_turn, together = (read_midi(folder / f"test-2-tracks-type-{kind}.mid") for kind in (2, 1))
    assert (in_turn.offset_s.max(), together.offset_s.max()) == (9, 4.5)
