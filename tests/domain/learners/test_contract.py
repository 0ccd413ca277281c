"""What every registered learner must keep to. A new learner needs only its line in `VALUES`."""

import json
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.table import Table
from foldwise.domain.learners.base import FitFailed
from foldwise.domain.learners.codec import decode_model, encode_model
from foldwise.domain.learners.registry import LEARNERS
from foldwise.domain.tasks.build import build_task
from foldwise.domain.tasks.spec import TaskSpec
from foldwise.render.exports.model_document import ModelDocument, model_as_json, read_model_document
from tests.domain.learners.parameter_values import QUICK, VALUES, parameter_names
from tests.tables import table_of

N_ROWS = 90
TRAIN, TEST = np.arange(60, dtype=np.int32), np.arange(60, N_ROWS, dtype=np.int32)
TARGETS = {"classification": ["two", "three"], "regression": ["number"]}
CASES = [
    (name, target)
    for name, learner in LEARNERS.items()
    for task_type in learner.task_types
    for target in TARGETS[task_type]
]


@cache
def table():
    random = np.random.default_rng(0)
    x, z = random.normal(size=(2, N_ROWS))
    colour = random.choice(["red", "green", "blue", None], N_ROWS)
    # Only the test rows have this category.
    colour[-2:] = "grey"
    number = 6 + x + z / 2 + (colour == "red") + random.normal(size=N_ROWS) / 2
    return table_of(
        {
            "x": np.where(random.random(N_ROWS) < 0.15, np.nan, x).tolist(),
            "z": z.tolist(),
            "colour": colour.tolist(),
            "w": random.integers(1, 5, N_ROWS).tolist(),
            "ones": [1] * N_ROWS,
            "tiny": [1 / N_ROWS] * N_ROWS,
            "number": number.tolist(),
            "two": np.where(number > 6.4, "high", "low").tolist(),
            "three": np.digitize(number, [5.6, 6.8]).tolist(),
        }
    )


def task_of(target, **fields):
    spec = TaskSpec(dataset_id="table", target=target, features=["x", "z", "colour"], **fields)
    return build_task(table(), spec, Limits())


def resolved(name, task, **params):
    LEARNERS[name].check_task(task)
    return LEARNERS[name].resolve(QUICK.get(name, {}) | params, task, Limits())


def fit(name, task, threads=1):
    return LEARNERS[name].fit(task, TRAIN, resolved(name, task), threads)


def outputs(predictions, target, model=0):
    """Each row's values and, for classes, its decision."""
    index = predictions.index[model]
    if not target.classes:
        return predictions.values[index]
    labels = target.decide(predictions.values) if predictions.labels is None else predictions.labels
    return np.column_stack([predictions.values[index], labels[index]])


def predicted(model):
    return outputs(model.predict(table(), TEST), model.target)


def test_every_learner_and_every_parameter_is_covered():
    for name, target in CASES:
        assert parameter_names(name, task_of(target)) <= VALUES[name].keys(), name


@pytest.mark.parametrize("name", LEARNERS)
def test_what_is_declared_works_and_the_rest_is_refused(name):
    learner = LEARNERS[name]
    target = TARGETS[learner.task_types[0]][0]
    for is_declared, task in [
        ("classification" in learner.task_types, task_of("two")),
        ("regression" in learner.task_types, task_of("number")),
        (learner.takes_weights, task_of(target, weight="w")),
        (learner.takes_missing, task_of(target, preprocess={"impute": "none"})),
        (learner.takes_categories, task_of(target, preprocess={"encode": "native"})),
    ]:
        if is_declared:
            assert np.isfinite(predicted(fit(name, task))).all()
        else:
            with pytest.raises(InvalidInput, match=name):
                fit(name, task)
    task = task_of(target)
    n_leaves = learner.predict_candidates(task, TRAIN, TEST, [resolved(name, task)]).n_leaves
    assert np.isfinite(n_leaves).all() == learner.counts_leaves


@pytest.mark.parametrize(("name", "target"), [case for case in CASES if LEARNERS[case[0]].takes_weights])
def test_weights_count_but_a_small_unit_does_not(name, target):
    def with_weight(column):
        return predicted(fit(name, task_of(target, weight=column)))

    assert with_weight("tiny") == pytest.approx(with_weight("ones"), abs=1e-6)
    assert not np.array_equal(with_weight("w"), with_weight("ones"))


@pytest.mark.parametrize(("name", "target"), CASES)
def test_a_candidate_in_a_grid_predicts_what_it_predicts_alone(name, target):
    learner, task = LEARNERS[name], task_of(target)
    candidates, alone = [], []
    for parameter, values in [(None, [{}]), *VALUES[name].items()]:
        for value in values:
            try:
                params = resolved(name, task, **(value if isinstance(value, dict) else {parameter: value}))
                alone.append(predicted(learner.fit(task, TRAIN, params)))
            except (InvalidInput, FitFailed):
                # Some values are for the other type of task.
                continue
            candidates.append(params)
    assert len(candidates) > len(parameter_names(name, task)) / 2
    groups = learner.sharing_groups(candidates)
    assert sorted(position for group in groups for position in group) == list(range(len(candidates)))
    for group in groups:
        shared = learner.predict_candidates(task, TRAIN, TEST, [candidates[position] for position in group])
        for model, position in enumerate(group):
            together = outputs(shared.predictions, task.target, model)
            assert_array_equal(together, alone[position], str(learner.describe(candidates[position])))


@pytest.mark.parametrize(("name", "target"), CASES)
def test_a_stored_or_imported_model_predicts_the_same(name, target):
    learner, task = LEARNERS[name], task_of(target)
    model, expected = fit(name, task), predicted(fit(name, task, threads=2))
    assert_array_equal(predicted(decode_model(model.kind, encode_model(model))), expected)
    echo = json.loads(json.dumps(learner.describe(resolved(name, task))))
    assert_array_equal(predicted(learner.fit(task, TRAIN, learner.resolve(echo, task, Limits()))), expected)
    # A tree has a document of its own, which tests/api/trees/test_exports.py checks.
    if model.tree is None:
        document = ModelDocument.model_validate_json(model_as_json(model, name, echo))
        assert_array_equal(predicted(read_model_document(document, Limits())), expected)


@pytest.mark.parametrize(("name", "target"), CASES)
def test_a_permuter_predicts_what_the_permuted_table_gives(name, target):
    model, order = fit(name, task_of(target)), np.random.default_rng(1).permutation(N_ROWS)
    for feature in model.used_features:
        (found,) = model.permuter(table())(feature, [order])
        columns = tuple(
            type(column)(column.name, column.type, column.values[order], column.categories)
            if column.name == model.features[feature].name
            else column
            for column in table().columns
        )
        expected = model.predict(Table(columns, N_ROWS))
        assert_array_equal(outputs(found, model.target), outputs(expected, model.target))


@pytest.mark.parametrize(
    ("name", "target"), [("logistic_regression", "two"), ("ridge", "two"), ("linear_regression", "number")]
)
def test_earlier_fits_on_the_same_task_do_not_change_a_linear_model(name, target):
    """The linear learners keep a task's encoded training parts, so a new task is the reference."""
    learner, shared = LEARNERS[name], task_of(target, weight="w")
    first = {} if target == "number" else {"class_weight": {"high": 5}}
    for rows, params in (TRAIN, first), (TRAIN, {}), (TRAIN, {"fit_intercept": False}), (TRAIN[1:], {}):
        expected = predicted(learner.fit(task_of(target, weight="w"), rows, params))
        assert_array_equal(predicted(learner.fit(shared, rows, params)), expected)
