"""Things going wrong in the real window."""

import json
import random
import resource
import time

import psutil

from deadpan.experiment.station import Station
from deadpan.study.trials import trial_table
from deadpan.workflows.status import status
from tests.support.lab import begin, brief_study, journal_of, wait_for


def test_escape_and_kills_resume_the_same_schedule_for_the_same_listener(lab, tmp_path):
    study, rng = brief_study(tmp_path, repetitions=3), random.Random(0)
    unbroken, file = Station(study).plan("p1", "lab").plan, (study / "study.toml").read_text()
    first = begin(lab, study)
    lab.deadpan("run", study, "--participant", "P1")
    assert "open in another window" in lab.finish(2)
    lab.program = first
    lab.answer("Trial 1 .*Were", "z")
    lab.answer("Trial 2 .*Listen", "Escape")
    lab.answer("Stop the session", "space", picture="quit")
    lab.answer("Trial 2 .*Were", "m")
    lab.answer("Trial 3 .*Were", "Escape")
    lab.answer("Stop the session", "x")
    assert "p1: unfinished" in lab.finish()

    before = journal_of(study).path.read_bytes()
    lab.deadpan("run", study, "--participant", "p1")  # meant to be p11
    lab.answer("p1 is unfinished.* 2 of 6", "n", picture="resume")
    lab.answer("Participant id", "Escape")
    assert "No session" in lab.finish()
    assert journal_of(study).path.read_bytes() == before

    (study / "study.toml").write_text("[stimuli]\nrate = 44100\n[broken")
    for number, key in zip((3, 4, 5), "zmz", strict=True):
        player = lab.deadpan("run", study, *["--participant", "p1"] * (number != 4)).pid
        lab.answer("p1 is unfinished", "y")
        lab.answer("^You will hear", "space")
        lab.answer(f"Trial {number} .*Were", key)
        lab.see(f"Trial {number + 1}")
        time.sleep(rng.uniform(0, 2))
        (player,) = (child for child in psutil.Process(player).children() if "player" in child.cmdline()[-1])
        lab.program.kill()
        lab.finish(-9)
        wait_for(lambda p=player: not p.is_running() or p.status() == "zombie", "the sound to stop")
    lab.deadpan("run", study, "--participant", "p1")
    lab.answer("p1 is unfinished", "y")
    lab.answer("^You will hear", "space")
    lab.answer("Trial 6 .*Were", "m")
    lab.answer("That was the end", "space")
    lab.finish()

    (study / "study.toml").write_text(file)
    trials = trial_table([journal := journal_of(study)])
    assert journal.header.plan == unbroken
    assert trials["response"].tolist() == ["same", "different"] * 3
    assert trials["interrupted"].tolist() == [False, *[True] * 5]


def test_a_dropout_is_journaled_and_a_dead_device_or_full_disk_pauses(lab, tmp_path):
    study = brief_study(tmp_path, repetitions=2, gap_s=1.5)
    program = psutil.Process(begin(lab, study).pid)
    lab.see("Trial 1 .*Listen . 1")
    (player,) = (child for child in program.children() if "player" in child.cmdline()[-1])
    player.suspend()
    time.sleep(1)
    player.resume()
    lab.answer("Trial 1 .*Were", "z")

    lab.see("Trial 2 .*Listen . 1")
    lab.call("pactl", "unload-module", "module-null-sink")
    lab.answer("The sound has failed", "z", "m", picture="no-sound")
    lab.add_output()
    lab.press("Return")
    lab.see("Trial 2 .*Were")

    lab.call("pactl", "set-sink-mute", "lab", "1")
    lab.press("m")
    lab.see("The sound has failed")
    lab.call("pactl", "set-sink-mute", "lab", "0")
    lab.press("Return")

    lab.see("Trial 3 .*Were")
    room = journal_of(study).path.stat().st_size + 20
    program.rlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
    lab.press("z")
    lab.see("Nothing more can be saved", "disk-full")
    program.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    lab.press("Return")
    lab.answer("Trial 4 .*Were", "m")
    lab.answer("That was the end", "space")
    lab.finish()

    trials = trial_table([journal_of(study)])
    assert trials["response"].tolist() == ["same", "different"] * 2
    assert trials["underruns"][0] > 0 and trials["interrupted"].tolist() == [False, True, True, False]
    assert "the sound failed" in status(study).sessions[0]["flags"]


def test_with_no_screen_or_sound_the_doctor_says_how_to_mend_them(lab):
    lab.env["DISPLAY"] = ""
    lab.call("pactl", "set-sink-mute", "lab", "1")
    lab.deadpan("doctor", "--json")
    checks = {check["name"]: check for check in json.loads(lab.finish(1))["checks"]}
    assert {name: check["ok"] for name, check in checks.items()} == {
        "audio": False,
        "screen": False,
        "disk": True,
    }
    assert "Turn it on" in checks["audio"]["message"] and "own screen" in checks["screen"]["message"]
