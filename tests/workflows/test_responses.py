import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import deadpan
from deadpan import DeadpanError
from deadpan.analysis.perception.counts import sdt_table
from deadpan.workflows.responses import load_responses
from tests.support.responses import simulated_table
from tests.support.studies import edit, sit

CORE = ["participant", "condition", "correct_answer", "response"]


def dropped(responses):
    return dict(responses.dropped.to_numpy())


def reasons(responses):
    return dict(responses.excluded[["participant", "reason"]].to_numpy())


def test_raw_jspsych_files_give_the_authors_dprime(corpus):
    folder = corpus("pitch-2afc") / "E1"
    responses = load_responses(
        folder,
        columns={"correct_answer": "pitch_shift", "condition": ["octave", "offset"]},
        answers={"higher": [38, "+"], "lower": [40, "-"]},
        keep={"event": "response"},
    )
    ours = sdt_table(responses.trials, ["participant", "condition"], signal="higher", task="yes-no")
    ours = ours.set_index(["participant", "condition"])
    theirs = pd.read_csv(folder / "scores.csv")
    keys = [(str(row.subject), f"octave {row.octave}, offset {row.offset}") for row in theirs.itertuples()]
    assert len(keys) == 180 and len(responses.files) == 34
    assert ours.loc[keys, "dprime_yesno"].tolist() == pytest.approx(theirs["dprime"].tolist(), abs=1e-12)
    assert dropped(responses)["event is not response"] == 34 * 260
    assert responses.trials["rt_s"].iloc[0] == pytest.approx(2.2394)


def test_raw_psychopy_files_give_the_authors_trials(corpus):
    folder = corpus("pitch-2afc") / "E2"
    ours = load_responses(
        *sorted(folder.glob("IPAD_*.csv")),
        columns={"correct_answer": "shift", "rt_s": "rt"},
        answers={"higher": "+", "lower": "-"},
        keep={"event": "trial"},
    ).trials
    theirs = pd.read_csv(folder / "response_data.csv")
    assert len(ours) == len(theirs) == 9840
    assert (ours["response"] == "higher").tolist() == theirs["response"].tolist()
    assert (ours["correct_answer"] == "higher").tolist() == theirs["answer"].tolist()
    assert ours["correct"].tolist() == theirs["correct"].tolist()
    # `difficulty` has other values in their table than in the raw files.
    numbers = ["interval", "shift_size", "jnd", "version"]
    assert (
        ours[["participant", "rt_s", *numbers]].astype(float).to_numpy()
        == theirs[["subject", "rt", *numbers]]
    ).all(axis=None)


def test_any_two_of_response_right_answer_and_correct_will_do():
    table = simulated_table(2)
    table["correct"] = (table["response"] == table["correct_answer"]).astype(int)
    for lacking in ("response", "correct_answer"):
        assert (load_responses(table.drop(columns=lacking)).trials[CORE] == table[CORE]).all(axis=None)


def test_codes_as_programs_write_them(tmp_path):
    (tmp_path / "ann.csv").write_text(
        "key_resp.keys,corrAns,\n['z'],1,\nM,2.0,\nNone,1,\n,,x\n".replace(",\n", ",note\n", 1)
    )
    (tmp_path / "bob.tsv").write_text("CORRANS\tkey_resp.keys\n1\t1\n")
    (tmp_path / "notes.csv").write_text("a,b\n1,2\n")
    answers = {"same": ["z", "correct_answer:1"], "different": ["m", 2, "response:1"]}
    responses = load_responses(tmp_path, columns={"participant": "file"}, answers=answers)
    assert responses.trials[["participant", "correct_answer", "response"]].to_numpy().tolist() == [
        ["ann", "same", "same"],
        ["ann", "different", "different"],
        ["bob", "same", "different"],
    ]
    assert dropped(responses) == {
        "no right answer": 1,
        "in notes.csv, which lacks a column": 1,
        "no response": 1,
    }


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (
            lambda t: t.replace({"response": {"same": "s"}}),
            {},
            r"row \d+, column 'response': 's' is not a code",
        ),
        (lambda t: t.rename(columns={"participant": "who"}), {}, "--column participant=NAME"),
        (lambda t: t, {"columns": {"group": "conditon"}}, "Did you mean 'condition'"),
        (lambda t: t, {"columns": {"group": "condition"}}, "more than one group"),
        (lambda t: t, {"columns": {"grup": "condition"}}, "Did you mean 'group'"),
        (lambda t: t, {"answers": {"same": 1, "different": 1.0}}, "both answers"),
        (lambda t: t, {"keep": {"condition": "medium"}}, r"condition is not medium \(48\)"),
        (lambda t: t, {"exclude": {"listeners": {"S-1": "ill"}}}, "Did you mean 'S-01'"),
        (lambda t: t, {"reference": "Hard"}, "Did you mean 'hard'"),
        (lambda t: t.assign(phase=["practice", "main"] * 24), {}, "--keep phase=main"),
        (lambda t: t.assign(front_end="lab", kind=["real"] * 24 + ["pilot"] * 24), {}, "--pool"),
    ],
)
def test_doubt_ends_in_a_message(change, options, message):
    with pytest.raises(DeadpanError, match=message):
        load_responses(change(simulated_table(2)), **options)


