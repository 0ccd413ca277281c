import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as sk

from tests.api.metrics.calls import answer, codes, refusal, upload

CHURN = {"y_true": ["churn", "churn", "stay", "stay", "stay"], "y_score": [0.9, 0.4, 0.6, 0.2, 0.1]}


def classify(client, **body):
    return answer(client, "classification", **body)


def test_the_list_says_what_each_metric_is(client):
    listed = {item["name"]: item for item in client.get("/metrics").json()["items"]}
    assert (listed["mse"]["task"], listed["mse"]["higher_is_better"]) == ("regression", False)
    assert listed["recall"]["formula"] == "TP / (TP + FN)"


def test_the_textbook_confusion_table(client):
    body = classify(client, y_true=[0, 0, 1, 0, 1, 0], y_pred=[1, 0, 1, 1, 1, 0])
    expected = {"accuracy": 2 / 3, "error_rate": 1 / 3, "precision": 1 / 2, "recall": 1, "f1": 2 / 3}
    assert {name: body["metrics"][name] for name in expected} == expected
    assert (body["classes"], body["positive_label"], body["warnings"]) == ([0, 1], 1, [])
    assert body["confusion_matrix"] == [[2, 2], [0, 2]]
    assert body["per_class"][0] == {
        "label": 0,
        "support": 4,
        "precision": 1,
        "recall": 1 / 2,
        "f1": 2 / 3,
        "specificity": 1,
    }


def test_beta_adds_its_f_score(client):
    body = classify(client, y_true=[0, 0, 1, 0, 1, 0], y_pred=[1, 0, 1, 1, 1, 0], beta=2)
    assert body["metrics"]["fbeta"] == 5 / 6


def test_a_large_offset_costs_r2_no_digits(client):
    y = [1e9 + step for step in (1, 2, 3, 4)]
    body = answer(client, "regression", y_true=y, y_pred=np.add(y, [0.5, -0.5, 0.5, -0.5]).tolist())
    assert (body["metrics"]["r2"], body["metrics"]["rmse"]) == (0.8, 0.5)


def test_r2_of_a_constant_target_is_null(client):
    body = answer(client, "regression", y_true=[0.1, 0.1, 0.1], y_pred=[0.1, 0.1, 0.2], metrics=["r2"], ci={})
    assert (body["metrics"], body["intervals"]) == ({"r2": None}, {"r2": None})
    assert body["warnings"][0]["message"] == "r2 is undefined, because the target is constant."


def test_a_flat_score_needs_its_class_named(client):
    assert "positive_label" in refusal(client, "classification", **CHURN)
    assert classify(client, **CHURN, positive_label="churn")["metrics"]["roc_auc"] == 5 / 6


@pytest.mark.parametrize("labels", [(0, 1), (-1, 1), (False, True), ("no", "yes"), ("0", "1")])
def test_conventional_classes_need_no_positive_label(client, labels):
    body = classify(client, y_true=[labels[0], labels[1]], y_score=[0.2, 0.7])
    assert (body["metrics"]["roc_auc"], repr(body["classes"])) == (1, repr(list(labels)))


@pytest.mark.parametrize("y_pred", [[1.0, 0.0, 1.0], [True, False, True]])
def test_one_is_one_class_however_it_is_written(client, y_pred):
    body = classify(client, y_true=[1, 0, 1], y_pred=y_pred)
    assert (body["metrics"]["accuracy"], repr(body["classes"])) == (1, "[0, 1]")


def test_the_rarer_class_is_positive_by_default(client):
    assert classify(client, y_true=["a", "b", "b"], y_pred=["a", "a", "b"])["positive_label"] == "a"


@pytest.mark.parametrize(
    ("body", "name"),
    [
        ({"y_true": [0, 1], "y_pred": [0, 0]}, "precision"),
        ({"y_true": [0, 0], "y_pred": [0, 0]}, "f1"),
        ({"y_true": [1, 1], "y_score": [0.2, 0.7]}, "roc_auc"),
        ({"y_true": ["a", "a"], "y_score": [0.2, 0.7], "positive_label": "a"}, "roc_auc"),
        ({"y_true": ["a", "a"], "y_score": [0.2, 0.7], "positive_label": "b"}, "recall"),
        ({"y_true": ["a", "a"], "y_pred": ["a", "a"]}, "kappa"),
        ({"y_true": [0, 1, 2], "y_pred": [0, 1, 1]}, "precision_macro"),
    ],
)
def test_what_is_undefined_is_null_with_a_reason(client, body, name):
    body = classify(client, **body)
    assert body["metrics"][name] is None
    assert any(warning["message"].startswith(f"{name} is undefined, because") for warning in body["warnings"])


