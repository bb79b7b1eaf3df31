"""Tables that would give a wrong number if they were taken as they seem."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deadpan import DeadpanError
from deadpan.workflows.fit_table import fit_table
from deadpan.workflows.responses import load_responses
from tests.support.responses import simulated_table

TABLE = simulated_table(3)
CORE = ["participant", "condition", "correct_answer", "response", "rt_s"]
EARLY = TABLE.index % 24 < 3
RIGHT = (TABLE["response"] == TABLE["correct_answer"]).astype(int)


def psychopy(name):
    return TABLE.assign(**{f"{name}.corr": RIGHT}).rename(
        columns={"response": f"{name}.keys", "rt_s": f"{name}.rt"}
    )


def two_keyboards():
    table = psychopy("key_resp_2")
    return table.assign(**{f"key_resp.{n}": table[f"key_resp_2.{n}"].where(EARLY) for n in ("keys", "rt")})


def coded(column, code):
    table = TABLE.assign(rt_ms=1000 * TABLE["rt_s"])
    return table.assign(**{column: table[column].mask(EARLY, code)})


def respelt(column, name):
    return TABLE.assign(**{column: TABLE[column].mask(EARLY & (TABLE.index < 24), name)})


@pytest.mark.parametrize(
    ("table", "message", "remedy", "trials"),
    [
        (TABLE.assign(is_practice=EARLY), "--keep is_practice=False", {"keep": {"is_practice": False}}, 63),
        (
            TABLE.assign(**{"practice.thisN": pd.Series(TABLE.index % 24).where(EARLY)}),
            "--keep practice.thisN=$",
            {"keep": {"practice.thisN": ""}},
            63,
        ),
        (
            TABLE.assign(**{"Practice trial": np.select([EARLY, TABLE.index < 24], ["x", "0"], "")}),
            "--keep 'Practice trial=0,'$",
            {"keep": {"Practice trial": ["0", ""]}},
            63,
        ),
        (TABLE.assign(correct=RIGHT ^ EARLY), "contradicts .* 9 rows", {"columns": {"correct": ""}}, 72),
        (two_keyboards(), "63 trials .* 'key_resp_2.keys'", {"columns": {"response": "key_resp_2.keys"}}, 72),
        (TABLE.assign(rt_s=1000 * TABLE["rt_s"]), "median response time", {"columns": {"rt_ms": "rt_s"}}, 72),
        (TABLE.assign(condition=TABLE["condition"].where(EARLY)), "merged", {"drop": {"condition": ""}}, 9),
        (coded("confidence", -99), "row 1: the confidence -99", {"columns": {"confidence": ""}}, 72),
        (coded("confidence", 99), "confidence 99 looks like", {"columns": {"confidence": ""}}, 72),
        (TABLE.assign(confidence=np.resize([4, 5, 6, 7, 9], 72)), "confidence 9 looks like", None, None),
        (coded("rt_s", -1).drop(columns="rt_ms"), "time in seconds -1 ", None, None),
        (coded("rt_ms", -999).drop(columns="rt_s"), "time in seconds -0.999 ", None, None),
        (pd.concat([TABLE, TABLE[:12]]), "row 73 repeats .* 'S-00'", None, None),
        (TABLE.loc[TABLE.index.repeat(2)], "row 2 repeats", None, None),
        (pd.concat([TABLE, TABLE[:24].assign(participant="copy")]), "'S-00' and 'copy'", None, None),
        (TABLE.replace({"S-01": "s-00"}), "may be one participant", None, None),
        (respelt("participant", "S0"), "may be one participant", None, None),
        (TABLE.assign(group=np.repeat(["non-musician", "nonmusician", "x"], 24)), "one group", None, None),
        (TABLE.replace({"easy": "C major", "hard": "c major"}), "equally often", None, None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_doubt_is_named_and_its_remedy_works(table, message, remedy, trials):
    with pytest.raises(DeadpanError, match=message):
        load_responses(table)
    if remedy:
        found = load_responses(table, **remedy).trials
        assert len(found) == trials and 1 < found["rt_s"].mean() < 3 and found["rt_s"].notna().all()


@pytest.mark.parametrize(
    "table",
    [
        respelt("condition", "Easy"),
        TABLE.assign(confidence=np.resize([1, 3, 5, 7, 9], 72)),
        pd.concat([TABLE, TABLE[:9].assign(response=None, rt_s=-1, confidence=-99)]),
        TABLE.assign(training=np.repeat([1, 0, 0], 24), practice_score=0.8),
        TABLE.assign(practiced_piece=EARLY, heard_in_training=EARLY, practice_hours=1 * EARLY),
        psychopy("key_resp").assign(**{"key_resp.rt": TABLE["rt_s"].map("[{}]".format)}),
    ],
)
def test_what_is_not_in_doubt_is_read_as_the_clean_table(table):
    found, clean = (load_responses(t).trials[CORE] for t in (table, TABLE))
    pd.testing.assert_frame_equal(found, clean)


def test_a_trial_that_psychopy_scored_wrong_for_want_of_an_answer_is_not_an_answer():
    table = psychopy("key_resp")
    table.loc[EARLY, ["key_resp.keys", "key_resp.corr", "key_resp.rt"]] = None, 0, np.nan
    with_keys, without = (
        load_responses(t).trials[CORE] for t in (table, table.drop(columns="key_resp.keys"))
    )
    assert len(without) == 63
    pd.testing.assert_frame_equal(without, with_keys, check_dtype=False)


def test_a_key_that_goes_on_is_no_answer_and_several_times_are_no_time():
    table = psychopy("key_resp").astype(object).assign(**{"next.keys": "space"})
    table.loc[~EARLY, "key_resp.keys"], table.loc[0, "key_resp.rt"] = None, "[1.0, 1.2]"
    found = load_responses(table).trials
    assert len(found) == 9 and found["rt_s"].isna().tolist() == [True] + [False] * 8


@settings(max_examples=30)
@given(st.integers(0, 999), st.sampled_from([6, 40, 300]), st.integers(0, 3))
def test_trials_that_are_alike_by_chance_are_not_copies(seed, repeats, digits):
    table = simulated_table(2, repeats, seed).drop(columns=["excerpt", "confidence", "condition"])
    times = np.random.default_rng(seed).lognormal(0, 0.3, len(table)).round(digits)
    assert len(load_responses(table.assign(rt_s=times)).trials) == len(table)


def test_a_value_that_keeps_or_drops_nothing_says_so():
    for rule, done in (("keep", "kept"), ("drop", "dropped")):
        notes = [f"Nothing was {done} by condition = hrad, as no row has that."]
        assert load_responses(TABLE, **{rule: {"condition": ["easy", "hrad"]}}).notes == notes
        assert fit_table([TABLE], ["rt_s"], **{rule: {"condition": ["easy", "hrad"]}}).attrs["notes"] == notes
        assert not load_responses(TABLE, **{rule: {"condition": "HARD"}}).notes


@settings(max_examples=30)
@given(st.sampled_from([(1, 4), (1, 9), (0, 100), (-3, 3), (-1, 1), (-1, 2), (50, 99)]), st.integers(0, 999))
def test_no_ordinary_scale_is_taken_to_hold_a_code(scale, seed):
    ratings = np.random.default_rng(seed).integers(*scale, len(TABLE), endpoint=True)
    assert load_responses(TABLE.assign(confidence=ratings)).trials["confidence"].tolist() == list(ratings)
