import base64

import numpy as np
import pytest
from pytest import approx
from sklearn import datasets
from sklearn.linear_model import LogisticRegression

from tests.calls import answer, refusal, split, upload

IRIS = {"dataset_id": "iris", "target": "target"}
RANDOM = np.random.default_rng(0)


def fit(client, dataset_id="iris", target="target", **fields):
    request = {"dataset_id": dataset_id, "target": target, **fields}
    model = answer(client.post("/models?wait=170", json=request), 201)
    assert model["status"] == "succeeded", model["error"]
    return model


def predictions(client, path, dataset_id="iris"):
    return answer(client.post(f"{path}/predict", json={"dataset_id": dataset_id}))


def test_a_tree_is_a_model_and_no_other_model_is_a_tree(client):
    tree, ridge = fit(client, name="Stump", params={"max_depth": 1}), fit(client, algorithm="ridge")
    assert answer(client.get(f"/trees/{tree['id']}")) == tree
    assert (tree["name"], tree["n_leaves"], tree["job_id"]) == ("Stump", 2, None)
    assert predictions(client, f"/trees/{tree['id']}") == predictions(client, f"/models/{tree['id']}")
    predictions(client, f"/models/{ridge['id']}")
    for method, part in ("GET", ""), ("GET", "/nodes"), ("POST", "/predict"), ("DELETE", ""):
        assert (
            client.request(method, f"/trees/{ridge['id']}{part}", json={"dataset_id": "iris"}).status_code
            == 404
        )
    assert [model["id"] for model in answer(client.get("/models?limit=2"))["items"]] == [
        ridge["id"],
        tree["id"],
    ]
    assert answer(client.get("/trees?limit=1&status=succeeded"))["items"][0]["id"] == tree["id"]
    assert "single tree" in refusal(client.get(f"/models/{ridge['id']}/export?format=sql"))
    assert "ridge" in refusal(client.post("/trees", json=IRIS | {"algorithm": "ridge"}))
    assert '"ridge"' in refusal(client.post("/models", json=IRIS | {"algorithm": "rigde"}))


def test_a_winner_outlives_its_job_but_not_the_other_way_round(client):
    job = answer(client.post("/cv-jobs?wait=170", json=IRIS | {"algorithm": "knn", "name": "Near"}), 201)
    path = f"/models/{job['result']['model_id']}"
    model = answer(client.get(path))
    assert (model["job_id"], model["name"], model["algorithm"]) == (job["id"], "Near", "knn")
    assert job["id"] in refusal(client.delete(path), 409)
    before = predictions(client, f"/cv-jobs/{job['id']}")
    assert client.delete(f"/cv-jobs/{job['id']}").status_code == 204
    assert client.post(f"/cv-jobs/{job['id']}/predict", json={"dataset_id": "iris"}).status_code == 404
    assert answer(client.get(path))["job_id"] is None
    assert predictions(client, path) == before
    assert client.delete(path).status_code == 204
    assert client.post(f"{path}/predict", json={"dataset_id": "iris"}).status_code == 404


def test_coefficients_are_in_the_columns_own_units(client):
    area, kind = RANDOM.uniform(500, 4000, 60), RANDOM.choice(["flat", "house"], 60)
    price = 7 + 0.25 * area + 40 * (kind == "house")
    dataset = upload(client, {"area": area.tolist(), "kind": kind.tolist(), "price": price.tolist()})
    model = fit(client, dataset, "price", algorithm="linear_regression")
    value = {(term["feature"], term["category"]): term["value"] for term in model["coefficients"]}
    assert value["area", None] == approx(0.25)
    assert value["kind", "house"] - value["kind", "flat"] == approx(40)
    assert model["intercepts"][0]["value"] + value["kind", "flat"] == approx(7)
    spreads = np.array([0.25 * area.std(), 40 * (kind == "house").std()])
    assert [entry["importance"] for entry in model["feature_importances"]] == approx(spreads / spreads.sum())


@pytest.mark.parametrize("positive", [0, 1])
def test_logistic_coefficients_favour_the_positive_class(client, positive):
    x, y = datasets.load_breast_cancer(return_X_y=True)
    params = {"C": 1e12, "tol": 1e-10}
    fields = {"features": ["mean radius"], "params": params, "positive_label": positive}
    (term,) = fit(client, "breast_cancer", algorithm="logistic_regression", **fields)["coefficients"]
    expected = LogisticRegression(**params).fit(x[:, :1], y == positive).coef_[0, 0]
    assert (term["label"], term["value"]) == (positive, approx(expected, rel=1e-5))


