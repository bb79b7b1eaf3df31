import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import pdist, squareform

from deadpan.analysis.production.comparison import shape, similarity
from deadpan.analysis.production.comparison.copies import find_copies
from deadpan.analysis.production.comparison.panel import Panel
from deadpan.analysis.production.comparison.scapes import nearest_scape, scape
from deadpan.core.errors import DeadpanError
from deadpan.music.corpora.mazurkabl import THESIS_PIECES, MazurkaBL
from deadpan.music.curves import Curves

# Few distinct values, so that ties and constant stretches are common.
VALUES = st.sampled_from([0.1, 0.1, 0.7, 120.3, 120.4, 1e6, np.nan])


def curves(name, periods, loudness=np.nan, performer=None, **columns):
    table = pd.DataFrame({"time_s": np.cumsum([0, *periods]), "loudness": loudness, **columns})
    return Curves.from_table(table.assign(bar=table.index // 4 + 1), name=name, performer=performer or name)


def reference(statistic, a, b):
    known = np.isfinite(a) & np.isfinite(b)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return statistic(a[known], b[known]).statistic if known.sum() > 1 else np.nan


@given(st.lists(st.tuples(VALUES, VALUES), min_size=2, max_size=12))
def test_every_window_of_a_scape_equals_scipy(pairs):
    a, b = np.array(pairs).T
    expected = np.full((len(a) - 1, len(a)), np.nan)
    for length in range(2, len(a) + 1):
        for start in range(len(a) - length + 1):
            window = slice(start, start + length)
            expected[length - 2, start] = reference(stats.pearsonr, a[window], b[window])
    np.testing.assert_allclose(scape(a, b), expected, rtol=0, atol=1e-9)
    np.testing.assert_array_equal(scape(a, b, [len(a)]), scape(a, b)[-1:])


def test_the_nearest_scape_follows_a_splice():
    others = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)))
    spliced = np.concatenate([others[2][:20], others[0][20:]])
    (row,) = nearest_scape(spliced, others, [10])
    assert set(row[:11]) == {2}
    assert set(row[20:31]) == {0}
    assert set(row[31:]) == {-1}
    assert (nearest_scape(others[0], others[[1, 1]]) == -1).all()


@given(st.lists(st.tuples(VALUES, VALUES, VALUES), min_size=2, max_size=20))
def test_tau_equals_scipy_with_ties_and_gaps(rows):
    values = np.array(rows)
    expected = [[reference(stats.kendalltau, a, b) for b in values.T] for a in values.T]
    np.testing.assert_allclose(similarity.tau_matrix(pd.DataFrame(values)), expected, atol=1e-12)


def test_the_map_recovers_distances_in_a_plane():
    distance = pdist(np.random.default_rng(1).normal(size=(6, 2)))
    points = similarity.performer_map(pd.DataFrame(squareform(distance)))
    assert pdist(points) == pytest.approx(distance)
    assert points.attrs["share"] == pytest.approx(1)


def test_phrase_strength_volatility_and_typicality():
    values = pd.DataFrame({"a": [9, 1, 5, 5, 2, 4, 8, 0], "b": [0, 1, 3, 1, 1, 1, np.nan, 2], "c": 7})
    assert shape.phrases(values).to_numpy().tolist() == [["a", 2, 3.5], ["a", 6, 7], ["b", 2, 2.5]]
    table = shape.phrase_summary(values).set_index("name")
    assert table.loc["a"].tolist() == pytest.approx([2, 5.25, 3.5 / 2**0.5])
    assert table.loc["c", "phrases"] == 0
    assert shape.typicality(values).tolist() == pytest.approx([0, 0, 2 / 3, 0, 0, 0, 1 / 2, 0])


