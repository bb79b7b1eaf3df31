from dataclasses import replace

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.sparse import csr_array
from sklearn.ensemble import RandomForestRegressor

from deadpan.analysis.production.performers import kernels, markings, sequence
from deadpan.analysis.production.performers.best import best, fit_best
from deadpan.analysis.production.performers.data import Notes, bar_mean
from deadpan.analysis.production.performers.folds import SETTINGS, folds, inner_folds
from deadpan.analysis.production.performers.jobs import Job, run_jobs
from deadpan.analysis.production.performers.marking_features import problems, score_features
from deadpan.analysis.production.performers.mazurkas import mazurka_takes
from deadpan.analysis.production.performers.process import doubts, forecast
from deadpan.analysis.production.performers.statistics import comparisons, summarise
from deadpan.music.corpora.mazurkabl import MazurkaBL
from tests.support.performers import BEATS, simulated_takes

TAKES = simulated_takes()
CHOSEN = {"A": markings.GRIDS["knn"][1]}
MODELS = {
    "persistence": (sequence.persistence, ()),
    "lstm": (sequence.lstm, (["own+other+metre"], sequence.GRIDS["default"])),
    "best beat": (best, (False,)),
    "best bar": (best, (True,)),
    "knn": (markings.at_markings, ("knn", "whole", CHOSEN)),
}


