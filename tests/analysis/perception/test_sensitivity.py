import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr
from scipy.stats import t as student

from deadpan import DeadpanError
from deadpan.analysis.perception.power import Size, simulate_analyses
from deadpan.analysis.perception.sensitivity import estimate_sensitivity
from deadpan.core.seeds import stream
from deadpan.report.findings import caveats
from deadpan.study.spec import StudySpec
from deadpan.workflows.power_inputs import Effects, Schedules

PLANTED = {"unaltered": 1.2, "deadpan-timing": 0.3, "deadpan-loudness": 0.8}
UNBIASED = dict.fromkeys(PLANTED, 0.0)
PEOPLE = Effects(PLANTED, UNBIASED)


def schedule(listeners=26, excerpts=5, performers=2):
    return Schedules(StudySpec(), []).trials(Size(listeners, excerpts, performers))[0]


def responses(people=PEOPLE, *size):
    trials, rng = schedule(*size), np.random.default_rng(0)
    return trials.assign(
        response=np.where(rng.random(len(trials)) < people(trials, rng), "different", "same")
    )


def rows(frame, measure="dprime_yesno"):
    return frame[frame["measure"] == measure].reset_index(drop=True)


def plain(dprimes, repeats, answers=("no", "yes"), seed=0):
    """Someone else's table: one listener for each d′, and no other column."""
    rng = np.random.default_rng(seed)
    who, signal, _ = np.indices((len(dprimes), 2, repeats)).reshape(3, -1)
    said = rng.random(len(who)) < ndtr((signal - 0.5) * np.array(dprimes)[who] - 0.2)
    answers = np.array(answers)
    return pd.DataFrame(
        {"participant": who, "correct_answer": answers[signal], "response": answers[1 * said]}
    )


def test_intervals_cover_the_planted_dprime():
    found = simulate_analyses(schedule(), Effects(PLANTED, UNBIASED, excerpt_sd=0.2), 100, seed=0)
    truth = np.array(list(PLANTED.values()))
    assert found["converged"].all()
    assert 0.9 <= ((found["lower"] < truth) & (truth < found["upper"])).mean() <= 0.99


def test_power_counts_what_the_analysis_claims():
    trials = schedule()
    found = simulate_analyses(trials, PEOPLE, 4, seed=3)
    for run in range(4):
        rng = stream(3, "power", run)
        said = PEOPLE(trials, rng) > rng.random(len(trials))
        result = estimate_sensitivity(trials.assign(response=np.where(said, "different", "same")))
        assert rows(result.contrasts)["claimed"].tolist() == (found["claimed"][run] != 0).tolist()
        np.testing.assert_allclose(rows(result.conditions)["lower"], found["lower"][run])


def test_a_shift_of_bias_is_not_read_as_sensitivity():
    people = Effects(dict.fromkeys(PLANTED, 2.0), UNBIASED | {"deadpan-timing": 1.2}, "differencing", 0, 0, 0)
    result = estimate_sensitivity(responses(people, 300))
    assert result.contrasts.query("claimed")[["condition", "measure"]].values.tolist() == [
        ["deadpan-timing", "c"]
    ]
    differencing = rows(result.conditions, "dprime_sd_differencing")["estimate"]
    assert differencing.tolist() == pytest.approx([2, 2, 2], abs=0.2)


def test_performer_pairs_are_items_where_there_are_several():
    assert "pair" not in estimate_sensitivity(responses()).varies_over
    assert "pair" in estimate_sensitivity(responses(PEOPLE, 26, 5, 4)).varies_over


def test_claims_from_two_excerpts_are_confined_to_them():
    said = [" ".join(caveats(estimate_sensitivity(responses(PEOPLE, 12, count)))) for count in (2, 3)]
    assert ["these two only" in text for text in said] == [True, False]


def test_a_cell_with_one_answer_gives_finite_estimates():
    trials = responses(PEOPLE, 6)
    trials.loc[(trials.condition == "deadpan-timing") & (trials.correct_answer == "same"), "response"] = (
        "same"
    )
    result = estimate_sensitivity(trials)
    assert result.shrunk and result.conditions["upper"].max() < 15
    assert (
        len(result.comparison) == 5
        and (result.comparison["loglik"] <= result.comparison["loglik"].max()).all()
    )


def test_a_perfect_listener_gets_an_answer():
    trials = plain([1], 20)
    result = estimate_sensitivity(trials.assign(response=trials["correct_answer"]))
    assert result.shrunk and 2 < rows(result.conditions)["estimate"][0] < 8