def test_classes_names_the_columns_of_a_matrix_in_any_order(client):
    rng = np.random.default_rng(0)
    y, scores = rng.choice(["a", "b", "c"], 40), rng.dirichlet(np.ones(3), 40)
    body = classify(client, y_true=y.tolist(), y_score=scores[:, [2, 0, 1]].tolist(), classes=["c", "a", "b"])
    assert body["classes"] == ["a", "b", "c"]
    assert body["metrics"]["log_loss"] == pytest.approx(sk.log_loss(y, scores))
    decided = np.array(["a", "b", "c"])[scores.argmax(axis=1)]
    assert body["confusion_matrix"] == sk.confusion_matrix(y, decided).tolist()


def test_raw_scores_rank_and_decide_only_with_a_threshold(client):
    raw = {"y_true": [0, 1, 0, 1], "y_score": [-2, 3, 1, 1.5]}
    assert classify(client, **raw)["metrics"] == {"roc_auc": 1, "average_precision": 1}
    assert classify(client, **raw, threshold=1)["confusion_matrix"] == [[1, 1], [0, 2]]
    assert "needs probabilities" in refusal(client, "classification", **raw, metrics=["log_loss"])


def test_costs_move_the_decision_and_lead_the_metrics(client):
    costs = [{"true": "churn", "predicted": "stay", "cost": 5}]
    body = classify(client, **CHURN, positive_label="churn", costs=costs)
    # Calling churn pays from a probability of 1/6.
    assert body["confusion_matrix"] == [[2, 0], [2, 1]]
    assert next(iter(body["metrics"].items())) == ("cost", 2 / 5)


def test_weights_reach_the_confusion_matrix(client):
    body = classify(client, y_true=[0, 1, 1], y_pred=[0, 0, 1], sample_weight=[1, 0.5, 2.5])
    assert (body["confusion_matrix"], body["metrics"]["accuracy"]) == ([[1, 0], [0.5, 2.5]], 7 / 8)


def test_the_bootstrap_of_accuracy_is_the_binomial_distribution(client):
    request = {"y_true": [0, 1] * 200, "y_pred": [0, 1] * 160 + [1, 0] * 40, "metrics": ["accuracy"]}
    body = classify(client, **request, ci={"level": 0.9, "resamples": 5000})
    expected = np.divide(stats.binom.interval(0.9, 400, 0.8), 400)
    assert body["intervals"]["accuracy"] == pytest.approx(expected, abs=1.01 / 400)


def test_the_seed_alone_picks_the_resamples(client):
    rng = np.random.default_rng(0)
    request = {"y_true": rng.random(2001).tolist(), "y_pred": rng.random(2001).tolist()}
    bootstrap = {"method": "bootstrap"}
    first, again, other = (
        answer(client, "regression", **request, ci=bootstrap | {"seed": seed}) for seed in (1, 1, 2)
    )
    assert first == again != other
    assert answer(client, "regression", **request, seed=1, ci=bootstrap) == first


def test_an_interval_that_says_too_little_is_flagged(client):
    body = answer(client, "regression", y_true=[1, 2, 3], y_pred=[1, 2, 3], metrics=["mae"], ci={})
    assert codes(body) == ["degenerate_interval"]


def test_a_bootstrap_that_sees_no_variation_gives_way_to_the_score_interval(client):
    request = {"y_true": [0, 1, 0], "y_score": [0.5, 0.5, 0.5], "metrics": ["roc_auc"]}
    body = classify(client, **request, ci={"resamples": 100})
    assert "of 100 resamples, which are left out" in body["warnings"][0]["message"]
    assert body["intervals"] == classify(client, **request, ci={})["intervals"]


@pytest.mark.parametrize(
    ("ci", "message"),
    [
        ({"method": "delong"}, "only for the AUC of two classes"),
        ({"method": "auto", "resamples": 100}, 'resamples is for the method "bootstrap"'),
    ],
)
def test_a_method_that_cannot_be_obeyed_is_refused(client, ci, message):
    assert message in refusal(client, "classification", y_true=[0, 1], y_pred=[0, 1], ci=ci)


