import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from deadpan.analysis.linking.distances import distances
from deadpan.analysis.linking.features import beat_features
from deadpan.analysis.linking.likeness import LIKENESS, likeness
from deadpan.core.seeds import stream


def measured(periods, loudness):
    time_s = np.pad(periods, ((0, 0), (1, 0))).cumsum(axis=1)
    features = beat_features(time_s, np.arange(time_s.shape[1]), loudness, loudness.mean(axis=1) / 3)
    found = likeness(features, distances(features, ["tempo", "tempo-curve", "level", "pearson-tempo"]))
    return {name.removeprefix(LIKENESS): matrix for name, matrix in found.items()}


@given(st.integers(0, 10_000), st.integers(2, 6), st.integers(1, 12))
def test_measures_are_symmetric_least_for_one_take_and_blind_to_the_order_of_takes(seed, takes, beats):
    rng = stream(seed)
    periods, loudness = rng.uniform(0.2, 1, (takes, beats)), rng.normal(60, 9, (takes, beats))
    found, backwards = measured(periods, loudness), measured(periods[::-1], loudness[::-1])
    for name, matrix in found.items():
        assert np.isfinite(matrix).all() and (matrix.diagonal() == matrix.min()).all()
        np.testing.assert_allclose(matrix, matrix.T, atol=1e-3)
        np.testing.assert_allclose(matrix, backwards[name][::-1, ::-1], atol=1e-2)
    assert found["all habits"][0, 1] >= found["all habits"][0, 0]


def test_a_shared_manner_is_found_at_another_tempo_and_depth():
    rng = stream(1)
    manners = rng.normal(0, 0.1, (6, 30))
    periods = 0.5 * np.exp(np.vstack([manners, 2 * manners[:1] + 0.3]))
    shape = measured(periods, np.full((7, 30), 60.0))["tempo-shape departures"]
    assert shape[6, :6].argmin() == 0 and shape[6, 0] < -1.5


def test_differences_that_nobody_could_hear_are_not_magnified():
    rng = stream(2)
    periods = rng.uniform(0.3, 0.7, 20) + rng.normal(0, 1e-4, (5, 20))
    loudness = rng.normal(60, 9, 20) + rng.normal(0, 0.01, (5, 20))
    assert not any(matrix.any() for matrix in measured(periods, loudness).values())
