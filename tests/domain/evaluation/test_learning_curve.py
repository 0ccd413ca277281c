import numpy as np
import pytest

from tests.domain.evaluation.searching import search


def test_a_full_tree_on_noise_is_perfect_on_its_training_rows_and_no_better_than_chance_on_others():
    table = {"x": np.random.default_rng(0).normal(size=400), "y": ["a", "b"] * 200}
    curve = search(table, split={"k": 4}, learning_curve={"shares": [1, 0.5]}).learning_curve
    assert [(point.share, point.n_train, point.train) for point in curve.points] == [
        (0.5, 150, 1),
        (1, 300, 1),
    ]
    assert [point.test for point in curve.points] == pytest.approx([0.5, 0.5], abs=0.1)


def test_a_share_of_a_time_series_is_its_latest_rows():
    table = {"x": np.random.default_rng(0).normal(size=12), "y": np.arange(12) + 0.5}
    split = {"method": "time_series", "k": 2}
    result = search(table, algorithm="dummy", metrics=["mae"], split=split, learning_curve={"shares": [0.5]})
    (point,) = result.learning_curve.points
    # Rows 2 and 3 predict rows 4 to 7, whose mean is 3 higher. Rows 4 to 7 predict rows 8 to 11, 4 higher.
    assert point.test == pytest.approx((3 + 4) / 2)
    assert point.train == pytest.approx((0.5 + 1) / 2)
