import numpy as np
import pytest
from pytest import approx
from scipy import stats
from sklearn import datasets
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

DEPTHS = {"max_depth": [1, 2, 3, 5, 8], "min_samples_leaf": [1, 3, 9]}


def test_no_interval_is_narrower_than_its_rows_allow(searches):
    # Each of the three folds has one error, so the folds' scores hardly differ.
    fields = {"algorithm": "logistic_regression", "params": {"C": 100}, "split": {"k": 3}}
    result = searches.result("wine", **fields, require=[{"metric": "accuracy", "min": 0.98, "on": "ci"}])
    independent = stats.binomtest(175, 178).proportion_ci(method="wilson")
    low, high = result["estimate"]["ci"]
    assert result["estimate"]["value"] == approx(175 / 178)
    assert 0.9 < low < independent.low and high > independent.high
    assert (result["estimate"]["method"], result["passed"]) == ("resampling", False)


@pytest.mark.parametrize("split", [{"k": 5}, {"k": 5, "repeats": 2}, {"method": "holdout", "test_size": 0.5}])
def test_a_search_of_noise_is_not_believed(searches, split):
    random = np.random.default_rng(0)
    tables = [
        dict(zip("abcd", random.random((4, 100)), strict=True), target=np.arange(100) % 2) for _ in range(20)
    ]
    results = [searches.result(table, grid=DEPTHS, split=split, metrics=["accuracy"]) for table in tables]
    best = np.mean([result["best"]["metrics"]["accuracy"]["mean"] for result in results])
    estimate = np.mean([result["estimate"]["value"] for result in results])
    assert best > 0.53
    assert abs(estimate - 0.5) < 0.03


