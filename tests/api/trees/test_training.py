import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import accuracy_score
from sklearn.tree import DecisionTreeRegressor

from tests.calls import answer, codes, nodes_of, predict, refusal, split, train, upload, upload_shared
from tests.shared_files import reference

IRIS = {"dataset_id": "iris", "target": "target"}


def test_ice_cream(client):
    columns = {
        "溫度": [28, 32, 25, 30, 22, 35, 26],
        "周末": [0, 1, 0, 1, 0, 1, 0],
        "活動人數": [3, 5, 2, 4, 1, 6, 2],
        "y": [42, 60, 38, 55, 25, 70, 33],
    }
    tree = train(client, upload(client, columns), params={"max_depth": 2})
    assert (tree["task"], tree["classes"], tree["depth"], tree["n_nodes"]) == ("regression", None, 2, 7)
    assert tree["metrics"]["train"]["rmse"] == pytest.approx(2.755946, abs=1e-6)
    root, left, *_ = nodes_of(client, tree)
    assert (root["feature"], root["threshold"], root["children"], root["n_samples"]) == (
        "溫度",
        29,
        [1, 2],
        7,
    )
    assert (left["condition"], left["parent"], left["prediction"]) == ("溫度 <= 29", 0, 34.5)
    assert predict(client, tree, [{"溫度": 30, "周末": 0, "活動人數": 5}])["predictions"] == [57.5]


@pytest.mark.parametrize("x", [[1_700_000_001 + i for i in range(4)], [1e-8, 2e-8, 3e-8, 4e-8]])
def test_close_values_are_told_apart(client, x):
    tree = train(client, upload(client, {"x": x, "y": list("aabb")}))
    assert (tree["n_leaves"], tree["metrics"]["train"]["accuracy"]) == (2, 1)


@pytest.mark.parametrize(("origin", "unit"), [(1e9, 1), (0, 1e-9)])
def test_a_targets_origin_and_unit_change_no_split(client, origin, unit):
    columns = {"x": [1, 2, 3, 4, 5, 6], "y": [origin + unit * step for step in (0, 0, 0, 0, 1, 1)]}
    tree = train(client, upload(client, columns), task="regression", params={"max_depth": 1})
    assert (nodes_of(client, tree)[0]["threshold"], tree["metrics"]["train"]["r2"]) == (4.5, pytest.approx(1))


def test_the_earlier_of_two_equal_columns_wins(client):
    tree = train(client, upload(client, {"a": [0, 0, 1, 1], "b": [0, 0, 1, 1], "y": [0, 0, 1, 1]}))
    assert predict(client, tree, [{"a": 0, "b": 1}])["predictions"] == [0]
    assert tree["feature_importances"] == [
        {"feature": "a", "importance": 1},
        {"feature": "b", "importance": 0},
    ]


def test_titanic_with_defaults_is_echoed_without_its_identifiers(client):
    tree = train(client, upload_shared(client, "titanic"), "Survived")
    assert tree["features"] == ["Pclass", "Sex", "Age", "SibSp", "Parch", "Fare", "Embarked"]
    assert (tree["positive_label"], tree["params"]["criterion"], codes(tree)) == (
        1,
        "gini",
        ["identifier_excluded"],
    )
    assert answer(client.get(f"/trees/{tree['id']}")) == tree
    assert answer(client.get("/trees", params={"dataset_id": tree["dataset_id"]}))["items"] == [tree]


@pytest.mark.parametrize("name", ["vote", "labor"])
def test_c45_predicts_as_weka_does(client, name):
    expected = reference("j48")["datasets"][name]
    dataset_id = upload_shared(client, name)
    tree = train(client, dataset_id, expected["target"], algorithm="c45")
    predicted = answer(client.post(f"/trees/{tree['id']}/predict", json={"dataset_id": dataset_id}))
    assert predicted["predictions"] == expected["pruned"]["predictions"]
    assert (tree["n_leaves"], tree["n_nodes"]) == (expected["pruned"]["leaves"], expected["pruned"]["size"])
    assert tree["leaves_before_pruning"] == expected["unpruned"]["leaves"]


def test_id3_lists_the_empty_branch_of_the_watermelon_tree(client):
    tree = train(client, upload_shared(client, "watermelon2"), "好瓜", algorithm="id3")
    assert tree["n_leaves"] == reference("id3")["datasets"]["watermelon2"]["leaves"]
    empty = [node for node in nodes_of(client, tree) if node["n_samples"] == 0]
    assert [(node["condition"], node["prediction"]) for node in empty] == [("色泽 = 浅白", "是")]


def test_the_root_lists_rparts_surrogates(client):
    expected = reference("rpart")["datasets"]["vote"]["root_surrogates"]
    params = {"missing": "surrogate", "min_samples_split": 20, "min_samples_leaf": 7}
    root = nodes_of(client, train(client, upload_shared(client, "vote"), "Class", params=params))[0]
    assert [one["feature"] for one in root["surrogates"]] == [one["feature"] for one in expected]


def test_the_pruning_path_is_scikit_learns(client):
    x, y = np.random.default_rng(0).integers(1000, size=(2, 300)) / 4
    params = {"min_samples_leaf": 20}
    tree = train(client, upload(client, {"x": x.tolist(), "y": y.tolist()}), params=params)
    path = answer(client.get(f"/trees/{tree['id']}/pruning-path"))
    expected = DecisionTreeRegressor(**params).cost_complexity_pruning_path(x[:, None], y)
    assert path["ccp_alphas"] == pytest.approx(expected.ccp_alphas)
    assert path["impurities"] == pytest.approx(expected.impurities)
    assert (path["n_leaves"][0], path["n_leaves"][-1]) == (tree["n_leaves"], 1)


