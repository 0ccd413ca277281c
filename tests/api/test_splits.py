import csv
import io

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.model_selection import StratifiedKFold

from tests.calls import codes, split, upload


def folds_of(client, made):
    return [client.get(f"/splits/{made['id']}/folds/{i}").json() for i in range(made["n_folds"])]


def test_a_split_has_scikit_learns_rows_and_echoes_its_defaults(client):
    made = split(client, "wine", target="target", k=3, seed=5)
    y = load_wine().target
    expected = list(StratifiedKFold(3, shuffle=True, random_state=5).split(y, y))
    assert folds_of(client, made) == [{"train": list(train), "test": list(test)} for train, test in expected]
    assert made.items() >= {"method": "kfold", "stratify": True, "repeats": 1, "classes": [0, 1, 2]}.items()
    for fold, (train, test) in zip(made["folds"], expected, strict=True):
        assert (fold["n_train"], fold["n_test"]) == (len(train), len(test))
        assert fold["class_shares"]["test"] == pytest.approx(np.bincount(y[test]) / len(test))
    assert client.get(f"/splits/{made['id']}").json() == made
    assert made in client.get("/splits", params={"dataset_id": "wine"}).json()["items"]


def test_the_export_lists_every_fold_under_one_header(client):
    made = split(client, "iris", method="bootstrap", repeats=3)
    lines = list(csv.reader(io.StringIO(client.get(f"/splits/{made['id']}/export").text)))
    folds = enumerate(folds_of(client, made))
    expected = [[str(i), str(row), part] for i, fold in folds for part in fold for row in fold[part]]
    assert lines == [["fold", "row", "part"], *expected]


def test_a_bootstrap_leaves_36_8_percent_out_of_bag(client):
    made = split(client, "digits", method="bootstrap")
    assert np.mean([fold["n_test"] for fold in made["folds"]]) / 1797 == pytest.approx(1 / np.e, abs=0.003)


def test_out_of_bag_goes_by_row_number_not_by_value(client):
    folds = folds_of(
        client, split(client, upload(client, {"x": [5, 5, 7, 9]}), method="bootstrap", repeats=40)
    )
    assert all(set(fold["test"]) == {0, 1, 2, 3} - set(fold["train"]) for fold in folds)
    assert any(0 in fold["train"] and 1 in fold["test"] for fold in folds)


def test_rows_without_a_target_are_in_no_fold_and_keep_their_numbers(client):
    made = split(client, upload(client, {"y": ["a", None, "b", "a"]}), target="y", method="leave_one_out")
    assert [fold["test"] for fold in folds_of(client, made)] == [[0], [2], [3]]
    assert codes(made) == ["missing_target", "rare_class"]


def test_a_repeated_key_gives_the_first_split(client):
    post = {"json": {"dataset_id": "iris", "k": 2}, "headers": {"Idempotency-Key": "one split"}}
    assert client.post("/splits", **post).json() == client.post("/splits", **post).json()


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"method": "kfolds"}, "method must be kfold, holdout"),
        ({"method": "bootstrap", "k": 3}, '"k"'),
        ({"k": 1}, "k should be greater than or equal to 2"),
        ({"k": 151}, "only 150 rows"),
        ({"stratify": True}, "needs a target"),
        ({"target": "Target"}, 'Did you mean "target"'),
        ({"method": "holdout", "test_size": 1.5}, "test_size"),
        ({"method": "predefined"}, "fold_column is required"),
        ({"method": "bootstrap", "repeats": 10**9}, "past the limit"),
    ],
)
def test_a_faulty_plan_is_refused_by_name(client, fields, words):
    response = client.post("/splits", json={"dataset_id": "iris", **fields})
    assert response.status_code == 422 and words in response.json()["detail"]


def test_a_fold_or_split_that_is_not_there_is_a_404(client):
    path = f"/splits/{split(client, 'iris', k=2)['id']}"
    assert [client.get(f"{path}/folds/{i}").status_code for i in (-1, 1, 2)] == [404, 200, 404]
    assert client.delete(path).status_code == 204
    assert [client.get(path + end).status_code for end in ("", "/folds/0", "/export")] == [404] * 3


def test_a_large_leave_one_out_is_stored_but_not_listed_whole(start_server):
    client = start_server(workers=0, max_resampled_rows=150 * 150 - 1).client
    path = f"/splits/{split(client, 'iris', method='leave_one_out')['id']}"
    assert client.get(f"{path}/folds/149").json()["test"] == [149]
    assert "FOLDWISE_MAX_RESAMPLED_ROWS" in client.get(f"{path}/export").json()["detail"]


def test_a_time_series_never_trains_on_a_moment_that_it_tests(client):
    dataset_id = upload(client, {"t": [row // 5 for row in range(30)], "x": [1, 5] * 15, "y": [0, 1] * 15})
    plan = {"method": "time_series", "order_by": "t", "k": 3}
    folds = folds_of(client, split(client, dataset_id, **plan))
    assert [(fold["train"][-1], fold["test"][0]) for fold in folds] == [(4, 9), (14, 16), (19, 23)]
    search = {"dataset_id": dataset_id, "target": "y", "split": plan | {"k": 2}, "test": {"test_size": 2}}
    tree_id = client.post("/cv-jobs", json=search, params={"wait": 170}).json()["result"]["tree_id"]
    assert client.get(f"/trees/{tree_id}/nodes").json()["items"][0]["n_samples"] == 25
    too_many = client.post("/splits", json={"dataset_id": dataset_id, **plan, "k": 9})
    assert "no earlier row" in too_many.json()["detail"]
