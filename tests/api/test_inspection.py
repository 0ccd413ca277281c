"""Slices, importances, effects, contributions, intervals and warnings, as a user asks for them."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.inspection import partial_dependence
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import mean_absolute_error, recall_score
from sklearn.tree import DecisionTreeRegressor

from tests.calls import answer, codes, refusal, split, upload

N_ROWS = 1200


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    size, shop = random.integers(1, 101, N_ROWS), random.choice(["a", "b", "c", "d"], N_ROWS)
    age = random.integers(0, 40, N_ROWS)
    price = 3.0 * size - 2 * age + random.normal(size=N_ROWS) * np.where(shop == "c", 40, 4)
    sold = np.where(size + random.normal(0, 30, N_ROWS) > 50, "yes", "no")
    note = np.where(random.random(N_ROWS) < 0.1, None, random.choice(["=x", "y"], N_ROWS))
    return pd.DataFrame({"size": size, "age": age, "shop": shop, "note": note, "price": price, "sold": sold})


@pytest.fixture(scope="module")
def dataset_id(client, frame):
    return answer(client.post("/datasets", content=frame.to_csv(index=False)), 201)["id"]


def run_job(client, dataset_id, target, **fields):
    request = {"dataset_id": dataset_id, "target": target, "features": ["size", "age", "shop"], **fields}
    job = answer(client.post("/cv-jobs?wait=170", json=request), 201)
    assert job["status"] == "succeeded", job["error"]
    return job


def fit(client, dataset_id, target, **fields):
    return answer(client.post("/models", json={"dataset_id": dataset_id, "target": target, **fields}), 201)


@pytest.fixture(scope="module")
def priced(client, dataset_id):
    return run_job(
        client, dataset_id, "price", algorithm="linear_regression", metrics=["mse", "mae"], importances=True
    )


def read_csv(response):
    assert response.status_code == 200, response.text
    return pd.read_csv(io.BytesIO(response.content))


def test_predictions_carry_the_truth_and_can_be_posted_back(client, dataset_id, frame):
    split_id = split(client, dataset_id, k=3)["id"]
    job = run_job(client, dataset_id, "sold", split_id=split_id, params={"max_depth": 2})
    path = f"/cv-jobs/{job['id']}/predictions"
    items = answer(client.get(f"{path}?limit=10000&keep=shop&keep=note"))["items"]
    rows = frame.iloc[[item["row"] for item in items]]
    assert [item["y_true"] for item in items] == rows["sold"].tolist()
    assert [item["kept"]["shop"] for item in items] == rows["shop"].tolist()
    table = read_csv(client.get(f"{path}?format=csv&keep=size"))
    assert table[["y_true", "size"]].values.tolist() == rows[["sold", "size"]].values.tolist()
    assert 'No column "Shop"' in refusal(client.get(f"{path}?keep=Shop"))

    external = run_job(client, dataset_id, "sold", split_id=split_id, algorithm="external", predictions=items)
    slices = answer(client.get(f"/cv-jobs/{external['id']}/slices?by=note&metrics=fpr"))["items"]
    assert [item["slice"] for item in slices] == ["note = =x", "note = y", "note is missing"]
    missing = table[rows["note"].isna().to_numpy()]
    specificity = recall_score(missing["y_true"], missing["y_pred"], pos_label="no")
    assert slices[2]["metrics"]["fpr"]["value"] == pytest.approx(1 - specificity)


def test_numbers_are_cut_at_quantiles(client, priced):
    table = read_csv(client.get(f"/cv-jobs/{priced['id']}/predictions?format=csv&keep=size"))
    items = answer(client.get(f"/cv-jobs/{priced['id']}/slices?by=size"))["items"]
    assert len(items) == 5
    for item in items:
        rows = table.query(item["slice"])
        assert item["n_rows"] == len(rows) == pytest.approx(N_ROWS / 5, abs=25)
        low, high = item["metrics"]["mae"]["ci"]
        value = item["metrics"]["mae"]["value"]
        assert low < value == pytest.approx(mean_absolute_error(rows["y_true"], rows["y_pred"]))
        assert value < high


def test_the_weakest_slice_is_scored_on_half_of_the_rows(client, priced):
    found = answer(client.get(f"/cv-jobs/{priced['id']}/slices"))
    assert [item["slice"] for item in found["items"]] == ["shop = c"]
    assert found["overall"]["n_rows"] == N_ROWS / 2
    assert found["items"][0]["n_rows"] == pytest.approx(N_ROWS / 8, abs=30)


def test_the_report_answers_a_readers_questions_in_order(client, priced):
    page = client.get(f"/cv-jobs/{priced['id']}/report").text
    in_order = [
        "On new rows, expect",
        "Where it fails",
        "<code>shop = c</code>",
        "What drives it",
        "The mean prediction if every row",
        f"/models/{priced['result']['model_id']}/predict?interval=0.9",
    ]
    places = [page.index(part) for part in in_order]
    assert places == sorted(places)


def test_shuffling_a_linear_term_adds_twice_its_variance_to_the_squared_error(priced, frame):
    size, age, shop = priced["result"]["permutation_importances"]
    assert (size["feature"], age["feature"]) == ("size", "age")
    assert size["importance"] == pytest.approx(2 * 9 * frame["size"].var(), rel=0.1)
    assert age["ci"][0] < 2 * 4 * frame["age"].var() < age["ci"][1]
    assert abs(shop["importance"]) < 20
    assert priced["progress"]["total"] == 20


def test_importances_need_more_than_one_row_a_fold(client):
    dataset_id = upload(
        client, {"size": [1.5, 9.5] * 15, "age": [1] * 30, "shop": ["a"] * 30, "y": [0, 1] * 15}
    )
    job = run_job(client, dataset_id, "y", split={"method": "leave_one_out"}, importances=True)
    assert job["result"]["permutation_importances"][0]["importance"] == pytest.approx(0.5, abs=0.15)


def test_effects_are_scikit_learns_partial_dependence(client, dataset_id, frame):
    x = frame[["size", "age"]].astype(float)
    cases = [
        ("price", "cart", {"max_depth": 4}, DecisionTreeRegressor(max_depth=4)),
        ("sold", "logistic_regression", {"C": 1e9, "tol": 1e-9}, LogisticRegression(C=1e9, tol=1e-9)),
    ]
    for target, algorithm, params, peer in cases:
        model = fit(client, dataset_id, target, features=list(x), algorithm=algorithm, params=params)
        effect = answer(client.get(f"/models/{model['id']}/effects?feature=size"))
        grid = {"size": np.array(effect["values"], float)}
        peer.fit(x, frame[target])
        right = partial_dependence(peer, x, ["size"], custom_values=grid, method="brute")["average"][0]
        assert effect["predictions"] == pytest.approx(right, rel=1e-4)
    assert effect["classes"] == ["yes"]
    assert 'No feature "shop"' in refusal(client.get(f"/models/{model['id']}/effects?feature=shop"))


def test_effects_are_drawn_for_categories_and_several_classes(client, dataset_id):
    model = fit(client, dataset_id, "shop", features=["size", "sold"], params={"max_depth": 3})
    effect = answer(client.get(f"/models/{model['id']}/effects?feature=sold"))
    assert effect["values"] == ["no", "yes"]
    assert np.sum(effect["predictions"], axis=1) == pytest.approx(1)
    assert "Effect of sold" in client.get(f"/models/{model['id']}/effects.svg?feature=sold").text
    assert client.get(f"/models/{model['id']}/effects.png?feature=size").content.startswith(b"\x89PNG")

    rows = [{"size": size, "sold": "no"} for size in (1, 50, 99)]
    got = answer(client.post(f"/models/{model['id']}/predict", json={"rows": rows, "contributions": True}))
    sums = [
        base + sum(parts.values())
        for base, parts in zip(got["base_value"], got["contributions"], strict=True)
    ]
    assert sums == pytest.approx(np.max(got["probabilities"], axis=1))


def test_a_file_gets_intervals_and_contributions_after_its_job_is_deleted(client, dataset_id):
    job = run_job(client, dataset_id, "price", algorithm="linear_regression")
    assert client.delete(f"/cv-jobs/{job['id']}").status_code == 204
    path = f"/models/{job['result']['model_id']}/predict"
    table = read_csv(
        client.post(f"{path}?interval=0.9&contributions=true", content="size,age,shop\n60,5,a\n60,5,c\n")
    )
    # 90% of normal errors lie within 1.645 standard deviations, which are 4 and 40.
    assert (table["price_high"] - table["price_low"]).tolist() == pytest.approx([13.2, 132], rel=0.35)
    parts = table[["price_base_value", "price_from_size", "price_from_age", "price_from_shop"]]
    assert parts.sum(axis=1).tolist() == pytest.approx(table["price"].tolist())
    rows = [{"size": 60, "age": 5, "shop": "a"}]
    assert "needs at least 9,999" in refusal(client.post(path, json={"rows": rows, "interval": 0.9999}))


def test_an_interval_needs_a_number_and_a_job(client, dataset_id):
    request = {"rows": [{"size": 1}], "interval": 0.9}
    model = fit(client, dataset_id, "price", features=["size"])
    assert "/cv-jobs" in refusal(client.post(f"/models/{model['id']}/predict", json=request), 409)
    model = fit(client, dataset_id, "sold", features=["size"])
    assert "is for numbers" in refusal(client.post(f"/models/{model['id']}/predict", json=request))


@pytest.mark.parametrize("algorithm", ["cart", "knn"])
def test_rows_unlike_the_training_rows_get_a_warning(client, dataset_id, algorithm):
    model = fit(client, dataset_id, "price", features=["size", "shop"], algorithm=algorithm)

    def predict(*rows):
        rows = [{"size": size, "shop": shop} for size, shop in rows]
        return answer(client.post(f"/models/{model['id']}/predict", json={"rows": rows}))

    assert codes(predict((149, "a"), (None, "a"), (-48, None))) == []
    odd = predict((50, "a"), (150, "a"), (-999, "a"), (None, None))
    assert codes(odd) == ["out_of_range", "all_missing"]
    assert "1 to 100, in row 1 and 1 more: 150" in odd["warnings"][0]["message"]
    assert "in row 3:" in odd["warnings"][1]["message"]
