"""Screening, forms, ratings, replays, time limits, catch trials, translation and level."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import deadpan
from deadpan import DeadpanError
from deadpan.experiment.forms import InvalidAnswer, questions, read_entry
from deadpan.experiment.level import meet, reference_noise
from deadpan.experiment.paradigms import PARADIGMS
from deadpan.experiment.screening import screening_sounds, screening_steps
from deadpan.experiment.session import Session
from deadpan.study.data_folder import read_journals
from deadpan.study.folder import Study
from deadpan.study.form_spec import FormSpec
from deadpan.study.journal import Calibration, read_journal
from deadpan.study.session_spec import TaskSpec
from deadpan.study.texts_spec import LABELS, TextsSpec
from deadpan.study.trials import listener_table, trial_table
from tests.support.crashes import take_step
from tests.support.studies import cli, edit, start_session

ITEMS = [
    {"name": "often", "type": "scale", "text": "?", "minimum": 0, "maximum": 10},
    {"name": "rarely", "type": "scale", "text": "?", "reverse": True, "optional": True},
    {"name": "plays", "type": "choice", "text": "?", "choices": {"n": "Non", "o": "Oui"}, "points": [0, 5]},
    {"name": "concerts", "type": "number", "text": "?", "whole": True, "maximum": 50, "scored": False},
    {"name": "remark", "type": "text", "text": "?", "maximum": 5},
]


def skip_to(session, kind):
    while session.step.type != kind:
        take_step(session)
    return session.step


def sounds_of(test):
    for step in screening_steps(test, TaskSpec(), TextsSpec(), np.random.default_rng(0)):
        sounds = screening_sounds(step, 48000)
        assert [sound.shape for sound in sounds] == [(48000, 2)] * 3
        yield sounds.pop(int(step.correct_answer) - 1), sounds


def test_huggins_pitch_is_a_band_at_600_hz_inverted_in_one_ear():
    for target, others in sounds_of("huggins"):
        left, right = np.fft.rfft(target, axis=0).T
        agreement = (left * right.conj()).real / np.abs(left * right)
        assert np.median(agreement[566:635]) < -0.95
        assert min(np.median(agreement[540:562]), np.median(agreement[639:660])) > 0.95
        assert target.std(axis=0) == pytest.approx(others[0].std(), rel=0.01)
        assert all(np.allclose(*sound.T) for sound in others)


def test_antiphase_target_is_6_db_down_but_not_the_quietest_over_loudspeakers():
    for target, others in sounds_of("antiphase"):
        assert np.abs(np.fft.rfft(target[:, 0])).argmax() == 200
        assert [20 * np.log10(target.std() / sound.std()) for sound in others] == pytest.approx([-6, -6])
        assert sorted(bool(sound.sum(axis=1).any()) for sound in others) == [False, True]


@pytest.mark.parametrize("failure", ["stop", "continue"])
@pytest.mark.parametrize(
    ("test", "right", "passed"),
    [("huggins", 6, True), ("huggins", 5, False), ("antiphase", 5, True), ("antiphase", 4, False)],
)
def test_pass_marks(study, test, right, passed, failure):
    edit(study, task={"screening": test, "screening_failure": failure})
    session = start_session(study)
    skip_to(session, "screening")
    for number in range(6):
        session.playing()
        session.answer(str((int(session.step.correct_answer) - (number < right)) % 3 + 1))
    journal = read_journal(session.journal.path)
    assert listener_table([journal])["screening_passed"].tolist() == [passed]
    assert journal.state == ("unfinished" if passed or failure == "continue" else "screened-out")
    assert trial_table([journal]).empty


def test_replays_are_counted_across_a_restart_and_a_pause_needs_a_new_hearing(study):
    edit(study, task={"replays": 2})
    session = start_session(study)
    skip_to(session, "trial")
    session.playing()
    session.playing(replay=True)
    session = Session.resume(session.journal.path)
    session.playing()
    session.playing(replay=True)
    with pytest.raises(InvalidAnswer):
        session.playing(replay=True)
    session.pause("audio")
    with pytest.raises(RuntimeError):
        session.answer("same")
    session.playing()
    session.underruns(3)
    session.answer("same")
    row = trial_table([session.journal]).iloc[0]
    assert (row.replays, row.interrupted, row.underruns) == (2, True, 3)


def test_a_late_answer_is_a_time_out_and_is_not_rated(study):
    edit(study, task={"time_limit_s": 2, "confidence": 4})
    session = start_session(study)
    skip_to(session, "trial")
    session.playing()
    session.answer("same", 2.01)
    assert Session(read_journal(session.journal.path)).step.text.startswith("Too slow")
    trials = trial_table([session.journal])
    assert trials["timed_out"].all() and trials[["response", "correct", "rt_s", "confidence"]].isna().all(
        axis=None
    )


@pytest.mark.parametrize(
    ("score", "rarely", "expected"),
    [("sum", "2", 21), ("mean", "2", 7), ("sum", "", None), ("mean", "", 7.5)],
)
def test_form_scores(study, score, rarely, expected):
    edit(study, task={"forms": {"music": {"when": "before", "score": score, "items": ITEMS}}})
    session = start_session(study)
    skip_to(session, "question")
    for answer in ("10", rarely, "o", "12", " =1+1 "):
        session.answer(answer)
    row = listener_table([read_journal(session.journal.path)]).iloc[0]
    assert (row.music_score, row.plays, row.concerts, row.remark) == (expected, "o", "12", "=1+1")


def test_typed_answers():
    *_, number, text = questions("f", FormSpec(items=ITEMS), TextsSpec())
    assert [read_entry(number, typed) for typed in (" 7 ", "7,0", "٧", "７")] == ["7"] * 4
    for question, typed in [
        *((number, bad) for bad in ("", "51", "-1", "1.5", "nan", "x")),
        (text, " "),
        (text, "x" * 6),
    ]:
        with pytest.raises(InvalidAnswer, match="Please type"):
            read_entry(question, typed)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"name": "age"}, "named 'age'"),
        ({"name": "group"}, "own columns"),
        ({"name": "Surname"}, "identify the listener"),
        ({"maximum": 100}, "Use a number item"),
        ({"choices": ["a", "b"]}, "takes no choices"),
        ({"type": "text"}, "nothing to score"),
        ({"type": "number", "whole": True, "maximum": 0.5}, "whole numbers"),
    ],
)
def test_a_faulty_form_is_explained(study, change, message):
    item = {"name": "liking", "type": "scale", "text": "?"} | change
    edit(study, task={"forms": {"own": {"score": "sum", "items": [item]}}})
    assert message in cli("check", study).output


def test_no_english_is_left_once_every_text_is_translated(study):
    texts = dict.fromkeys(TextsSpec.model_fields, "文") | {
        "labels": dict.fromkeys(LABELS, "文"),
        "answers": {"same": "同", "different": "異"},
        "sounds": ["一", "二"],
    }
    task = {"screening": ["huggins", "antiphase"], "confidence": 3, "catch_trials": 1, "time_limit_s": 9}
    edit(study, texts=texts, task=task | {"forms": {"own": {"items": ITEMS[:2]}}})
    session = start_session(study)
    shown = list(session.texts.values())
    while not session.over:
        step = session.step
        shown += [step.heading, step.text, getattr(step, "hint", ""), *getattr(step, "labels", [])]
        shown += [option.label for option in step.options]
        take_step(session)
    assert not re.findall("[a-z]+", " ".join(shown))


@pytest.mark.parametrize("paradigm", PARADIGMS)
def test_simulated_listeners_get_through_every_kind_of_step(study, paradigm):
    task = {
        "screening": ["huggins", "antiphase"],
        "confidence": 5,
        "catch_trials": 3,
        "replays": 2,
        "time_limit_s": 2,
    }
    forms = {"own": {"intro": "Now you.", "score": "mean", "items": ITEMS}}
    edit(study, task=task | {"paradigm": paradigm, "repetitions": 4, "forms": forms})
    trials = deadpan.simulate(study, 12, dprime=2)
    listeners = listener_table(read_journals(Study.open(study), "simulated"))
    assert (listeners["state"] == "finished").all() and listeners["screening_passed"].all()
    assert listeners["catch_accuracy"].mean() > 0.8 and listeners["own_score"].notna().all()
    assert trials["catch"].sum() == 36 and trials["timed_out"].any() and trials["replays"].any()
    if paradigm != "similarity":
        sure = trials.groupby("correct")["confidence"].mean()
        assert sure[True] > sure[False] + 0.7


def level(wanted, reading, crest=20):
    calibration = Calibration(reading_db_spl=reading, noise_dbfs=-26, output="", time="")
    return meet(wanted, calibration, mean_dbfs=-30, loudest_dbfs=-26, peak_dbfs=-30 + crest)


@given(st.integers(40, 75), st.integers(75, 110))
def test_the_gain_meets_the_level(wanted, reading):
    full_scale = reading + 26
    assert full_scale - 30 + level(wanted, reading).gain_db == pytest.approx(wanted)


def test_clipping_and_unsafe_levels_are_refused_with_a_remedy_that_works(study):
    with pytest.raises(DeadpanError, match=r"would clip.* reads 65 dB"):
        level(70, 55)
    with pytest.raises(DeadpanError, match=r"unsafe.* to 81 or less"):
        level(83, 100)
    with pytest.raises(DeadpanError, match=r"unsafe.* to 80 or less"):
        level(81, 100, crest=30)
    assert level(70, 65) and level(81, 100)
    edit(study, lab={"level_db_spl": 90})
    assert "85" in cli("calibrate", study).output
    edit(study, lab={"level_db_spl": 60})
    assert "not calibrated" in cli("run", study, "--participant", "p1").output


def test_the_reference_noise_has_its_stated_level():
    noise = reference_noise(44100, 5)
    assert 20 * np.log10(noise.std()) == pytest.approx(-26, abs=0.1) and np.abs(noise).max() < 0.5


def test_a_restart_shows_the_instructions_for_the_sounds_still_to_come(study):
    edit(study, task={"screening": ["huggins", "antiphase"], "confidence": 3})
    session, shown = start_session(study), {}
    while not session.over:
        step = session.step
        shown.setdefault(getattr(step, "test", getattr(step, "role", step.type)), session.instructions)
        take_step(session)
    assert "three noises" in shown["huggins"].text and "three tones" in shown["antiphase"].text
    for name in ("trial", "confidence", "feedback", "break"):
        assert shown[name].text.startswith("You will hear two")
    assert shown["consent"] is shown["instructions"] is shown["question"] is None
