"""Ids, slots and locks; two laptops' data; status and withdrawal."""

import json
import shutil
import subprocess
import sys

import pytest

import deadpan
from deadpan import DeadpanError
from deadpan.core.files import write_file
from deadpan.experiment.launcher import write_launcher
from deadpan.experiment.station import Station
from deadpan.study.data_folder import read_journals
from deadpan.study.folder import Study
from tests.support.crashes import take_step
from tests.support.studies import cli, edit, sit


def attend(folder, participant=None, station="A", steps=999, kind="real"):
    here = Station(folder, kind, station)
    own = participant and here.find(participant)
    with here.resume(own) if own else here.start(participant, "lab") as session:
        while not session.over and session.index < steps:
            take_step(session)
    return session.journal


def merge(source, target):
    shutil.copytree(source / "data", target / "data", dirs_exist_ok=True)


def sessions(folder):
    return {j.header.participant: j.state for j in read_journals(Study.open(folder), "real")}


@pytest.fixture
def other(study, tmp_path):
    return shutil.copytree(study, tmp_path / "other")


def test_two_laptops_never_share_an_id_or_a_slot(study, other, monkeypatch):
    headers = []
    for folder in (study, other):
        monkeypatch.setattr("platform.node", lambda folder=folder: folder.name)
        headers += [attend(folder, station=None).header for _ in range(2)]
    merge(other, study)
    assert len(sessions(study)) == len({header.slot for header in headers}) == 4
    assert [header.participant[3:] for header in headers] == ["001", "002"] * 2


def test_pilots_and_refusals_use_up_no_slot(study):
    assert attend(study, kind="pilot").header.participant == "pilot-A001"
    with Station(study, name="A").start(None, "lab") as session:
        session.answer("decline")
    header = attend(study).header
    assert (header.participant, header.slot) == ("A002", 0)


@pytest.mark.parametrize(
    ("participant", "why"), [("P1", "already"), ("anna", "never a name"), ("../1", "an id")]
)
def test_ids_that_are_refused(study, participant, why):
    attend(study, "p1")
    assert why in cli("run", study, "--participant", participant).output


def test_two_processes_cannot_open_one_session(study):
    script = "import sys; from deadpan.experiment.station import Station as S; s = S(sys.argv[1])\nwith s.resume(s.find('p1')): pass"
    with Station(study).start("p1", "lab") as session:
        second = subprocess.run([sys.executable, "-c", script, study], capture_output=True, text=True)
        assert "open in another window" in second.stderr
        assert "open in another window" in cli("withdraw", study, "p1", "--yes").output
        take_step(session)
    assert attend(study, "p1").state == "finished"


@pytest.mark.parametrize("harm", [lambda path: path.unlink(), lambda path: path.write_bytes(b"RIFF")])
@pytest.mark.parametrize("participant", ["p1", "p2"])
def test_a_missing_or_changed_sound_stops_a_session_before_it_opens(study, harm, participant):
    journal = attend(study, "p1", steps=1)
    header = journal.header if participant == "p1" else Station(study, name="A").plan("p2", "lab")
    harm(Study.open(study).sound_file(max(header.sounds)))
    result = cli("run", study, "--participant", participant, "--station", "A")
    assert result.exit_code == 2 and "missing or has changed" in result.output
    assert sessions(study) == {"p1": "unfinished"}


def test_someone_elses_damaged_journal_does_not_stop_the_next_session(study):
    attend(study).path.write_text("?\n")
    assert attend(study).header.participant == "A002"
    assert "damaged" in cli("status", study).output
    assert cli("withdraw", study, "A001", "--yes").exit_code == 0
    assert sessions(study) == {"A002": "finished"}


def test_an_old_copy_cannot_replace_a_session_that_went_on(study, other):
    attend(study, "p1", steps=5)
    merge(study, other)
    attend(study, "p1")
    merge(other, study)
    assert sessions(study) == {"p1": "finished"}
    attend(other, "p1")
    merge(other, study)
    with pytest.raises(DeadpanError, match="continued in two places"):
        sessions(study)


def test_a_clash_of_ids_loses_nothing_and_is_reported_until_mended(study, other):
    attend(study, "p1")
    second = attend(other, "P1", "B", steps=9)
    merge(other, study)
    for command in (["status", study], ["analyze", study], ["withdraw", study, "p1", "--yes"]):
        result = cli(*command)
        assert result.exit_code and "Two sessions have the id" in result.output
        assert f"{second.header.session}, started 2" in result.output
    assert "already" in cli("relabel", study, second.header.session, attend(study).header.participant).output
    assert cli("relabel", study, second.header.session, "p2").exit_code == 0
    merge(other, study)
    assert sessions(study) == {"A001": "finished", "p1": "finished", "p2": "unfinished"}


