"""A label means the same in every route that takes labels."""

import pytest

from tests.calls import answer, codes, refusal, split, train, upload


def classify(client, **body):
    return answer(client.post("/metrics/classification", json=body))


def external(client, dataset_id, n_rows, y_pred, **fields):
    """One fold that tests every row but the first."""
    split_id = split(client, dataset_id, method="holdout", shuffle=False, test_size=n_rows - 1)["id"]
    predictions = [{"row": row, "fold": 0, "y_pred": y_pred[row]} for row in range(1, n_rows)]
    fields |= {"algorithm": "external", "split_id": split_id, "predictions": predictions}
    body = {"dataset_id": dataset_id, "target": "y", **fields}
    return answer(client.post("/cv-jobs?wait=60", json=body), 201)["result"]


@pytest.mark.parametrize(("positive", "negative"), [("positive", "negative"), ("Y", "N"), ("是", "否")])
def test_the_positive_class_is_known_by_its_name_even_where_it_is_commoner(client, positive, negative):
    y_true = [positive] * 4 + [negative] * 2
    metrics = classify(client, y_true=y_true, y_pred=[positive] * 5 + [negative])["metrics"]
    assert (metrics["recall"], metrics["specificity"]) == (1, 0.5)
    curve = answer(client.post("/metrics/roc", json={"y_true": y_true, "y_score": [6, 5, 4, 3, 2, 1]}))
    assert curve["auc"] == 1
    tree = train(client, upload(client, {"x": [3, 1, 4, 1, 5, 9], "y": y_true}))
    assert tree["positive_label"] == positive


@pytest.mark.parametrize(
    ("true", "predicted"),
    [(("0", "1"), ("0.0", "1.0")), (("False", "True"), ("0", "1")), ((False, True), (0.0, 1.0))],
)
def test_arrays_may_spell_a_class_in_two_ways(client, true, predicted):
    y_true, y_pred = list(true) * 3, list(predicted) * 3
    costs = [{"true": predicted[1], "predicted": predicted[0], "cost": 5}]
    body = classify(client, y_true=y_true, y_pred=y_pred, positive_label=predicted[0], costs=costs)
    assert (body["metrics"]["accuracy"], codes(body)) == (1, [])
    assert repr((body["classes"], body["positive_label"])) == repr((list(true), true[0]))
    models = {"right": {"y_pred": y_pred}, "wrong": {"y_pred": y_true[::-1]}}
    compared = answer(client.post("/metrics/compare", json={"y_true": y_true, "models": models}))
    assert compared["pairs"][0]["difference"] == 1


@pytest.mark.parametrize(
    ("true", "predicted"),
    [
        (["1", "2", "other"], ["1.0", "2.0", "other"]),
        ([True, False, True], [1, 0, 1]),
        ([1, 0, 1], [True, False, True]),
    ],
)
def test_so_may_external_jobs_and_evaluation(client, true, predicted):
    x = [0.5, 1.5, 2.5] * 4
    dataset_id = upload(client, {"x": x, "y": true * 4})
    assert external(client, dataset_id, 12, predicted * 4)["best"]["metrics"]["accuracy"]["mean"] == 1
    tree = train(client, dataset_id)
    other_id = upload(client, {"x": x, "y": predicted * 4})
    evaluated = answer(client.post(f"/trees/{tree['id']}/evaluate", json={"dataset_id": other_id}))
    assert (evaluated["metrics"]["accuracy"], evaluated["classes"]) == (1, tree["classes"])


def test_spellings_that_may_be_different_codes_are_refused(client):
    body = {"y_true": ["1.1", "2.1", "1.1"], "y_pred": ["1.1", "2.1", "1.10"]}
    assert '"1.10"' in refusal(client.post("/metrics/classification", json=body))


def test_predicted_labels_can_show_whose_a_flat_score_is(client):
    body = {"y_true": ["churn", "stay", "stay"], "y_pred": ["churn", "stay", "stay"]}
    assert classify(client, **body, y_score=[0.9, 0.2, 0.1])["metrics"]["roc_auc"] == 1
    of_the_other_class = body | {"y_score": [0.1, 0.8, 0.9]}
    assert "positive_label" in refusal(client.post("/metrics/classification", json=of_the_other_class))
