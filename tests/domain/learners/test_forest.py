"""Our random forest, against scikit-learn, our own CART and arithmetic."""

from functools import cache
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from foldwise.domain.core.errors import InvalidInput, LimitExceeded
from foldwise.domain.core.limits import Limits
from foldwise.domain.learners.forest_model import ForestModel
from foldwise.domain.learners.registry import LEARNERS
from foldwise.domain.tasks.build import build_task
from foldwise.domain.tasks.spec import TaskSpec
from foldwise.render.exports.model_document import ModelDocument, model_as_json, read_model_document
from tests.tables import table_of

N_ROWS = 3_000
TRAIN = np.arange(2_500, dtype=np.int32)
NUMBERS = ["wide", "narrow", "gappy"]
CATEGORIES = ["pair", "few", "many"]
ONE_WHOLE_TREE = {"n_estimators": 1, "bootstrap": False, "max_features": None}
FOREST = LEARNERS["random_forest"]


@cache
def table():
    """The columns have from 2 to 3,000 values, so that nodes count them and sort them in every way."""
    random = np.random.default_rng(0)
    wide = random.permutation(N_ROWS) / 1024
    narrow = random.integers(0, 6, N_ROWS)
    gappy = random.integers(0, 200, N_ROWS)
    is_missing = random.random(N_ROWS) < 0.2
    pair, few, many = (random.integers(0, count, N_ROWS) for count in (3, 9, 80))
    number = np.sin(3 * wide) + narrow / 4 + np.where(is_missing, 0, gappy / 100) + random.normal(size=N_ROWS)
    number += (pair == 1) + (few % 3 == 0) + 3 * (many == 7)
    return table_of(
        {
            "wide": wide.tolist(),
            "narrow": narrow.tolist(),
            "gappy": np.where(is_missing, np.nan, gappy).tolist(),
            "pair": [None if code == 0 else f"p{code}" for code in pair],
            "few": [None if code == 0 else f"f{code}" for code in few],
            "many": [f"m{code}" for code in many],
            "w": random.uniform(0.5, 2, N_ROWS).tolist(),
            "number": number.tolist(),
            "two": (number > 2).astype(int).tolist(),
            "four": np.digitize(number, [1, 2, 3]).tolist(),
        }
    )


def task_of(target, features=NUMBERS + CATEGORIES, of=None, **fields):
    spec = TaskSpec(dataset_id="table", target=target, features=features, **fields)
    return build_task(of or table(), spec, Limits())


def fit(task, params, rows=TRAIN, threads=1, learner=FOREST):
    return learner.fit(task, rows, learner.resolve(params, task, Limits()), threads)


def predicted(model, rows=None, of=None):
    predictions = model.predict(of or table(), rows)
    return predictions.values[predictions.index[0]]


@pytest.mark.parametrize(
    ("target", "params"),
    [
        ("number", {"max_depth": 14}),
        ("number", {"min_samples_leaf": 7}),
        ("number", {"min_samples_split": 0.02, "min_impurity_decrease": 0.002}),
        ("two", {"max_depth": 6}),
        ("two", {"min_samples_leaf": 30, "criterion": "entropy"}),
        ("four", {"max_depth": 5, "class_weight": "balanced"}),
        ("four", {"min_samples_leaf": 0.01, "criterion": "log_loss"}),
    ],
)
def test_a_tree_on_all_rows_and_features_is_scikit_learns(target, params):
    # The weights leave no two splits tied.
    task = task_of(target, NUMBERS, weight="w")
    model = fit(task, ONE_WHOLE_TREE | params)
    x = np.column_stack([table().column(name).values for name in NUMBERS])[TRAIN]
    peer = (DecisionTreeRegressor if target == "number" else DecisionTreeClassifier)(**params)
    peer.fit(x, task.y[TRAIN], sample_weight=task.weight[TRAIN])
    expected = peer.predict(x)[:, None] if target == "number" else peer.predict_proba(x)
    assert_allclose(predicted(model, TRAIN), expected, atol=1e-9)
    assert model.importances() == approx(peer.feature_importances_, abs=0.01)


