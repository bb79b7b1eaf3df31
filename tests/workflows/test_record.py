"""Recording, with a simulated pianist at the far end of a mido socket port on loopback."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import mido
import mido.sockets
import numpy as np
import pytest

from deadpan import DeadpanError
from deadpan.music.midi import read_midi
from deadpan.music.score import Bars
from deadpan.stimuli.keyboard import BEAT, DOWNBEAT, Capture, CountIn
from deadpan.workflows.record import record
from tests.support.scores import musicxml, note
from tests.support.studies import cli

TUNE = [67, 60, 62, 64, 65, 67, 69, 71, 64]
STEP_S = 0.1


@pytest.fixture
def folder(tmp_path):
    """A study of one tune with an upbeat, at five beats a second."""
    notes = [note(step, quarters=1) for step in "GCDEFGABE"]
    musicxml(tmp_path / "scores" / "tune.xml", [notes[0], "".join(notes[1:5]), "".join(notes[5:])])
    (tmp_path / "study.toml").write_text("[excerpts.tune]\nbpm = 300\n")
    return tmp_path


@contextmanager
def pianist(*takes, after=12):
    """Yields the address, and a future of the clicks heard and the times played for each take."""

    def sit():
        heard = []
        with mido.sockets.SocketPort("127.0.0.1", 0, conn=server.accept()[0]) as port:
            for pitches in takes:
                clicks, times = [], []
                while len(clicks) < after:
                    port.send(message := port.receive())  # keyboards echo what they are sent
                    clicks += [message.note] * (message.type == "note_on")
                port.send(mido.Message("control_change", control=64, value=90))
                for pitch in pitches:
                    times.append(time.perf_counter())
                    port.send(mido.Message("note_on", note=pitch, velocity=pitch))
                    time.sleep(STEP_S)
                    port.send(mido.Message("note_off", note=pitch))
                clicks += [message.note for message in port.iter_pending() if message.type == "note_on"]
                port.send(mido.Message("control_change", control=64, value=0))
                heard.append((clicks, times))
        return heard

    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor() as pool:
        server.settimeout(120)
        yield f"127.0.0.1:{server.getsockname()[1]}", pool.submit(sit)


def test_a_take_is_counted_in_saved_and_its_wrong_note_reported(folder):
    played = [*TUNE[:3], 63, *TUNE[4:]]
    with pianist(played) as (address, heard):
        result = cli("record", folder, "--performer", "Zoë", "--connect", address, "--json")
    [(clicks, times)], [row] = heard.result(), json.loads(result.stdout)
    assert clicks == [DOWNBEAT, BEAT, BEAT, BEAT] * 3
    assert row["kept"] and "bar 1: extra Eb4" in result.stderr and "bar 1: missing E4" in result.stderr
    take = read_midi(folder / "takes" / "Zoë" / "tune_1.mid")
    assert take.pitch.tolist() == take.velocity.tolist() == played and take.sustain.value.tolist() == [90, 0]
    assert np.median(np.abs(np.diff(take.onset_s) - np.diff(times))) < STEP_S / 4


def test_the_metronome_stops_at_the_first_note(folder):
    with pianist(TUNE * 2, after=1) as (address, heard):
        record(folder, "ann", connect=address, bpm=60)
    assert heard.result()[0][0] == [DOWNBEAT]


def test_a_take_played_again_is_set_aside_and_none_is_overwritten(folder):
    (folder / "takes" / "ann").mkdir(parents=True)
    (folder / "takes" / "ann" / "tune_1.MID").write_bytes(b"an earlier take")
    with pianist([pitch + 1 for pitch in TUNE], TUNE) as (address, _):
        wrong, right = record(
            folder, "ann", connect=address, silence_s=1, again=lambda take: bool(take.problem)
        )
    assert "does not fit" in wrong.problem and not wrong.kept and wrong.path.parent.name == "discarded"
    assert len(read_midi(wrong.path)) == 9
    assert (right.path.name, right.errors, right.kept) == ("tune_2.mid", [], True)
    assert (folder / "takes" / "ann" / "tune_1.MID").read_bytes() == b"an earlier take"


def test_a_take_that_stops_early_is_set_aside(folder):
    with pianist(TUNE[:5], after=1) as (address, _):
        [take] = record(folder, "ann", connect=address)
    assert "only 56% of the excerpt" in take.problem and not take.kept


def test_an_interrupted_take_is_saved(folder, monkeypatch):
    def hear(self, message, now_s, hear=Capture.hear):
        hear(self, message, now_s)
        if message.bytes()[:2] == [0x80, TUNE[1]]:
            raise KeyboardInterrupt

    monkeypatch.setattr(Capture, "hear", hear)
    with pianist(TUNE[:2], after=1) as (address, _), pytest.raises(KeyboardInterrupt):
        record(folder, "ann", connect=address)
    assert read_midi(next(folder.glob("takes/ann/**/tune_1*.mid"))).pitch.tolist() == TUNE[:2]


@pytest.mark.parametrize(
    ("bar", "beat", "first", "clicks", "entry"),
    [(3, 1, 0, 7, 6), (3, 1, -1, 9, 8), (3, 1, -0.5, 10, 8.5), (3, 0.5, 0, 5, 6)],
    ids=["downbeat", "upbeat", "upbeat between beats", "6/8"],
)
def test_the_count_in(bar, beat, first, clicks, entry):
    count = CountIn.before(first, Bars([0, 1], [-bar, 0], [0, bar], [beat] * 2), 60)
    assert (len(count.clicks), count.entry_s) == (clicks, entry)
    assert [at for at, key in count.clicks if key == DOWNBEAT][:3] == [0, 3, 6]


def test_mistakes_are_named_before_anyone_plays(folder):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        for options, message in [
            ({"excerpt": "tuen"}, "Did you mean 'tune'"),
            ({"performer": "a/b"}, "file name"),
            ({}, "cannot be opened"),
        ]:
            with pytest.raises(DeadpanError, match=message):
                record(folder, **{"performer": "ann", "connect": address} | options)
