import math

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deadpan import DeadpanError, sdt
from deadpan.analysis.perception.sdt import PROPORTION_CORRECT, dprime_forced_choice


def test_counts_match_the_reference(corpus):
    for row in pd.read_csv(corpus("stats-reference") / "sdt_reference.csv").to_dict("records"):
        got = sdt(
            row["hits"], row["misses"], row["false_alarms"], row["correct_rejections"], row["correction"]
        )
        assert got == pytest.approx({name: row[name] for name in got}, abs=1e-6, nan_ok=True)


def test_forced_choice_matches_the_reference(corpus):
    names = {
        "duotrio": "abx_differencing",
        "triangle": "oddity_differencing",
        "oddity_io": "oddity_independent",
    }
    for row in pd.read_csv(corpus("stats-reference") / "sdt_forced_choice.csv").itertuples():
        got = dprime_forced_choice(names.get(row.task, row.task), row.correct / row.trials)
        assert got == pytest.approx(row.dprime, abs=1e-6)


def test_published_values(corpus):
    for row in pd.read_csv(corpus("stats-reference") / "sdt_published.csv").itertuples():
        if row.quantity == "pc_oddity_io":
            got = PROPORTION_CORRECT["oddity_independent"](row.dprime)
        else:
            hits, alarms = round(100 * row.hit_rate), round(100 * row.fa_rate)
            measures = sdt(hits, 100 - hits, alarms, 100 - alarms)
            got = (measures | {"ln_beta": math.log(measures["beta"])})[row.quantity]
        assert got == pytest.approx(row.published, abs=1e-4)


@given(*[st.integers(1, 200)] * 4)
def test_swapping_the_signal_keeps_dprime_and_flips_bias(hits, misses, alarms, rejections):
    one, other = sdt(hits, misses, alarms, rejections), sdt(rejections, alarms, misses, hits)
    assert (one["dprime_yesno"], one["c"]) == pytest.approx((other["dprime_yesno"], -other["c"]))


def test_an_extreme_rate_asks_for_a_correction():
    with pytest.raises(DeadpanError, match="correction"):
        sdt(10, 0, 2, 8)
