import numpy as np
import pandas as pd
import pytest
from scipy.special import entr, ndtr

from deadpan.analysis.linking.design import choose
from deadpan.analysis.linking.observer import held_out_evidence
from deadpan.analysis.linking.sets import WEIGHED, agreement_ceiling, compare_sets
from deadpan.analysis.linking.weights import estimate_weights, within_answers
from deadpan.core.auc import auc
from deadpan.core.errors import DeadpanError
from deadpan.core.seeds import stream


def answers(rule, listeners=20, pairs=60):
    """Everyone hears every pair. `b` and `twin` nearly coincide, and `still` never varies."""
    rng = stream(3)
    items = pd.DataFrame(rng.gamma(3, 0.3, (pairs, 3)), columns=["a", "b", "c"]).rename_axis("takes")
    items = items.assign(twin=items["b"] + rng.normal(0, 0.03, pairs), still=1.0, excerpt=items.index % 5)
    people = pd.DataFrame({"participant": range(listeners), "group": np.resize(["x", "y"], listeners)})
    trials = people.merge(items.reset_index(), how="cross")
    trials = trials.assign(condition="all", performer_1="p", performer_2="q", chance=ndtr(rule(trials)))
    return trials.assign(
        correct_answer=np.where(trials["takes"] % 2, "different", "same"),
        response=np.where(rng.random(len(trials)) < trials["chance"], "different", "same"),
    )


def test_entangled_cues_share_a_weight_and_groups_may_differ():
    trials = answers(lambda t: t["b"] - 0.9 + 1.5 * (t["a"] - 0.9) * (t["group"] == "y"))
    found = estimate_weights(trials, ["a", "b", "c", "twin", "still"])
    assert (found.entangled, found.constant) == ([["b", "twin"]], ["still"])
    assert found.overall.set_index("cue")["found"].to_dict() == {"a": True, "b + twin": True, "c": False}
    assert list(found.groups["estimate"]) == pytest.approx([0, 1, 0, 1.5, 1, 0], abs=0.35)
    assert list(found.group_contrasts["found"]) == [True, False, False]
    own = found.listeners.query("cue == 'a'")["estimate"].to_numpy()
    assert own[1::2].mean() - own[::2].mean() > 0.8
    assert found.by_cue()["twin"] == pytest.approx(0.5, abs=0.15)


def test_a_cue_that_stands_in_for_the_performer_fails_within_answers():
    trials = answers(lambda t: 1.5 * (t["takes"] % 2 - 0.5) + t["c"] - 0.9)
    trials["a"] = 0.5 * trials["a"] + trials["takes"] % 2
    weights = estimate_weights(trials, ["a", "c"])
    within = within_answers(weights, trials)
    assert list(weights.overall["found"]) == [True, True] and list(within["found"]) == [False, True]
    assert list(within["estimate"]) == pytest.approx([0, 1], abs=0.3)


def test_a_cue_that_is_the_right_answer_cannot_be_tested_within_answers():
    trials = answers(lambda t: 1.5 * (t["takes"] % 2 - 0.5) + t["c"] - 0.9).eval("a = takes % 2")
    within = within_answers(estimate_weights(trials, ["a", "c"]), trials)
    assert list(within["found"]) == [False, True] and np.isnan(within["estimate"][0])


def test_the_right_set_wins_and_reaches_the_ceiling():
    trials = answers(lambda t: 1.5 * (t["a"] - 0.9))
    found = compare_sets(trials, {WEIGHED: ["a"], "wrong": ["b", "c"]})
    chance, sets = trials["chance"], found.sets.set_index("set")
    truth = (
        entr(chance.mean()) + entr(1 - chance.mean()) - (entr(chance) + entr(1 - chance)).mean()
    ) / np.log(2)
    assert found.ceiling["lower"] < truth < found.ceiling["upper"]
    assert sets.loc[WEIGHED, "share_of_ceiling"] == pytest.approx(1, abs=0.25)
    assert sets.loc["wrong", "worse_than_best"] and sets.loc["wrong", "lower"] < 0
    assert agreement_ceiling(answers(lambda t: 0 * t["a"]))["lower"] == 0
    assert agreement_ceiling(trials.query("participant == 0")) is None


def test_a_prediction_never_sees_its_own_listener_or_excerpt():
    trials = answers(lambda t: t["a"] - 0.9)
    mine, this = trials["participant"] == 0, trials["excerpt"] == 0
    changed = trials.assign(response=trials["response"].mask(mine | this, "same"))
    before, after = (compare_sets(t, {WEIGHED: ["a"]}).predicted for t in (trials, changed))
    assert np.array_equal(before[mine & this], after[mine & this]) and not np.allclose(before, after)


def test_the_observer_never_sees_the_excerpt_that_it_judges():
    rng, excerpt = stream(1), np.arange(200) // 50
    different = rng.random(200) < 0.5
    cues = rng.gamma(4, 0.1, (200, 3)) + np.outer(different, [0.5, 0, 0])
    evidence = held_out_evidence(cues, different, excerpt)
    assert auc(evidence[~different], evidence[different]) > 0.9
    lied_to = held_out_evidence(cues, different ^ (excerpt == 0), excerpt)
    assert np.array_equal(evidence[:50], lied_to[:50]) and not np.allclose(evidence, lied_to)
    assert np.isnan(held_out_evidence(cues, different, excerpt * 0)).all()


def test_the_chosen_cast_is_good_in_every_excerpt_that_it_needs():
    scores = {
        ("a", "b"): [3, 0.1, 0],
        ("a", "c"): [1, 1.1, 0.2],
        ("b", "c"): [0.5, 0.4, 0.1],
        ("c", "d"): [2.0],
    }
    rows = [(*pair, f"e{n}", score) for pair, own in scores.items() for n, score in enumerate(own)]
    ranking = pd.DataFrame(rows, columns=["performer_1", "performer_2", "excerpt", "score"])
    assert choose(ranking, 1, 2) == (["e0"], ["a", "b"])
    assert choose(ranking, 2, 2) == (["e1", "e0"], ["a", "c"])
    assert choose(ranking, 2, 3)[1] == ["a", "b", "c"]
    with pytest.raises(DeadpanError, match="Ask for fewer"):
        choose(ranking, 2, 4)
