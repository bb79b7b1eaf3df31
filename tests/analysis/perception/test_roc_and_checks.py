import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.image import imread
from scipy.special import ndtr
from scipy.stats import mannwhitneyu, ttest_ind

from deadpan.analysis.perception.checks import doubtful_listeners, drift, front_ends
from deadpan.analysis.perception.roc import roc
from deadpan.report.listening_figures import roc_figure
from tests.support.responses import simulated_table


def scored(table):
    return table.assign(correct=table["response"] == table["correct_answer"])


def test_a_curve_by_hand():
    trials = pd.DataFrame(
        {
            "participant": "a",
            "condition": "x",
            "correct_answer": list("yyyynnnn"),
            "response": list("yyynynnn"),
            "confidence": [1, 1, 0, 0, 0, 0, 1, 1],
        }
    )
    curve = roc(trials, "y")
    assert curve.points[["fa_rate", "hit_rate"]].to_numpy().tolist() == [
        [0, 0.5],
        [0.25, 0.75],
        [0.5, 1],
        [1, 1],
    ]
    assert curve.areas["pooled_area"].item() == 14 / 16
    assert roc(trials.assign(confidence=np.nan), "y") is None


@settings(max_examples=10)
@given(st.integers(0, 999))
def test_the_area_is_mann_and_whitneys_and_lies_under_the_points(seed):
    trials = simulated_table(3, seed=seed).query("condition == 'hard'")
    curve, signal = roc(trials, "different"), trials["correct_answer"] == "different"
    rating = trials["confidence"] * np.where(trials["response"] == "different", 1, -1)
    expected = mannwhitneyu(rating[signal], rating[~signal]).statistic / signal.sum() ** 2
    assert curve.areas["pooled_area"].item() == pytest.approx(expected)
    assert np.trapezoid([0, *curve.points["hit_rate"]], [0, *curve.points["fa_rate"]]) == pytest.approx(
        expected
    )


def test_the_area_recovers_the_simulated_dprime():
    areas = roc(simulated_table(40, 50), "different").areas
    assert areas["mean_area"].tolist() == pytest.approx(ndtr(np.array([2, 0.5]) / 2**0.5), abs=0.02)


def test_doubtful_listeners_and_drift():
    trials = simulated_table(4, 10)
    who = trials["participant"]
    trials.loc[who == "S-00", "response"] = "same"
    trials.loc[who == "S-01", "response"] = trials["correct_answer"].map(
        {"same": "different", "different": "same"}
    )
    trials.loc[who == "S-02", "rt_s"] = 0.05
    signs = doubtful_listeners(scored(trials))
    assert [(name, sign.split()[0]) for name, sign in signs.to_numpy()] == [
        ("S-00", "one"),
        ("S-01", "worse"),
        ("S-02", "median"),
    ]
    assert drift(trials.assign(correct=trials.index % 40 < 12))["score"].tolist() == [1, 0.5, 0, 0, 0]


def test_front_ends_are_compared_by_welchs_test():
    trials = scored(simulated_table(9))
    trials["front_end"] = np.where(trials["participant"] < "S-03", "lab", "web")
    own = trials.groupby(["front_end", "participant"])["correct"].mean()
    expected, found = ttest_ind(own["web"], own["lab"], equal_var=False), front_ends(trials).iloc[1]
    assert [found.p, found.lower, found.upper] == pytest.approx(
        [expected.pvalue, *expected.confidence_interval()]
    )


@pytest.mark.parametrize("sure_of", ["different", "same"])
def test_one_scale_across_both_answers_gives_the_same_curve(sure_of):
    table = simulated_table(3)
    table.loc[:3, "confidence"] = np.nan
    across = np.where(table["response"] == sure_of, 5 + table["confidence"], 6 - table["confidence"])
    found, plain = (roc(t, "different") for t in (table.assign(confidence=across), table))
    pd.testing.assert_frame_equal(found.areas, plain.areas)
    assert found.unrated == 4 and found.across_answers and not plain.across_answers
    across[-1] = 11 - across[-1]  # one slip
    slipped = roc(table.assign(confidence=across), "different")
    assert list(slipped.areas["pooled_area"]) == pytest.approx(list(plain.areas["pooled_area"]), abs=0.03)


@pytest.mark.parametrize("name", ["deadpan-loudness", "a condition with rather a long name"])
def test_nothing_of_the_roc_figure_is_cut_off(name):
    drawn = roc_figure(roc(simulated_table(4).replace({"easy": name}), "different"))
    pixels = imread(io.BytesIO(drawn.png()))
    assert pixels[[0, -1]].min() == pixels[:, [*range(8), -1]].min() == 1
