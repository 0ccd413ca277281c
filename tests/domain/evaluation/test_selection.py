"""The ranking of candidates and nested cross-validation, against scikit-learn on the same folds."""

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.neighbors import KNeighborsRegressor

from foldwise.domain.core.predictions import Predictions
from foldwise.domain.core.target import Target
from foldwise.domain.evaluation.estimates.pseudo_values import pseudo_values
from foldwise.domain.metrics.registry import find_metric
from foldwise.domain.metrics.sample import Sample
from tests.domain.evaluation.searching import outcome_of, search, study_of

RANDOM = np.random.default_rng(3)
X = RANDOM.uniform(0, 6, size=60)
TABLE = {"x": X, "y": np.sin(X) + RANDOM.normal(scale=0.5, size=60)}
GRID = {"n_neighbors": [1, 20, 4, 6, 9]}


def in_order(k):
    return {"method": "kfold", "k": k, "shuffle": False}


@pytest.mark.parametrize(("metric", "scoring"), [("mae", "neg_mean_absolute_error"), ("r2", "r2")])
def test_candidates_are_ranked_best_first_for_losses_and_for_scores(metric, scoring):
    expected = GridSearchCV(KNeighborsRegressor(), GRID, scoring=scoring, cv=KFold(3))
    expected.fit(X[:, None], TABLE["y"])
    order = np.argsort(expected.cv_results_["rank_test_score"])
    outcome = outcome_of(study_of(TABLE, algorithm="knn", grid=GRID, metrics=[metric], split=in_order(3)))
    ranked = [params["n_neighbors"] for params in outcome.cv_results.params]
    assert ranked == [GRID["n_neighbors"][place] for place in order]
    assert outcome.result.best.metrics[metric].mean == pytest.approx(abs(expected.best_score_))


def test_a_tie_goes_to_the_earlier_candidate():
    table = {"x": X, "y": np.where(X > 3, "high", "low")}
    assert search(table, grid={"max_depth": [5, 1, 3]}).best.params["max_depth"] == 5


def test_a_candidate_that_fails_is_ranked_last():
    study = study_of(TABLE, algorithm="knn", grid={"n_neighbors": [50, 3]}, split=in_order(3))
    ranked = outcome_of(study).cv_results
    assert [ranked.at(place).status for place in (0, 1)] == ["succeeded", "failed"]


def test_each_outer_fold_is_scored_by_the_winner_of_its_own_training_rows():
    scoring = "neg_mean_absolute_error"
    inner = GridSearchCV(KNeighborsRegressor(), GRID, scoring=scoring, cv=KFold(3))
    expected = cross_validate(
        inner, X[:, None], TABLE["y"], scoring=scoring, cv=KFold(4), return_estimator=True
    )
    winners = [fitted.best_params_["n_neighbors"] for fitted in expected["estimator"]]
    assert len(set(winners)) > 1

    result = search(TABLE, algorithm="knn", grid=GRID, metrics=["mae"], split=in_order(3), nested=in_order(4))
    assert [fold.params["n_neighbors"] for fold in result.nested.folds] == winners
    assert [fold.metrics["mae"] for fold in result.nested.folds] == pytest.approx(-expected["test_score"])
    assert result.estimate.method == "nested_cv"
    assert result.estimate.value == pytest.approx(-expected["test_score"].mean())


def test_folds_that_lack_the_rare_class_do_not_favour_the_common_one():
    # Only the first of five folds tests the rare class. Calling every row common scores 0.5 there and 1 in
    # the others, for a mean of 0.9. Calling every row at x = 1 rare finds them all, with 20 false alarms.
    x = np.tile([1] * 5 + [0] * 15, 5)
    y = np.where(np.arange(100) < 5, "rare", "common")
    # These rows are never tested, and let every fold learn the rare class.
    table = {"x": [*x, *[1] * 5], "y": [*y, *["rare"] * 5]}
    table["fold"] = [*np.arange(100) // 20, *[-1] * 5]
    result = search(
        table,
        grid={"class_weight": [None, "balanced"]},
        metrics=["balanced_accuracy"],
        split={"method": "predefined", "fold_column": "fold"},
    )
    assert result.best.params["class_weight"] == "balanced"
    assert result.best.metrics["balanced_accuracy"].pooled == pytest.approx((1 + 75 / 95) / 2)


def test_pseudo_values_of_balanced_accuracy_share_out_each_class_by_its_rows():
    target = Target("y", "classification", ("a", "b"))
    parts = [([0, 0, 1, 1], [0, 0, 1, 0]), ([0, 0], [0, 1])]
    tallies = [
        Sample.of(
            target,
            np.array(y, float),
            Predictions(np.eye(2), np.array([said], np.int32), np.arange(2, dtype=np.int32)),
        ).tallies
        for y, said in parts
    ]
    # The recalls are 3/4 and 1/2. The first part has half a right "a" more than its share, which is worth
    # 0.5 / 4 of that recall and half as much of the mean; there are two parts.
    expected = [0.625 + 2 * 0.0625, 0.625 - 2 * 0.0625]
    assert pseudo_values(find_metric("balanced_accuracy"), tallies)[0] == pytest.approx(expected, abs=1e-5)
