import pandas as pd
import pytest

from deadpan.analysis.perception.sensitivity import estimate_sensitivity
from deadpan.experiment.observers import Observer, Population
from tests.support.manifests import scheduler

PLANTED = {"unaltered": 1.2, "deadpan-timing": 0.3, "deadpan-loudness": 0.8}
UNBIASED = dict.fromkeys(PLANTED, 0.0)


def responses(population, listeners=26, **design):
    plans, rows = scheduler(seed=population.seed, **design), []
    for slot in range(listeners):
        listener = Observer(population, slot)
        for t in (trial for block in plans.blocks(slot)[1:] for trial in block):
            rows.append(
                (
                    slot,
                    t.excerpt,
                    t.condition,
                    *(s.performer for s in t.sounds),
                    t.correct_answer,
                    listener.judge(t),
                )
            )
    columns = [
        "participant",
        "excerpt",
        "condition",
        "performer_1",
        "performer_2",
        "correct_answer",
        "response",
    ]
    return pd.DataFrame(rows, columns=columns).astype({"condition": pd.CategoricalDtype(list(PLANTED))})


def estimates(trials, measure):
    return estimate_sensitivity(trials).conditions.query("measure == @measure").set_index("condition")


def test_intervals_cover_the_planted_dprime():
    covered = []
    for seed in range(60):
        rows = estimates(responses(Population(PLANTED, UNBIASED, excerpt_sd=0.2, seed=seed)), "dprime_yesno")
        covered += [rows.lower[name] < dprime < rows.upper[name] for name, dprime in PLANTED.items()]
    assert 0.9 <= sum(covered) / len(covered) <= 0.99


def test_a_shift_of_bias_is_not_read_as_sensitivity():
    people = Population(dict.fromkeys(PLANTED, 2.0), UNBIASED | {"deadpan-timing": 1.2}, "differencing", 0)
    result = estimate_sensitivity(responses(people, 300))
    assert result.contrasts.query("claimed")[["condition", "measure"]].values.tolist() == [
        ["deadpan-timing", "c"]
    ]
    differencing = result.conditions.query("measure == 'dprime_sd_differencing'")["estimate"]
    assert differencing.tolist() == pytest.approx([2, 2, 2], abs=0.2)


def test_performer_pairs_are_items_where_there_are_several():
    people = Population(PLANTED, UNBIASED)
    assert "pair" not in estimate_sensitivity(responses(people)).varies_over
    assert "pair" in estimate_sensitivity(responses(people, performers=4)).varies_over


def test_a_cell_with_one_answer_gives_finite_estimates():
    trials = responses(Population(PLANTED, UNBIASED), 6)
    trials.loc[(trials.condition == "deadpan-timing") & (trials.correct_answer == "same"), "response"] = (
        "same"
    )
    result = estimate_sensitivity(trials)
    assert result.shrunk and result.conditions["upper"].max() < 15
