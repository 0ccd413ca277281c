import numpy as np
import pytest

from tests.domain.evaluation.searching import study_of

RARE = ["yes", "no", "no", "no", "no"] * 20
BALANCED = ["accuracy", "f1", "roc_auc"]
BY_AUC = ["roc_auc", "accuracy", "f1"]
BY_RECALLS = ["balanced_accuracy", *BALANCED]
IN_TIME = {"method": "time_series", "k": 4}


def chosen(y, columns=None, **fields):
    table = {"x": np.random.default_rng(0).normal(size=len(y)), "y": y, **(columns or {})}
    study = study_of(table, **fields)
    is_explained = "imbalanced_classes" in [finding.code for finding in study.task.findings]
    return study.request.metrics, is_explained


@pytest.mark.parametrize(
    ("y", "fields", "metrics"),
    [
        (RARE, {}, BY_AUC),
        (["a"] * 71 + ["b"] * 29, {}, BY_AUC),
        (["a"] * 80 + ["b", "c"] * 10, {}, ["balanced_accuracy", "accuracy", "f1_macro", "roc_auc"]),
        (RARE, {"threshold": 0.2}, BY_RECALLS),
        (RARE, {"grid": [{"max_depth": [1]}, {"threshold": [0.1, 0.5]}]}, BY_RECALLS),
        (RARE, {"split": {"method": "leave_one_out"}}, BY_RECALLS),
        (RARE, {"nested": {"method": "leave_one_out"}}, BY_RECALLS),
        # Two of the four folds test no positive row. They drop out of the AUC, and would flatter a recall.
        (RARE[:60] + ["no"] * 40, {"split": IN_TIME}, BY_AUC),
        (["no"] * 80 + ["yes"] * 20, {"split": IN_TIME}, BY_RECALLS),
    ],
)
def test_imbalanced_classes_change_the_first_metric(y, fields, metrics):
    assert chosen(y, **fields) == (metrics, True)


@pytest.mark.parametrize(
    ("y", "fields", "metrics"),
    [
        (["a"] * 70 + ["b"] * 30, {}, BALANCED),
        (RARE, {"metrics": BALANCED}, BALANCED),
        (RARE, {"costs": [{"true": "yes", "predicted": "no", "cost": 4}]}, ["cost", *BALANCED]),
    ],
)
def test_otherwise_the_list_stays(y, fields, metrics):
    assert chosen(y, **fields) == (metrics, False)


def test_folds_of_one_subject_with_one_class_have_no_auc():
    split = {"method": "leave_one_out", "group_by": "subject"}
    assert chosen(RARE, {"subject": list("abcdefghij") * 10}, split=split) == (BY_RECALLS, True)


def test_shares_are_by_weight():
    assert chosen(["yes", "no"] * 50, {"w": [1, 9] * 50}, weight="w") == (BY_AUC, True)
    assert chosen(RARE, {"w": [4, 1, 1, 1, 1] * 20}, weight="w") == (BALANCED, False)
