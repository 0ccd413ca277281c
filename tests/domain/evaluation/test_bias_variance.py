import numpy as np
import pytest

from tests.domain.evaluation.searching import search


def test_a_model_that_always_gives_the_commonest_class_has_bias_and_no_variance():
    table = {"x": np.random.default_rng(0).normal(size=200), "y": ["a"] * 20 + ["b"] * 160 + ["c"] * 20}
    found = search(table, algorithm="dummy", split={"k": 2}, bias_variance={"rounds": 5}).bias_variance
    assert found.loss == "error_rate"
    assert (found.expected_loss, found.bias, found.variance) == pytest.approx((0.2, 0.2, 0))


def test_the_variance_of_a_mean_is_that_of_the_target_over_the_number_of_rows():
    random = np.random.default_rng(0)
    table = {"x": random.normal(size=400), "y": random.normal(scale=3, size=400)}
    found = search(table, algorithm="dummy", split={"k": 2}, bias_variance={"rounds": 100}).bias_variance
    assert found.loss == "mse"
    assert found.variance == pytest.approx(9 / 300, rel=0.35)
    assert found.bias == pytest.approx(9, rel=0.35)
    assert found.expected_loss == pytest.approx(found.bias + found.variance)
