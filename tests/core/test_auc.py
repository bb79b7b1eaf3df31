import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deadpan.core.auc import auc

pairs = st.lists(st.tuples(st.integers(0, 9), st.integers(1, 3)), min_size=1, max_size=8)


@given(pairs, pairs, st.integers(0, 2))
def test_auc_is_the_weighted_share_of_comparisons_won(same, different, margin):
    wins = [
        (1 if d > s + margin else 0 if d < s - margin else 0.5, v * w) for s, v in same for d, w in different
    ]
    score, weight = np.array(wins).T
    (near, near_weights), (far, far_weights) = np.array(same).T, np.array(different).T
    assert auc(near, far, margin) == pytest.approx(score.mean())
    assert auc(near, far, margin, near_weights, far_weights) == pytest.approx(
        np.average(score, weights=weight)
    )
