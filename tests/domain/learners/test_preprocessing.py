"""log_target, date_parts and order, held to the same columns made by hand with pandas."""

import json
import sqlite3
from dataclasses import replace

import lightgbm
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.table import Column, Table
from foldwise.domain.learners.base import Learner
from foldwise.domain.learners.codec import decode_model, encode_model
from foldwise.domain.learners.preprocessing.learner import PreprocessingLearner
from foldwise.domain.learners.registry import LEARNERS, find_learner
from foldwise.domain.learners.tree import TreeModel
from foldwise.render.exports.document import TreeDocument
from foldwise.render.exports.lightgbm import as_lightgbm
from foldwise.render.exports.model_document import ModelDocument, model_as_json, read_model_document
from foldwise.render.exports.tree_model import export_tree, import_tree
from tests.domain.evaluation.searching import outcome_of, study_of
from tests.domain.learners.parameter_values import QUICK
from tests.tables import column_of

N_ROWS = 200
TRAIN, TEST = np.split(np.arange(N_ROWS, dtype=np.int32), [150])
SIZES = ["small", "medium", "large", "huge"]
ALL_STEPS = {"log_target": True, "date_parts": True, "order": {"size": SIZES}}

DRAW = np.random.default_rng(0)
# Some of these are before 1970.
SECONDS = DRAW.integers(-(10**8), 10**8, N_ROWS)
WHEN = pd.to_datetime(SECONDS, unit="s")
SIZE = DRAW.choice([*SIZES, None], N_ROWS)
RANK = pd.Series(SIZE).map({size: rank for rank, size in enumerate(SIZES)})
PRICE = np.exp(RANK.fillna(1.2) + (WHEN.day_of_week > 4) + (WHEN.hour > 11) + DRAW.normal(size=N_ROWS) / 9)
DATE = Column("when", "date", SECONDS.astype(float))
TABLE = Table((column_of("size", SIZE), DATE, column_of("y", PRICE)), N_ROWS)


def task_of(table=TABLE, **preprocess):
    return study_of(table, preprocess=preprocess, split={"method": "kfold", "k": 2}).task


def fit(name, task, **params):
    learner = find_learner(name)
    return learner.fit(task, TRAIN, learner.resolve(QUICK.get(name, {}) | params, task, Limits()))


def numbers(predictions):
    return predictions.values[predictions.index[0], 0]


@pytest.mark.parametrize("name", [name for name in LEARNERS if "regression" in LEARNERS[name].task_types])
def test_every_learner_gives_what_it_gives_on_columns_made_by_hand(name):
    def part(label, values, categories):
        if LEARNERS[name].takes_categories:
            return column_of(label, values)
        return Column(label, "categorical", np.searchsorted(categories, values) * 1.0, tuple(categories))

    parts = part("month", WHEN.month, range(1, 13)), part("hour", WHEN.hour, range(24))
    columns = column_of("size", RANK), DATE, column_of("weekday", WHEN.day_name()), *parts
    by_hand = Table((*columns, column_of("y", np.log(PRICE))), N_ROWS)
    expected = np.exp(numbers(fit(name, task_of(by_hand)).predict(by_hand, TEST)))

    task, learner = task_of(**ALL_STEPS), find_learner(name)
    model = fit(name, task)
    params = learner.resolve(QUICK.get(name, {}), task, Limits())
    assert_allclose(numbers(learner.predict_candidates(task, TRAIN, TEST, [params]).predictions), expected)
    if model.tree is None:
        imported = read_model_document(
            ModelDocument.model_validate_json(model_as_json(model, name, {})), Limits()
        )
    else:
        imported = import_tree(TreeDocument.model_validate_json(export_tree(model, "json")), Limits())
    for copy in model, imported, decode_model(model.kind, encode_model(model)):
        assert [feature.name for feature in copy.features] == ["size", "when"]
        assert_allclose(numbers(copy.predict(TABLE, TEST)), expected)


def test_a_task_without_steps_gets_the_learners_own_model():
    assert type(fit("cart", task_of())) is TreeModel


def test_the_wrapper_passes_on_all_that_a_learner_has():
    wrapper = find_learner("cart")
    own = vars(wrapper).keys() | vars(PreprocessingLearner).keys()
    assert {name for name in vars(Learner) if not name.startswith("_")} <= own


def test_importances_and_permutations_are_by_the_users_columns():
    model = fit("cart", task_of(**ALL_STEPS), max_depth=4)
    size, *of_date = model.inner.importances()
    assert_allclose(model.importances(), [size, sum(of_date)])
    order = np.random.default_rng(1).permutation(N_ROWS)
    for position, moved in enumerate(TABLE.columns[:2]):
        (found,) = model.permuter(TABLE)(position, [order])
        columns = (replace(one, values=one.values[order]) if one is moved else one for one in TABLE.columns)
        assert_allclose(numbers(found), numbers(model.predict(Table(tuple(columns), N_ROWS))))


