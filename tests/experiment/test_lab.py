import os
import time
from pathlib import Path

import numpy as np

import deadpan
from deadpan.music.audio import read_audio
from deadpan.study.journal import read_journal
from deadpan.study.steps import Question, Trial
from deadpan.study.trials import trial_table
from tests.support.lab import RATE, headless_lab, locate, wait_for
from tests.support.studies import edit


def test_a_whole_session_in_the_real_window(study):
    edit(study, conditions={"unaltered": []}, task={"gap_s": 0.3, "training_trials": 1})
    deadpan.build(study)
    path, typed = study / "data" / "p1.jsonl", iter(["31", "1", "0,5", "0"])
    with headless_lab() as lab:
        program = lab.deadpan("run", study, "--participant", "p1")
        wait_for(path.exists, "the session to start")
        plan, given = read_journal(path).header.plan, []

        def settled(index, name):
            time.sleep(0.7)
            if folder := os.environ.get("DEADPAN_SCREENSHOTS"):
                lab.screenshot().save(Path(folder, f"{index:02}-{name}.png"))

        for index, step in enumerate(plan[:-1]):
            if isinstance(step, Trial):
                wait_for(lambda: read_journal(path).events[-1].event == "played", "the sounds")
                option = step.options[index % 2]
                settled(index, "playing")
                lab.press(step.options[1 - index % 2].key)  # too early to count
                time.sleep(step.duration_s)
                keys, value = ["x", option.key], option.value
            elif isinstance(step, Question) and not step.options:
                text = next(typed)
                settled(index, "empty")
                lab.press("9", "9", "9", "Return", "7", "BackSpace")  # refused, then corrected
                keys, value = [*("comma" if c == "," else c for c in text), "Return"], text.replace(",", ".")
            else:
                keys, value = [step.options[0].key], step.options[0].value
            settled(index, step.type)
            assert len(read_journal(path).answers) == index
            lab.press(*keys)
            given.append(value)
            wait_for(lambda: len(read_journal(path).answers) == len(given), f"answer {index}")
        settled(len(plan), "end")
        lab.press("space")
        assert program.wait(30) == 0
        recording = lab.recording()

    journal = read_journal(path)
    assert {step.type for step in plan} == {"page", "trial", "feedback", "question"}
    assert [event.value for event in journal.answers.values()] == given
    assert journal.state == "finished"
    assert set(trial_table([journal])["group"]) == {"non-musician"}
    end = 0
    for trial in (step for step in plan if isinstance(step, Trial)):
        first, second = (read_audio(study / "build" / "stimuli" / f"{s.sound}.wav")[0] for s in trial.sounds)
        gap = locate(recording, first, end) + len(first)
        start = locate(recording, second, gap)
        assert start - gap == 0.3 * RATE
        assert not np.any(recording[gap:start])
        end = start + len(second)
