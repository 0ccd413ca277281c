import numpy as np
import pytest
from pytest import approx
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from foldwise.domain.evaluation.estimates.held_out import held_out_estimate
from foldwise.domain.evaluation.estimates.optimism import optimism, recovered_optimism
from foldwise.domain.metrics.registry import find_metric
from tests.domain.evaluation.searching import outcome_of, search, study_of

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


def test_the_optimism_of_a_subset_of_candidates_is_their_expected_maximum():
    accuracy = find_metric("accuracy")
    found = {2: [], 20: []}
    for seed in range(60):
        scores = np.random.default_rng(seed).normal(size=(20, 1, 10))
        for size, amounts in found.items():
            ranked = np.argsort(-scores[:size, 0].mean(axis=1))
            amounts.append(optimism(scores[ranked], accuracy, seed)[0] * np.sqrt(10))
    # The expected maximum of 2 standard normal values is 0.56, and that of 20 is 1.87.
    assert [np.mean(amounts) for amounts in found.values()] == approx([0.56, 1.87], rel=0.35)


def test_a_real_gap_on_another_metric_is_not_taken_for_optimism():
    scores = np.random.default_rng(0).normal(size=(10, 2, 10))
    scores = scores[np.argsort(-scores[:, 0].mean(axis=1))]
    scores[:, 1] = np.arange(10)[:, None]
    of_deciding, of_other = optimism(scores, find_metric("accuracy"), seed=0)
    assert of_deciding > 0.1
    assert of_other == approx(0, abs=1e-9)


@pytest.mark.parametrize("fields", [{"split": HOLDOUT}, {"split": KFOLD, "test": {}}])
def test_the_optimism_of_a_search_stored_without_it_is_recovered(fields):
    outcome = outcome_of(study_of(noise(), grid=GRID, metrics=["accuracy"], **fields))
    recovered = recovered_optimism(outcome.cv_results, outcome.result.estimate, seed=0)
    assert recovered["accuracy"] > 0.01
    assert recovered == approx(outcome.out_of_fold.optimism)


def test_rmse_is_pooled_but_auc_is_the_mean_of_the_folds():
    table = noise()
    rmse = search(table, target="a", exclude=["y"])
    assert rmse.estimate.value == approx(rmse.best.metrics["rmse"].pooled)
    auc = search(table, params={"max_depth": 2}, metrics=["roc_auc"])
    assert auc.estimate.value == approx(auc.best.metrics["roc_auc"].mean)


def drifting(n_periods):
    period = np.repeat(np.arange(n_periods), 50)
    random = np.random.default_rng(0)
    return {"x": random.random(len(period)), "period": period, "y": random.normal(0, 1 + period / 2)}


def test_a_time_series_gets_a_prediction_interval_for_the_next_period():
    result = search(drifting(6), split={"method": "time_series", "order_by": "period"}, metrics=["mae"])
    folds = result.best.metrics["mae"].folds
    expected = stats.t.interval(0.95, 4, np.mean(folds), np.std(folds, ddof=1) * np.sqrt(1 + 1 / 5))
    assert result.estimate.ci == approx(np.maximum(expected, 0))


def test_predefined_folds_that_differ_get_the_corrected_t_interval():
    result = search(drifting(5), split={"method": "predefined", "fold_column": "period"}, metrics=["mae"])
    folds = result.best.metrics["mae"].folds
    expected = stats.t.interval(0.95, 4, np.mean(folds), np.std(folds, ddof=1) * np.sqrt(1 / 5 + 1 / 4))
    assert result.estimate.ci == approx(expected)


def test_a_subset_of_the_predictions_is_estimated_from_its_own_rows():
    evidence = outcome_of(study_of(noise(), params={"max_depth": 2})).out_of_fold
    where = evidence.fold_index.rows < 40
    n_right = np.count_nonzero((evidence.answers()[0] == evidence.y)[where])
    value, ci = held_out_estimate(find_metric("accuracy"), evidence, None, where=where)
    inflation = 1 + 0.6 * (10 / 9) ** 3
    assert value == approx(n_right / 40)
    assert ci == approx(proportion_confint(n_right / inflation, 40 / inflation, method="wilson"))


def test_a_job_reports_outliers_that_dominate_its_rmse():
    table = noise() | {"y": np.append(np.linspace(0, 1, 119), 100)}
    warnings = {warning.code: warning.message for warning in search(table, algorithm="dummy").warnings}
    assert "the interval of rmse is not to be trusted" in warnings["outliers_dominate"]


def test_a_model_that_predicts_far_outside_the_target_is_said_to_extrapolate():
    def codes(y, algorithm):
        return [warning.code for warning in search({"x": x, "y": y}, algorithm=algorithm).warnings]

    # A line through this step has an RMSE of about 0.3, and predicts about 2 for the largest x.
    x = np.append(np.linspace(-2, 2, 399), 4.5)
    assert "model_extrapolates" in codes(np.where(x > 0, 1.5, 0.5), "linear_regression")
    assert "model_extrapolates" not in codes(np.where(x > 0, 1.5, 0.5), "cart")
    assert "model_extrapolates" not in codes(x + np.sin(50 * x), "linear_regression")


def test_the_interval_of_log_loss_allows_for_no_optimism_and_for_twice_as_much():
    evidence = outcome_of(study_of(noise(), params={"max_depth": 1})).out_of_fold

    def interval(name, optimism):
        return held_out_estimate(find_metric(name), evidence, None, optimism=optimism).ci

    low, high = interval("log_loss", -1)
    measured = held_out_estimate(find_metric("log_loss"), evidence, None)
    assert low == measured.ci[0] and high > measured.value + 2
    assert interval("error_rate", -0.2)[0] > interval("error_rate", 0)[0]
