"""Frozen models, the gate, drift, change, and tuned models, over HTTP."""

import numpy as np
import pytest
from scipy import special
from sklearn.metrics import roc_auc_score
from statsmodels.stats.proportion import proportion_confint

from tests.calls import answer, codes, export, predict, refusal, rows_of, train, upload


def month(seed, shift=0.0, signal=2.0, n_rows=500):
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, n_rows))
    y = (random.random(n_rows) < special.expit(signal * a)).astype(int)
    columns = {
        "a": a + shift,
        "b": b,
        "y": y,
        "score": special.expit(2 * a),
        "noisy": special.expit(a + 2 * b),
    }
    return {name: values.round(4).tolist() for name, values in columns.items()}


@pytest.fixture(scope="module")
def months(client):
    tables = {
        "first": month(0),
        "same": month(1),
        "moved": month(2, shift=0.7),
        "broken": month(3, signal=0.3),
    }
    return {name: upload(client, table) for name, table in tables.items()}


def job(client, dataset_id, **fields):
    body = answer(
        client.post("/cv-jobs?wait=170", json={"dataset_id": dataset_id, "target": "y", **fields}), 201
    )
    assert body["status"] == "succeeded", body["error"]
    return body


def frozen(client, dataset_id, **fields):
    return job(client, dataset_id, **{"algorithm": "external", "y_score": "score"} | fields)


def compare(client, **body):
    return answer(client.post("/metrics/compare", json=body))


def test_a_frozen_model_is_scored_on_all_rows(client, months):
    body = frozen(client, months["first"])
    table = month(0)
    n_right = sum((score > 0.5) == y for score, y in zip(table["score"], table["y"], strict=True))
    result = body["result"]
    assert result["estimate"]["value"] == pytest.approx(n_right / 500)
    assert result["estimate"]["ci"] == pytest.approx(
        proportion_confint(n_right, 500, method="wilson"), abs=2e-3
    )
    assert result["best"]["metrics"]["roc_auc"]["mean"] == pytest.approx(
        roc_auc_score(table["y"], table["score"])
    )
    slices = answer(client.get(f"/cv-jobs/{body['id']}/slices?by=b"))
    assert slices["overall"]["metrics"]["accuracy"]["ci"] == pytest.approx(result["estimate"]["ci"])
    assert "did not learn from them" in client.get(f"/cv-jobs/{body['id']}/report").text
    state = ("id", "status", "progress", "result", "error")
    echo = {name: value for name, value in body.items() if name not in state and not name.endswith("_at")}
    assert job(client, **echo)["result"]["estimate"] == result["estimate"]


def test_repeated_subjects_widen_the_interval_of_a_frozen_model(client):
    table = {name: np.repeat(cells, 9).tolist() for name, cells in month(0, n_rows=60).items()}
    dataset_id = upload(client, table | {"patient_id": [f"p{row // 9}" for row in range(540)]})
    grouped = frozen(client, dataset_id)["result"]
    independent = frozen(client, dataset_id, split={"group_by": None})["result"]
    assert "grouped_by_subject" in codes(grouped)
    assert np.ptp(grouped["estimate"]["ci"]) == pytest.approx(
        3 * np.ptp(independent["estimate"]["ci"]), rel=0.1
    )
    models = {name: {"y_score": name} for name in ("score", "noisy")}
    gate = {"dataset_id": dataset_id, "y_true": "y", "models": models, "champion": "score"}
    by_subject, by_row = (
        compare(client, **gate, **more)["challengers"][0] for more in ({}, {"group_by": None})
    )
    assert np.ptp(by_subject["ci"]) > 2.5 * np.ptp(by_row["ci"])


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"algorithm": "cart"}, 'are for the algorithm "external"'),
        ({"split": {"k": 3}}, "split may give only group_by"),
        ({"test": {}}, "test cannot go with y_pred"),
        ({"y_score": "y"}, "cannot be its own prediction"),
        ({"y_score": None, "y_pred": "score"}, "send scores as y_score"),
        ({"calibrate": True}, "cannot go with external"),
        ({"algorithm": "cart", "y_score": None, "split": {"method": "all_rows"}}, "all_rows is for"),
    ],
)
def test_refusals_of_a_frozen_model(client, months, fields, message):
    request = {"dataset_id": months["first"], "target": "y", "algorithm": "external", "y_score": "score"}
    assert message in refusal(client.post("/cv-jobs", json=request | fields))


def test_the_gate_takes_jobs_by_name_paired_or_not(client, months):
    good = frozen(client, months["first"], name="good")["id"]
    noisy = frozen(client, months["first"], name="noisy", y_score="noisy")["id"]
    pair = {"job_ids": [good, noisy], "metric": "log_loss"}
    assert compare(client, **pair, champion="noisy")["passed"] is True
    failed = compare(client, **pair, champion=good, margin=0.01)
    assert failed["verdict"].startswith('Failed: "noisy" is worse than "good" by more than 0.01.')
    assert compare(client, **pair, champion=good, margin=1)["passed"] is True

    for name, winner in (("same", None), ("broken", good)):
        ids = [good, frozen(client, months[name])["id"]]
        assert '"paired": false' in refusal(client.post("/metrics/compare", json={"job_ids": ids}))
        assert compare(client, job_ids=ids, paired=False)["pairs"][0]["winner"] == winner