@pytest.mark.parametrize("target", ["number", "two"])
@pytest.mark.parametrize(
    ("features", "preprocess"),
    [
        (["pair", "few", "gappy"], {}),
        (["pair", "few", "gappy"], {"impute": "mean"}),
        (["pair", "few", "gappy"], {"impute": "most_frequent"}),
        (["few", "gappy"], {"fill": {"gappy": 500}}),
        (CATEGORIES, {"encode": "one_hot"}),
    ],
)
def test_categories_and_filled_cells_split_as_in_cart(target, features, preprocess):
    task = task_of(target, features, weight="w", preprocess=preprocess)
    limits = {"max_depth": 5, "min_samples_leaf": 5}
    cart = fit(task, limits | {"pruning": "none"}, learner=LEARNERS["cart"])
    assert_allclose(predicted(fit(task, ONE_WHOLE_TREE | limits), TRAIN), predicted(cart, TRAIN), atol=1e-9)


@pytest.mark.parametrize(("n_first", "expected"), [(3, 0), (9, 1)])
@pytest.mark.parametrize("kinds", ["ac", "abc"])
def test_what_training_never_saw_goes_to_the_larger_side(n_first, kinds, expected):
    kind = [kinds[0]] * n_first + list(kinds[1:]) * (6 // len(kinds[1:]))
    y = [1.0] * n_first + [0.0] * 6
    training = table_of({"kind": kind, "x": y, "y": y})
    new = table_of({"kind": ["z", None], "x": [None, None]})
    for feature in "kind", "x":
        task = task_of("y", [feature], training, task="regression")
        assert predicted(fit(task, ONE_WHOLE_TREE, task.rows), of=new).ravel().tolist() == [expected] * 2


@pytest.mark.parametrize("unit", [1, 0.1, 1e-200, 1e200])
def test_a_row_halfway_between_two_values_goes_left_in_any_unit(unit):
    task = task_of("y", ["x"], table_of({"x": [unit, 7 * unit], "y": [0.5, 1.5]}))
    model = fit(task, ONE_WHOLE_TREE, task.rows)
    assert predicted(model, of=table_of({"x": [4 * unit, 4.001 * unit]})).ravel().tolist() == [0.5, 1.5]


@pytest.mark.parametrize(
    ("target", "features"),
    [*product(["number", "two", "four"], [NUMBERS + CATEGORIES]), ("two", ["narrow", "pair", "few"])],
)
def test_one_growth_serves_a_grid_on_any_number_of_threads(target, features):
    task = task_of(target, features)
    grid = [
        {"n_estimators": size, "max_depth": depth, "min_samples_split": split, "max_features": 2}
        for size, depth, split in product([2, 30], [3, None], [2, 40])
    ]
    candidates = [FOREST.resolve(params, task, Limits()) for params in grid]
    assert FOREST.sharing_groups(candidates) == [list(range(len(grid)))]
    train = np.concatenate([TRAIN[::2], TRAIN[:100]])
    shared = FOREST.predict_candidates(task, train, task.rows, candidates, threads=3).predictions
    for index, params in zip(shared.index, grid, strict=True):
        assert_array_equal(shared.values[index], predicted(fit(task, params, train)), str(params))
    one, three = (fit(task, grid[-1], train, threads) for threads in (1, 3))
    assert [array.tobytes() for array in one.forest] == [array.tobytes() for array in three.forest]
    assert_array_equal(one.predict(table(), threads=3).values, predicted(one))


@pytest.mark.parametrize(("max_samples", "share"), [(None, 1 - np.exp(-1)), (0.5, 1 - np.exp(-0.5))])
def test_a_bootstrap_draws_the_expected_share_of_the_rows(max_samples, share):
    """Every distinct row ends in a leaf of its own."""
    model = fit(task_of("number", ["wide"]), {"n_estimators": 20, "max_samples": max_samples})
    assert model.summary()["n_leaves"] / 20 / len(TRAIN) == approx(share, abs=0.006)


@pytest.mark.parametrize(
    ("params", "weight", "expected"),
    [
        ({}, None, 1 / 4),
        ({}, "w", 9 / 12),
        ({"class_weight": {"0": 2}}, "w", 9 / 15),
        ({"class_weight": "balanced"}, None, 1 / 2),
        ({"class_weight": "balanced_subsample"}, "w", 1 / 2),
    ],
)
def test_trees_that_cannot_split_predict_the_weighted_shares(params, weight, expected):
    rows = table_of({"x": [1, 1, 1, 1, 2, 2, 2, 2] * 50, "y": [0, 0, 0, 1] * 100, "w": [1, 1, 1, 9] * 100})
    task = task_of("y", ["x"], rows, weight=weight)
    model = fit(task, params | {"min_samples_split": 401}, task.rows)
    assert predicted(model, of=rows)[0, 1] == approx(expected, abs=0.008)


@pytest.mark.parametrize("target", ["number", "two", "four"])
@pytest.mark.parametrize("params", [{}, {"max_leaf_nodes": 9}])
def test_contributions_add_up_from_the_training_mean_to_the_prediction(target, params):
    task = task_of(target, weight="w")
    model = fit(task, params | {"n_estimators": 3, "max_features": 2, "max_depth": 6, "bootstrap": False})
    outputs = np.arange(N_ROWS, dtype=np.int32) % max(len(task.target.classes), 1)
    base, values, _ = model.contributions(table(), outputs)
    assert_allclose(base + values.sum(axis=1), predicted(model)[np.arange(N_ROWS), outputs], atol=1e-9)
    truth = task.y == 0 if task.target.classes else task.y
    assert base[0] == approx(np.average(truth[TRAIN], weights=task.weight[TRAIN]), abs=1e-6)


def test_contributions_of_one_tree_are_those_of_the_same_cart():
    task = task_of("number", ["few", "wide", "gappy"], weight="w")
    outputs = np.zeros(N_ROWS, np.int32)
    ours = fit(task, ONE_WHOLE_TREE | {"max_depth": 3}).contributions(table(), outputs)
    cart = fit(task, {"max_depth": 3, "pruning": "none"}, learner=LEARNERS["cart"])
    assert_allclose(ours.values[TRAIN], cart.contributions(table(), outputs).values[TRAIN], atol=1e-6)


def test_each_node_draws_its_own_features_evenly():
    model = fit(
        task_of("number", NUMBERS), {"n_estimators": 300, "max_features": 1, "max_depth": 2}, TRAIN[:200]
    )
    splits = model.forest.splits
    roots = splits[model.forest.roots]
    has_split = roots["children"][:, 0] >= 0
    pairs = 3 * roots["feature"][has_split] + splits["feature"][roots["children"][has_split, 0]]
    assert np.bincount(pairs, minlength=9) / len(pairs) == approx(np.full(9, 1 / 9), abs=0.06)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"max_samples": 0.5, "bootstrap": False}, "needs bootstrap"),
        ({"max_samples": 2**40}, "max_samples cannot"),
        ({"class_weight": {"0": -1}}, "class_weight should be"),
        ({"class_weight": {"7": 1}}, "7"),
        ({"max_features": 0}, "max_features"),
        ({"n_jobs": 2}, "sets"),
    ],
)
def test_what_cannot_be_honoured_is_refused(params, message):
    with pytest.raises(InvalidInput, match=message):
        FOREST.resolve(params, task_of("two"), Limits())