def test_competing_splits_have_the_textbook_gains(client):
    tree = train(client, upload_shared(client, "play_tennis"), "play", algorithm="id3")
    sunny = next(node for node in nodes_of(client, tree) if node["condition"] == "outlook = sunny")
    rivals = answer(client.get(f"/trees/{tree['id']}/nodes/{sunny['id']}/splits"))["items"]
    gains = {rival["feature"]: rival["gain"] for rival in rivals}
    assert gains == pytest.approx({"humidity": 0.971, "temperature": 0.571, "wind": 0.020}, abs=5e-4)
    assert (rivals[0]["conditions"], rivals[0]["n_samples"]) == (
        ["humidity = high", "humidity = normal"],
        [3, 2],
    )
    assert client.get(f"/trees/{tree['id']}/nodes/8/splits").status_code == 404


def test_a_fold_is_trained_on_one_part_and_scored_on_the_other(client):
    made = split(client, "breast_cancer", target="target", k=3)
    tree = train(client, "breast_cancer", "target", split_id=made["id"], fold=2)
    rows = answer(client.get(f"/splits/{made['id']}/folds/2"))
    predicted = answer(client.post(f"/trees/{tree['id']}/predict", json={"dataset_id": "breast_cancer"}))
    y, predictions = load_breast_cancer().target, np.array(predicted["predictions"])
    assert nodes_of(client, tree)[0]["n_samples"] == len(rows["train"])
    for part in ("train", "test"):
        expected = accuracy_score(y[rows[part]], predictions[rows[part]])
        assert tree["metrics"][part]["accuracy"] == pytest.approx(expected)
    assert tree["id"] in refusal(client.delete(f"/splits/{made['id']}"), 409)


def test_a_splits_own_column_is_not_a_feature_and_fills_come_from_the_training_part(client):
    dataset_id = upload(client, {"part": [-1, -1, -1, 0], "x": [1, 9, None, 1000], "y": list("abba")})
    made = split(client, dataset_id, method="predefined", fold_column="part")
    tree = train(client, dataset_id, split_id=made["id"], preprocess={"impute": "mean"})
    assert (tree["features"], tree["fold"], codes(tree)) == (["x"], 0, ["undefined_metric"])
    assert predict(client, tree, [{"x": None}], explain=True)["paths"] == [
        ["x is missing and counts as 5: x > 3"]
    ]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"params": {"max_dept": 2}}, 'Did you mean "max_depth"'),
        ({"algorithm": "knn"}, '"cart", "id3", "c45"'),
        ({"params": {"algorithm": "id3"}}, "algorithm"),
        ({"metrics": ["rmse"]}, "is for regression"),
        ({"fold": 0}, "needs a split_id"),
    ],
)
def test_a_faulty_request_is_refused_at_the_post(client, fields, words):
    assert words in refusal(client.post("/trees", json=IRIS | fields))


def test_the_fold_must_be_one_of_a_split_of_the_same_dataset(client):
    of_iris, of_wine = (split(client, name, k=2)["id"] for name in ("iris", "wine"))
    for fold in (None, 2):
        assert "from 0 to 1" in refusal(
            client.post("/trees", json=IRIS | {"split_id": of_iris, "fold": fold})
        )
    assert 'of the dataset "wine"' in refusal(client.post("/trees", json=IRIS | {"split_id": of_wine}))


def test_a_tree_that_is_not_trained_has_no_results(start_server):
    client = start_server(workers=0).client
    response = client.post("/trees", json=IRIS, params={"wait": 0})
    queued, path = answer(response, 202), response.headers["Location"]
    assert (queued["status"], queued["classes"], queued["n_nodes"]) == ("queued", [0, 1, 2], None)
    assert "still queued" in refusal(client.get(f"{path}/nodes"), 409)
    assert answer(client.post(f"{path}/cancel"))["status"] == "cancelled"
    assert "cancelled" in refusal(client.post(f"{path}/predict", json={"dataset_id": "iris"}), 409)


def test_a_chosen_alpha_is_reported_and_gives_the_same_tree_again(client):
    chosen = train(client, "wine", "target", params={"ccp_alpha": "cv_1se"})
    given = train(client, "wine", "target", params={"ccp_alpha": chosen["ccp_alpha"]})
    assert chosen["n_leaves"] < chosen["leaves_before_pruning"]
    assert nodes_of(client, given) == nodes_of(client, chosen)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"params": {"min_samples_split": 9}}, "size limits"),
        ({"params": {"ccp_alpha": 1}}, "pruning removed"),
    ],
)
def test_a_tree_with_no_split_says_why(client, fields, words):
    dataset_id = upload(client, {"x": [1, 1, 1, 1, 5, 5, 5, 5], "w": [0.125] * 8, "y": list("aaaabbbb")})
    [warning] = train(client, dataset_id, weight="w", **fields)["warnings"]
    assert warning["code"] == "single_leaf" and words in warning["message"]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"params": {"pruning": "reduced_error", "validation_rows": [4]}}, "none of the rows"),
        ({"params": {"pruning": "reduced_error", "validation_rows": [0, 1, 2, 3]}}, "all of the rows"),
        ({"weight": "w"}, "weight of 0"),
    ],
)
def test_what_a_folds_training_part_cannot_serve_is_refused_at_the_post(client, fields, words):
    dataset_id = upload(client, {"x": [1, 5, 1, 5, 1], "w": [0, 0, 0, 0, 1], "y": list("ababa")})
    made = split(client, dataset_id, method="holdout", test_size=1, shuffle=False)
    request = {"dataset_id": dataset_id, "target": "y", "split_id": made["id"]}
    assert words in refusal(client.post("/trees", json=request | fields))
