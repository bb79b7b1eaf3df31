"""Sessions in the real window, driven by real keys and clicks, with the sound card's output recorded."""

import json
import re
import time

import numpy as np
import pytest

from deadpan.experiment.paradigms import PARADIGMS
from deadpan.experiment.sounds import step_audio
from deadpan.music.audio import read_audio
from deadpan.study.folder import Study
from deadpan.study.steps import Screening, Trial
from deadpan.study.trials import listener_table, trial_table
from tests.support.lab import RATE, begin, brief_study, journal_of, locate, wait_for
from tests.support.studies import edit


def unbroken(journal, kind):
    """A busy machine can break a sound up. The journal must then say so."""
    broken = {event.step for event in journal.events if event.event == "underrun"}
    steps = [step for n, step in enumerate(journal.header.plan) if isinstance(step, kind) and n not in broken]
    assert steps
    return steps


@pytest.mark.parametrize("paradigm", PARADIGMS)
def test_each_paradigm_plays_its_sounds_sample_for_sample(paradigm, lab, tmp_path):
    study = brief_study(tmp_path, paradigm=paradigm, replays=5)
    begin(lab, study)
    given = []
    for trial in (step for step in journal_of(study).header.plan if isinstance(step, Trial)):
        if trial.number == 1:
            for label in trial.labels:
                lab.see(f"Listen . {label}$", f"{paradigm}-playing")
        option = trial.options[-trial.number]
        lab.see(question := f"{trial.heading} . {re.escape(trial.text)}", paradigm)
        while journal_of(study).events[-1].event == "underrun":  # a busy machine can break a sound up
            lab.press("r")
            lab.see("Listen")
            lab.see(question)
        lab.press(option.key)
        given.append(option.value)
    lab.answer("That was the end", "space")
    assert "p1: finished" in lab.finish()

    journal, recording, end = journal_of(study), lab.recording(), 0
    assert trial_table([journal])["response"].tolist() == given
    for trial in (step for step in journal.header.plan if isinstance(step, Trial)):
        sounds = [read_audio(study / "build" / "stimuli" / f"{s.sound}.wav")[0] for s in trial.sounds]
        gap = np.zeros((RATE // 5, 2))
        expected = np.concatenate([part for sound in sounds for part in (sound, gap)][:-1])
        end = locate(recording, expected, end) + len(expected)


def test_early_held_quick_and_wrong_keys_on_three_layouts(lab, tmp_path):
    study = brief_study(tmp_path, repetitions=3, confidence=3)
    begin(lab, study)

    def is_unanswered(pattern):
        lab.see(pattern)
        time.sleep(0.8)  # past the delay before a held key repeats
        assert re.search(pattern, lab.title())

    def rate(number, *keys):
        lab.answer(f"Trial {number} .*How sure", *keys, picture="confidence")

    lab.answer("Trial 1 .*Listen", "z")  # early
    lab.see("Trial 1 .*Were")
    lab.press("x", "1", "space", "Return", "y", "Shift_L")  # wrong
    is_unanswered("Trial 1 .*Were")
    lab.press("m", "z")  # down and up in no time; the second is too late for this trial
    rate(1, "1")

    lab.see("Trial 2 .*Listen")
    lab.call("xdotool", "keydown", "z")  # held from before the question
    is_unanswered("Trial 2 .*Were")
    lab.call("xdotool", "keyup", "z")
    lab.press("Caps_Lock", "58", "Caps_Lock")  # numbers are places on the keyboard: this is M's
    rate(2, "2")

    lab.see("Trial 3 .*Were")
    lab.click(330, 660, times=2)  # its second half would land on a rating
    is_unanswered("Trial 3 .*How sure")
    lab.click(800, 660)

    lab.see("Trial 4 .*Listen")
    lab.layout("fr")
    lab.answer("Trial 4 .*Were", "52", "58")  # the places of Z and M in the US are W and a comma here
    is_unanswered("Trial 4 .*Were")
    lab.press("25")
    rate(4, "11")  # é, which is 2 with Shift

    lab.see("Trial 5 .*Listen")
    lab.layout("ru")
    lab.answer("Trial 5 .*Were", "58")
    rate(5, "10")
    lab.answer("Trial 6 .*Were", "52")
    rate(6, "12")
    lab.answer("That was the end", "space")
    lab.finish()

    trials = trial_table([journal_of(study)])
    assert trials["response"].tolist() == ["different", "different", "same", "same", "different", "same"]
    assert trials["confidence"].tolist() == [1, 2, 3, 2, 1, 3]
    assert (trials["rt_s"][[0, 1, 3]] > 0.8).all() and not trials["interrupted"].any()


def test_a_translated_pilot_with_screening_replays_a_time_limit_and_forms(lab, tmp_path):
    items = [
        {"name": "hours", "type": "number", "text": "أجب: كم ساعة تستمع إلى الموسيقى (MP3)؟", "maximum": 24},
        {"name": "joy", "type": "scale", "text": "आपको संगीत कितना पसंद है?", "ends": ["कम", "बहुत"]},
        {
            "name": "style",
            "type": "choice",
            "text": "好きな音楽は？",
            "choices": [f"ジャンル {n}" for n in range(7)],
        },
        {"name": "remark", "type": "text", "text": "Замечания?", "optional": True},
    ]
    forms = {"own": {"score": "sum", "items": items}}
    study = brief_study(
        tmp_path, screening="antiphase", replays=1, time_limit_s=6, catch_trials=1, forms=forms
    )
    edit(study, texts={"question": "Один пианист?", "answers": {"same": "Один", "different": "שניים"}})
    lab.deadpan("run", study, "--pilot", "--station", "a", "--json")
    lab.answer("Participant id", *"anna", "Return", *["BackSpace"] * 4, *"p7", "Return")
    lab.answer("Do you agree", "y")
    lab.answer("a check of the headphones", "space")
    plan = journal_of(study, "p7", "pilot").header.plan
    for step in (step for step in plan if isinstance(step, Screening)):
        lab.answer(f"{step.heading} . Which tone", step.correct_answer, picture="screening")
    lab.answer("You have 6 seconds", "space", picture="instructions")
    replayed = False
    for trial in (step for step in plan if isinstance(step, Trial)):
        if trial.catch:
            key = next(option.key for option in trial.options if option.value == trial.correct_answer)
            lab.answer("attention check", key, picture="catch")
        elif not replayed:  # the other one is left to time out
            lab.answer(f"{trial.heading} . Один", "r", picture="replay")
            lab.see("Listen")
            lab.answer("Один", "r", "z")
            replayed = True
    lab.answer("Question 1", *"25", "Return", "BackSpace", "comma", "5", "Return", picture="number")
    lab.answer("Question 2", "6", picture="scale")
    lab.answer("Question 3", "7", picture="choice")
    lab.see("Question 4", "text")
    lab.layout("ru")
    lab.press("Shift_L+46", "41", "space", "10", "10", "Return")
    lab.answer("That was the end", "space")
    assert json.loads(lab.finish())["state"] == "finished"

    journal, recording = journal_of(study, "p7", "pilot"), lab.recording()
    assert journal_of(study, "p7") is None
    assert not any(b"anna" in path.read_bytes() for path in (study / "data").rglob("*.jsonl"))
    listener = listener_table([journal]).iloc[0]
    assert journal.form == {"hours": "2.5", "joy": "6", "style": "ジャンル 6", "remark": "Да 11"}
    assert (listener.screening_passed, listener.catch_accuracy, listener.own_score) == (True, 1, 8.5)
    trials = trial_table([journal]).query("not catch")
    assert trials[["replays", "timed_out", "interrupted"]].values.tolist() == [[1, 0, 0], [0, 1, 0]]
    for step in unbroken(journal, Screening):
        locate(recording, step_audio(Study.open(study), step, RATE))


def test_a_new_technician_checks_calibrates_and_double_clicks(lab, tmp_path):
    study = brief_study(tmp_path / "a study's folder")
    edit(study, lab={"level_db_spl": 60})
    lab.deadpan("doctor", study, "--station", "A")
    lab.answer("Press Z", "z")
    lab.answer("Press M", "m")
    lab.answer("Put the headphones on", "space")
    for number in (1, 2):
        lab.see(f"Where was noise {number}", "doctor")
        recording = lab.recording()
        left, right = recording[recording.any(axis=1)][-RATE // 2 :].any(axis=0)
        assert left != right
        lab.press("1" if left else "3")
    report = lab.finish(1)
    assert re.findall(r"FAILED +(\S+)", report) == ["level"] and "deadpan calibrate" in report
    assert len(re.findall("^ok", report, re.MULTILINE)) == 8

    def level_db(audio):  # of a meter that reads 100 dB at full scale
        return 100 + 10 * np.log10(np.mean(np.square(audio, dtype=float)))

    lab.launch(study / "Calibrate A.sh")
    lab.answer("sound level meter", "space")
    lab.see("What does the meter read", "calibrate")
    start = len(lab.recording()) + RATE // 2
    wait_for(lambda: len(lab.recording()) > start + 2 * RATE, "two seconds of noise")
    noise = lab.recording()[start:]
    lab.press(*(c.replace(".", "period") for c in f"{level_db(noise[noise.any(axis=1)]):.1f}"), "Return")
    assert "will play at 60 dB SPL" in lab.finish()

    lab.launch(study / "Run session A.sh")
    lab.answer("Participant id", "Return", picture="id")
    lab.answer("Do you agree", "y", picture="consent")
    start = len(lab.recording())
    lab.answer("^You will hear", "space")
    lab.answer("Trial 1 .*Were", "z")
    lab.answer("Trial 2 .*Were", "z")
    lab.answer("That was the end", "space")
    assert "A001: finished" in lab.finish()
    journal, recording = journal_of(study, "A001"), lab.recording()[start:]
    stimuli = {path.stem: read_audio(path)[0] for path in (study / "build" / "stimuli").glob("*.wav")}
    sound = stimuli[unbroken(journal, Trial)[0].sounds[0].sound]
    gain = np.float32(10 ** (journal.header.level.gain_db / 20))
    locate(recording, sound * gain)
    assert level_db(np.concatenate(list(stimuli.values())) * gain) == pytest.approx(60, abs=0.3)
    assert listener_table([journal])["level_db_spl"].tolist() == [60]

    lab.call("pactl", "set-sink-volume", "lab", "50%")
    lab.deadpan("run", study, "--participant", "A002", "--station", "A")
    assert "calibrate again" in lab.finish(2)
    assert journal_of(study, "A002") is None