def test_nested_search_is_scikit_learns(searches):
    alphas = [0.1, 30, 100]
    result = searches.result(
        "diabetes_progression",
        algorithm="ridge",
        grid={"alpha": alphas},
        split={"k": 3},
        nested={"k": 4},
        metrics=["r2"],
    )
    inner, outer = (KFold(k, shuffle=True, random_state=0) for k in (3, 4))
    search = GridSearchCV(make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": alphas}, cv=inner)
    x, y = datasets.load_diabetes(return_X_y=True)
    expected = cross_validate(search, x, y, cv=outer, return_estimator=True)
    assert [fold["metrics"]["r2"] for fold in result["nested"]["folds"]] == approx(expected["test_score"])
    predicted = np.empty(len(y))
    for fitted, (_, test) in zip(expected["estimator"], outer.split(x), strict=True):
        predicted[test] = fitted.predict(x[test])
    assert result["estimate"]["method"] == "nested_cv"
    assert result["estimate"]["value"] == approx(r2_score(y, predicted))
    winners = [fitted.best_params_["ridge__alpha"] for fitted in expected["estimator"]]
    assert [fold["params"]["alpha"] for fold in result["nested"]["folds"]] == winners


def test_one_se_takes_the_smallest_tree_that_is_close_enough(searches):
    job = searches.job("breast_cancer", grid=DEPTHS, select="one_se", metrics=["accuracy"])
    candidates = searches.items(job, "candidates")
    best = max((c["metrics"]["accuracy"] for c in candidates), key=lambda summary: summary["mean"])
    close = [
        c for c in candidates if c["metrics"]["accuracy"]["mean"] >= best["mean"] - stats.sem(best["folds"])
    ]
    assert job["result"]["best"]["n_leaves"] == min(c["n_leaves"] for c in close)
    assert job["result"]["best"]["metrics"]["accuracy"]["mean"] < best["mean"]
    y = datasets.load_breast_cancer().target
    right = [entry["y_pred"] == y[entry["row"]] for entry in searches.items(job, "predictions")]
    assert np.mean(right) == approx(job["result"]["best"]["metrics"]["accuracy"]["pooled"])


def test_requirements(searches):
    def passes(**requirement):
        return searches.result("wine", require=[requirement])["passed"]

    estimate = searches.result("wine")["estimate"]
    within = (estimate["ci"][0] + estimate["value"]) / 2
    assert passes(metric="accuracy", min=within) is True
    assert passes(metric="accuracy", min=within, on="ci") is False
    assert passes(metric="error_rate", max=1 - within) is True
    assert passes(metric="error_rate", max=0.001) is False


def test_the_baseline_is_the_best_constant_for_each_metric(searches):
    table = {"x": [0, 1] * 10, "target": [1] * 4 + [0] * 16}
    baseline = searches.result(table, split={"k": 4})["baseline"]["metrics"]
    assert baseline == approx({"accuracy": 0.8, "f1": 2 * 0.2 / 1.2, "roc_auc": 0.5})


def test_diagnosis(searches):
    def verdict(**fields):
        return searches.result("digits", split={"k": 3}, **fields)["diagnosis"]["verdict"]

    assert verdict(params={"max_depth": 1}) == "underfit"
    assert verdict(algorithm="knn") == "good"


def test_the_learning_curve_ends_at_the_jobs_own_score(searches):
    result = searches.result("digits", split={"k": 3}, learning_curve={"shares": [1, 0.05]})
    few, whole = result["learning_curve"]["points"]
    assert (few["n_train"], whole["n_train"]) == (60, 1198)
    assert few["test"] < whole["test"] == approx(result["estimate"]["value"])


def test_depth_trades_bias_for_variance(searches):
    stump, deep = (
        searches.result("diabetes_progression", params={"max_depth": depth}, bias_variance=True)[
            "bias_variance"
        ]
        for depth in (1, None)
    )
    assert deep["bias"] + deep["variance"] == approx(deep["expected_loss"])
    assert stump["variance"] < deep["variance"]


@pytest.mark.parametrize(("plan", "n_tested"), [({"test": {}}, 8), ({"split": {"k": 2}}, 40 / 5.8)])
def test_a_perfect_score_is_no_certainty(searches, plan, n_tested):
    estimate = searches.result({"x": [0, 1] * 20, "target": ["a", "b"] * 20}, **plan)["estimate"]
    assert estimate["ci"] == approx([n_tested / (n_tested + 1.959964**2), 1])


def test_copies_within_a_group_do_not_narrow_the_interval(searches):
    random = np.random.default_rng(0)
    once = {"x": random.random(200), "patient": np.arange(200), "target": random.normal(size=200)}
    tables = once, {name: np.repeat(cells, 25) for name, cells in once.items()}
    plans = {"split": {"k": 2, "group_by": "patient"}, "test": {"test_size": 0.5}}
    single, copied = (searches.result(table, **plans)["estimate"]["ci"] for table in tables)
    assert np.diff(copied) == approx(np.diff(single), rel=0.2)


@pytest.mark.parametrize("plan", [{"k": 20, "shuffle": False}, {"method": "time_series", "k": 12}])
def test_a_learning_curve_takes_every_fold_of_a_stored_split(searches, client, plan):
    split_id = client.post("/splits", json={"dataset_id": "diabetes_progression", **plan}).json()["id"]
    result = searches.result(
        "diabetes_progression", split_id=split_id, learning_curve={"shares": [1]}, bias_variance={"rounds": 3}
    )
    assert result["learning_curve"]["points"][0]["test"] == approx(result["best"]["metrics"]["rmse"]["mean"])
    parts = result["bias_variance"]
    assert parts["bias"] + parts["variance"] == approx(parts["expected_loss"])


def test_a_learning_curve_of_leave_one_out_is_not_that_of_the_first_rows(searches):
    fields = {"params": {"max_depth": 1}, "learning_curve": {"shares": [1]}}
    result = searches.result("iris", split={"method": "leave_one_out"}, **fields)
    # The first rows are all of the one class that a stump gets right. Of three, it can know only two.
    assert result["learning_curve"]["points"][0]["test"] <= 2 / 3


def test_bias_and_variance_keep_predefined_folds_apart(searches):
    table = {"site": [0] * 20 + [1] * 20, "x": [0.5] * 20 + [1.5] * 20, "target": [0.5] * 20 + [3.5] * 20}
    plan = {"method": "predefined", "fold_column": "site"}
    assert searches.result(table, split=plan, bias_variance={"rounds": 2})["bias_variance"]["bias"] == 3**2


def test_nested_takes_the_plan_of_a_stored_split(searches, client):
    split_id = client.post("/splits", json={"dataset_id": "wine", "target": "target", "k": 3}).json()["id"]
    fields = {"grid": {"max_depth": [1, 3]}, "nested": {"k": 3}}
    stored = searches.result("wine", split_id=split_id, **fields)
    assert stored["nested"] == searches.result("wine", split={"k": 3}, **fields)["nested"]


def test_a_perfect_score_counts_each_group_once(searches):
    group = np.repeat(np.arange(20), 10)
    table = {"group": group, "x": group % 2, "target": group % 2}
    plans = {"split": {"k": 2, "group_by": "group"}, "test": {"test_size": 0.5}}
    estimate = searches.result(table, **plans)["estimate"]
    # Wilson's interval of ten groups, with Student's t and Bessel's correction.
    assert estimate["ci"] == approx([9 / (9 + stats.t.ppf(0.975, 9) ** 2), 1])


def test_copies_within_a_group_do_not_decide_a_comparison(searches, client):
    group = np.repeat(np.arange(12), 50)
    table = {"group": group, "good": group % 2, "fair": (group % 2) ^ (group == 11), "target": group % 2}
    plan = {"method": "holdout", "test_size": 0.5, "shuffle": False, "group_by": "group"}
    dataset_id = searches.upload(table)
    ids = [searches.job(dataset_id, features=[name], split=plan)["id"] for name in ("good", "fair")]
    # They differ on one group of six, where McNemar's test would count fifty rows.
    compared = client.post("/metrics/compare", json={"job_ids": ids}).json()
    assert compared["pairs"][0]["difference"] == approx(1 / 6)
    assert compared["test"] == "bootstrap" and compared["p_value"] > 0.2


def test_testing_a_row_again_does_not_narrow_the_interval(searches):
    table = {"x": np.arange(12) % 5, "target": np.sqrt(np.arange(12))}
    once, again = (searches.result(table, split={"k": 12, "repeats": n})["estimate"] for n in (1, 4))
    assert again["ci"] == approx(once["ci"])
