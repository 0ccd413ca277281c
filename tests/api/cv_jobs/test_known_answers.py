"""Searches whose answers are known from arithmetic or from scikit-learn."""

import numpy as np
import pytest
from pytest import approx
from sklearn import datasets
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import make_scorer, roc_auc_score
from sklearn.model_selection import KFold, StratifiedKFold, cross_validate, train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits


def scaled(estimator):
    return make_pipeline(StandardScaler(), estimator)


def test_house_prices(searches):
    job = searches.job(
        "house_prices.csv",
        "SalePrice",
        preprocess={"impute": "mean", "encode": "one_hot"},
        test={"test_size": 0.2, "seed": 42},
        split={"method": "kfold", "k": 5, "shuffle": False},
        grid={
            "max_depth": [2, 5, 10, 15, 20, 30],
            "min_samples_split": [3, 5, 7, 10, 15, 20],
            "min_samples_leaf": [1, 3, 5, 7, 10, 15, 20, 30],
        },
        metrics=["mse", "rmse", "r2"],
    )
    result = job["result"]
    assert result["best"]["params"] == {"max_depth": 10, "min_samples_leaf": 15, "min_samples_split": 3}
    assert 39_400 < result["best"]["metrics"]["mse"]["mean"] ** 0.5 < 39_550
    assert result["test"]["metrics"]["rmse"] == approx(39_000, rel=0.02)
    assert result["feature_importances"][0] == {
        "feature": "OverallQual",
        "importance": approx(0.76, abs=0.02),
    }
    assert result["estimate"]["method"] == "test_set"
    assert result["estimate"]["value"] == result["test"]["metrics"]["mse"]
    assert job["progress"]["done"] == job["progress"]["total"] == 288 * 5
    assert "best_at_grid_edge" not in searches.warnings(result)
    assert [candidate["rank"] for candidate in searches.items(job, "candidates")] == list(range(1, 289))


def test_titanic_with_defaults(searches):
    job = searches.job("titanic.csv", "Survived")
    assert job["features"] == ["Pclass", "Sex", "Age", "SibSp", "Parch", "Fare", "Embarked"]
    assert (job["positive_label"], job["result"]["n_folds"]) == (1, 10)
    assert (
        '"PassengerId", "Name", "Ticket", "Cabin"' in searches.warnings(job["result"])["identifier_excluded"]
    )
    assert job["result"]["diagnosis"]["verdict"] == "overfit"
    assert job["result"]["baseline"]["metrics"]["accuracy"] == approx(549 / 891, abs=1e-3)
    searched = searches.result(job["dataset_id"], "Survived", grid={"max_depth": [2, 3, 4, 5, 6, 8]})
    assert 0.79 < searched["estimate"]["value"] <= searched["best"]["metrics"]["accuracy"]["mean"]


# On busy cores, BLAS threads slow scikit-learn down by many seconds.
@threadpool_limits.wrap(1)
def test_digits_fold_by_fold(searches):
    result = searches.result("digits", algorithm="logistic_regression", split={"stratify": False, "seed": 1})
    x, y = datasets.load_digits(return_X_y=True)
    expected = cross_validate(scaled(LogisticRegression()), x, y, cv=KFold(10, shuffle=True, random_state=1))
    assert result["best"]["metrics"]["accuracy"]["folds"] == approx(expected["test_score"])
    assert result["estimate"]["value"] == approx(0.96995, abs=5e-6)
    assert result["tree_id"] is None


@pytest.mark.parametrize(
    ("algorithm", "params", "peer"),
    [
        ("knn", {"n_neighbors": 3}, scaled(KNeighborsClassifier(3))),
        ("naive_bayes", {}, GaussianNB()),
        ("svm", {"C": 0.1, "class_weight": {"0": 3}}, scaled(SVC(C=0.1, class_weight={0: 3}))),
        ("ridge", {}, scaled(RidgeClassifier())),
        (
            "random_forest",
            {"n_estimators": 5, "max_leaf_nodes": 9},
            RandomForestClassifier(5, max_leaf_nodes=9, random_state=0),
        ),
        (
            "gradient_boosting",
            {"n_estimators": 5},
            GradientBoostingClassifier(n_estimators=5, random_state=0),
        ),
    ],
)
def test_classifiers_score_as_in_scikit_learn(searches, algorithm, params, peer):
    metrics = searches.result("breast_cancer", algorithm=algorithm, params=params, split={"k": 3})["best"][
        "metrics"
    ]
    x, y = datasets.load_breast_cancer(return_X_y=True)
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    scoring = {name: name for name in metrics}
    if hasattr(peer, "predict_proba"):
        # The margins, which the scorer would prefer, order tied rows by their rounding errors.
        scoring["roc_auc"] = make_scorer(roc_auc_score, response_method="predict_proba")
    expected = cross_validate(peer, x, y, cv=folds, scoring=scoring, return_train_score=True)
    for name, summary in metrics.items():
        assert summary["folds"] == approx(expected[f"test_{name}"])
        assert summary["std"] == approx(expected[f"test_{name}"].std())
        assert summary["train_mean"] == approx(expected[f"train_{name}"].mean())


