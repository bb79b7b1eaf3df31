"""Journals as editors save them, and as accidents leave them."""

import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import deadpan
from deadpan import DeadpanError
from deadpan.experiment.session import Session
from deadpan.experiment.station import Station
from deadpan.study.journal import read_journal
from deadpan.study.trials import listener_table, trial_table
from deadpan.workflows.status import session_status
from tests.support.crashes import take_step
from tests.support.fuzz import JSON_VALUES, damaged
from tests.support.studies import sit

STORED = sorted(Path(__file__).parent.glob("stored/1/data/simulated/*.jsonl"))
SAVED = {
    "Notepad": lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
    "CR": lambda data: data.replace(b"\n", b"\r"),
    "no last newline": lambda data: data.rstrip(),
    "Notepad, no last newline": lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n").rstrip(),
    "empty lines": lambda data: b"\n" + data.replace(b"\n", b"\n \n") + b"\n",
}


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("steps", [0, 3])
def test_an_editors_journal_loses_nothing_and_goes_on(study, way, steps):
    station = Station(study)
    with station.start("p1", "lab") as session:
        for _ in range(steps):
            take_step(session)
    path, before = session.journal.path, session.journal.events
    path.write_bytes(SAVED[way](path.read_bytes()))
    assert read_journal(path).events == before
    deadpan.relabel(study, session.journal.header.session, "p2")
    path = station.find("p2").path
    path.write_bytes(SAVED[way](path.read_bytes().removeprefix(b"\xef\xbb\xbf")))
    with station.resume(station.find("p2")) as session:
        take_step(session)
    assert list(read_journal(session.journal.path).answers) == list(range(steps + 1))


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda data: data.decode().encode("utf-16"), "line 1, is not UTF-8"),
        (lambda data: data + data.splitlines(True)[1], "step 0 is already done"),
        (lambda data: data.replace(b'"agree","rt_s"', b'"yes","rt_s"'), "line 2, .*'yes' is no answer"),
        (lambda data: data.replace(b'"step":1,', b'"step":100,'), "line 3, .* has no step 100"),
    ],
)
def test_damage_is_named(tmp_path, harm, message):
    (tmp_path / "j.jsonl").write_bytes(harm(STORED[0].read_bytes()))
    with pytest.raises(DeadpanError, match=message):
        read_journal(tmp_path / "j.jsonl")


def test_a_deleted_answer_is_flagged_and_the_rest_are_read(study):
    journal = sit(study).journal
    lines = journal.path.read_text().splitlines(True)
    lines.remove([line for line in lines if '"correct"' in line and '"event"' in line][5])
    journal.path.write_text("".join(lines))
    (row,) = deadpan.status(study).sessions
    assert "1 missing from the journal" in row["flags"] and row["answered"] == row["trials"] - 1


@pytest.mark.parametrize("suffix", [".jsonl.txt", ".JSONL"])
def test_a_journal_under_another_suffix_is_not_passed_over(study, suffix):
    path = sit(study).journal.path
    path.rename(path.with_suffix(suffix))
    (problem,) = deadpan.status(study).problems
    assert "does not end in .jsonl" in problem


@st.composite
def edited(draw):
    """A journal in which one field of one event has another value, or is gone."""
    header, *events = draw(st.sampled_from(STORED)).read_bytes().splitlines()
    place = draw(st.integers(0, len(events) - 1))
    event = json.loads(events[place])
    key = draw(st.sampled_from([*event, "skips", "count", "correct", "passed", "group", "ended"]))
    (event if key in event else event["details"])[key] = draw(JSON_VALUES | st.just("relabelled"))
    events[place] = json.dumps(event).encode()
    return b"\n".join([header, *events[: draw(st.sampled_from([place + 1, None]))]])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(edited() | st.sampled_from(STORED).flatmap(lambda path: damaged(path.read_bytes())))
def test_any_journal_is_used_or_refused(tmp_path, data):
    (path := tmp_path / "j.jsonl").write_bytes(data)
    try:
        journal = read_journal(path)
    except DeadpanError as error:
        assert str(path) in str(error)
        return
    assert len(trial_table([journal])) <= len(journal.answers) and len(listener_table([journal])) == 1
    assert session_status(journal)["state"] == journal.state
    assert journal.state != "unfinished" or Session(journal).step.type
