import numpy as np
import pytest

from foldwise.domain.core.errors import FoldwiseError
from foldwise.domain.core.limits import Limits
from foldwise.domain.tasks.build import build_task
from foldwise.domain.tasks.preprocess import learn_fills
from foldwise.domain.tasks.spec import TaskSpec
from tests.tables import table_of

CELLS = {
    "id": [7, 8, 9, 10, 11, 12],
    "name": list("uvwxyz"),
    "age": [10, None, 20, 90, 20, 500],
    "port": ["S", "C", None, "S", "C", "C"],
    "w": [1, 2, 1, -1, 1, 1],
    "y": ["stay", "stay", "churn", "stay", "churn", None],
}


def problem_of(cells=CELLS, limits=None, **fields):
    return build_task(
        table_of(cells), TaskSpec(dataset_id="d", **{"target": "y"} | fields), limits or Limits()
    )


def test_defaults():
    task = problem_of()
    assert task.spec.features == ["age", "port", "w"]
    assert (task.target.classes, task.spec.positive_label) == (("churn", "stay"), "churn")
    assert task.rows.tolist() == [0, 1, 2, 3, 4]
    assert [finding.code for finding in task.findings] == ["identifier_excluded", "missing_target"]


def test_an_identifier_is_used_if_named_or_alone():
    assert problem_of(features=["id"]).spec.features == ["id"]
    assert problem_of({"id": CELLS["id"], "y": CELLS["y"]}).spec.features == ["id"]


@pytest.mark.parametrize(
    ("y", "task", "positive"),
    [
        ([1, 1, 1, 0], "classification", 1),
        (["yes", "yes", "yes", "no"], "classification", "yes"),
        ([True, True, True, False], "classification", True),
        ([2, 2, 2, 1], "classification", 1),
        ([1, 2, 3, 3], "regression", None),
        ([0.5, 0.5, 1, 1], "regression", None),
    ],
)
def test_task_and_positive_label(y, task, positive):
    spec = problem_of({"x": [5, 1, 4, 2], "y": y}).spec
    assert (spec.task, spec.positive_label) == (task, positive)


@pytest.mark.parametrize(
    ("preprocess", "age", "port"),
    [
        ({"impute": "mean"}, 40, 2),
        ({"impute": "median"}, 20, 2),
        ({"impute": "most_frequent"}, 10, 1),
        ({"impute": {"age": "median"}}, 20, np.nan),
        ({"impute": "mean", "fill": {"age": -1, "port": "Q"}}, -1, 1),
    ],
)
def test_fills_come_from_the_training_rows(preprocess, age, port):
    fills = learn_fills(
        problem_of(features=["age", "port"], preprocess=preprocess), np.arange(4, dtype=np.int32)
    )
    np.testing.assert_equal(fills, [age, port])


@pytest.mark.parametrize("method", ["mean", "median"])
def test_a_fill_among_the_largest_numbers_is_finite(method):
    table = table_of({"x": [-1.5e308, 1.5e308, 1.5e308, 1.5e308, None], "y": list("ababa")})
    spec = TaskSpec(dataset_id="d", target="y", preprocess={"impute": method})
    task = build_task(table, spec, Limits())
    assert learn_fills(task, task.rows) == pytest.approx([{"mean": 0.75e308, "median": 1.5e308}[method]])


def test_drop_rows_spares_a_filled_column():
    task = problem_of(preprocess={"impute": "drop_rows", "fill": {"age": 0}})
    assert task.rows.tolist() == [0, 1, 3, 4]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"target": "Y"}, 'Did you mean "y"'),
        ({"features": ["y"]}, "cannot be one of the features"),
        ({"exclude": ["age", "port", "w"]}, "no features"),
        ({"weight": "w"}, "negative in row 3"),
        ({"weight": "age"}, "missing in row 1"),
        ({"task": "regression"}, "numeric target"),
        ({"positive_label": "Churn"}, "not one of the classes"),
        ({"preprocess": {"fill": {"age": "old"}}}, "holds numbers"),
        ({"preprocess": {"impute": {"agee": "mean"}}}, '"age"'),
        ({"target": "name", "limits": Limits(max_classes=5)}, "FOLDWISE_MAX_CLASSES"),
        ({"cells": {"x": [1, 5], "y": ["a", "a"]}}, "one class"),
        ({"cells": {"x": [1, 5], "y": [1e-200, 3e-200]}}, "smaller unit"),
    ],
)
def test_refusals(fields, cause):
    with pytest.raises(FoldwiseError, match=cause):
        problem_of(**fields)
