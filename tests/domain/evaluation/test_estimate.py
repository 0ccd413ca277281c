import numpy as np
import pytest
from pytest import approx
from scipy import stats

from tests.domain.evaluation.searching import search

GRID = {"max_depth": [1, 2, 3, 5, 8], "min_samples_leaf": [1, 3, 9]}
KFOLD = {"k": 5}
HOLDOUT = {"method": "holdout", "test_size": 0.5}


def noise(n_rows=120):
    features = np.random.default_rng(0).random((4, n_rows))
    return dict(zip("abcd", features, strict=True), y=np.arange(n_rows) % 2)


def search_and_its_winner_alone(split):
    searched = search(noise(), grid=GRID, split=split, metrics=["accuracy"])
    alone = search(noise(), params=searched.best.params, split=split, metrics=["accuracy"])
    return searched.estimate, alone.estimate


def test_optimism_lowers_a_score_and_raises_a_loss_alike():
    score, loss = (search(noise(), grid=GRID, split=KFOLD, metrics=[m]) for m in ("accuracy", "error_rate"))
    assert loss.estimate.value > loss.best.metrics["error_rate"].pooled + 0.01
    assert loss.estimate.value == approx(1 - score.estimate.value)
    assert loss.estimate.ci == approx([1 - end for end in reversed(score.estimate.ci)])


@pytest.mark.parametrize("metric", ["accuracy", "error_rate"])
def test_a_candidate_that_wins_every_fold_has_no_optimism(metric):
    table = noise()
    table["y"] = (table["a"] > 0.3) & (table["a"] < 0.7)
    result = search(table, grid={"max_depth": [1, 2]}, split=KFOLD, metrics=[metric])
    assert result.estimate.method == "bias_corrected"
    assert result.estimate.value == approx(result.best.metrics[metric].pooled)


def test_the_interval_of_folds_moves_with_the_corrected_value():
    searched, alone = search_and_its_winner_alone(KFOLD)
    optimism = alone.value - searched.value
    assert optimism > 0.01
    assert np.subtract(alone.ci, searched.ci) == approx([optimism, optimism], rel=0.15)


def test_the_interval_of_a_holdout_is_stretched_by_the_optimism():
    searched, alone = search_and_its_winner_alone(HOLDOUT)
    optimism = alone.value - searched.value
    assert optimism > 0.01
    assert np.subtract(alone.ci, searched.ci) == approx([optimism, 0], rel=0.15)


def test_one_row_folds_give_a_wider_interval_than_independent_rows():
    plan = {"method": "leave_one_out"}
    found = search(noise(), params={"max_depth": 3}, split=plan, metrics=["accuracy"]).estimate
    independent = stats.binomtest(round(120 * found.value), 120).proportion_ci(method="wilson")
    assert 1.2 < np.ptp(found.ci) / np.ptp(independent) < 1.45


def test_point632_plus_penalises_overfitting_in_a_score_as_in_a_loss():
    plan = {"method": "bootstrap", "repeats": 10}
    metrics = search(noise(), split=plan, metrics=["accuracy", "error_rate"]).best.metrics
    score, loss = metrics["accuracy"], metrics["error_rate"]
    # A full tree memorises the noise, so .632 gives about 0.68 where the truth is 0.5.
    assert score.point632 > 0.63
    assert score.point632_plus == approx(0.5, abs=0.06)
    assert score.point632_plus == approx(1 - loss.point632_plus)