def test_withdrawal_reaches_results_exports_and_later_merges(study, other):
    for slot, participant in enumerate(["zq71", "zq72", "zq73"]):
        sit(study, participant, slot)
    deadpan.analyze(study)
    assert cli("export", study).exit_code == 0
    merge(study, other)
    shutil.copytree(study / "results", other / "results")
    for name, text in {"means.csv": "0.7", "notes.txt": "mine"}.items():
        (study / "export" / name).write_text(text)

    def traces(folder):
        paths = [path for path in folder.rglob("*") if path.suffix != ".withdrawn"]
        return [p for p in paths if "zq71" in p.name or (p.is_file() and b"zq71" in p.read_bytes())]

    assert "Did you mean" in cli("withdraw", study, "zq7", "--yes").output
    assert cli("withdraw", study, "zq71").exit_code == 1 and "zq71" in sessions(study)  # nobody said yes
    shutil.copytree(other / "data", study / "data/backup")
    said = cli("withdraw", study, "ZQ71", "--yes").output
    assert "notes.txt" in said and "means.csv" in said and "as with -o" in said
    assert not traces(study) and not (study / "results").exists()
    assert {path.name for path in (study / "export").iterdir()} == {"notes.txt", "means.csv"}
    merge(other, study)
    merge(study, other)
    for folder in (study, other):
        assert json.loads(cli("status", folder, "--json").output)["withdrawn"] == ["zq71"]
        assert list(sessions(folder)) == ["zq72", "zq73"] and not traces(folder)
    with pytest.raises(DeadpanError, match="has withdrawn"):
        attend(study, "zq71")


def test_a_session_that_goes_on_while_its_withdrawal_is_confirmed_is_erased(study):
    attend(study, "p1", steps=3)
    deadpan.withdraw(study, "p1", confirm=lambda _: attend(study, "p1"))
    assert not list(study.glob("data/*.jsonl"))


def test_withdrawal_spares_reports_without_listeners_and_names_other_folders(study, tmp_path):
    sit(study, "1")
    takes = sorted(study.glob("takes/*/rise_1.mid"))
    takes = [shutil.copy(take, tmp_path / f"{take.parent.name}.mid") for take in takes]
    assert (
        cli("compare", *takes, "--score", study / "scores/rise.musicxml", "-o", study / "results").exit_code
        == 0
    )
    before = sorted(study.glob("results/**/*"))
    deadpan.export(study, output=tmp_path / "paper")
    deadpan.export(study, output=study / "export/again")
    assert deadpan.withdraw(study, "1").kept == [tmp_path / "paper"] and not (study / "export").exists()
    assert before and sorted(study.glob("results/**/*")) == before


def test_withdrawal_lists_what_it_did_not_write_and_deletes_none_of_it(study):
    attend(study, "001")
    own = [study / "results/paper.tex", study / "data/001.copy.txt", attend(study, "001", kind="pilot").path]
    for path in own[:2]:
        write_file(path, "p < .001")
    assert deadpan.withdraw(study, "001").kept == own and all(path.exists() for path in own)
    attend(study, "p2", kind="pilot")
    assert "Add --pilot" in cli("withdraw", study, "p2", "--yes").output


@pytest.mark.parametrize("way", ["replaced", "nested", "damaged"])
def test_a_marker_clears_the_other_laptop_however_it_arrives(study, other, way):
    name, *_ = [attend(study, participant).path.name for participant in ("1", "zq2", "zq3")]
    merge(study, other)
    (deadpan.analyze if way == "replaced" else deadpan.export)(other)
    deadpan.withdraw(study, "1")
    if way == "replaced":
        shutil.rmtree(other / "data")
    elif way == "damaged":
        (other / "data" / name).write_text((other / "data" / name).read_text() + "?\n")
    shutil.copytree(study / "data", other / "data" / ("data" * (way == "nested")), dirs_exist_ok=True)
    found = deadpan.status(other)
    assert (found.withdrawn, found.problems) == (["1"], []) and not list(other.rglob("1.*.jsonl"))
    assert not (other / "export").exists() and not (other / "results").exists()
    deadpan.export(other)
    deadpan.status(other)
    assert (other / "export/trials.csv").exists()


@pytest.mark.parametrize("steps", [9, 999])
def test_a_copy_taken_in_mid_session_cannot_replace_it(study, other, steps):
    with Station(study).start("p1", "lab") as session:
        take_step(session)
        merge(study, other)
        while not session.over and session.index < steps:
            take_step(session)
    merge(other, study)
    assert read_journals(Study.open(study), "real")[0].events == session.journal.events


def test_nor_can_it_when_the_session_is_never_closed(study, other):
    with Station(study).start("p1", "lab") as session:
        take_step(session)
        merge(study, other)
        take_step(session)
        merge(other, study)
        assert read_journals(Study.open(study), "real")[0].position == 2


def test_a_journal_that_cannot_be_renamed_still_takes_its_answers(study, monkeypatch):
    def refuse(*paths):
        raise PermissionError

    monkeypatch.setattr("pathlib.Path.rename", refuse)
    attend(study, "p1")
    assert sessions(study) == {"p1": "finished"}