def test_a_copied_file_is_not_counted_twice(tmp_path):
    for name in ("a.csv", "a (copy).csv"):
        simulated_table(1).to_csv(tmp_path / name, index=False)
    with pytest.raises(DeadpanError, match="same answers of 'S-00'"):
        load_responses(tmp_path)
    assert len(load_responses(tmp_path / "a.csv", tmp_path / "a.csv").trials) == 24


def test_declared_rules_exclude_and_no_others():
    table = simulated_table(5).assign(rt_s=1.0)
    table["catch"] = table["excerpt"] == 0
    table["screening_passed"] = table["participant"] != "S-00"
    table.loc[table["catch"], "response"] = table["correct_answer"].mask(
        table["participant"] == "S-01", "same"
    )
    table.loc[(table["participant"] == "S-02") & (table["excerpt"] > 1), "rt_s"] = 0.1
    table.loc[table.index[-1], "rt_s"] = 9
    plain = load_responses(table)
    assert dropped(plain) == {"catch trial": 20} and "failed the screening" in plain.notes[0]
    rules = {"failed_screening": True, "catch_accuracy_below": 0.75, "rt_below_s": 0.2, "rt_above_s": 5}
    ruled = load_responses(table, exclude=rules | {"trials_below": 10, "listeners": {"S-03": "fire alarm"}})
    assert reasons(ruled) == {
        "S-00": "failed the screening",
        "S-01": "catch accuracy below 0.75",
        "S-02": "fewer than 10 usable trials",
        "S-03": "fire alarm",
    }
    assert set(ruled.trials["participant"]) == {"S-04"} and len(ruled.trials) == 19
    assert "was not applied" in load_responses(table, exclude={"underruns": True}).notes[0]


@settings(max_examples=10)
@given(st.integers(1, 4), st.integers(1, 4), st.integers(0, 99))
def test_balancing_is_seeded_and_every_row_is_accounted_for(musicians, others, seed):
    groups = ["musician"] * musicians + ["non-musician"] * others + ["neither"]
    table = simulated_table(len(groups), 1)
    table["group"] = [group for group in groups for _ in range(4)]
    one, two = (load_responses(t, exclude={"balance_groups": True}, seed=seed) for t in (table, table[::-1]))
    assert one.listeners["group"].value_counts().tolist() == [min(musicians, others)] * 2
    assert reasons(one) == reasons(two)
    assert len(one.trials) + one.dropped["rows"].sum() == len(table)


def test_kinds_are_pooled_only_on_request(study):
    sit(study, "p1", kind="pilot")
    with pytest.raises(DeadpanError, match="--pilot"):
        load_responses(study)
    sit(study, "p1")
    sit(study, "p2", 1)
    assert list(load_responses(study).listeners["participant"]) == ["p1", "p2"]
    assert load_responses(study, pilot=True).banner.endswith("These are pilot sessions.")
    pooled = load_responses(study, pool=["pilot"])
    assert (
        set(pooled.trials["participant"]) == {"p1", "p2", "p1-pilot"}
        and "pools pilot and real" in pooled.banner
    )
    edit(study, analysis={"exclude": {"listeners": {"p2": "knew the pianists"}}})
    assert reasons(load_responses(study)) == {"p2": "knew the pianists"}


def test_a_study_leaves_out_catch_and_training_trials(study):
    edit(study, task={"catch_trials": 2, "confidence": 3})
    deadpan.simulate(study, 3)
    responses = load_responses(study, simulated=True)
    assert dropped(responses) == {"training": 9, "catch trial": 6} and len(responses.trials) == 36


def test_numbers_as_labels():
    table = simulated_table(2).assign(tempo=["60.0", "1.2e2", "72,5"] * 16, excerpt=["1.1", "1.10"] * 24)
    trials = load_responses(table, columns={"condition": "tempo"}).trials
    assert list(trials["condition"].cat.categories) == ["tempo 60", "tempo 72.5", "tempo 120"]
    assert set(trials["excerpt"]) == {"1.1", "1.10"}
    table.loc[3, "tempo"] = "about 60"
    with pytest.raises(DeadpanError, match="row 4, column 'tempo': 'about 60'"):
        load_responses(table, columns={"condition": "tempo"})
