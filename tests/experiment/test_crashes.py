"""Kills, torn lines and full disks, against the real journal of a real process."""

import os
import resource
import shutil
import subprocess
import sys

import pytest

from deadpan.experiment.station import Station
from deadpan.experiment.writer import NotSaved
from deadpan.study.journal import read_journal
from tests.support.crashes import reply, take_step
from tests.support.studies import edit

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and Linux's resource limits")


@pytest.fixture
def rich(study):
    edit(
        study,
        task={"confidence": 4, "catch_trials": 2, "replays": 1, "screening": "huggins", "repetitions": 2},
    )
    return study


def test_200_kills_lose_no_answer_and_repeat_none(rich):
    killer = subprocess.run(
        [sys.executable, "-m", "tests.support.crashes", rich, "200"], capture_output=True, text=True
    )
    assert killer.returncode == 0, killer.stderr
    acknowledged = [tuple(line.split()) for line in killer.stdout.splitlines()]
    assert len(acknowledged) == len(set(acknowledged)) > 200

    journals = [read_journal(path) for path in sorted((rich / "data").glob("*.jsonl"))]
    saved = [
        (j.header.participant, str(e.step), e.value)
        for j in journals
        for e in j.events
        if e.event == "answer"
    ]
    assert set(acknowledged) <= set(saved) and len({row[:2] for row in saved}) == len(saved)
    assert sum(event.event == "resumed" for journal in journals for event in journal.events) > 100

    shutil.rmtree(rich / "data")
    for journal in journals:
        with Station(rich).start(None, "lab") as unbroken:
            while not unbroken.over:
                take_step(unbroken)
        assert (journal.state, journal.header.plan) == ("finished", unbroken.journal.header.plan)
        # Only a confidence rating is ever passed over, when the kill came between it and its trial.
        expected = {
            step: event.value
            for step, event in unbroken.journal.answers.items()
            if step in journal.answers or getattr(journal.header.plan[step], "role", "") != "confidence"
        }
        assert {step: event.value for step, event in journal.answers.items()} == expected


def test_a_last_line_cut_short_or_zeroed_is_asked_again(study, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda file: None)  # hundreds of them are slow on a busy disk
    station = Station(study)
    with station.start("p1", "lab") as session:
        for _ in range(3):
            take_step(session)
    whole = session.journal.path.read_bytes()
    start = whole.rindex(b"\n", 0, -1) + 1
    zeroed = whole[:start] + bytes(30) + whole[start + 30 :]
    for torn in [zeroed, whole[:start] + bytes(99), *(whole[:end] for end in range(start, len(whole) - 1))]:
        session.journal.path.write_bytes(torn)
        with station.resume(station.find("p1")) as session:
            assert session.index == 2
            take_step(session)
        assert list(read_journal(session.journal.path).answers) == [0, 1, 2]


def test_an_answer_is_forced_to_the_disk_before_it_is_acknowledged(study, monkeypatch):
    with Station(study).start("p1", "lab") as session:
        synced = []
        monkeypatch.setattr(os, "fsync", lambda file: synced.append(os.fstat(file)))
        take_step(session)
        file, folder = synced
        assert file.st_size == session.journal.path.stat().st_size
        assert folder.st_ino == session.journal.path.parent.stat().st_ino


@pytest.mark.parametrize("room", [0, 1, 60])
def test_a_refused_line_leaves_no_trace_and_can_be_retried(study, room):
    with Station(study).start("p1", "lab") as session:
        before, limits = session.journal.path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + room, limits[1]))
        try:
            with pytest.raises(NotSaved, match="Free some disk space"):
                session.answer(reply(session))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert (session.index, session.journal.path.read_bytes()) == (0, before)
        take_step(session)
    assert list(read_journal(session.journal.path).answers) == [0]


def test_a_really_full_disk(rich):
    private = ["unshare", "--map-root-user", "--mount"] if os.geteuid() else ["unshare", "--mount"]
    (rich / "data").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=256k", "full", rich / "data"]
    if not shutil.which("unshare") or subprocess.run([*private, *mount], capture_output=True).returncode:
        pytest.skip("needs the right to mount a small file system")
    script = 'mount -t tmpfs -o size=256k full "$1/data" && "$0" -m tests.support.crashes "$1" full'
    result = subprocess.run(
        [*private, "sh", "-c", script, sys.executable, rich], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("No space left on device") >= 3
