from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from tests.support.manifests import scheduler


@given(st.integers(2, 5), st.integers(2, 4), st.integers(1, 6), st.booleans(), st.integers(0, 999))
def test_every_block_crosses_conditions_with_answers(performers, takes, excerpts, repeats, slot):
    training, *blocks = scheduler(performers, takes, excerpts, repeats).blocks(slot)
    assert [trial.excerpt for trial in training] == ["practice"] * 3
    assert {trial.correct_answer for trial in training} == {"same", "different"}
    assert sorted(block[0].excerpt for block in blocks) == [f"e{n}" for n in range(excerpts)]
    for block in blocks:
        assert len({(t.excerpt, t.condition, t.correct_answer) for t in block}) == len(block) == 6
        for trial in block:
            first, second = trial.sounds
            assert (first.performer == second.performer) == (trial.correct_answer == "same")
            assert first.sound != second.sound
            assert first.take != second.take or not repeats
            assert all(s.sound.startswith(f"{trial.excerpt}/{trial.condition}/") for s in trial.sounds)


def test_a_schedule_follows_from_seed_and_slot():
    assert scheduler(seed=1).blocks(3) == scheduler(seed=1).blocks(3)
    assert scheduler(seed=1).blocks(3) != scheduler(seed=1).blocks(4)
    assert scheduler(seed=1).blocks(3) != scheduler(seed=2).blocks(3)


def test_takes_and_performer_order_are_drawn_evenly():
    plans = scheduler()
    trials = [trial for slot in range(80) for block in plans.blocks(slot)[1:] for trial in block]
    firsts = Counter((t.correct_answer, t.sounds[0].performer, t.sounds[0].take) for t in trials)
    assert len(firsts) == 16
    assert all(110 < count < 190 for count in firsts.values())


def test_one_take_twice_is_an_option():
    trials = scheduler(takes=1, task={"same_pairs": "one-take"}).blocks(0)[1]
    assert all((t.sounds[0] == t.sounds[1]) == (t.correct_answer == "same") for t in trials)