@pytest.mark.parametrize(
    ("excerpts", "conditions", "slips"), [(2, 3, 0), (2, 8, 0), (2, 3, 0.01), (5, 3, 0.03)]
)
@pytest.mark.parametrize("seed", range(3))
def test_listeners_who_are_nearly_always_right_are_not_said_to_guess(excerpts, conditions, slips, seed):
    cells = itertools.product(range(20), range(excerpts), range(conditions), ["same", "different"])
    trials = pd.DataFrame(cells, columns=["participant", "excerpt", "condition", "correct_answer"])
    wrong = np.random.default_rng(seed).random(len(trials)) < slips
    said = np.where((trials["correct_answer"] == "same") ^ wrong, "same", "different")
    found = estimate_sensitivity(trials.assign(response=said)).conditions.query("measure == 'dprime_yesno'")
    assert (found["estimate"] > 3).all() and (found["p_holm"] < 0.05).all()


@pytest.mark.parametrize("guessers", [4, 6, 13])
@pytest.mark.parametrize("seed", range(5))
def test_a_few_who_guess_do_not_hide_the_many_who_are_right(guessers, seed):
    trials, rng = schedule(), np.random.default_rng(seed)
    slips = np.where(trials["participant"].cat.codes < guessers, 0.5, 0.005)
    said = np.where(
        (trials["correct_answer"] == "same") ^ (rng.random(len(trials)) < slips), "same", "different"
    )
    found = rows(estimate_sensitivity(trials.assign(response=said)).conditions)
    assert (found["p_holm"] < 0.01).all() and found["estimate"].between(1.5, 6).all()


def test_a_contrast_over_few_excerpts_has_the_error_of_their_paired_t_test():
    dprimes = np.array([[0.8, 0.1], [0.2, 0.6], [2.3, 2.1], [1.4, 2.2], [1.6, 0.8], [0.5, 0.4]])
    cells = pd.DataFrame(itertools.product(range(6), range(2), [0.5, -0.5], range(1000)))
    said = (cells[3] + 0.5) / 1000 < ndtr(dprimes[cells[0], cells[1]] * cells[2])
    trials = pd.DataFrame({"participant": 1, "excerpt": cells[0], "condition": cells[1]}).assign(
        correct_answer=np.where(cells[2] > 0, "yes", "no"), response=np.where(said, "yes", "no")
    )
    row = estimate_sensitivity(trials).contrasts.iloc[0]
    se = (row["upper"] - row["estimate"]) / student.ppf(0.975, row["df"])
    assert se == pytest.approx(np.diff(dprimes).std(ddof=1) / np.sqrt(6), rel=0.02)


def test_a_table_with_only_listeners_and_answers():
    dprimes = np.linspace(0.5, 2.5, 12)
    result = estimate_sensitivity(plain(dprimes, 300))
    assert (result.task, result.signal, result.measures) == ("yes-no", "yes", ["dprime_yesno", "c"])
    assert result.conditions["estimate"].tolist() == pytest.approx([1.5, 0.2], abs=0.06)
    assert result.contrasts.empty and result.groups.empty
    # With so many trials each, the test is the t test of the listeners' own values.
    row, se = result.conditions.iloc[0], dprimes.std(ddof=1) / np.sqrt(12)
    assert row["df"] == 11
    assert row["upper"] - row["estimate"] == pytest.approx(student.ppf(0.975, 11) * se, rel=0.02)
    assert result.listeners["dprime_yesno"].tolist() == pytest.approx(dprimes, abs=0.3)


def test_two_choice_dprime_is_smaller_by_root_two():
    trials = plain([1, 2, 1.5], 50, ("first", "second"))
    yes_no, two = (estimate_sensitivity(trials, task=task).conditions for task in ("yes-no", "two-choice"))
    assert two["estimate"][0] == pytest.approx(yes_no["estimate"][0] / np.sqrt(2))


def test_listeners_are_shrunk_towards_the_mean():
    dprimes = np.random.default_rng(1).normal(1, 0.5, 80)
    trials = plain(dprimes, 15)
    own = estimate_sensitivity(trials).listeners["dprime_yesno"]
    rates = (trials["response"] == "yes").groupby([trials.participant, trials.correct_answer]).sum().unstack()
    raw = np.diff(student.ppf((rates + 0.5) / 16, np.inf))[:, 0]
    assert own.std() < raw.std() and np.mean((own - dprimes) ** 2) < np.mean((raw - dprimes) ** 2)


