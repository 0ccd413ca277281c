"""LightGBM as a learner, held to LightGBM's own scikit-learn interface."""

import json
import random
import re
import sys
from dataclasses import replace

import lightgbm
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.table import Table
from foldwise.domain.learners.registry import LEARNERS
from foldwise.domain.tasks.build import build_task
from foldwise.domain.tasks.spec import TaskSpec
from foldwise.render.exports.model_document import ModelDocument, model_as_json, read_model_document
from tests.tables import table_of

LEARNER = LEARNERS["lightgbm"]
FEATURES = ["x", 'odd, "name": [é]', "rare", "shop"]
TRAIN, TEST = np.split(np.arange(500, dtype=np.int32), [400])


def make_frame():
    draw = np.random.default_rng(0)
    x, z = draw.normal(size=(2, 500))
    shop = draw.choice([*"abcdefgh", None], 500)
    shop[-3:] = "a shop that only the test rows have"
    number = 8 + x + z * z + 2 * np.isin(shop, ["b", "e", "f"]) + draw.normal(size=500)
    cells = [np.where(draw.random(500) < 0.1, np.nan, x), z, 1.0 * (np.arange(500) < 5), shop]
    targets = {"number": number, "two": 1 * (number > 10), "three": np.digitize(number, [9, 11])}
    return pd.DataFrame(dict(zip(FEATURES, cells, strict=True)) | targets | {"w": draw.integers(1, 5, 500)})


FRAME = make_frame()


def task_of(target, frame=FRAME, **fields):
    table = table_of(frame.astype(object).where(frame.notna(), None).to_dict("list"))
    return build_task(table, TaskSpec(dataset_id="t", target=target, features=FEATURES, **fields), Limits())


def fit(task, rows=TRAIN, **params):
    return LEARNER.fit(task, rows, LEARNER.resolve({"n_estimators": 10} | params, task, Limits()))


def predicted(model, task):
    return model.predict(Table(task.features, len(task.y)), TEST).values


@pytest.mark.parametrize(
    ("target", "weight", "params"),
    [
        ("two", None, {}),
        ("two", "w", {"class_weight": "balanced", "subsample": 0.7, "subsample_freq": 1}),
        ("three", None, {"extra_trees": True, "colsample_bytree": 0.5}),
        ("number", "w", {"num_leaves": 5, "min_data_per_group": 10}),
        ("number", None, {"objective": "poisson", "monotone_constraints": [-1, 0, 0, 0]}),
    ],
)
def test_it_gives_lightgbms_own_predictions(target, weight, params):
    x = FRAME[FEATURES].set_axis(list("abcd"), axis=1)
    kind = lightgbm.LGBMRegressor if target == "number" else lightgbm.LGBMClassifier
    peer = kind(n_estimators=10, random_state=0, n_jobs=1, verbose=-1, **params)
    peer.fit(x[:400].astype({"d": "category"}), FRAME[target][:400], weight and FRAME[weight][:400])
    expected = getattr(peer, "predict_proba", peer.predict)(x[400:].astype({"d": "category"}))
    task = task_of(target, weight=weight)
    assert_allclose(predicted(fit(task, **params), task), expected.reshape(100, -1), rtol=1e-12)


def test_training_rows_and_repeated_rows_get_the_fitted_models_predictions_on_any_threads():
    task = task_of("three")
    train = np.random.default_rng(0).choice(TRAIN, 400)
    rows = np.concatenate([TEST, train])
    grid = [{"n_estimators": size, "num_leaves": leaves} for size in (6, 2) for leaves in (3, 9)]
    candidates = [LEARNER.resolve(params, task, Limits()) for params in grid]
    assert LEARNER.sharing_groups(candidates) == [[0, 1, 2, 3]]
    shared = LEARNER.predict_candidates(task, train, rows, candidates, threads=2).predictions
    for index, params in zip(shared.index, grid, strict=True):
        alone = fit(task, train, **params).predict(Table(task.features, 500), rows)
        assert_array_equal(shared.values[index], alone.values)


def test_early_stopping_never_reads_a_scored_row():
    task = task_of("number")
    model = fit(task, n_estimators="auto")
    split = task.inner_holdout(TRAIN, 0.2)
    x = model.encoder.transform(task.features, TRAIN)
    parts = [lightgbm.Dataset(x[part], task.y[TRAIN][part], categorical_feature=[3]) for part in split]
    options = {"objective": "regression", "num_threads": 1, "verbose": -1, "early_stopping_round": 50}
    peer = lightgbm.train(options, parts[0], 5000, valid_sets=parts[1])
    assert model.summary() == {"n_estimators": peer.best_iteration}
    other_answers = replace(task, y=np.where(np.arange(500) < 400, task.y, -task.y))
    assert fit(other_answers, n_estimators="auto").text == model.text


