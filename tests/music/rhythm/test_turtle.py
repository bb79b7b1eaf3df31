import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deadpan.core.errors import DeadpanError
from deadpan.music.midi import playable
from deadpan.music.rhythm.categories import BUILT_IN, Categories, Category
from deadpan.music.rhythm.rules import parse_rules
from deadpan.music.rhythm.space import intervals_to_point, read_ratio
from deadpan.music.rhythm.timing import bend, rhythms_to_performance
from deadpan.music.rhythm.turtle import Step, steps_to_rhythms
from deadpan.music.score import Bars, Score, snap

MEANINGS = "F = forward 0.5\nf = move 0.5\n+ = turn 90\n- = turn -90\nx = category 2:1:1"


def walk(axiom, meanings=MEANINGS, seed=0):
    return parse_rules(f"axiom: {axiom}\ngenerations: 0\n{meanings}").run(seed)[1]


def test_the_turtle_moves_turns_and_comes_back_from_the_rim():
    assert [step.position for step in walk("f+F+F--F")] == pytest.approx([0.5 + 0.5j, 0.5j, 0.5 + 0.5j])
    assert [step.position for step in walk("FFFF")] == pytest.approx([0.5, 0.96, 0.46, -0.04])


def test_steps_scale_to_the_ellipse_and_the_position_carries_over():
    wide = Category.from_axes((1, 1, 1), np.zeros(2), 0.1, 0.02, 0)
    tall = Category.from_axes((2, 1, 1), intervals_to_point([2, 1, 1]), 0.08, 0.04, 90)
    rhythms = steps_to_rhythms(walk("F+Fxs", MEANINGS + "\ns = forward 0"), Categories((wide, tall), ""), 1)
    expected = [[0.05, 0], [0.05, 0.01], tall.modal + np.array([0.02, 0.04])]
    assert rhythms[["x", "y"]].to_numpy() == pytest.approx(np.array(expected))
    with pytest.raises(DeadpanError, match="no category 2:1:1"):
        steps_to_rhythms(walk("xF"), Categories((wide,), ""), 1)


@st.composite
def own_category(draw, ratio):
    modal = intervals_to_point([n * draw(st.floats(0.8, 1.2)) for n in ratio])
    unit = Category.from_axes(ratio, modal, 1, draw(st.floats(0.3, 1)), draw(st.floats(0, 360)))
    return Category(ratio, modal, unit.shape * unit.room * draw(st.floats(0.3, 0.9)))


own_sets = st.tuples(*map(own_category, [(1, 1, 1), (2, 1, 1), (1, 3, 2)])).map(lambda c: Categories(c, ""))
words = st.text("FGf+?xyz", min_size=1, max_size=5)


@given(st.just(BUILT_IN) | own_sets, words, words, st.floats(0, 1), st.floats(0.5, 4), st.integers(0, 99))
def test_every_rhythm_stays_in_its_category_and_keeps_its_bar(categories, one, other, step, bar_s, seed):
    text = f"""axiom: FG\ngenerations: 4\nF -> F{one}\nF -> {other}F\nF < G -> GxF{other}
        F = forward {step}\nG = forward 1\nf = move 0.7\n+ = turn 50\n? = turn random
        x = category 2:1:1\ny = category 1:3:2\nz = category 1:1:1"""
    rhythms = steps_to_rhythms(parse_rules(text).run(seed)[1], categories, bar_s)
    onsets = playable(rhythms_to_performance(rhythms, 0)).onset_s
    assert onsets[::3] == pytest.approx(bar_s * np.arange(len(rhythms) + 1), abs=1e-4)
    for name, intervals in zip(rhythms["category"], np.diff(onsets).reshape(-1, 3), strict=True):
        assert intervals.min() > 0
        assert categories[read_ratio(name)].distance(intervals) < 1


def score_of(onsets, bars, length=4):
    onsets, count = snap(np.array(onsets)), len(onsets)
    starts = length * np.arange(bars)
    grid = Bars(np.arange(bars) + 1, starts, starts + length, np.ones(bars))
    durations = np.diff(onsets, append=bars * length)
    return Score(np.arange(count), np.full(count, 60), onsets, durations, np.zeros(count), grid)


@given(st.lists(st.sets(st.integers(1, 23), max_size=10), min_size=1, max_size=4), st.integers(0, 99))
def test_a_bent_score_keeps_its_barlines_and_its_written_rhythms(bars, seed):
    ticks = [np.array([0, *sorted(bar), 24]) for bar in bars]
    score = score_of(np.concatenate([4 * n + bar[:-1] / 6 for n, bar in enumerate(ticks)]), len(bars))
    clock = bend(score, walk("F?" * 5, "F = forward 0.9\n? = turn random", seed), BUILT_IN)
    assert (np.diff(clock.seconds) > 0).all()
    outside = np.array([-20, -0.1, *range(0, 4 * len(bars) + 9, 4)])
    assert clock.to_seconds(outside) == pytest.approx(outside)
    for n, bar in enumerate(ticks):
        played = clock.to_seconds(4 * n + bar / 6)
        for first in range(0, len(bar) - 3, 3):
            written = Category.constructed(tuple(np.diff(bar[first : first + 4])))
            assert 0 < written.distance(np.diff(played[first : first + 4])) < 1


def test_a_bar_of_two_notes_moves_and_a_rhythm_without_a_category_does_not():
    score, steps = score_of([0, 2, 3, 3.5, 4, 4.5, 5], 2, 3), [Step((1, 1, 1), 0.5 + 0j)]
    even = Categories((Category.from_axes((1, 1, 1), np.zeros(2), 0.1, 0.1, 90),), "")
    assert bend(score, steps, even).to_seconds(score.onset_quarters) == pytest.approx(
        [0, 2, 3, 3.425, 4, 4.5, 5]
    )
    upward = bend(score, [Step((1, 1, 1), 0.5j)], even)
    assert upward.to_seconds(2.0) == pytest.approx(2 - 3 * 0.1 / 3**0.5)
    assert bend(score_of([0, 3, 3.5], 1), steps, even).to_seconds(np.array([3, 3.5])).tolist() == [3, 3.5]