@pytest.mark.parametrize(
    ("array", "field", "value", "message"),
    [
        ("roots", None, 10**6, "does not exist"),
        ("roots", None, 1, "do not form trees"),
        ("splits", "children", -(10**6), "does not exist"),
        ("splits", "children", 0, "do not form trees"),
        ("splits", "feature", 6, "feature that does not exist"),
        ("splits", "right_share", np.nan, "share"),
        ("values", None, np.inf, "not finite"),
        ("values", None, 0.5, "not probabilities"),
    ],
)
def test_a_damaged_forest_is_not_valid(array, field, value, message):
    model = fit(task_of("four"), {"n_estimators": 2, "max_depth": 3})
    model.validate()
    damaged = getattr(model.forest, array).copy()
    (damaged if field is None else damaged[field])[0] = value
    with pytest.raises(ValueError, match=message):
        ForestModel(model.features, model.target, model.forest._replace(**{array: damaged})).validate()


def test_a_large_forest_is_exported_compressed_and_unpacks_within_the_limit():
    model = fit(task_of("number"), {"n_estimators": 5})
    document = ModelDocument.model_validate_json(model_as_json(model, "random_forest", {}))
    assert len(document.arrays["splits"].data) < model.forest.splits.nbytes
    assert_array_equal(predicted(read_model_document(document, Limits())), predicted(model))
    with pytest.raises(LimitExceeded, match="FOLDWISE_MAX_UPLOAD_MB"):
        read_model_document(document, Limits(max_upload_mb=0.1))
    understated = document.arrays["splits"].model_copy(update={"shape": [1, 24]})
    with pytest.raises(InvalidInput, match="not valid"):
        read_model_document(
            document.model_copy(update={"arrays": document.arrays | {"splits": understated}}), Limits()
        )
