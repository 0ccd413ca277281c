"""`calibrate` and `"threshold": "auto"`, against scikit-learn and brute force."""

import numpy as np
import pytest
from scipy import special
from sklearn import metrics
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.learners.codec import decode_model, encode_model
from foldwise.domain.learners.registry import LEARNERS
from foldwise.domain.learners.tree import TreeLearner
from tests.domain.evaluation.searching import outcome_of, search, study_of

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(400, 2))
Y = (RANDOM.random(400) < special.expit(2 * X[:, 0] - 2.5)).astype(int)
COLUMNS = {"a": X[:, 0], "b": X[:, 1], "y": Y}
LOGISTIC = {"algorithm": "logistic_regression", "preprocess": {"scale": False}, "split": {"k": 2}}
COSTS = [{"true": 1, "predicted": 0, "cost": 9}]


def inner_folds(study):
    return [tuple(map(np.flatnonzero, split)) for split in study.task.inner_folds(study.rows, 5)]


def probabilities(model, table):
    predictions = model.predict(table)
    return predictions.values[predictions.index[0]]


def test_calibration_equals_scikit_learns_on_the_same_inner_folds():
    study = study_of(COLUMNS, **LOGISTIC, params={"C": 0.01}, calibrate=True)
    peer = CalibratedClassifierCV(LogisticRegression(C=0.01), cv=inner_folds(study), ensemble=False).fit(X, Y)
    assert probabilities(outcome_of(study).model, study.table) == pytest.approx(
        peer.predict_proba(X), abs=2e-3
    )


@pytest.mark.parametrize(
    ("fields", "scorer"),
    [
        ({"metrics": ["f1"]}, metrics.f1_score),
        ({"metrics": ["roc_auc", "accuracy"]}, metrics.balanced_accuracy_score),
        ({"metrics": ["recall"]}, metrics.balanced_accuracy_score),
        ({"threshold_metric": "matthews_corrcoef"}, metrics.matthews_corrcoef),
        ({"costs": COSTS}, lambda y, called: -(9 * (y > called).sum() + (y < called).sum())),
    ],
)
def test_the_threshold_is_the_best_on_the_inner_folds(fields, scorer):
    study = study_of(COLUMNS, **LOGISTIC, threshold="auto", **fields)
    threshold = outcome_of(study).result.threshold
    held_out = cross_val_predict(LogisticRegression(), X, Y, cv=inner_folds(study), method="predict_proba")[
        :, 1
    ]
    # The best cut always lies just below the score of a positive row.
    best = max(scorer(Y, held_out >= cut) for cut in held_out[Y == 1])
    assert scorer(Y, held_out >= threshold) == pytest.approx(best)


def test_the_labels_of_scored_rows_do_not_reach_their_predictions():
    def first_fold(y):
        plan = {"method": "predefined", "fold_column": "fold"}
        table = COLUMNS | {"y": y, "fold": np.arange(400) // 200}
        outcome = outcome_of(study_of(table, split=plan, threshold="auto", calibrate=True, metrics=["f1"]))
        return np.array(outcome.out_of_fold.answers(slice(200)))

    assert np.array_equal(first_fold(Y), first_fold(np.append(1 - Y[:200], Y[200:])))


def test_inner_folds_keep_subjects_whole():
    # The features name the subject and nothing else, so only a leak could make a probability sure.
    table = {name: values[:80].repeat(5) for name, values in {"a": X[:, 1], "s": np.arange(80)}.items()}
    table["y"] = (np.arange(80) % 2).repeat(5)
    study = study_of(table, calibrate=True, split={"group_by": "s", "k": 2})
    assert np.abs(probabilities(outcome_of(study).model, study.table) - 0.5).max() < 0.2


@pytest.mark.parametrize(
    "name", [name for name, one in LEARNERS.items() if "classification" in one.task_types]
)
def test_every_learner_scores_the_model_that_it_stores(name):
    params = {"n_estimators": 3} if name in ("random_forest", "gradient_boosting", "lightgbm") else {}
    fields = {"algorithm": name, "params": params, "threshold": "auto", "calibrate": True}
    study = study_of(COLUMNS, **fields, split={"method": "holdout"})
    record = outcome_of(study).out_of_fold
    (candidate,), (train, test) = study.candidates, study.folds[0]
    fitted = candidate.learner.fit(study.task, train, candidate.resolved)
    stored = decode_model(fitted.kind, encode_model(fitted))
    scores = probabilities(stored, study.table)[test, 1]
    assert record.answers()[1] == pytest.approx(scores)
    assert np.array_equal(record.answers()[0], scores >= stored.target.threshold)


def test_a_grid_of_trees_shares_its_fits_and_scores_as_each_tree_alone(monkeypatch):
    fields = {"threshold": "auto", "calibrate": True, "split": {"k": 2}, "metrics": ["f1", "log_loss"]}
    calls = []
    predict = TreeLearner.predict_candidates
    monkeypatch.setattr(TreeLearner, "predict_candidates", lambda *given: calls.append(1) or predict(*given))
    best = search(COLUMNS, grid={"max_depth": [1, 2, 3, 5]}, **fields).best
    # Each of two folds takes one fit and five inner ones, and the winner five more.
    assert len(calls) == 2 * 6 + 5
    assert best.metrics == search(COLUMNS, params=best.params, **fields).best.metrics


@pytest.mark.parametrize("y", [Y, Y + (X[:, 1] > 1) * (2 - Y)], ids=["two classes", "three classes"])
def test_calibration_mends_the_certainty_of_a_deep_tree(y):
    plain, calibrated = (
        search(COLUMNS | {"y": y}, metrics=["log_loss"], calibrate=on) for on in (False, True)
    )
    assert calibrated.estimate.value < plain.baseline.metrics["log_loss"] < plain.estimate.value


@pytest.mark.parametrize("fields", [{"params": {"max_depth": 3}}, LOGISTIC])
def test_contributions_add_up_to_the_calibrated_output(fields):
    study = study_of(COLUMNS, calibrate=True, **fields)
    model = outcome_of(study).model
    base, values, scale = model.contributions(study.table, np.ones(400, np.int32))
    total = base + values.sum(axis=1)
    expected = probabilities(model, study.table)[:, 1]
    assert (special.expit(total) if scale == "log_odds" else total) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("fields", "threshold"),
    [
        ({}, 0.5),
        ({"threshold": 0.3}, 0.3),
        ({"costs": COSTS}, 0.1),
        ({"costs": COSTS, "positive_label": 0}, 0.9),
    ],
)
def test_the_result_gives_the_threshold_in_use(fields, threshold):
    assert search(COLUMNS, **fields, split={"k": 2}).threshold == pytest.approx(threshold)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"target": "a", "calibrate": True}, "calibrate is for classification"),
        ({"threshold": "auto", "threshold_metric": "precision"}, "must count both"),
        ({"threshold_metric": "f1"}, "threshold_metric is for"),
        ({"threshold": "auto", "grid": {"threshold": [0.2]}}, "both given and searched"),
    ],
)
def test_refusals(fields, message):
    with pytest.raises(InvalidInput, match=message):
        study_of(COLUMNS, **fields)
