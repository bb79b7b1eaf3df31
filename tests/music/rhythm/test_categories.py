import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deadpan.core.errors import DeadpanError
from deadpan.music.rhythm.categories import BUILT_IN, Category
from deadpan.music.rhythm.space import intervals_to_point, point_to_intervals
from deadpan.music.rhythm.tables import read_categories

CIRCLE = np.exp(1j * np.linspace(0, 2 * np.pi, 360))
PLANTED = [
    Category.from_axes((1, 1, 1), intervals_to_point([0.33, 0.32, 0.35]), 0.07, 0.045, 30),
    Category.from_axes((1, 2, 1), intervals_to_point([0.22, 0.53, 0.25]), 0.09, 0.05, 150),
    Category.from_axes((2, 1, 1), intervals_to_point([0.54, 0.21, 0.25]), 0.08, 0.04, 100),
]


def test_the_map():
    assert intervals_to_point([2, 2, 2]) == pytest.approx([0, 0])
    assert intervals_to_point([0, 0, 1]) == pytest.approx([0, 3**-0.5])
    assert intervals_to_point([0.5, 0.25, 0.25]) == pytest.approx([-1 / 8, -(3**0.5) / 24])


@given(st.lists(st.floats(0.01, 10), min_size=3, max_size=3))
def test_a_point_gives_its_rhythm_back(intervals):
    assert point_to_intervals(intervals_to_point(intervals)) * sum(intervals) == pytest.approx(intervals)


def test_built_in_ellipses_stay_apart_and_say_that_they_are_constructed():
    assert "not measured" in BUILT_IN.source
    assert len(BUILT_IN.listed) == 31
    for category in BUILT_IN.listed:
        rim = point_to_intervals(category.point(CIRCLE))
        assert all(other is category or other.distance(rim).min() > 1 for other in BUILT_IN.listed)


@given(st.tuples(*[st.integers(1, 999)] * 3))
def test_a_constructed_category_changes_no_interval_by_more_than_a_fifth(ratio):
    rim = point_to_intervals(Category.constructed(ratio).point(CIRCLE))
    assert np.abs(rim / np.divide(ratio, sum(ratio)) - 1).max() < 0.2


def test_a_table_of_categories_reads_back_as_users_save_it(tmp_path):
    table = pd.DataFrame([category.to_row() for category in PLANTED])
    assert table.loc[1, ["major", "minor", "angle_deg"]].tolist() == pytest.approx([0.09, 0.05, 150])
    # A spreadsheet takes 1:2:1 for a time of day.
    table["category"] = ["1-1-1", "01:02:01", "4:2:2"]
    text = table.rename(columns=str.upper).to_csv(sep=";", decimal=",", index=False)
    (tmp_path / "mine.csv").write_text(f"My categories\n\n{text}")
    for read, planted in zip(read_categories(tmp_path / "mine.csv").listed, PLANTED, strict=True):
        assert read.ratio == planted.ratio
        assert read.point(CIRCLE) == pytest.approx(planted.point(CIRCLE))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("2:2:2,1,1,1,.1,.1,0", "same rhythm"),
        ("1:1:4,1,1,4,.2,.2,0", "map's edge"),
        ("1:1:4,1,1,4,.02,,0", "above 0"),
        ("waltz,1,1,4,.02,.02,0", "not a rhythm"),
    ],
)
def test_a_bad_category_names_its_row(tmp_path, row, message):
    header = "category,modal_1,modal_2,modal_3,major,minor,angle_deg"
    (tmp_path / "mine.csv").write_text(f"{header}\n1:1:1,1,1,1,.1,.1,0\n{row}\n")
    with pytest.raises(DeadpanError, match=f"row 3.*{message}"):
        read_categories(tmp_path / "mine.csv")


def simulated_responses(seed, listeners=20, divisions=36):
    """Listeners hear each rhythm with noise, name the ellipse it falls in, and guess on 5% of trials."""
    rng = np.random.default_rng(seed)
    grid = [(a, b, divisions - a - b) for a in range(3, divisions) for b in range(3, divisions - a - 2)]
    played = np.repeat(grid, listeners, axis=0)
    heard = point_to_intervals(intervals_to_point(played) + rng.normal(0, 0.012, (len(played), 2)))
    names = [category.name for category in PLANTED]
    response = np.select([category.distance(heard) < 1 for category in PLANTED], names, "other")
    guess = rng.choice([*names, "3:1:2"], len(played))
    table = pd.DataFrame(played, columns=["ioi_1", "ioi_2", "ioi_3"])
    return table.assign(response=np.where(rng.random(len(played)) < 0.05, guess, response))


@pytest.mark.parametrize("seed", range(5))
def test_planted_ellipses_are_recovered(tmp_path, seed):
    simulated_responses(seed).to_csv(tmp_path / "responses.csv", index=False)
    found = read_categories(tmp_path / "responses.csv")
    assert "Left out" in found.remarks[0] and "3:1:2" in found.remarks[0]
    for fitted, planted in zip(found.listed, PLANTED, strict=True):
        ours, truth = fitted.to_row(), planted.to_row()
        assert np.linalg.norm(fitted.modal - planted.modal) < 0.005
        assert [ours["major"], ours["minor"]] == pytest.approx([truth["major"], truth["minor"]], rel=0.1)
        assert ours["angle_deg"] == pytest.approx(truth["angle_deg"], abs=8)


@pytest.mark.parametrize("name", ["count", "N", "frequency"])
def test_counted_responses_give_the_same_fit_and_unanswered_trials_do_not_count(tmp_path, name):
    trials = simulated_responses(0, listeners=8, divisions=24)
    numbered = trials.assign(n=range(len(trials)))
    pd.concat([numbered, numbered.assign(response="")]).to_csv(tmp_path / "trials.csv", index=False)
    trials.value_counts().reset_index(name=name).to_csv(tmp_path / "counts.csv", index=False)
    by_trial, by_count = (read_categories(tmp_path / f"{name}.csv") for name in ("trials", "counts"))
    pd.testing.assert_frame_equal(by_trial.to_frame(), by_count.to_frame(), rtol=1e-3)


def test_a_column_that_may_hold_counts_is_not_passed_over(tmp_path):
    trials = simulated_responses(0, listeners=8, divisions=24)
    tables = {"Anzahl": trials.value_counts().reset_index(name="Anzahl"), "n": trials.assign(n=3)}
    for name, table in tables.items():
        table.to_csv(tmp_path / "mine.csv", index=False)
        with pytest.raises(DeadpanError, match=f"'{name}' may say how often"):
            read_categories(tmp_path / "mine.csv")


def test_too_few_responses_are_refused(tmp_path):
    (tmp_path / "few.csv").write_text("ioi_1,ioi_2,ioi_3,response\n" + "300,300,400,1:1:1\n" * 50)
    with pytest.raises(DeadpanError, match="No category can be fitted"):
        read_categories(tmp_path / "few.csv")
