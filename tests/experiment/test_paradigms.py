"""One contract for every paradigm."""

from collections import Counter
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deadpan import DeadpanError
from deadpan.analysis.perception.sdt import PROPORTION_CORRECT
from deadpan.experiment.observers import Observer, Population
from deadpan.experiment.paradigms import PARADIGMS
from tests.support.manifests import scheduler


def right_answer(name, trial):
    """Worked out from the sounds alone."""
    who = [sound.performer for sound in trial.sounds]
    if name == "same-different":
        return "same" if who[0] == who[1] else "different"
    if name == "abx":
        return "ab"[who.index(who[2])]
    if name == "oddity":
        return ["first", "second", "third"][[who.count(one) for one in who].index(1)]
    if name == "original":
        return ["first", "second"][["/unaltered/" in sound.sound for sound in trial.sounds].index(True)]
    return None


def trials_of(plans, slots):
    return [trial for slot in slots for block in plans.blocks(slot)[1:] for trial in block]


@pytest.mark.parametrize("name", PARADIGMS)
@given(performers=st.integers(2, 4), takes=st.integers(2, 3), slot=st.integers(0, 99))
def test_the_right_answer_follows_from_the_sounds(name, performers, takes, slot):
    plans = scheduler(performers, takes, 2, task={"paradigm": name})
    trials = trials_of(plans, [slot])
    assert len(set(Counter((t.excerpt, t.condition, t.correct_answer) for t in trials).values())) == 1
    for trial in trials:
        assert trial.correct_answer == right_answer(name, trial)
        assert len({sound.sound for sound in trial.sounds}) == len(plans.paradigm.sound_labels)


@pytest.mark.parametrize("name", PARADIGMS)
def test_first_and_second_playings_never_give_the_answer_away(name):
    plans = scheduler(takes=3, repeats=True, task={"paradigm": name})
    takes = [SimpleNamespace(performer=who, take=str(n), playing=n) for who in "ab" for n in (1, 2, 3)]
    patterns = [
        {
            tuple(take.playing for take in sequence)
            for group in plans.paradigm.candidates(takes, kind)
            for sequence in group
        }
        for kind in plans.paradigm.kinds
    ]
    assert patterns[0] and all(pattern == patterns[0] for pattern in patterns)


def test_oddity_refuses_a_passage_and_its_one_repeat():
    with pytest.raises(DeadpanError, match="rule out one answer"):
        scheduler(takes=2, repeats=True, task={"paradigm": "oddity"})


@pytest.mark.parametrize(
    ("name", "model"), [("abx", "abx_differencing"), ("oddity", "oddity_differencing"), ("original", "2afc")]
)
def test_simulated_listeners_score_as_theory_says(name, model):
    plans = scheduler(task={"paradigm": name})
    people = Population(
        dict.fromkeys(plans.spec.conditions, 1.5), dict.fromkeys(plans.spec.conditions, 0), listener_sd=0
    )
    observer, trials = Observer(people, 0, name), trials_of(plans, range(4)) * 80
    score = sum(observer.judge(trial) == trial.correct_answer for trial in trials) / len(trials)
    assert score == pytest.approx(PROPORTION_CORRECT[model](1.5), abs=0.015)
