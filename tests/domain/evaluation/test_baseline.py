import numpy as np
import pytest

from tests.domain.evaluation.searching import search

IN_ORDER = {"method": "kfold", "k": 2, "shuffle": False}


def with_noise(**columns):
    return {"x": np.random.default_rng(0).normal(size=len(columns["y"])), **columns}


def test_each_metric_has_its_own_best_class():
    table = with_noise(y=["yes"] * 10 + ["no"] * 30)
    costs = [{"true": "yes", "predicted": "no", "cost": 10}]
    metrics = ["accuracy", "f1", "roc_auc", "brier", "cost"]
    baseline = search(table, metrics=metrics, costs=costs, split={"k": 2}).baseline.metrics
    assert list(baseline.values()) == pytest.approx([3 / 4, 2 / 5, 1 / 2, 3 / 16, 3 / 4])


def test_the_constant_is_the_mean_or_the_median_of_the_training_rows():
    table = with_noise(y=[0, 0, 9, 1, 1, 4])
    baseline = search(table, task="regression", metrics=["mse", "mae"], split=IN_ORDER).baseline.metrics
    # The means are 2 for the first half and 3 for the second. The medians are 1 and 0.
    assert baseline["mse"] == pytest.approx((4 + 4 + 49 + 4 + 4 + 1) / 6)
    assert baseline["mae"] == pytest.approx((1 + 1 + 8 + 1 + 1 + 4) / 6)


def test_weights_decide_which_class_is_the_commonest():
    table = with_noise(y=["a"] * 4 + ["b"] * 12, w=[9] * 4 + [1] * 12)
    result = search(table, weight="w", metrics=["accuracy"], split={"k": 2})
    assert result.baseline.metrics["accuracy"] == pytest.approx(36 / 48)


def test_leaving_one_row_out_does_not_make_the_constant_always_wrong():
    result = search(with_noise(y=["a", "b"] * 5), metrics=["accuracy"], split={"method": "leave_one_out"})
    assert result.baseline.metrics["accuracy"] == 0.5


def test_the_baseline_is_pooled_as_the_estimate_is():
    table = with_noise(y=[0, 0, 9, 1, 1, 4])
    result = search(table, task="regression", algorithm="dummy", metrics=["rmse"], split=IN_ORDER)
    assert [result.baseline.metrics["rmse"], result.estimate.value] == pytest.approx([np.sqrt(66 / 6)] * 2)


def test_folds_of_one_class_do_not_flatter_the_constants_balanced_accuracy():
    table = with_noise(y=["a", "a", "a", "a", "b"] * 8, subject=list("vwxyz") * 8)
    result = search(table, split={"method": "leave_one_out", "group_by": "subject"})
    assert result.baseline.metrics["balanced_accuracy"] == 0.5
