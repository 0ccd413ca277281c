"""The unit in which learners read weights."""

import numpy as np
import pytest

from foldwise.domain.core.weights import in_rows


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        ([1, 300, 0], [1, 300, 0]),
        ([0.5, 2.5], [0.5, 2.5]),
        ([0.25, 0.75, 0], [0.5, 1.5, 0]),
        ([5, 5], [1, 1]),
        ([100, 300], [0.5, 1.5]),
        ([12.5, 37.5], [0.5, 1.5]),
        ([1, 1e30], [2e-30, 2]),
    ],
)
def test_counts_and_ordinary_weights_stand_and_all_others_get_a_mean_of_one(weights, expected):
    weights = np.array(weights, float)
    assert in_rows(weights, weights) == pytest.approx(expected)


def test_the_whole_column_decides_for_every_part():
    assert in_rows(np.array([300.0, 300.0]), np.array([1.0, 300.0, 300.0])).tolist() == [300, 300]