def test_order_by_gives_its_parts_but_is_no_feature_and_constant_parts_are_left_out():
    days = Column("day", "date", np.arange(28) * 86_400.0)
    table = Table(
        (days, column_of("x", [0, 1] * 14), column_of("y", [0.5, 0.5, 9, 9, 0.5, 0.5, 0.5] * 4)), 28
    )
    fields = {
        "preprocess": {"date_parts": True},
        "split": {"order_by": "day", "method": "time_series", "k": 3},
    }
    outcome = outcome_of(study_of(table, **fields))
    assert [feature.name for feature in outcome.model.inner.features] == ["x", "weekday(day)"]
    assert "weekday(day) in {Saturday, Sunday}" in export_tree(outcome.model, "rules")
    assert outcome.result.estimate.value == 0
    assert type(outcome_of(study_of(table, exclude=["day"], **fields)).model) is TreeModel


@pytest.mark.parametrize(
    ("imputation", "params"),
    [({}, {}), ({}, {"missing": "surrogate"}), ({"impute": "mean"}, {}), ({"fill": {"size": "huge"}}, {})],
)
def test_a_trees_code_carries_the_order_and_the_logarithm(imputation, params):
    model = fit("cart", task_of(log_target=True, order={"size": SIZES}, **imputation), max_depth=4, **params)
    expected = numbers(model.predict(TABLE))
    rows = [{"size": size, "when": str(when)} for size, when in zip(SIZE, WHEN, strict=True)]
    exec(export_tree(model, "python"), namespace := {})
    assert_allclose([namespace["predict"](row) for row in rows], expected)
    query = f'SELECT {export_tree(model, "sql")} FROM (SELECT :size AS size, :when AS "when")'
    database = sqlite3.connect(":memory:")
    assert_allclose([database.execute(query, row).fetchone()[0] for row in rows], expected)
    assert "size in {huge, large" in export_tree(model, "text")


@pytest.mark.parametrize("format", ["sql", "python"])
def test_code_that_would_need_a_date_part_is_refused(format):
    with pytest.raises(InvalidInput, match='of "when", which the'):
        export_tree(fit("cart", task_of(**ALL_STEPS)), format)


def test_the_lightgbm_export_says_how_to_call_it():
    model = fit("lightgbm", task_of(**ALL_STEPS))
    exported = json.loads(as_lightgbm(model))
    cells = {
        "size": SIZE,
        "when": SECONDS,
        "weekday": WHEN.day_name(),
        "month": WHEN.month,
        "hour": WHEN.hour,
    }
    matrix = []
    for column in exported["columns"]:
        values = pd.Series(cells[column.get("date_part", column["name"])])
        codes = {label: code for code, label in enumerate(column.get("categories", ()))}
        matrix.append(values.map(codes) if codes else values)
    output = lightgbm.Booster(model_str=exported["model"]).predict(np.column_stack(matrix), num_threads=1)
    assert exported["output"] == {"add": 0, "multiply_by": 1, "then": [{"step": "exp"}]}
    assert_allclose(np.exp(output), numbers(model.predict(TABLE)))


def test_an_ordered_column_brings_its_order_unless_that_is_turned_off():
    table = Table((replace(TABLE.columns[0], order=tuple(SIZES)), *TABLE.columns[1:]), N_ROWS)
    assert task_of(table).spec.preprocess.order == {"size": SIZES}
    assert fit("ridge", task_of(table)).inner.features[0].type == "numeric"
    assert task_of(table, order={"size": []}).transformation is None


@pytest.mark.parametrize(
    ("preprocess", "message"),
    [
        ({"order": {"size": SIZES[1:]}}, 'lacks "small"'),
        ({"order": {"size": [*SIZES, "huge"]}}, '"huge" twice'),
        ({"order": {"size": [*SIZES, 5]}}, "only text"),
        ({"order": {"when": ["a"]}}, "already in order"),
        ({"order": {"y": ["a"]}}, "is for features"),
        ({"order": {"sise": SIZES}}, 'Did you mean "size"'),
    ],
)
def test_a_wrong_order_is_refused(preprocess, message):
    with pytest.raises(InvalidInput, match=message):
        task_of(**preprocess)


@pytest.mark.parametrize(
    ("y", "message"), [([1.5, 2, 0, 4], "0 or less in row 2"), (list("abab"), "regression")]
)
def test_log_target_needs_amounts_above_zero(y, message):
    with pytest.raises(InvalidInput, match=message):
        task_of({"x": [3, 1, 4, 1], "y": y}, log_target=True)


@pytest.mark.parametrize(
    "change", [{"is_categorical": False}, {"source": "size"}, {"name": "other"}, {"kind": "rank"}]
)
def test_imported_steps_must_fit_the_features(change):
    document = json.loads(export_tree(fit("cart", task_of(**ALL_STEPS), max_depth=1), "json"))
    document["preprocess"]["columns"][1] |= change
    with pytest.raises(InvalidInput, match="does not fit"):
        import_tree(TreeDocument.model_validate(document), Limits())
