from collections import Counter

import pytest

from deadpan import DeadpanError
from deadpan.experiment.questionnaire import classify
from deadpan.experiment.session import InvalidAnswer, Session
from deadpan.experiment.writer import create_journal
from deadpan.study.journal import read_journal
from deadpan.study.steps import Trial
from deadpan.study.trials import trial_table
from tests.support.studies import edit, sit, start_session


def to_first_trial(session):
    while not isinstance(session.step, Trial):
        session.answer(session.step.options[0].value)
    return session.step


def test_steps_come_in_the_order_of_the_thesis(study):
    plan = start_session(study).journal.header.plan
    kinds = [getattr(step, "role", step.type) for step in plan]
    training = ["consent", "instructions", *["trial", "feedback"] * 3, "instructions"]
    assert kinds == [*training, *["trial"] * 6, "break", *["trial"] * 6, *["question"] * 6, "end"]


@pytest.mark.parametrize("right", [True, False])
def test_an_answer_is_on_disk_before_its_feedback(study, right):
    session = start_session(study)
    trial = to_first_trial(session)
    session.playing()
    answer = next(o.value for o in trial.options if (o.value == trial.correct_answer) == right)
    session.answer(answer, 0.5)
    row = trial_table([read_journal(session.journal.path)]).iloc[0]
    assert (row.response, row.correct, row.rt_s) == (answer, right, 0.5)
    assert session.step.text.startswith("Right" if right else "Not this time")


def test_resuming_keeps_the_plan_and_marks_the_trial_heard_twice(study):
    session = start_session(study)
    trial = to_first_trial(session)
    session.playing()
    with session.journal.path.open("ab") as file:
        file.write(b'{"event": "ans')
    edit(study, seed=99)
    resumed = Session.resume(session.journal.path)
    assert resumed.step == trial
    resumed.playing()
    resumed.answer("same")
    assert trial_table([read_journal(session.journal.path)])["interrupted"].tolist() == [True]


def test_declining_ends_the_session(study):
    session = start_session(study)
    session.answer("decline")
    assert session.over and "not to take part" in session.step.text
    assert read_journal(session.journal.path).state == "declined"


def test_a_finished_session_is_never_reopened(study):
    journal = sit(study).journal
    path, before = journal.path, journal.path.read_bytes()
    for reopen in (lambda: Session.resume(path), lambda: create_journal(path, journal.header)):
        with pytest.raises(DeadpanError, match="already"):
            reopen()
    assert path.read_bytes() == before


def test_an_invalid_answer_is_not_journaled(study):
    session = start_session(study)
    with pytest.raises(InvalidAnswer):
        session.answer("perhaps")
    assert Counter(event.event for event in read_journal(session.journal.path).events) == {}


@pytest.mark.parametrize(
    ("lessons", "practice", "professional", "active", "group"),
    [
        (10, 5, 0, "no", "musician"),
        (10, 2, 2, "yes", "musician"),
        (10, 2, 2, "no", "neither"),
        (10, 2, 1.5, "yes", "neither"),
        (1.5, 0, 0, "no", "non-musician"),
        (2, 0, 0, "no", "neither"),
    ],
)
def test_groups(lessons, practice, professional, active, group):
    years = {"lessons_years": lessons, "practice_years": practice, "professional_years": professional}
    assert classify({name: str(value) for name, value in years.items()} | {"active": active}) == group
