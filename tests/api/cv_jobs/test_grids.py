import io

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from sklearn.model_selection import ParameterSampler

DEPTHS = {"max_depth": [1, 2, 3, 5, 8], "min_samples_leaf": [1, 3, 9]}


def test_a_candidate_scores_exactly_what_it_scores_alone(searches):
    random = np.random.default_rng(0)
    x = np.where(random.random(200) < 0.2, np.nan, random.integers(8, size=200))
    kind = random.choice(["a", "b", "c", None], 200)
    y = (np.nan_to_num(x) + 3 * (kind == "a") + random.normal(0, 2, 200) > 4).astype(int)
    dataset = searches.upload({"x": x, "kind": kind, "w": random.random(200), "target": y})
    fields = {"weight": "w", "split": {"k": 3}, "metrics": ["f1", "roc_auc", "brier_score"]}
    grid = {"max_depth": [1, 4], "min_samples_leaf": [1, 7], "threshold": [0.3, 0.6]}
    for candidate in searches.items(searches.job(dataset, grid=grid, **fields), "candidates"):
        params = candidate["params"]
        alone = searches.result(dataset, threshold=params.pop("threshold"), params=params, **fields)
        assert alone["best"]["metrics"] == candidate["metrics"]


def test_a_searched_threshold_stays_with_the_tree(searches, client):
    result = searches.result(
        "breast_cancer", params={"max_depth": 1}, grid={"threshold": [0.5, 0]}, metrics=["recall"]
    )
    predicted = client.post(
        f"/trees/{result['tree_id']}/predict", json={"dataset_id": "breast_cancer"}
    ).json()
    assert set(predicted["predictions"]) == {1}


def test_a_tie_goes_to_the_earlier_candidate(searches):
    assert searches.result("iris", grid={"max_depth": [40, 30, 50]})["best"]["params"] == {"max_depth": 40}


def test_a_sample_is_that_of_randomized_search(searches):
    candidates = searches.items(searches.job("iris", grid=DEPTHS, sample=4, seed=7), "candidates")
    expected = list(ParameterSampler(DEPTHS, 4, random_state=7))
    assert len(candidates) == 4
    assert all(candidate["params"] in expected for candidate in candidates)


def test_a_failing_candidate_is_recorded_and_never_wins(searches):
    job = searches.job("iris", algorithm="knn", grid={"n_neighbors": [500, 5]})
    winner, failed = searches.items(job, "candidates")
    assert winner["params"] == job["result"]["best"]["params"] == {"n_neighbors": 5}
    assert failed["status"] == "failed" and "n_neighbors" in failed["error"]
    assert "candidate_failed" in searches.warnings(job["result"])
    hopeless = searches.post("iris", algorithm="naive_bayes", params={"priors": [0.5, 0.5]}).json()
    assert hopeless["status"] == "failed" and "priors" in hopeless["error"]


@pytest.mark.parametrize("algorithm", ["random_forest", "gradient_boosting"])
def test_ensembles_that_share_their_trees_score_as_they_do_alone(searches, algorithm):
    fields = {"algorithm": algorithm, "split": {"k": 2}, "metrics": ["log_loss", "accuracy"]}
    job = searches.job("wine", grid={"n_estimators": [5, 1, 3], "max_features": [1, 4]}, **fields)
    for candidate in searches.items(job, "candidates"):
        alone = searches.result("wine", params=candidate["params"], **fields)
        assert candidate["metrics"] == alone["best"]["metrics"]


def test_a_margin_still_decides_beside_a_searched_threshold(searches):
    fields = {"algorithm": "ridge", "split": {"k": 2}}
    job = searches.job("breast_cancer", grid=[{}, {"threshold": [0]}], **fields)
    assert job["result"]["best"] == searches.result("breast_cancer", **fields)["best"]


def test_right_answers_win_although_their_f1_is_undefined_without_positives(searches):
    table = {"x": [*range(0, 56, 2), 100, 101], "target": [0] * 28 + [1, 1]}
    best = searches.result(table, grid={"threshold": [0, 0.5]}, metrics=["f1"], split={"k": 4})["best"]
    assert best["params"] == {"threshold": 0.5}
    assert best["metrics"]["f1"]["mean"] == 1


def test_the_echoed_request_gives_the_same_numbers(searches, client):
    job = searches.job("wine", grid=DEPTHS, test={}, seed=5)
    fields = client.get("/openapi.json").json()["components"]["schemas"]["SearchRequest"]["properties"]
    again = client.post("/cv-jobs?wait=60", json={name: job[name] for name in fields if name in job}).json()
    assert again["result"] | {"tree_id": None, "model_id": None} == job["result"] | {
        "tree_id": None,
        "model_id": None,
    }