def test_a_session_that_went_on_under_its_old_id_can_be_relabelled_again(study, other):
    attend(other, "p1", steps=5)
    merge(other, study)
    deadpan.relabel(study, "p1", "p2")
    attend(other, "p1")
    merge(other, study)
    assert deadpan.status(study).problems[0].endswith(" p2")
    deadpan.relabel(study, "p1", "p2")
    merge(other, study)
    assert sessions(study) == {"p2": "finished"}
    deadpan.export(other)
    deadpan.withdraw(study, "p2")
    merge(study, other)
    assert not sessions(other) and not (other / "export").exists()


def test_a_marker_does_not_erase_another_person_with_the_same_id(study, other):
    attend(study, "p1")
    attend(other, "p1")
    cli("withdraw", study, "p1", "--yes")
    merge(other, study)
    assert "one that was withdrawn" in cli("withdraw", study, "p1", "--yes").output
    assert len(Study.open(study).journal_files("real")) == 1


def test_status_counts_groups_failures_and_flags(study):
    edit(study, task={"screening": "huggins", "catch_trials": 1})
    for slot in range(3):
        sit(study, f"s{slot}", slot)
    for participant in ("deaf1", "lazy1"):
        with Station(study).start(participant, "lab") as session:
            while not session.over:
                step = session.step
                if step.type == "trial":
                    session.playing()
                    missed = next(o.value for o in step.options if o.value != step.correct_answer)
                    session.answer(missed if step.catch else "same", 0.05)
                elif step.type == "screening" and participant == "deaf1":
                    session.playing()
                    session.answer("1")
                else:
                    take_step(session)
    result = json.loads(cli("status", study, "--json").output)
    assert result["states"] == {"finished": 4, "screened-out": 1}
    assert result["groups"] == {"musician": 3, "non-musician": 1}
    assert result["screening_failures"] == ["deaf1"]
    assert result["sessions"][-1]["flags"] == ["1 catch missed", "nearly always 'same'", "hasty answers"]


def test_status_imports_nothing_heavy(study):
    sit(study)
    command = [sys.executable, "-X", "importtime", "-m", "deadpan", "status", study]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "1 finished" in result.stdout and "pydantic" in imported
    assert not imported & {"pandas", "scipy", "psychopy", "matplotlib"}


def test_a_launcher_copied_to_another_laptop_does_not_bring_its_station(tmp_path):
    assert "--station" not in write_launcher(tmp_path, "Run session", "run", "CCJ", pinned=False).read_text()


def test_a_data_folder_dropped_inside_another_is_not_passed_over(study, other):
    sit(study, "p1", 0)
    sit(other, "p2", 1)
    sit(other, "p3", 2, "pilot")
    shutil.copytree(study / "data", study / "backup")
    (study / "backup").rename(study / "data/backup")
    assert deadpan.status(study).problems == []
    shutil.copytree(other / "data", study / "data/data")
    (problem,) = deadpan.status(study).problems
    assert "p2" in problem and "subfolder" in problem
    with pytest.raises(deadpan.DeadpanError, match="subfolder"):
        deadpan.load_responses(study)


@pytest.mark.parametrize("right", ["p8", "p9", "p7"])
def test_a_session_relabelled_in_two_ways_is_reported_until_one_id_is_chosen(study, other, right):
    session = sit(study, "p1").journal.header.session
    merge(study, other)
    deadpan.relabel(study, "p1", "p8")
    deadpan.relabel(other, "p1", "p9")
    merge(other, study)
    result = cli("status", study)
    assert result.exit_code == 1 and f"{session} p9" in result.output
    deadpan.relabel(study, session, right)
    merge(other, study)
    merge(study, other)
    assert sessions(study) == sessions(other) == {right: "finished"}


@pytest.mark.parametrize("name", ["P1", "p8", "p9"])
def test_withdrawal_finds_a_session_under_any_id_that_it_has_had(study, other, name):
    sit(study, "p1")
    merge(study, other)
    deadpan.relabel(study, "p1", "p8")
    deadpan.relabel(other, "p1", "p9")
    merge(other, study)
    deadpan.withdraw(study, name)
    assert not list(study.rglob("*.jsonl"))


def test_an_id_that_two_have_had_withdraws_neither(study):
    sit(study, "p1")
    deadpan.relabel(study, "p1", "p8")
    second = sit(study, "p1", 1).journal.header.session
    with pytest.raises(DeadpanError, match=f"{second} .now p1.*now p8"):
        deadpan.withdraw(study, "p1")
    deadpan.withdraw(study, second)
    assert sessions(study) == {"p8": "finished"}


def test_a_relabelled_listener_does_not_slip_out_of_an_exclusion(study, other):
    sit(study, "p1")
    merge(study, other)
    edit(study, analysis={"exclude": {"listeners": {"p1": "knew the pianists"}}})
    deadpan.relabel(study, "p1", "p8")
    merge(other, study)
    sit(study, "p1", kind="pilot")
    with pytest.raises(DeadpanError, match="Name 'p8' instead"):
        deadpan.load_responses(study)
    sit(study, "p1", 1)
    responses = deadpan.load_responses(study)
    assert (
        list(responses.listeners["participant"]) == ["p8"] and "p8 once had the id p1" in responses.notes[0]
    )