@pytest.mark.parametrize(("unit", "origin"), [(1e-80, 0), (1e80, 0), (1, 1e12)])
def test_extreme_units_change_nothing(unit, origin):
    plain = task_of("number")
    moved = task_of("number", FRAME.assign(number=FRAME["number"] * unit + origin, x=FRAME["x"] * unit**3))
    assert_allclose((predicted(fit(moved), moved) - origin) / unit, predicted(fit(plain), plain), atol=1e-3)


@pytest.mark.parametrize("classes", [[1], [0, 2]])
@pytest.mark.parametrize("n_estimators", [3, "auto"])
def test_a_class_that_training_lacks_has_no_probability(classes, n_estimators):
    task = task_of("three")
    train = TRAIN[np.isin(task.y[TRAIN], classes)]
    probabilities = predicted(fit(task, train, n_estimators=n_estimators), task)
    assert_allclose(probabilities[:, classes].sum(axis=1), 1)
    params = LEARNER.resolve({"n_estimators": n_estimators}, task, Limits())
    shared = LEARNER.predict_candidates(task, train, TEST, [params]).predictions
    assert_array_equal(shared.values[shared.index[0]], probabilities)


def test_scale_pos_weight_favours_the_positive_class_whichever_it_is():
    for positive in (0, 1):
        task = task_of("two", positive_label=positive)
        shares = [predicted(fit(task, scale_pos_weight=w), task)[:, positive].mean() for w in (1, 9)]
        assert shares[1] > shares[0] + 0.05


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"num_leafs": 3}, 'Did you mean "num_leaves"'),
        ({"n_jobs": 2}, "sets"),
        ({"forcedsplits_filename": "splits.json"}, "sets"),
        ({"min_data_in_leaf": 3}, "min_child_samples"),
        ({"early_stopping_rounds": 3}, '"auto"'),
        ({"objective": "binary output_model=x"}, "objective cannot be"),
        ({"objective": "poisson"}, "use binary"),
        ({"num_leaves": 1}, "greater than or equal to 2"),
        ({"monotone_constraints": {"shop": 1}}, "categorical"),
        ({"subsample": 0.5}, "subsample_freq"),
        ({"alpha": 0.5}, "reg_alpha"),
        ({"tweedie_variance_power": 1.2}, "objective tweedie"),
    ],
)
def test_bad_parameters_are_refused_by_name(params, message):
    with pytest.raises(InvalidInput, match=message):
        LEARNER.resolve(params, task_of("two"), Limits())


def test_a_missing_openmp_library_is_named(monkeypatch):
    class Unloadable:
        def find_spec(self, name, *_):
            if name == "lightgbm":
                raise OSError("libgomp.so.1: cannot open shared object file")

    monkeypatch.delitem(sys.modules, "lightgbm")
    monkeypatch.setattr(sys, "meta_path", [Unloadable(), *sys.meta_path])
    with pytest.raises(InvalidInput, match="libgomp1"):
        LEARNER.resolve({}, task_of("two"), Limits())


def imported(model, text):
    document = json.loads(model_as_json(replace(model, text=text), "lightgbm", {}))
    return read_model_document(ModelDocument.model_validate(document), Limits())


def with_true_sizes(text):
    """A careful forger keeps tree_sizes right, which must not be what the checks rely on."""
    sizes = " ".join(str(len(tree)) for tree in re.findall(r"Tree=.*?\n\n\n", text, re.DOTALL))
    return re.sub("tree_sizes=.*", f"tree_sizes={sizes}", text)


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        (r"split_feature=\d", "split_feature=4"),
        (r"left_child=\S+", "left_child=0"),
        (r"right_child=\S+", "right_child=-99"),
        (r"leaf_value=\S+ ", "leaf_value="),
        (r"cat_boundaries=0 \d+", "cat_boundaries=0 999"),
        (r"num_cat=[1-9]", "num_cat=0"),
        ("num_class=1", "num_class=3"),
        ("is_linear=0", "is_linear=1"),
        ("end of trees\n", "end of trees\nparameters:\n[x\n"),
    ],
)
def test_a_damaged_text_is_refused(pattern, replacement):
    model = fit(task_of("number"), min_data_per_group=5)
    with pytest.raises(InvalidInput, match="LightGBM text"):
        imported(model, with_true_sizes(re.sub(pattern, replacement, model.text, count=1)))


def test_whatever_damage_passes_the_checks_is_harmless():
    task = task_of("three")
    model = fit(task, n_estimators=1, num_leaves=4, min_data_per_group=5)
    numbers = list(re.finditer(r"-?[\d.]+", model.text))
    draw, n_accepted = random.Random(0), 0
    for number in draw.choices(numbers, k=300):
        other = draw.choice(
            ["", "0", "1", "-1", "3", "0.5", "1 1", "4294967296", "-9999999999", "1e+999", "inf"]
        )
        text = with_true_sizes(model.text[: number.start()] + other + model.text[number.end() :])
        try:
            damaged = imported(model, text)
        except InvalidInput:
            continue
        n_accepted += 1
        assert_allclose(predicted(damaged, task).sum(axis=1), 1)
    assert 0 < n_accepted < 200