@pytest.fixture(autouse=True)
def _one_process(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")


def altered(take, start):
    """Both curves replaced from one beat on, with the scale held fixed."""
    noise = np.random.default_rng(start).random(BEATS - start)
    return replace(take, values={t: np.append(values[:start], noise) for t, values in take.values.items()})


def run(model, fold):
    function, options = MODELS[model]
    (expected,) = Job(function, fold, "loudness", options)().values()
    return expected.reshape(len(fold.test), BEATS)


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("model", MODELS)
def test_a_later_beat_never_changes_an_earlier_prediction(model, setting):
    fold, starts = folds(TAKES, setting, pooled=True)[0], [0, 1, 12, 23, 36]
    take = fold.test[0]
    original, *changed = run(model, replace(fold, test=(take, *(altered(take, start) for start in starts))))
    for start, expected in zip(starts, changed, strict=True):
        np.testing.assert_array_equal(expected[: start + 1], original[: start + 1])
    assert not np.array_equal(changed[0], original, equal_nan=True)


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("model", MODELS)
def test_no_test_take_reaches_training(model, setting):
    """One test take is predicted the same whatever the other holds, but not whatever a training take holds."""
    fold = folds(TAKES, setting, pooled=True)[0]
    probe, other = fold.test[0], replace(fold.test[0], name="again", performer="eve")
    before = run(model, replace(fold, test=(probe, other)))
    np.testing.assert_array_equal(run(model, replace(fold, test=(probe, altered(other, 0))))[0], before[0])
    retrained = run(model, replace(fold, train=tuple(altered(t, 0) for t in fold.train), test=(probe, other)))
    assert not np.array_equal(retrained[0], before[0], equal_nan=True)


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("setting", SETTINGS)
def test_no_test_take_reaches_the_choice_of_settings(setting, nested, monkeypatch, tmp_path):
    """Each trial votes against one candidate for every take that it sees; the test take's must stay unharmed."""
    monkeypatch.setitem(markings.GRIDS, "knn", [{"take": take} for take in TAKES])

    def votes(trials, *_):
        seen = [np.array([-1.0 * (t in job.fold.train + job.fold.test) for t in TAKES]) for job in trials]
        return [dict.fromkeys("BLTA", row * (np.arange(len(TAKES)) == index)) for row in seen]

    monkeypatch.setattr(markings, "run_jobs", votes)
    for index in range(1, len(TAKES)):
        jobs = markings.tuned_jobs(
            folds(TAKES, setting), "tempo", "knn", "whole", nested=nested, seed=0, cache=tmp_path
        )
        swayed = [job.options[2]["A"]["take"] is TAKES[index] for job in jobs]
        assert any(swayed)
        assert not any(was and TAKES[index] in job.fold.test for was, job in zip(swayed, jobs, strict=True))


@given(st.sets(st.sampled_from(range(len(TAKES))), min_size=1), st.sampled_from(SETTINGS), st.booleans())
def test_folds_keep_performers_or_pieces_apart(kept, setting, coarse):
    takes = [TAKES[index] for index in sorted(kept)]
    takes += [replace(takes[0], name="a second take")]
    outer = folds(takes, setting, blocks=coarse, pooled=coarse)
    tested = [take for fold in outer for take in fold.test]
    assert len(tested) == len(set(tested))
    inner = [part for fold in outer for part in inner_folds(fold.train, setting, np.random.default_rng(0))]
    for fold in outer + inner:
        train, test = (
            {t.performer if setting == "score" else t.piece.name for t in p} for p in (fold.train, fold.test)
        )
        assert not train & test


def test_the_process_forecasts_the_conditional_mean_of_a_gaussian():
    rng = np.random.default_rng(0)
    root, values = rng.normal(size=(8, 12)), rng.normal(size=8)
    covariance, ahead = root @ root.T, (np.eye(8) + np.eye(8, k=1)) / 2
    mean, variance, _ = forecast(covariance, values[:, None], csr_array(ahead))
    link = ahead[5] @ covariance[:, :5]
    assert mean[5, 0] == pytest.approx(link @ np.linalg.solve(covariance[:5, :5], values[:5]), rel=1e-3)
    left = ahead[5] @ covariance @ ahead[5] - link @ np.linalg.solve(covariance[:5, :5], link)
    assert variance[5] == pytest.approx(left, rel=1e-3)


def test_a_wild_beat_is_doubted_and_moves_the_next_forecast_less():
    beats = np.arange(40)
    covariance = 0.01 * (np.exp(-np.abs(beats - beats[:, None]) / 8) + 0.2 * np.eye(40))
    values, ahead = (0.02 * np.sin(beats) + (beats == 30))[:, None], csr_array(np.eye(40))
    plain, _, news = forecast(covariance, values, ahead)
    wary = forecast(covariance, values, ahead, doubts(news[:, 0]))[0]
    np.testing.assert_allclose(wary[:31], plain[:31], atol=1e-3)
    assert plain[31, 0] > 0.4 and abs(wary[31, 0]) < 0.05


def test_the_last_bars_tempo_leaves_out_the_last_beat_which_has_none():
    """All play alike, so the peers' mean is the truth at every beat."""
    alike = [replace(TAKES[0], performer=name, name=name) for name in "abcd"]
    seen = fit_best(alike[1:], "score", "tempo", np.random.default_rng(0), bar=True).view(alike[0])
    np.testing.assert_allclose(seen.guess[:-1], alike[0].truth("tempo", bar=True)[:-1], atol=1e-5)


def test_a_take_that_has_run_low_is_still_expected_to_peak_where_all_others_do():
    def paused(index, level):
        tempo = level * np.exp(np.random.default_rng(index).normal(0, 0.03, BEATS))
        tempo[40] = 1
        return replace(TAKES[0], performer=str(index), values=TAKES[0].values | {"tempo": tempo})

    peers = [paused(index, level) for index, level in enumerate([0.3, 0.35, 0.4, 0.45, 0.5])]
    expected = fit_best(peers, "score", "tempo", np.random.default_rng(0), bar=False).expect(paused(9, 0.2))[
        0
    ]
    assert expected[39] == pytest.approx(0.2, abs=0.04)
    assert expected[40] > 0.95


@pytest.mark.parametrize("level", [0.2, 0.8])
def test_without_peers_a_take_is_expected_to_begin_at_the_performers_usual_level(level):
    noise = np.random.default_rng(0).normal(1, 0.05, (len(TAKES), BEATS))
    takes = [replace(t, values=t.values | {"loudness": level * n}) for t, n in zip(TAKES, noise, strict=True)]
    fold = folds(takes, "performer")[0]
    assert run("best beat", fold)[0, 0] == pytest.approx(level, rel=0.1)


@pytest.mark.parametrize("kept", [10, 700])
@pytest.mark.parametrize("others", [0, 3])
def test_the_covariance_is_the_weighted_sum_of_the_kernels(others, kept, monkeypatch):
    monkeypatch.setattr(kernels, "_KEPT_BEATS", kept)
    curves = np.reshape([take.values["tempo"] for take in TAKES[:others]], (-1, BEATS))
    piece, peers = TAKES[0].piece, kernels.Peers(curves)
    parts = kernels.kernels(piece, peers, BEATS)
    weights = np.random.default_rng(kept).random(len(parts))
    expected = np.tensordot(weights, parts, 1)
    np.testing.assert_allclose(kernels.covariance(piece, peers, weights), expected, atol=1e-4)


def test_the_rhythm_is_that_of_the_highest_sounding_note():
    onsets, lengths = np.array([0, 0, 1, 1.5, 2, 2 + 1 / 3]), np.array([1, 1.5, 0.5, 0.5, 1 / 3, 1])
    piece = replace(TAKES[0].piece, notes=Notes(onsets, lengths, np.array([48, 72, 55, 70, 60, 62])))
    assert np.argwhere(piece.rhythm).tolist() == [[0, 0], [1, 6], [2, 0], [2, 4]]


def test_metre_and_bars_follow_the_time_signature():
    march, waltz = TAKES[0].piece, TAKES[4].piece
    assert waltz.metre[:4].tolist() == [-1, 0, 1, -1]
    np.testing.assert_allclose(march.metre[:4], [-1, -1 / 3, 1 / 3, 1])
    assert bar_mean(np.arange(48.0), march)[[0, 46]].tolist() == [1.5, 46.5]
    assert bar_mean(np.arange(48.0), waltz)[0] == 1


def test_the_six_score_features():
    words = pd.DataFrame([(6, "p", "loudness"), (12, "f", "loudness"), (12, "dolce", "other")])
    piece = replace(TAKES[0].piece, markings=words.set_axis(["event", "marking", "kind"], axis=1))
    expected = {"marking": "f", "previous": "p", "next": "none", "additional": "dolce"}
    assert score_features(piece, "loudness")[1] == expected | {"since": 6 / 48, "until": 36 / 48}


def test_the_thesis_split_gives_a_half_and_two_quarters():
    fold = folds(TAKES, "score")[0]
    tests, checks = (list(problems(fold, "loudness", "thesis", validating=v)) for v in (False, True))
    assert [p.place.tolist() for p in tests + checks] == [[1], [24], [12], [36]]
    late = [take.truth("loudness", bar=True)[[24, 36]] for take in fold.train]
    np.testing.assert_array_equal(tests[0].y, np.concatenate(late))


def test_a_smaller_forest_of_the_grid_is_what_scikit_learn_would_grow():
    (problem,) = problems(folds(TAKES, "score")[0], "loudness", "whole")
    grid = [{"n_estimators": trees, "max_features": 3} for trees in (15, 5)]
    alone = RandomForestRegressor(**grid[1], random_state=1).fit(problem.x["A"], problem.y.astype("f"))
    np.testing.assert_allclose(
        markings.predictions("rf", grid, problem, "A", 1)[1], alone.predict(problem.test_x["A"])
    )


def test_an_interrupted_run_continues_and_changed_data_is_refitted(tmp_path):
    calls = []

    def fit(fold, target, rng):
        calls.append(fold)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return {"x": fold.train[0].values[target]}

    jobs = [Job(fit, fold, "loudness") for fold in folds(TAKES, "score")[:4]]
    with pytest.raises(KeyboardInterrupt):
        run_jobs(jobs, tmp_path, "")
    run_jobs(jobs, tmp_path, "")
    assert calls[3:] == [job.fold for job in jobs[2:]]
    other = altered(TAKES[1], 40)
    (outcome,) = run_jobs(
        [replace(jobs[0], fold=replace(jobs[0].fold, train=(other, *TAKES[2:4])))], tmp_path, ""
    )
    np.testing.assert_array_equal(outcome["x"], other.values["loudness"])


@pytest.mark.filterwarnings("default")
def test_an_mlp_interrupted_in_training_is_not_cached(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(markings.MLPRegressor, "_backprop", interrupt)
    options = ("mlp", "whole", {"A": markings.GRIDS["mlp"][0]})
    with pytest.raises(KeyboardInterrupt):
        run_jobs([Job(markings.at_markings, folds(TAKES, "score")[0], "tempo", options)], tmp_path, "")
    assert not list(tmp_path.iterdir())


def test_a_job_keeps_its_inner_work_on_its_own_worker():
    def fit(fold, target, rng):
        return {"workers": joblib.effective_n_jobs(None)}

    with joblib.parallel_config(backend="threading", n_jobs=2):
        assert Job(fit, folds(TAKES, "score")[0], "tempo")() == {"workers": 1}


def test_the_tests_are_scipys_on_each_performers_mean():
    rng = np.random.default_rng(0)
    own = rng.normal(1, 0.3, (9, 1)) + rng.normal(0, 0.01, (9, 5))
    mse = {"own": own, "own+other+metre": own - rng.normal(0.05, 0.01, own.shape)}
    errors = pd.DataFrame(
        {"features": name, "performer": who, "piece": what, "take": f"{who}{what}", "mse": value}
        for name, values in mse.items()
        for (who, what), value in np.ndenumerate(values)
    ).assign(setting="score", target="tempo", model="lstm")
    (test,) = comparisons(errors, "sequence").itertuples()
    means = [values.mean(1) for values in mse.values()]
    assert test.p_anova == pytest.approx(stats.f_oneway(*means).pvalue)
    assert test.p_wilcoxon == pytest.approx(2 / 2**9)
    assert -0.06 < test.low < test.difference < test.high < -0.04
    first = summarise(errors).iloc[0]
    assert first["high"] - first["low"] == pytest.approx(2 * 1.96 * means[0].std() / 3, rel=0.1)


def test_a_mazurka_keeps_its_markings_and_meets_its_score(corpus):
    mazurkas = MazurkaBL(corpus("mazurkabl"))
    piece = mazurka_takes(mazurkas, mazurkas.thesis_subset(["M24-4"]))[0].piece
    listed = pd.read_csv(corpus("mazurkabl") / "derived" / "baseline_markings.csv").query(
        "mazurka == 'M24-4'"
    )
    for target, kind in (("tempo", "tempo"), ("loudness", "dynamic")):
        assert set(piece.marked[target] + 1) == set(listed.loc[listed["kind"] == kind, "beat"])
    assert len(piece) - 3 < piece.notes.onset_beats[-1] < len(piece)


def test_an_mlp_is_shared_only_between_limits_that_it_never_reached():
    (problem,) = problems(folds(TAKES, "score")[0], "loudness", "whole")
    grid = [{"hidden_layer_sizes": 50, "max_iter": most} for most in (400, 200, 3)]
    alone = [markings.predictions("mlp", [settings], problem, "A", 1)[0] for settings in grid]
    np.testing.assert_array_equal(markings.predictions("mlp", grid, problem, "A", 1), alone)
    assert not np.array_equal(alone[0], alone[2])
