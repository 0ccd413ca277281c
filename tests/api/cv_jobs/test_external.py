"""A user with a model of their own fetches a split, predicts elsewhere, and has the predictions judged."""

import pytest
from pytest import approx
from sklearn.datasets import load_breast_cancer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import cross_validate

X, Y = load_breast_cancer(return_X_y=True)


@pytest.fixture(scope="module")
def elsewhere(client):
    split = client.post("/splits", json={"dataset_id": "breast_cancer", "target": "target", "k": 5}).json()
    folds = [client.get(f"/splits/{split['id']}/folds/{i}").json() for i in range(5)]
    predictions = []
    for number, fold in enumerate(folds):
        model = LinearDiscriminantAnalysis().fit(X[fold["train"]], Y[fold["train"]])
        for row, score in zip(fold["test"], model.predict_proba(X[fold["test"]])[:, 1], strict=True):
            predictions.append({"row": row, "fold": number, "y_pred": int(score > 0.5), "y_score": score})
    return split["id"], [(fold["train"], fold["test"]) for fold in folds], predictions[::-1]


def test_scores_intervals_and_a_comparison(searches, client, elsewhere):
    split_id, folds, predictions = elsewhere
    theirs = searches.job("breast_cancer", algorithm="external", split_id=split_id, predictions=predictions)
    metrics = theirs["result"]["best"]["metrics"]
    expected = cross_validate(LinearDiscriminantAnalysis(), X, Y, cv=folds, scoring=list(metrics))
    for name, summary in metrics.items():
        assert summary["folds"] == approx(expected[f"test_{name}"])
    low, high = theirs["result"]["estimate"]["ci"]
    assert low < expected["test_accuracy"].mean() < high

    ours = searches.job("breast_cancer", algorithm="dummy", split_id=split_id)
    compared = client.post("/metrics/compare", json={"job_ids": [theirs["id"], ours["id"]]}).json()
    assert compared["pairs"][0]["winner"] == theirs["id"]
    assert (
        client.post(f"/cv-jobs/{theirs['id']}/predict", json={"dataset_id": "breast_cancer"}).status_code
        == 409
    )


def test_our_own_predictions_come_back_with_the_same_scores(searches, client):
    split_id = client.post("/splits", json={"dataset_id": "wine", "target": "target"}).json()["id"]
    job = searches.job("wine", split_id=split_id, params={"max_depth": 2})
    again = searches.result(
        "wine", algorithm="external", split_id=split_id, predictions=searches.items(job, "predictions")
    )
    for name, summary in job["result"]["best"]["metrics"].items():
        assert again["best"]["metrics"][name]["folds"] == approx(summary["folds"])


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda given: given[1:], "lacks row"),
        (lambda given: [*given, given[0]], "twice"),
        (lambda given: [*given, given[0] | {"fold": 0}], "does not test it"),
        (lambda given: [entry | {"y_pred": "1"} for entry in given], "not one of the classes"),
        (lambda given: [given[0] | {"y_score": None}, *given[1:]], "no y_score"),
        (lambda given: [entry | {"y_pred": None, "y_score": None} for entry in given], "y_pred, y_score"),
    ],
)
def test_predictions_that_do_not_fit_the_split(searches, elsewhere, spoil, cause):
    split_id, _, predictions = elsewhere
    assert cause in searches.refusal(
        "breast_cancer", algorithm="external", split_id=split_id, predictions=spoil(predictions)
    )


@pytest.fixture
def churn(searches, client):
    """One fold that tests five rows, in which 5 of the 6 pairs are ranked rightly."""
    dataset_id = searches.upload({"target": ["stay", "churn", "churn", "stay", "stay", "stay"]})
    plan = {"dataset_id": dataset_id, "method": "holdout", "shuffle": False, "test_size": 5}
    split_id = client.post("/splits", json=plan).json()["id"]

    def post(scores=(0.9, 0.4, 0.6, 0.2, 0.1), labels=(None,) * 5, **fields):
        predictions = [
            {"row": row, "fold": 0, "y_score": score, "y_pred": label}
            for row, (score, label) in enumerate(zip(scores, labels, strict=True), 1)
        ]
        fields |= {"algorithm": "external", "split_id": split_id, "predictions": predictions}
        return searches.post(dataset_id, **fields).json()

    return post


def means(job):
    return {name: summary["mean"] for name, summary in job["result"]["best"]["metrics"].items()}


def test_a_flat_score_is_not_assigned_by_rarity_alone(churn):
    labels, of_stay = ["churn", "stay", "churn", "stay", "stay"], [0.1, 0.6, 0.4, 0.8, 0.9]
    assert "positive_label" in churn()["detail"]
    assert "positive_label" in churn(of_stay, labels)["detail"]
    assert "positive_label" in churn([0.6, 0.8, 0.7, 0.9, 0.95], ["stay"] * 5)["detail"]
    for job in (churn(labels=labels), churn(positive_label="churn"), churn(of_stay, positive_label="stay")):
        assert means(job)["roc_auc"] == approx(5 / 6)


def test_scores_that_only_rank_give_auc(churn, client):
    margins = {"scores": [9, -1, 3, -2, -7], "positive_label": "churn"}
    job = churn(**margins)
    assert means(job) == approx({"roc_auc": 5 / 6})
    assert client.get(f"/cv-jobs/{job['id']}/report").status_code == 200
    assert client.get(f"/cv-jobs/{job['id']}/plots/confusion.svg").status_code == 422
    assert "y_pred" in churn(**margins, metrics=["accuracy"])["detail"]
    assert "probabilities" in churn(**margins, metrics=["log_loss"])["detail"]
    assert means(churn(**margins, threshold=0))["accuracy"] == 3 / 5


def test_costs_judge_the_decisions_that_were_sent(churn):
    fields = {"positive_label": "churn", "costs": [{"true": "churn", "predicted": "stay", "cost": 5}]}
    assert means(churn(labels=["churn", "stay", "churn", "stay", "stay"], **fields))["cost"] == 6 / 5
    # Without them, a probability above 1/6 is called churn: two false alarms.
    assert means(churn(**fields))["cost"] == 2 / 5


def test_a_split_belongs_to_its_dataset(searches, elsewhere):
    assert "dataset" in searches.refusal("iris", split_id=elsewhere[0])
    assert "test" in searches.refusal("breast_cancer", split_id=elsewhere[0], test={})