def test_imputing_and_scaling_learn_from_each_training_part(searches):
    random = np.random.default_rng(0)
    x = np.sort(random.lognormal(size=(60, 2)), axis=0)
    y = x.sum(axis=1) + random.normal(size=60)
    x[random.random(x.shape) < 0.3] = np.nan
    result = searches.result(
        {"a": x[:, 0], "b": x[:, 1], "target": y},
        algorithm="ridge",
        preprocess={"impute": "median"},
        split={"k": 3, "shuffle": False},
    )
    peer = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), Ridge())
    assert result["best"]["metrics"]["r2"]["folds"] == approx(cross_validate(peer, x, y, cv=3)["test_score"])


def test_the_test_part_is_scored_by_a_winner_that_never_saw_it(searches):
    result = searches.result("diabetes_progression", algorithm="linear_regression", test={"seed": 3})
    x, y = datasets.load_diabetes(return_X_y=True)
    x_train, x_test, y_train, y_test = train_test_split(x, y, test_size=0.2, random_state=3)
    assert result["test"]["metrics"]["r2"] == approx(
        LinearRegression().fit(x_train, y_train).score(x_test, y_test)
    )


def test_costs_beat_always_refusing(searches):
    costs = [{"true": "bad", "predicted": "good", "cost": 5}]
    grid = {"max_depth": [1, 2, 3, 4], "min_samples_leaf": [10, 40]}
    result = searches.result("credit-g.csv", "class", costs=costs, grid=grid)
    assert result["baseline"]["metrics"]["cost"] == approx(0.70)
    assert result["estimate"]["metric"] == "cost"
    assert result["estimate"]["value"] < 0.65


def test_one_job_compares_algorithms_and_pruners(searches):
    pruners = ["none", "error_based", "cost_complexity", "reduced_error", "chi_square"]
    grid = {"algorithm": ["id3", "c45", "cart"], "pruning": pruners}
    job = searches.job("credit-g.csv", "class", grid=grid, split={"k": 3})
    leaves = {
        (c["params"]["algorithm"], c["params"]["pruning"]): c["n_leaves"]
        for c in searches.items(job, "candidates")
    }
    for algorithm in grid["algorithm"]:
        assert max(leaves[algorithm, pruner] for pruner in pruners[1:]) < leaves[algorithm, "none"]


def test_folds_where_auc_is_undefined_stay_out_of_the_mean(searches):
    table = {"x": [*range(1, 9), 20, 21], "target": [0] * 8 + [1, 1]}
    result = searches.result(table, split={"k": 4}, grid={"min_samples_leaf": [5, 1]}, metrics=["roc_auc"])
    auc = result["best"]["metrics"]["roc_auc"]
    assert result["best"]["params"] == {"min_samples_leaf": 1}
    assert (auc["mean"], auc["folds"].count(None), auc["folds"].count(1)) == (1, 2, 2)
    assert {"rare_class", "undefined_metric"} <= searches.warnings(result).keys()


def test_leave_one_out_pools_its_rows(searches):
    result = searches.result(
        {"x": [1, 2, 4, 8], "target": [10, 12, 20, 22]}, split={"method": "leave_one_out"}
    )
    assert result["best"]["metrics"]["r2"]["mean"] == approx(7 / 26)
    assert result["estimate"]["value"] == approx(19**0.5)
    assert result["baseline"]["metrics"]["r2"] == approx(0)


def test_leave_one_out_gives_no_auc(searches):
    result = searches.result("iris", split={"method": "leave_one_out"}, params={"max_depth": 2})
    assert result["best"]["metrics"]["roc_auc"]["pooled"] is None
    assert result["baseline"]["metrics"]["accuracy"] == approx(1 / 3)


def test_rows_sorted_by_class(searches):
    table = {"x": [1, 2, 3, 11, 12, 13, 21, 22, 23], "target": list("aaabbbccc")}
    assert searches.result(table, split={"k": 3})["estimate"]["value"] == 1


def test_point632_plus_of_a_model_that_memorises_noise(searches):
    """Efron and Tibshirani's example: the apparent error is 0 and the no-information rate is 1/2."""
    random = np.random.default_rng(1)
    y = np.arange(80) % 2
    job = searches.job(
        {"x": random.random(80), "target": y},
        split={"method": "bootstrap", "repeats": 40},
        metrics=["error_rate"],
    )
    errors = {}
    for entry in searches.items(job, "predictions"):
        errors.setdefault(entry["row"], []).append(entry["y_pred"] != y[entry["row"]])
    out_of_bag = np.mean([np.mean(of_row) for of_row in errors.values()])
    capped = min(out_of_bag, 0.5)
    rate = capped / 0.5
    summary = job["result"]["best"]["metrics"]["error_rate"]
    assert summary["point632"] == approx(0.632 * out_of_bag)
    assert summary["point632_plus"] == approx(
        0.632 * out_of_bag + capped * 0.368 * 0.632 * rate / (1 - 0.368 * rate)
    )