def test_groups_are_compared_without_the_unknown():
    trials = plain([0.6] * 15 + [1.6] * 15 + [-3] * 3, 40)
    groups = np.array(["lay"] * 15 + ["musician"] * 15 + ["unknown", None, "lone"])
    result = estimate_sensitivity(trials.assign(group=groups[trials["participant"]]))
    assert rows(result.groups)["estimate"].tolist() == pytest.approx([0.6, 1.6], abs=0.2)
    assert rows(result.group_contrasts)[["group", "reference", "claimed"]].values.tolist() == [
        ["musician", "lay", True]
    ]
    assert any("lone" in note for note in result.notes)


def test_conditions_between_listeners_get_no_term_within_them():
    trials = plain([0.5] * 8 + [1.5] * 8, 30)
    result = estimate_sensitivity(trials.assign(condition=np.where(trials["participant"] < 8, "z", "a")))
    assert "participant:condition" not in result.fit.formula
    assert rows(result.contrasts)[["condition", "reference", "claimed"]].values.tolist() == [["a", "z", True]]


def test_planned_contrasts_with_holm():
    planned = {
        "any loss": {"unaltered": -1, "deadpan-timing": 0.5, "deadpan-loudness": 0.5},
        "which loss": {"deadpan-timing": -1, "deadpan-loudness": 1},
    }
    result = estimate_sensitivity(responses(PEOPLE, 60), contrasts=planned)
    for measure in ("dprime_yesno", "dprime_sd_differencing"):
        (a, b, c), found = rows(result.conditions, measure)["estimate"], rows(result.contrasts, measure)
        assert found["estimate"].tolist() == pytest.approx([(b + c) / 2 - a, c - b])
        assert found["p_holm"].min() == pytest.approx(2 * found["p"].min())
        assert ((found["lower"] > 0) | (found["upper"] < 0)).tolist() == (found["p"] < 0.05).tolist()


def test_equivalence_needs_evidence():
    people = Effects(PLANTED | {"deadpan-timing": 0, "deadpan-loudness": 1.2}, UNBIASED, excerpt_sd=0)
    few, many = (estimate_sensitivity(responses(people, listeners)) for listeners in (8, 200))
    assert not few.contrasts["equivalent"].any() and not few.conditions["equivalent"].any()
    assert rows(many.contrasts)["equivalent"].tolist() == [False, True]
    assert rows(many.conditions)["equivalent"].tolist() == [False, True, False]


def test_likelihood_ratio_tests_find_what_differs():
    tests = estimate_sensitivity(responses(PEOPLE, 60)).comparison.set_index("model")
    assert tests.loc["one d′ for all conditions", "p"] < 0.01 < tests.loc["one bias for all conditions", "p"]
    assert tests["df"].dropna().sort_values().tolist() == [2, 2, 3, 4]


def test_bootstrap_intervals_are_near_the_t_intervals():
    trials = plain(np.random.default_rng(0).normal(1.2, 0.5, 40), 20, ("same", "different"))
    found = estimate_sensitivity(trials, bootstrap=200).conditions
    for end in ("lower", "upper"):
        np.testing.assert_allclose(found[f"boot_{end}"], found[end], atol=0.06)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"response": "maybe"}, {}, "the same two values"),
        ({"participant": None}, {}, "column 'participant'"),
        ({"correct_answer": "yes"}, {}, "both with and without"),
        ({}, {"signal": "yess"}, "Did you mean 'yes'"),
        ({}, {"contrasts": {"one": {"all": 1}}}, "sum to zero"),
        ({}, {"contrasts": {"one": {"al": 1}}}, "Did you mean 'all'"),
        ({}, {"margin": 0}, "above 0"),
    ],
)
def test_mistakes_are_explained(change, options, message):
    with pytest.raises(DeadpanError, match=message):
        estimate_sensitivity(plain([1, 1], 10).assign(**change), **options)


def test_a_contrast_with_a_condition_below_chance_has_an_interval_round_its_estimate():
    found = estimate_sensitivity(responses(Effects(PLANTED | {"unaltered": -1.0}, UNBIASED), 60))
    contrast = rows(found.contrasts, "dprime_sd_differencing").iloc[1]
    assert contrast["lower"] < contrast["estimate"] - 0.1 and contrast["estimate"] + 0.1 < contrast["upper"]
    assert contrast["lower"] < rows(found.conditions, "dprime_sd_differencing")["lower"][2]
