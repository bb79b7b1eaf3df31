from dataclasses import replace

import numpy as np
import pytest

from deadpan import DeadpanError
from deadpan.music.rhythm.categories import BUILT_IN
from deadpan.music.timemap import TimeMap
from deadpan.stimuli.manipulations.rhythm import generated_timing
from tests.stimuli.test_manipulations import case


def test_nothing_of_the_performers_timing_is_left_and_each_take_has_its_own_walk():
    take, context = case(0)
    clock = TimeMap.of(generated_timing(take, context))
    assert clock.to_seconds(np.arange(0, 12, 3)) == pytest.approx(np.arange(0, 12, 3) * 60 / context.bpm)
    assert np.abs(clock.seconds - clock.quarters * 60 / context.bpm).max() > 0.005
    assert TimeMap.of(generated_timing(context.takes["bob", "1"], context)).seconds == pytest.approx(
        clock.seconds
    )
    assert TimeMap.of(generated_timing(take, replace(context, take="2"))).seconds != pytest.approx(
        clock.seconds
    )


def test_own_rules_and_categories(tmp_path):
    take, context = case(1)
    (tmp_path / "still.rules").write_text("axiom: A\ngenerations: 0\nA = forward 0")
    table = BUILT_IN.to_frame().head(1).assign(modal_1=0.4, modal_2=0.3, modal_3=0.3)
    table.to_csv(tmp_path / "long-first.csv", index=False)
    clock = TimeMap.of(generated_timing(take, context, tmp_path / "still.rules", tmp_path / "long-first.csv"))
    stretch = np.diff(clock.seconds) / np.diff(clock.quarters) * context.bpm / 60
    assert set(stretch.round(3)) == {0.9, 1, 1.2}
    (tmp_path / "bad.rules").write_text("axiom A")
    with pytest.raises(DeadpanError, match=r"bad\.rules, line 1"):
        generated_timing(take, context, tmp_path / "bad.rules")
