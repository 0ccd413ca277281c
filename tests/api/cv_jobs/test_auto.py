"""`auto`, LightGBM and the steps round a model, through HTTP."""

import numpy as np
import pandas as pd
import pytest

from tests.calls import answer, refusal, upload

AUTO = {"algorithm": "auto", "params": {"effort": "quick"}}
DRAW = np.random.default_rng(0)
DAYS = pd.date_range("2024-01-01", periods=140)
X = DRAW.normal(size=140)
SIZE = DRAW.choice(["S", "M", "L"], 140)
SALES = np.exp(X / 2 + 2 * (DAYS.day_of_week > 4) + (SIZE == "L"))
SATURDAY = {"day": "2025-03-01", "x": 0, "size": "S"}
PREPROCESS = {"log_target": True, "order": {"size": ["S", "M", "L"]}}


@pytest.fixture(scope="module")
def sales(client):
    columns = {
        "day": DAYS.strftime("%Y-%m-%d").tolist(),
        "x": X.tolist(),
        "size": SIZE.tolist(),
        "y": SALES.tolist(),
    }
    return {"dataset_id": upload(client, columns), "target": "y", "preprocess": PREPROCESS}


@pytest.fixture(scope="module")
def job(client, sales):
    job = answer(client.post("/cv-jobs?wait=170", json=sales | AUTO), 201)
    assert job["status"] == "succeeded", job["error"]
    return job


def predict(client, model_id, **fields):
    return answer(client.post(f"/models/{model_id}/predict", json={"rows": [SATURDAY], **fields}))


def test_the_winner_and_the_best_tree_are_stored_with_their_steps(client, job):
    result = job["result"]
    stored = {row["algorithm"]: row["model_id"] for row in result["leaderboard"] if row["model_id"]}
    assert (list(stored), result["model_id"], result["tree_id"]) == (["ridge", "cart"], stored["ridge"], None)
    assert (job["split"]["order_by"], job["features"]) == ("day", ["x", "size"])
    assert predict(client, stored["ridge"])["predictions"] == [pytest.approx(np.exp(2), rel=0.5)]

    tree = f"/trees/{stored['cart']}"
    explained = predict(client, stored["cart"], explain=True)
    assert "weekday(day)" in str(explained)
    splits = answer(client.get(f"{tree}/nodes/0/splits"))["items"]
    assert ["size in {M, S}", "size = L"] in [split["conditions"] for split in splits]
    assert "date_parts" in refusal(client.get(f"{tree}/export?format=sql"))
    imported = answer(client.post("/trees/import", content=client.get(f"{tree}/export").content), 201)
    assert predict(client, imported["id"], explain=True) == explained


def test_the_report_shows_the_leaderboard_and_the_tree(client, job):
    page = client.get(f"/cv-jobs/{job['id']}/report").text
    assert all(
        words in page for words in ("Compared with what", "lightgbm", "The best single tree", "weekday(day)")
    )


def test_one_auto_model_names_what_it_chose(client, sales):
    model = answer(client.post("/models?wait=170", json=sales | AUTO), 201)
    assert (model["status"], model["algorithm"], list(model["params"])) == ("succeeded", "ridge", ["alpha"])


def test_a_lightgbm_model_is_exported_in_both_formats(client, sales):
    request = sales | {"algorithm": "lightgbm", "params": {"n_estimators": 7}}
    model = answer(client.post("/models?wait=170", json=request), 201)
    export = f"/models/{model['id']}/export"
    assert model["n_estimators"] == 7
    assert [column["name"] for column in answer(client.get(f"{export}?format=lightgbm"))["columns"]] == model[
        "features"
    ]
    imported = answer(client.post("/models/import", content=client.get(export).content), 201)
    assert predict(client, imported["id"])["predictions"] == predict(client, model["id"])["predictions"]
