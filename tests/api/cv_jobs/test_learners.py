"""Tables on which scikit-learn's learners, called plainly, fail or go silently wrong."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

RANDOM = np.random.default_rng(0)
CLASSES = np.arange(60) % 2
# The classes lie far apart, so any learner that can see this column is always right.
APART = 10 * CLASSES + RANDOM.random(60)
DATES = pd.to_datetime(RANDOM.integers(1.2e9, 1.7e9, 60), unit="s").strftime("%Y-%m-%d")
FEW_TREES = {"random_forest": {"n_estimators": 3}, "gradient_boosting": {"n_estimators": 3}}


def summary(searches, table, algorithm, **fields):
    fields = {"params": FEW_TREES.get(algorithm, {}), "split": {"k": 2}, **fields}
    return next(iter(searches.result(table, algorithm=algorithm, **fields)["best"]["metrics"].values()))


@pytest.mark.parametrize("algorithm", ["random_forest", "gradient_boosting", "naive_bayes", "knn"])
@pytest.mark.parametrize(("origin", "unit"), [(1.7e9, 1), (0, 1e-9), (0, 1e200), (0, 1e-200)])
def test_a_columns_unit_and_origin_hide_nothing(searches, algorithm, origin, unit):
    assert summary(searches, {"x": origin + unit * APART, "target": CLASSES}, algorithm)["mean"] == 1


@pytest.mark.parametrize("unit", [1e200, 1e-200])
def test_a_missing_cell_does_not_hide_an_extreme_unit(searches, unit):
    table = {"x": np.where(np.arange(60) % 10, unit * APART, np.nan), "target": CLASSES}
    fields = {"preprocess": {"impute": "none"}, "params": {"n_estimators": 20}}
    assert summary(searches, table, "random_forest", **fields)["mean"] == 1


@pytest.mark.parametrize("algorithm", FEW_TREES)
@pytest.mark.parametrize(("origin", "unit"), [(1e9, 1), (0, 1e-9)])
def test_a_targets_unit_and_origin_hide_nothing(searches, algorithm, origin, unit):
    def r2(target):
        table = {"x": np.arange(60) % 7, "target": target}
        return summary(searches, table, algorithm, task="regression", metrics=["r2"])["mean"]

    plain = np.arange(60) % 7 / 4
    assert r2(origin + unit * plain) == approx(r2(plain), abs=1e-5)


def test_a_date_does_not_drown_the_other_columns(searches):
    table = {"x": APART, "day": DATES}
    assert summary(searches, table | {"target": CLASSES}, "naive_bayes")["mean"] == 1
    rmse = summary(searches, table | {"target": 2 * APART}, "linear_regression")["mean"]
    assert rmse == approx(0, abs=1e-9)


@pytest.mark.parametrize("algorithm", ["logistic_regression", "ridge", "svm", "gradient_boosting"])
def test_a_training_part_of_one_class_predicts_it(searches, algorithm):
    table = {"x": APART[:12], "target": [0, 0, 0, 0, 0, 0, 0, 1, 0, 1, 0, 1]}
    fields = {"split": {"method": "time_series", "k": 2}, "metrics": ["accuracy"]}
    assert summary(searches, table, algorithm, **fields)["folds"][0] == 3 / 4


def test_a_class_without_weight_is_not_learned(searches):
    classes = np.arange(60) % 3
    table = {"x": 10 * classes + RANDOM.random(60), "w": np.sign(classes), "target": classes}
    assert summary(searches, table, "svm", weight="w")["mean"] == 1


def test_a_weighted_class_may_be_absent_from_a_training_part(searches):
    table = {"x": [*APART, 99], "target": [*CLASSES, 2]}
    params = {"class_weight": {"2": 5}}
    assert summary(searches, table, "logistic_regression", params=params)["pooled"] >= 59 / 61


def test_a_null_random_state_is_the_requests_seed(searches):
    def scores(**params):
        return summary(searches, "wine", "dummy", params={"strategy": "uniform", **params}, split={"k": 10})

    assert scores(random_state=None) == scores(random_state=0)


def with_codes(n_rows, n_codes):
    random = np.random.default_rng(1)
    x, codes = random.normal(size=n_rows), random.integers(n_codes, size=n_rows)
    target = (x + codes % 3 + random.normal(size=n_rows) > 1).astype(int)
    return pd.DataFrame({"x": x, "code": [f"c{code}" for code in codes], "target": target})


@pytest.mark.parametrize(
    ("algorithm", "peer", "shape", "is_sparse", "metric"),
    [
        ("logistic_regression", LogisticRegression(), (30_000, 10_000), True, "neg_log_loss"),
        ("logistic_regression", LogisticRegression(), (2_400, 1_300), False, "neg_log_loss"),
        ("svm", SVC(), (2_400, 1_300), True, "accuracy"),
    ],
)
def test_many_categories_score_as_in_a_pipeline(searches, algorithm, peer, shape, is_sparse, metric):
    table = with_codes(*shape)
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=is_sparse)
    pipeline = make_pipeline(make_column_transformer((StandardScaler(), ["x"]), (one_hot, ["code"])), peer)
    folds = StratifiedKFold(2, shuffle=True, random_state=0)
    expected = cross_val_score(pipeline, table[["x", "code"]], table["target"], cv=folds, scoring=metric)
    ours = summary(searches, table, algorithm, features=["x", "code"], metrics=[metric])
    assert ours["folds"] == approx(abs(expected), rel=1e-9)


def test_a_sparse_model_predicts_a_table_too_large_to_be_dense(searches, client):
    table = with_codes(30_000, 10_000)
    job = searches.job(table, algorithm="logistic_regression", features=["x", "code"], split={"k": 2})
    answer = client.post(f"/cv-jobs/{job['id']}/predict", json={"dataset_id": job["dataset_id"]})
    coding = make_column_transformer((StandardScaler(), ["x"]), (OneHotEncoder(), ["code"]))
    peer = make_pipeline(coding, LogisticRegression()).fit(table[["x", "code"]], table["target"])
    assert answer.json()["predictions"] == peer.predict(table[["x", "code"]]).tolist()


def test_what_cannot_be_sparse_is_refused_at_once(searches):
    table = searches.upload(with_codes(30_000, 10_000))
    solvers = {"algorithm": "logistic_regression", "grid": {"solver": ["lbfgs", "newton-cholesky"]}}
    by_scikit_learn = {"algorithm": "random_forest", "params": {"max_leaf_nodes": 9}}
    for fields in {"algorithm": "ridge"}, by_scikit_learn, solvers:
        assert "FOLDWISE_MAX_ENCODED_CELLS" in searches.refusal(table, **fields)


def test_a_sparse_models_coefficients_count_against_the_limit(searches):
    table = {"code": [f"c{row % 20_000}" for row in range(40_000)], "target": np.arange(40_000) % 600}
    fields = {"algorithm": "logistic_regression", "task": "classification", "features": ["code"]}
    assert "FOLDWISE_MAX_ENCODED_CELLS" in searches.refusal(table, **fields)


def test_the_baseline_counts_folds_that_are_alike_and_folds_that_are_not(searches):
    """Two folds test 0, 0, 1 and one tests 0, 1, 2. Every training part has most of class 0."""
    table = {"x": APART[:9], "target": [0, 0, 1, 0, 0, 1, 0, 1, 2]}
    split = {"k": 3, "shuffle": False, "stratify": False}
    result = searches.result(table, algorithm="dummy", split=split, metrics=["roc_auc", "accuracy"])
    assert result["baseline"]["metrics"] == approx({"roc_auc": 1 / 2, "accuracy": (2 + 2 + 1) / 9})


def test_numbers_past_2_to_the_53_are_no_classes(searches):
    assert "2^53" in searches.refusal({"x": APART, "target": 1e20 * CLASSES}, task="classification")


@pytest.mark.parametrize(
    ("algorithm", "params"), [("svm", {}), ("random_forest", {"n_estimators": 5, "max_samples": 0.8})]
)
def test_weights_that_add_up_to_one_give_what_weights_of_one_give(searches, algorithm, params):
    table = load_breast_cancer(as_frame=True).frame
    ones, small = (
        summary(searches, table.assign(w=weight), algorithm, params=params, weight="w")
        for weight in (1, 1 / 569)
    )
    assert small["folds"] == approx(ones["folds"])
    assert small["mean"] > 0.9


@pytest.mark.parametrize("algorithm", ["linear_regression", "ridge"])
def test_columns_are_not_centred_for_a_model_with_no_intercept(searches, algorithm):
    random = np.random.default_rng(2)
    x = random.uniform(1, 10, 200)
    table = {"x": x, "target": 3 * x + random.normal(0, 0.4, 200)}
    # The noise is 0.16 of a variance of 9 * 6.75.
    r2 = summary(searches, table, algorithm, params={"fit_intercept": False}, metrics=["r2"])["mean"]
    assert r2 == approx(0.997, abs=0.002)


def test_liblinear_gives_one_result_on_several_threads(searches):
    params = {"solver": "liblinear", "l1_ratio": 1}
    fields = {"params": params, "split": {"k": 10}, "metrics": ["log_loss"]}
    first, *others = (summary(searches, "breast_cancer", "logistic_regression", **fields) for _ in range(3))
    assert others == [first, first]


def test_a_uniform_dummy_draws_its_classes(searches):
    job = searches.job("iris", algorithm="dummy", params={"strategy": "uniform"}, split={"k": 2})
    assert {row["y_pred"] for row in searches.items(job, "predictions")} == {0, 1, 2}


@pytest.mark.parametrize("constraints", [[0, 1], {"x": 1}])
def test_a_monotonic_constraint_goes_by_the_users_columns(searches, client, constraints):
    x = np.arange(60) % 20
    table = {"kind": np.where(CLASSES, "a", "b"), "x": x, "target": 0.5 - abs(x - 10)}
    params = {"n_estimators": 3, "monotonic_cst": constraints}
    job = searches.job(table, algorithm="random_forest", params=params, split={"k": 2})
    rows = [{"kind": "a", "x": value} for value in range(20)]
    predicted = client.post(f"/cv-jobs/{job['id']}/predict", json={"rows": rows}).json()["predictions"]
    assert predicted == sorted(predicted) and predicted[0] < predicted[-1]
    assert '"kind" is categorical' in searches.refusal(
        table, algorithm="random_forest", params={"monotonic_cst": [1, 0]}
    )


def test_a_poisson_forest_fits_a_large_target(searches):
    table = {"x": np.arange(60) % 4, "target": 1e8 * (1 + np.arange(60) % 4)}
    fields = {"params": {"n_estimators": 3, "criterion": "poisson"}, "task": "regression", "metrics": ["r2"]}
    assert summary(searches, table, "random_forest", **fields)["mean"] == approx(1)


@pytest.mark.parametrize("algorithm", ["cart", "logistic_regression"])
def test_class_weights_beside_costs_would_count_twice(searches, client, algorithm):
    fields = {"algorithm": algorithm, "costs": [{"true": 0, "predicted": 1, "cost": 10}]}
    assert "costs" in searches.refusal("breast_cancer", grid={"class_weight": [None, "balanced"]}, **fields)
    request = {"dataset_id": "breast_cancer", "target": "target", "params": {"class_weight": "balanced"}}
    assert "costs" in client.post("/models", json=request | fields).json()["detail"]
