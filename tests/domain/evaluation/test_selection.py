"""The ranking of candidates and nested cross-validation, against scikit-learn on the same folds."""

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.neighbors import KNeighborsRegressor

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