@pytest.mark.parametrize(
    ("metric", "n_called", "n_evidence"), [("accuracy", 10, 30), ("recall", 10, 10), ("precision", 2, 2)]
)
def test_a_perfect_score_is_no_certainty(client, metric, n_called, n_evidence):
    y_true, y_pred = [1] * 10 + [0] * 20, [1] * n_called + [0] * (30 - n_called)
    body = classify(client, y_true=y_true, y_pred=y_pred, metrics=[metric], ci={"level": 0.9})
    wilson = stats.binomtest(n_evidence, n_evidence).proportion_ci(0.9, method="wilson")
    assert body["intervals"][metric] == pytest.approx(wilson)


def test_labels_that_never_meet_are_flagged(client):
    assert "no_common_label" in codes(classify(client, y_true=["yes", "no"], y_pred=["Yes", "No"]))


def test_columns_of_a_dataset_stand_for_arrays(client):
    dataset = upload(client, "y,said,p_b,p_a,w\na,a,.2,.8,1\nb,a,.4,.6,3\n,b,.5,.5,1\nb,b,.9,.1,4\n")
    columns = {"y_true": "y", "y_pred": "said", "y_score": ["p_b", "p_a"], "sample_weight": "w"}
    body = classify(client, dataset_id=dataset, **columns, classes=["b", "a"])
    assert (body["metrics"]["accuracy"], body["metrics"]["roc_auc"]) == (5 / 8, 1)
    assert (body["n_rows"], codes(body)) == (3, ["missing_target", "imbalanced_classes"])
    assert refusal(client, "classification", dataset_id=dataset, y_true="said", y_pred="y") == (
        "y_pred is missing in row 2."
    )
    assert "y_true must hold numbers" in refusal(
        client, "regression", dataset_id=dataset, y_true="y", y_pred="w"
    )


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"y_true": ["1", "0", "1"], "y_pred": [1, 0, 1]}, "text never equals a number"),
        ({"y_true": [1, "0"], "y_pred": [1, 0]}, 'y_true[1] should be a number, not "0"'),
        ({"y_true": [None, 0], "y_pred": [1, 0]}, "y_true[0] should be a number, not null"),
        ({"y_true": [], "y_pred": [1]}, "y_true should have at least 1"),
        ({"y_true": 3, "y_pred": [1]}, "y_true should be a"),
        ({"y_true": [[0], [1]], "y_pred": [1, 0]}, "y_true should be a flat list"),
        ({"y_true": [0, 2**60], "y_pred": [1, 0]}, "y_true has numbers of 2^53 or more"),
        ({"y_true": "y", "y_pred": [1]}, "needs a dataset_id"),
        ({}, "Give y_pred, y_score or both"),
        ({"y_pred": [1, 0, 1]}, "y_pred has 3 values, but y_true has 2"),
        ({"y_pred": [0.3, 0.8]}, "send scores as y_score"),
        ({"y_pred": [0, 1], "sample_weight": [1, -1]}, "sample_weight is negative in row 1"),
        ({"y_pred": [0, 1], "sample_weight": [0, 0]}, "sample_weight is zero in every row"),
        ({"y_pred": [0, 1], "positive_label": 2}, "positive_label names 2"),
        ({"y_pred": [0, 1], "threshold": 0.5}, "y_pred has already decided"),
        ({"y_pred": [0, 1], "metrics": ["roc_auc"]}, '"roc_auc" needs y_score'),
        ({"y_pred": [0, 1], "classes": [0, 2]}, "y_true names 1, which is not one of the classes"),
        ({"y_score": [[0.5, 0.5], [1]]}, "y_score has 1 values in row 1, but 2 in row 0"),
        ({"y_score": [[1, 0, 0], [0, 1, 0]]}, "y_score has 3 columns for 2 classes"),
        ({"y_score": [[1, 0], [0, 1]], "classes": [1, 1.0]}, "classes lists a class twice"),
        ({"y_true": [0, 1, 2], "y_score": [0.1, 0.2, 0.3]}, "y_score must be a matrix"),
    ],
)
def test_bad_input_is_refused_by_name(client, body, message):
    assert message in refusal(client, "classification", **{"y_true": [0, 1]} | body)


def test_classes_and_resampled_rows_are_limited(client):
    many = list(range(20_000))
    assert "FOLDWISE_MAX_CLASSES" in refusal(client, "classification", y_true=many, y_pred=many)
    halves = {"y_true": many[:600], "y_pred": many[600:1200]}
    assert "1,200 classes" in refusal(client, "classification", **halves)
    too_many = {"y_true": many, "y_pred": many, "ci": {"resamples": 100_000}}
    assert "FOLDWISE_MAX_RESAMPLED_ROWS" in refusal(client, "regression", **too_many)