def test_the_gate_on_folds_allows_for_outliers(client):
    random = np.random.default_rng(0)
    a = random.normal(size=200)
    y = np.append(60, (3 * a + random.normal(size=200))[1:])
    dataset_id = upload(client, {"a": a.tolist(), "y": y.tolist()})
    ids = [job(client, dataset_id, params={"max_depth": depth})["id"] for depth in (1, 2)]
    plain = compare(client, job_ids=ids)["pairs"][0]["ci"]
    gated = compare(client, job_ids=ids, champion=ids[0], margin=max(-plain[0], 0) + 0.01)
    assert (gated["passed"], "outliers_dominate" in codes(gated)) == (False, True)


def test_test_rows_and_importances_are_scored_at_the_chosen_threshold(client):
    # The positive class never has a probability of 0.5, so at that threshold nothing would be positive.
    table = {"a": [0] * 300 + [1] * 300, "y": [0] * 300 + [1, 0, 0] * 100}
    fields = {"threshold": "auto", "metrics": ["balanced_accuracy", "recall"], "importances": True}
    result = job(client, upload(client, table), **fields, test={"test_size": 0.3}, split={"k": 3})["result"]
    assert result["test"]["metrics"]["recall"] == 1
    # All positives and 60% of the negatives are right, which is 0.3 better than chance.
    assert result["estimate"]["value"] == pytest.approx(0.8, abs=0.05)
    assert result["permutation_importances"][0]["importance"] == pytest.approx(0.3, abs=0.06)


def test_later_dates_are_no_drift_for_a_model_that_reads_only_their_parts(client):
    def days(start):
        dates = np.datetime64(start) + np.arange(364)
        return upload(client, {"day": dates.astype(str).tolist(), "a": [0, 1] * 182, "y": [*"aaaaabb"] * 52})

    first, later = days("2021-01-04"), days("2022-01-03")
    fields = {"features": ["a"], "split": {"order_by": "day", "k": 3}, "preprocess": {"date_parts": True}}
    model_id = job(client, first, **fields)["result"]["model_id"]
    document = client.get(f"/models/{model_id}/export?format=json").json()
    imported = answer(client.post("/models/import", json=document), 201)["id"]
    for id in (model_id, imported):
        drift = answer(client.get(f"/models/{id}/drift?dataset_id={later}&reference_id={first}"))
        assert not drift["drifted"]


def test_change_and_drift_tell_a_broken_model_from_moved_rows(client, months):
    # One neighbour is sure of every training row, so its predictions on them are no fair reference.
    fields = {"algorithm": "knn", "params": {"weights": "distance"}, "features": ["a", "b"]}
    won = job(client, months["first"], **fields, metrics=["roc_auc"])["result"]
    request = {"dataset_id": months["first"], "target": "y", **fields}
    direct = answer(client.post("/models?wait=170", json=request), 201)["id"]

    def change(model_id, name):
        return answer(client.post(f"/models/{model_id}/evaluate", json={"dataset_id": months[name]}))[
            "change"
        ]

    assert change(won["model_id"], "same")["verdict"] == "no_clear_change"
    broken = change(won["model_id"], "broken")
    assert broken["verdict"] == "worse"
    assert broken["difference"] == pytest.approx(broken["value"] - won["estimate"]["value"])
    assert change(won["model_id"], "first") is change(direct, "same") is None

    for model_id in (won["model_id"], direct):
        still, moved = (
            answer(client.get(f"/models/{model_id}/drift?dataset_id={months[name]}"))
            for name in ("same", "moved")
        )
        assert not still["drifted"] and still["predictions"]["psi"] < 0.25
        assert [(one["feature"], one["drifted"]) for one in moved["features"]] == [("a", True), ("b", False)]
        assert moved["predictions"]["drifted"]


def test_a_tuned_tree_keeps_its_calibrator_and_threshold_in_its_exports(client, months):
    costs = [{"true": 1, "predicted": 0, "cost": 4}]
    fields = {"threshold": "auto", "calibrate": True, "costs": costs, "params": {"max_depth": 4}}
    tree = train(client, months["first"], features=["a", "b"], **fields)
    assert (tree["threshold_metric"], tree["threshold"] < 0.5) == ("cost", True)
    rows = rows_of(month(1, n_rows=100))
    served = predict(client, tree, rows)
    assert served["predictions"] == [int(pair[1] >= tree["threshold"]) for pair in served["probabilities"]]
    imported = answer(client.post("/trees/import", json=export(client, tree, "json").json()), 201)
    assert predict(client, imported, rows)["probabilities"] == pytest.approx(
        np.array(served["probabilities"])
    )
    module = {}
    exec(export(client, tree, "python").text, module)
    assert [module["predict"](row) for row in rows] == served["predictions"]
    drift = f"/models/{imported['id']}/drift?dataset_id={months['moved']}"
    assert "give reference_id" in refusal(client.get(drift))
    assert answer(client.get(f"{drift}&reference_id={months['same']}"))["drifted"]
