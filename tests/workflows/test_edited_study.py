"""Who is analysed, and what is shared, when people drop out or the study file changes between sessions."""

import re

import pandas as pd
import pytest

import deadpan
from deadpan import DeadpanError
from deadpan.analysis.perception.exclusions import exclude
from deadpan.analysis.perception.roc import roc
from deadpan.experiment.station import Station
from deadpan.study.analysis_spec import ExcludeSpec
from deadpan.workflows.fit_table import fit_table
from tests.support.crashes import take_step
from tests.support.studies import edit, sit, start_session


def form(**item):
    return {"forms": {"own": {"items": [{"name": "years", "text": "Years?"} | item]}}}


def shared(study):
    return "".join(path.read_text() for path in (study / "export/bids").rglob("*") if path.is_file())


def test_a_named_listener_is_excluded_without_the_reason_being_shared(study):
    for _ in range(3):
        with Station(study, name="A").start(None, "lab") as session:
            while not session.over:
                take_step(session)
    edit(study, analysis={"exclude": {"listeners": {session.journal.path.stem: "why"}}})
    with pytest.raises(DeadpanError, match="there is no 'A003"):
        deadpan.load_responses(study)
    edit(study, analysis={"exclude": {"listeners": {"A002": "wears a hearing aid"}}})
    assert set(deadpan.load_responses(study).trials["participant"]) == {"A001", "A003"}
    deadpan.export(study)
    assert "hearing aid" in (study / "export/listeners.csv").read_text()
    assert "hearing aid" not in shared(study) and "named by the experimenter (1)" in shared(study)
    deadpan.withdraw(study, "A002")
    assert len(deadpan.load_responses(study).listeners) == 2


def test_the_methods_count_only_those_who_consented_and_name_the_screening(study):
    edit(study, task={"screening": "huggins"})
    sit(study, "p1")
    start_session(study, "no1", 1).answer("decline")
    start_session(study, "gone1", 2)
    deaf, leaver = start_session(study, "deaf1", 3), sit(study, "half1", 4)
    while not deaf.over:
        if deaf.step.type == "screening":
            deaf.playing()
            deaf.answer(next(o.value for o in deaf.step.options if o.value != deaf.step.correct_answer))
        else:
            take_step(deaf)
    leaver.journal.path.write_text("".join(leaver.journal.path.read_text().splitlines(True)[:-2]))
    notes = deadpan.export(study).notes
    assert "Sessions left out, as they ended without consent: 2." in notes
    assert "Of these, 1 did not finish. We excluded 1 more: failed the screening (1)." in shared(study)
    assert set(pd.read_csv(study / "export/listeners.csv")["participant"]) == {"p1", "half1", "deaf1"}


@pytest.mark.parametrize("change", [{"same_pairs": "one-take"}, {"confidence": 7}, {"time_limit_s": 9.0}])
def test_sessions_with_different_tasks_are_pooled_only_on_request(study, change):
    for slot, task in enumerate([{"confidence": 3}] * 2 + [{"confidence": 3} | change]):
        edit(study, task=task)
        sit(study, f"p{slot}", slot)
    assert ["another task than most" in row["flags"] for row in deadpan.status(study).sessions] == [0, 0, 1]
    ((key, value),) = change.items()
    with pytest.raises(DeadpanError, match=f"sessions: 1; {key} {value}") as refusal:
        deadpan.load_responses(study)
    name = re.search(r"(\S+) \(sessions: 2", str(refusal.value))[1]
    assert set(deadpan.load_responses(study, builds=[name]).trials["participant"]) == {"p0", "p1"}
    pooled = deadpan.load_responses(study, builds=["all"])
    assert len(pooled.listeners) == 3 and "different tasks are pooled" in pooled.notes[0]


def test_a_form_scored_in_two_ways_has_no_score(study):
    for slot, item in enumerate([{}, {"text": "Reworded?"}, {"reverse": True}]):
        task = form(type="scale", **item)
        task["forms"]["own"]["score"] = "sum"
        edit(study, task=task)
        sit(study, f"p{slot}", slot)
        assert ("own_score" in deadpan.load_responses(study).listeners) == (slot < 2)


@pytest.mark.parametrize("later", [{"type": "number"}, {"type": "choice", "choices": ["few", "many"]}])
def test_what_was_once_free_text_is_never_shared(study, later):
    for slot, item in enumerate([{"type": "text"}, later]):
        edit(study, task=form(**item))
        sit(study, f"p{slot}", slot)
    assert "The item years offered different answers in different sessions." in deadpan.export(study).notes
    assert "years" not in pd.read_csv(study / "export/bids/participants.tsv", sep="\t")


def test_no_item_can_take_the_name_of_one_of_the_tables_columns(study):
    edit(study, task={"questionnaire": False})
    sit(study)
    responses = deadpan.load_responses(study)
    for name in {*responses.every_trial, *responses.every_listener}:
        edit(study, task=form(name=name, type="text"))
        with pytest.raises(DeadpanError, match="own columns"):
            deadpan.status(study)


def test_another_paradigm_is_neither_pooled_nor_dropped_unasked(study):
    sit(study, "p0")
    edit(study, task={"paradigm": "abx"}, analysis={"margin": 0.5})
    sit(study, "p1", 1)
    for builds in ([], ["all"], [deadpan.status(study).sessions[0]["build"]]):
        with pytest.raises(DeadpanError, match="paradigm same-different") as refusal:
            deadpan.load_responses(study, builds=builds)
    abx = re.search(r"(\S+) \(sessions: 1; paradigm abx", str(refusal.value))[1]
    assert "makes no use of analysis.margin" in deadpan.load_responses(study, builds=[abx]).notes[-1]
    table = fit_table([study], ["signal"], builds=[abx])
    assert (table["signal"] == 0.5).equals(table["correct_answer"] == "b")


def test_a_choice_called_na_is_an_answer(study):
    edit(study, task=form(type="choice", choices=["NA", "N/A"]))
    sit(study)
    assert fit_table([study], ["years"])["years"].notna().all()


@pytest.mark.parametrize("groups", [["unknown"] * 3, ["musician", "musician", "neither"]])
def test_one_group_is_not_balanced_against_those_in_none(groups):
    people = pd.DataFrame({"participant": list("abc"), "group": groups})
    found = exclude(people.assign(response="same"), people, ExcludeSpec(balance_groups=True), 0)
    assert (found.listeners["excluded"] == "").all() and "not two groups" in found.notes[0]


def test_a_studys_own_ratings_always_run_from_unsure_to_sure():
    said = ["same"] * 4 + ["different"] * 4
    truth = ["different", "same", "same", "same", "same", "different", "different", "different"]
    trials = pd.DataFrame({"response": said, "correct_answer": truth, "confidence": [1, 2, 2, 2, 3, 4, 4, 4]})
    found = roc(trials.assign(participant="p", condition="c", front_end="lab"), "different")
    assert found.areas["pooled_area"][0] == 15 / 16
