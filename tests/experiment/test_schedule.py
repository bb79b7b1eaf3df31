import itertools
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deadpan.experiment.schedule import STATION_SLOTS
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


@given(st.integers(2, 7), st.integers(0, 30))
def test_counterbalanced_blocks_form_a_balanced_latin_square(excerpts, station):
    plans, rows = scheduler(excerpts=excerpts, task={"counterbalance": True}), excerpts * (1 + excerpts % 2)
    orders = [[b[0].excerpt for b in plans.blocks(station * STATION_SLOTS + n)[1:]] for n in range(rows)]
    places = Counter(place for order in orders for place in enumerate(order))
    neighbours = Counter(pair for order in orders for pair in itertools.pairwise(order))
    assert list(places.values()) == [rows // excerpts] * excerpts**2
    assert list(neighbours.values()) == [rows // excerpts] * (excerpts * (excerpts - 1))


@pytest.mark.parametrize("repetitions", [1, 3])
def test_counterbalancing_uses_performer_pairs_and_takes_equally_often(repetitions):
    plans = scheduler(3, 2, 2, task={"counterbalance": True, "repetitions": repetitions})
    trials = [
        t for n in range(24 // repetitions) for block in plans.blocks(STATION_SLOTS + n)[1:] for t in block
    ]
    used = Counter((t.correct_answer, *(sound.sound for sound in t.sounds)) for t in trials)
    # In each of 6 cells: 3 performers x 2 orders of takes, and 6 ordered pairs x 4 pairs of takes.
    assert Counter((key[0], count) for key, count in used.items()) == {("same", 4): 36, ("different", 1): 144}


@given(st.sampled_from(["abx", "oddity"]), st.integers(2, 4), st.integers(1, 12), st.integers(0, 999))
def test_no_answer_runs_past_the_limit_even_across_blocks(paradigm, limit, repetitions, slot):
    plans = scheduler(excerpts=3, task={"paradigm": paradigm, "max_run": limit, "repetitions": repetitions})
    trials = [trial for block in plans.blocks(slot)[1:] for trial in block]
    assert max(len(list(run)) for _, run in itertools.groupby(t.correct_answer for t in trials)) <= limit
    assert set(Counter((t.excerpt, t.condition, t.correct_answer) for t in trials).values()) == {repetitions}


@given(st.integers(1, 30), st.integers(0, 999))
def test_catch_trials_are_added_and_take_no_trials_place(count, slot):
    trials = [
        t for block in scheduler(excerpts=2, task={"catch_trials": count}).blocks(slot)[1:] for t in block
    ]
    assert [(t.number, t.of) for t in trials] == [(n + 1, 12 + count) for n in range(12 + count)]
    assert len({(t.excerpt, t.condition, t.correct_answer) for t in trials if not t.catch}) == 12
    assert [t.correct_answer in t.text.lower() for t in trials if t.catch] == [True] * count