def test_any_model_is_evaluated_and_has_permutation_importances(client):
    x, noise = RANDOM.normal(size=(2, 200))
    dataset = upload(client, {"x": x.tolist(), "noise": noise.tolist(), "y": (3 * x).tolist()})
    split_id = split(client, dataset, target="y", method="holdout", test_size=0.5)["id"]
    path = f"/models/{fit(client, dataset, 'y', algorithm='linear_regression', split_id=split_id)['id']}"
    scored = answer(client.post(f"{path}/evaluate", json={"dataset_id": dataset, "metrics": ["r2"]}))
    assert scored["metrics"]["r2"] == approx(1)
    first, second = answer(client.get(f"{path}/importances?repeats=30"))["features"]
    # Shuffling x makes each error the difference of two independent values of 3x.
    assert (first["feature"], first["permutation"]) == ("x", approx(3 * np.sqrt(2), rel=0.2))
    assert (second["permutation"], second["impurity"]) == (approx(0, abs=1e-9), None)


def test_after_a_restart_models_predict_with_no_worker(start_server):
    first = start_server(workers=1)
    paths = []
    for algorithm in "cart", "logistic_regression", "svm", "random_forest":
        params = {"n_estimators": 3} if algorithm == "random_forest" else {}
        request = IRIS | {"algorithm": algorithm, "params": params, "split": {"k": 2}}
        paths.append(f"/cv-jobs/{answer(first.client.post('/cv-jobs?wait=170', json=request), 201)['id']}")
    before = [predictions(first.client, path) for path in paths]
    first.stop()
    second = start_server(workers=0)
    assert [predictions(second.client, path) for path in paths] == before
    assert not second.workers()

    queued = answer(second.client.post("/models?wait=0", json=IRIS | {"algorithm": "ridge"}), 202)
    path = f"/models/{queued['id']}"
    assert [model["id"] for model in answer(second.client.get("/models?status=queued"))["items"]] == [
        queued["id"]
    ]
    assert "queued" in refusal(second.client.post(f"{path}/predict", json={"dataset_id": "iris"}), 409)
    assert answer(second.client.post(f"{path}/cancel"))["status"] == "cancelled"
    assert second.client.delete(path).status_code == 204


@pytest.fixture(scope="module")
def boosted(client):
    model = fit(client, algorithm="gradient_boosting", params={"n_estimators": 2})
    return model, answer(client.get(f"/models/{model['id']}/export"))


def test_an_export_imports_as_the_same_model(client, boosted):
    tree = fit(client)
    for model, document in boosted, (tree, answer(client.get(f"/models/{tree['id']}/export"))):
        imported = answer(client.post("/models/import", json=document), 201)
        assert imported["feature_importances"] == model["feature_importances"]
        assert predictions(client, f"/models/{imported['id']}") == predictions(
            client, f"/models/{model['id']}"
        )


@pytest.mark.parametrize(
    ("array", "first", "cause"),
    [
        ("left", 0, "child"),
        ("right", 10**6, "child"),
        ("columns", 4, "column"),
        ("roots", 5, "end to end"),
        ("classes", 7, "classes"),
        ("offsets", np.nan, "finite"),
        ("values", None, "values"),
    ],
)
def test_a_damaged_document_is_refused(client, boosted, array, first, cause):
    arrays = dict(boosted[1]["arrays"])
    entry = arrays.pop(array)
    if first is not None:
        values = np.frombuffer(base64.b64decode(entry["data"]), entry["dtype"]).copy()
        values[0] = first
        arrays[array] = entry | {"data": base64.b64encode(values.tobytes()).decode()}
    assert cause in refusal(client.post("/models/import", json=boosted[1] | {"arrays": arrays}))


def test_a_missing_cell_is_named_where_nothing_is_imputed(client):
    model = fit(client, algorithm="ridge", features=["petal width (cm)"], preprocess={"impute": "none"})
    response = client.post(f"/models/{model['id']}/predict", json={"rows": [{"petal width (cm)": None}]})
    assert '"petal width (cm)" has a missing cell' in refusal(response)


def test_a_forest_too_large_to_import_again_is_not_exported(start_server):
    client = start_server(max_json_mb=0.01).client
    small, large = (fit(client, algorithm="random_forest", params={"n_estimators": n}) for n in (1, 100))
    exported = client.get(f"/models/{small['id']}/export")
    answer(client.post("/models/import", content=exported.content), 201)

    message = refusal(client.get(f"/models/{large['id']}/export"))
    assert "could not be imported again" in message
    assert "FOLDWISE_MAX_JSON_MB" in message
    assert len(predictions(client, f"/models/{large['id']}")["predictions"]) == 150
