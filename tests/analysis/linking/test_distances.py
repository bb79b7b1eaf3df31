from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import kendalltau, pearsonr

from deadpan.analysis.linking.distances import CUES, distances
from deadpan.analysis.linking.features import Sound, beat_features, sound_features
from deadpan.core.seeds import stream
from deadpan.music.notation import write_musicxml
from deadpan.music.performance import Pedal
from deadpan.music.scorefile import read_score
from deadpan.music.virtual import perform
from tests.support.studies import PIECES, STYLES


@pytest.fixture(scope="module")
def take(tmp_path_factory):
    write_musicxml(path := tmp_path_factory.mktemp("score") / "rise.musicxml", PIECES["rise"], 3)
    score = read_score(path)
    played = perform(score, STYLES["ann"], 100, stream(0))
    return replace(played, score=score, score_index=np.arange(len(score)))


def apart(one, other, louder_db=0.0):
    sounds = [Sound("e", "c", "p", "1", 1, 1.0, db, p) for p, db in ((one, 0.0), (other, louder_db))]
    found = distances(sound_features(sounds), [name for name in CUES if not name.startswith("norm")])
    return {name: matrix[0, 1] for name, matrix in found.items() if matrix[0, 1]}


def test_each_change_shows_in_its_own_cues(take):
    assert apart(take, take) == {}
    faster = apart(take, take.warp(lambda time: time * np.exp(-0.2)))
    assert (faster["tempo"], faster["tempo-x-loudness"]) == (2, 1)
    assert set(faster) <= {"tempo", "tempo-x-loudness", "note-timing", "asynchrony"}  # those two are in ms
    louder = apart(take, replace(take, velocity=take.velocity + 9), louder_db=10)
    assert louder == pytest.approx({"level": 5, "tempo-x-loudness": np.log(2) / 0.2}, abs=1e-4)
    assert set(apart(take, replace(take, sustain=Pedal()))) == {"pedalling"}
    assert set(apart(take, replace(take, offset_s=take.onset_s + 0.05))) == {"articulation"}
    flat = apart(take, replace(take, velocity=np.full(len(take), 60)))
    assert flat["velocity-curve"] == pytest.approx(take.velocity.std() / 10, abs=1e-4)
    assert flat["pearson-loudness"] == 4 and "tempo-curve" not in flat


def test_a_missing_note_is_left_out_of_the_comparison(take):
    found = apart(take, take.select(np.arange(len(take)) != 3))
    assert np.isfinite(list(found.values())).all() and found.get("articulation", 0) < 0.5


@given(st.integers(0, 10_000), st.integers(2, 5), st.integers(1, 12))
def test_distances_are_symmetric_and_match_scipy(seed, takes, beats):
    rng = stream(seed)
    time_s, loudness = (
        rng.uniform(0.2, 1, (takes, beats + 1)).cumsum(axis=1),
        rng.normal(60, 9, (takes, beats)),
    )
    found = distances(beat_features(time_s, np.arange(beats + 1), loudness, rng.normal(size=takes)))
    for matrix in found.values():
        assert (matrix >= 0).all() and not matrix.diagonal().any()
        np.testing.assert_allclose(matrix, matrix.T, atol=1e-4)
    if beats > 2:
        for name, measure in (("pearson-loudness", pearsonr), ("kendall-loudness", kendalltau)):
            expected = (1 - measure(*loudness[:2]).statistic) / CUES[name].unit
            assert found[name][0, 1] == pytest.approx(expected, abs=1e-3)