def test_a_changed_bar_is_found_and_a_change_of_speed_or_level_is_not():
    rng = np.random.default_rng(2)
    periods, loudness = rng.uniform(0.4, 0.6, 63), rng.uniform(5, 10, 64)
    slowed = periods * np.where(np.arange(63) // 4 == 8, 1.5, 1)
    panel = Panel.of(
        [
            curves("a", periods, loudness),
            curves("b", slowed, loudness),
            curves("c", 2 * periods, 3 * loudness),
        ]
    )
    assert shape.differences(panel, "a", "b")["bar"][0] == 9
    assert shape.differences(panel, "a", "c")["difference"].max() < 1e-6
    assert shape.summary(panel)["overall_bpm"][0] == pytest.approx(60 / periods.mean())


def test_a_steady_performance_correlates_with_nothing():
    panel = Panel.of([curves("steady", [0.1] * 30, 3), curves("free", np.linspace(0.3, 0.5, 30))])
    assert np.isnan(similarity.tau_matrix(panel.tempo).loc["steady", "free"])
    assert shape.worm(panel, "steady")[["tempo", "loudness"]].to_numpy() == pytest.approx(
        np.tile([600, 3], (120, 1))
    )


def test_doubtful_events_are_left_out_with_the_intervals_they_touch():
    doubtful = np.arange(9) == 5
    periods = [0.5, 0.5, 0.5, 0.5, 0.01, 0.2, 0.5, 0.5]
    panel = Panel.of([curves("a", periods, 1.0, doubtful=doubtful), curves("b", [0.5] * 8)])
    assert panel.tempo["a"].dropna().to_dict() == dict.fromkeys([0, 1, 2, 3, 6, 7], 120)
    assert panel.loudness["a"].isna().tolist() == doubtful.tolist()
    assert shape.summary(panel)["overall_bpm"].tolist() == pytest.approx([120, 120])
    assert shape.doubtful_passages(panel).iloc[0].tolist() == pytest.approx(["a", 2, 2, 2.01, 2.01])


def test_the_tempo_of_short_notes_is_measured_over_a_beat():
    swung = curves("a", [0.3, 0.2] * 8, position_beats=np.arange(17) / 2)
    assert Panel.of([swung, replace(swung, name="b")]).tempo["a"][1:-2].tolist() == [120] * 14


def test_what_cannot_be_compared_is_refused():
    one = curves("a", [0.5] * 8)
    for other, message in (
        ([], "not 1"),
        ([one], "called 'a'"),
        ([replace(one, name="b", piece="x")], "one piece"),
    ):
        with pytest.raises(DeadpanError, match=message):
            Panel.of([one, *other])


def test_a_stretched_copy_is_found_and_counts_once():
    rng = np.random.default_rng(3)
    score = rng.normal(size=(2, 201))
    own = score + 0.5 * rng.normal(size=(12, 2, 201))
    own[7] = own[2] + 0.1 * rng.normal(size=(2, 201))
    own[8] = 0.6 * own[2] + 0.4 * score + 0.4 * rng.normal(size=(2, 201))
    panel = Panel.of(
        [
            curves(
                f"r{n}", np.exp(0.1 * (t[1:] + n)), (n + 1) * loud, "simulated" if n in (2, 7, 8) else None
            )
            for n, (t, loud) in enumerate(own)
        ]
    )
    copies = find_copies(panel)
    assert copies[["a", "b", "shared"]].to_numpy().tolist() == [["r2", "r7", "both"]]
    tau = similarity.tau_matrix(panel.tempo)
    (row,) = similarity.own_and_others(panel, {"tempo": tau}, copies).itertuples()
    assert (row.performances, row.own) == (2, tau.loc["r2", "r8"])
    assert row.others == pytest.approx(
        tau.loc[["r2", "r8"]].drop(columns=["r2", "r7", "r8"]).to_numpy().mean()
    )


def test_hattos_copies_are_found_without_names_and_the_thesis_subset_is_clean(corpus):
    mazurkas, found, subset = MazurkaBL(corpus("mazurkabl")), [], []
    chosen = {(each.piece, each.name) for each in mazurkas.thesis_subset()}
    for piece in mazurkas.pieces:
        recordings = mazurkas.recordings(piece)
        who = {each.name: each.performer for each in recordings}
        panel = Panel.of([replace(each, performer="", year=None) for each in recordings])
        for a, b in find_copies(panel)[["a", "b"]].to_numpy():
            found.append({who[a], who[b]})
            subset.append({(piece, a), (piece, b)} <= chosen)
    # Three more recordings under Hatto's name are of pieces that Indjic plays, but copy Ax.
    assert (found.count({"Hatto", "Indjic"}), found.count({"Hatto", "Ax"})) == (30, 3)
    assert not any(subset)
    assert all(find_copies(Panel.of(mazurkas.thesis_subset([piece]))).empty for piece in THESIS_PIECES)
