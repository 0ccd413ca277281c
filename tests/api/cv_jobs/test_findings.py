import numpy as np
import pytest


def noise(n_rows=200):
    random = np.random.default_rng(0)
    return {"a": random.random(n_rows), "b": random.random(n_rows), "target": random.integers(2, size=n_rows)}


def test_clean_data_has_no_warnings(searches):
    assert searches.result(noise())["warnings"] == []


def test_copies_across_a_split_are_counted(searches):
    table = {name: np.append(cells, cells[:7]) for name, cells in noise().items()}
    result = searches.result(table, split={"method": "holdout", "shuffle": False, "test_size": 20})
    assert ": 7." in searches.warnings(result)["duplicate_rows"]


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_feature_that_gives_the_target_away_is_named(searches, task):
    table = noise(2000)
    table["target"] = table["b"] ** 3 if task == "regression" else (table["b"] > 0.99).astype(int)
    message = searches.warnings(searches.result(table))["target_leak"]
    assert '"b"' in message and '"a"' not in message


def test_a_winner_at_the_edge_of_its_grid(searches):
    result = searches.result("digits", grid={"max_depth": [1, 2, 3]}, split={"k": 2})
    assert "largest max_depth" in searches.warnings(result)["best_at_grid_edge"]


def test_a_learner_that_stopped_early(searches):
    result = searches.result("wine", algorithm="logistic_regression", params={"max_iter": 2})
    assert "max_iter" in searches.warnings(result)["not_converged"]


def test_rows_that_a_stored_split_lacks_are_counted(searches, client):
    dataset_id = searches.upload({"other": [None, None, *"abababab"], "target": [1, 0] * 5})
    split_id = client.post("/splits", json={"dataset_id": dataset_id, "target": "other"}).json()["id"]
    warnings = searches.warnings(searches.result(dataset_id, split_id=split_id))
    assert warnings["rows_outside_split"].endswith(": 2.")


def test_one_test_row_gives_no_interval(searches):
    result = searches.result("diabetes_progression", test={"test_size": 1}, metrics=["mae"])
    assert result["estimate"]["ci"] is None
    assert "no_interval" in searches.warnings(result)