def test_tables_as_csv(searches, client):
    job = searches.job("breast_cancer", grid=[{"max_depth": [1, 2]}, {"algorithm": ["naive_bayes"]}])

    def table(part):
        return pd.read_csv(io.StringIO(client.get(f"/cv-jobs/{job['id']}/{part}?format=csv").text))

    means = [candidate["metrics"]["accuracy"]["mean"] for candidate in searches.items(job, "candidates")]
    assert table("candidates")["accuracy_mean"].tolist() == pytest.approx(means)
    pd.testing.assert_frame_equal(table("predictions"), pd.DataFrame(searches.items(job, "predictions")))


@pytest.mark.parametrize("algorithm", ["cart", "knn"])
def test_a_job_predicts_with_the_model_that_it_scored(searches, client, algorithm):
    params = {"n_neighbors": 1} if algorithm == "knn" else {}
    job = searches.job("wine", algorithm=algorithm, params=params, test={"test_size": 0.7})
    result, wine = job["result"], {"dataset_id": "wine"}
    answer = client.post(f"/cv-jobs/{job['id']}/predict", json=wine).json()
    assert answer == client.post(f"/models/{result['model_id']}/predict", json=wine).json()
    assert result["tree_id"] == (result["model_id"] if algorithm == "cart" else None)
    # Both models repeat their training rows exactly, so every error is among the 125 test rows.
    n_errors = np.count_nonzero(answer["predictions"] != datasets.load_wine().target)
    assert n_errors == pytest.approx(125 * (1 - result["test"]["metrics"]["accuracy"]))
    assert n_errors > 0


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"grid": {"max_dept": [1]}}, 'Did you mean "max_depth"'),
        ({"grid": {"max_depth": [1, -1]}}, "max_depth"),
        ({"grid": {"max_depth": []}}, "max_depth"),
        ({"grid": {"max_depth": [1]}, "params": {"max_depth": 2}}, "both params and grid"),
        ({"grid": {"algorithm": ["cart", "xgboost"]}}, "xgboost"),
        ({"grid": {"threshold": [0.5]}}, "two classes"),
        ({"grid": {"max_depth": list(range(1, 500)), "min_samples_leaf": list(range(1, 500))}}, "MAX_FITS"),
        ({"algorithm": "svm", "params": {"C": -1}}, "'C'"),
        ({"algorithm": "knn", "params": {"n_jobs": 8}}, "n_jobs"),
        ({"algorithm": "knn", "weight": "sepal width (cm)"}, "weight"),
        ({"algorithm": "knn", "select": "one_se"}, "tree"),
        ({"algorithm": "linear_regression"}, "classification"),
        ({"metrics": ["acuracy"]}, '"accuracy"'),
        ({"metrics": ["rmse"]}, "regression"),
        ({"metrics": ["roc_auc"], "split": {"method": "leave_one_out"}}, "roc_auc"),
        ({"require": [{"metric": "accuracy"}]}, "min or max"),
        ({"require": [{"metric": "accuracy", "min": 0.9, "max": 0.1}]}, "above its max"),
        ({"require": [{"metric": "neg_log_loss", "min": -0.5}]}, "positive max"),
        ({"algorithm": "external"}, "split_id"),
        ({"algorithm": "knn", "grid": {"n_neighbors": [200, 300]}}, "only 135 rows"),
        ({"algorithm": "logistic_regression", "params": {"solver": "lbfgs", "l1_ratio": 1}}, "lbfgs"),
        ({"algorithm": "svm", "params": {"kernel": "precomputed"}}, "Precomputed"),
        ({"params": {"threshold": 0.3}}, "not one of params"),
        ({"split": {"method": "time_series", "k": 40}, "nested": {"method": "time_series"}}, "nested"),
    ],
)
def test_what_cannot_work_is_refused_at_once(searches, fields, cause):
    assert cause in searches.refusal("iris", **fields)


def test_a_threshold_is_given_or_searched(searches):
    assert "both" in searches.refusal("breast_cancer", threshold=0.3, grid={"threshold": [0.5, 0.6]})


def test_a_training_part_without_weight_is_refused_at_once(searches):
    table = {"x": [1, 5, 2, 7], "w": [1, 1, 0, 0], "target": [0, 1, 0, 1]}
    assert "fold 0" in searches.refusal(table, weight="w", split={"k": 2, "shuffle": False})


def test_the_limit_on_one_hot_cells(searches):
    table = {"code": [f"c{i}" for i in range(20_000)], "target": np.arange(20_000) % 2}
    assert "FOLDWISE_MAX_ENCODED_CELLS" in searches.refusal(table, algorithm="naive_bayes")
