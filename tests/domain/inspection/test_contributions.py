"""Shapley values, against their definition: a sum over all subsets of the columns."""

from itertools import combinations
from math import comb, isnan

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import LinearRegression

from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.table import Column, Table
from foldwise.domain.core.target import Target
from foldwise.domain.learners.registry import find_learner
from foldwise.domain.learners.tree import TreeModel
from foldwise.domain.tasks.build import build_task
from foldwise.domain.tasks.spec import TaskSpec
from foldwise.domain.trees.tree import Feature, Node, Rule, Tree
from tests.domain.trees.fitting import messy_cells
from tests.tables import table_of


def fitted(cells, algorithm, spec=None, **params):
    table = cells if isinstance(cells, Table) else table_of(cells)
    features = [name for name in table.by_name if name not in ("y", "w")]
    task = build_task(table, TaskSpec(dataset_id="", target="y", features=features, **spec or {}), Limits())
    learner = find_learner(algorithm)
    return learner.fit(task, task.rows, learner.resolve(params, task, Limits())), table


def outputs_of(model, table):
    predictions = model.predict(table)
    return predictions.values[predictions.index[0]]


def shapley_by_definition(worth, n_players):
    values = np.zeros(n_players)
    for player in range(n_players):
        others = [other for other in range(n_players) if other != player]
        for size in range(n_players):
            for known in combinations(others, size):
                gain = worth({*known, player}) - worth(set(known))
                values[player] += gain / (n_players * comb(n_players - 1, size))
    return values


def decide(node, cells):
    """The branch of a row, or None if it is divided, and the feature that decided."""
    for rule in node.rules:
        cell = cells[rule.feature]
        if isnan(cell):
            continue
        if rule.threshold is not None:
            return int(cell > rule.threshold) ^ rule.low_branch, rule.feature
        if (branch := rule.branches.get(int(cell), rule.other)) is not None:
            return branch, rule.feature
    return node.missing, node.rules[0].feature


def expected_output(nodes, cells, output, known, number=0):
    node = nodes[number]
    if not node.children:
        return node.value[output]
    branch, feature = decide(node, cells)
    if feature in known and branch is not None:
        return expected_output(nodes, cells, output, known, node.children[branch])
    below = [expected_output(nodes, cells, output, known, child) for child in node.children]
    return np.average(below, weights=[nodes[child].weight for child in node.children])


def cells_of(features, table, row):
    labels = [(column := table.column(feature.name)).label(column.values[row]) for feature in features]
    return [
        np.nan if label is None else feature.codes.get(label, np.nan) if feature.categories else label
        for feature, label in zip(features, labels, strict=True)
    ]


@pytest.mark.parametrize(
    ("algorithm", "n_classes", "params"),
    [
        ("cart", 0, {"max_depth": 6}),
        ("cart", 3, {"max_depth": 5, "missing": "surrogate"}),
        ("c45", 2, {"pruning": "none"}),
        ("id3", 3, {"max_depth": 3}),
    ],
)
def test_a_tree_gives_the_values_of_the_definition(algorithm, n_classes, params):
    spec = {"weight": "w", "task": "classification" if n_classes else "regression"}
    model, table = fitted(messy_cells(1, 150, n_classes), algorithm, spec, **params)
    classes = (np.arange(150) % max(n_classes, 1)).astype(np.int32)
    base, values, scale = model.contributions(table, classes)
    assert scale == ("probability" if n_classes else "prediction")
    assert base + values.sum(axis=1) == pytest.approx(outputs_of(model, table)[np.arange(150), classes])
    nodes = [model.tree.node(number) for number in range(model.tree.n_nodes)]
    incomplete = np.flatnonzero(table.column("many").missing)[:3]
    for row in (0, 149, *incomplete):
        cells = cells_of(model.features, table, row)
        worth = lambda known: expected_output(nodes, cells, classes[row], known)  # noqa: B023, E731
        assert values[row] == pytest.approx(shapley_by_definition(worth, 4), abs=1e-12)
        assert base[row] == pytest.approx(worth(set()))


def chain(depth, n_features):
    """Each node sends half of its weight to a leaf of 0. Only the last leaf has the value 1."""
    nodes = []
    for level in range(depth):
        rule = Rule(level % n_features, threshold=0.0)
        nodes += [Node(1, 1, 0, (0,), (2 * level + 1, 2 * level + 2), [rule], 0), Node(1, 1, 0, (0,))]
    features = [Feature(f"x{number}", "numeric") for number in range(n_features)]
    target = Target("y", "regression")
    return TreeModel(Tree.from_nodes(features, target, "squared_error", [*nodes, Node(1, 1, 0, (1,))]))


@pytest.mark.parametrize(("depth", "n_features"), [(300, 300), (6000, 3)])
def test_a_very_deep_tree_shares_its_value_equally_among_equal_columns(depth, n_features):
    table = table_of({f"x{number}": [1.0] for number in range(n_features)})
    _, values, _ = chain(depth, n_features).contributions(table, np.zeros(1, np.int32))
    assert values[0] == pytest.approx(1 / n_features, rel=1e-9)


def test_threads_change_no_digit():
    model, table = fitted(messy_cells(2, 1000, 0), "cart", {"task": "regression"})
    classes = np.zeros(1000, np.int32)
    assert np.array_equal(
        model.contributions(table, classes, 3).values, model.contributions(table, classes).values
    )


def test_boosting_gives_the_values_of_the_definition_on_scikit_learns_trees():
    x = np.random.default_rng(0).integers(0, 50, (80, 3)).astype(float)
    y = x[:, 0] * x[:, 1] + 10 * x[:, 2]
    params = {"n_estimators": 3, "min_samples_leaf": 8, "random_state": 0}
    model, table = fitted({"a": x[:, 0], "b": x[:, 1], "c": x[:, 2], "y": y}, "gradient_boosting", **params)
    trees = [stage[0].tree_ for stage in GradientBoostingRegressor(**params).fit(x, y).estimators_]

    def expected(tree, known, node=0):
        children = [tree.children_left[node], tree.children_right[node]]
        if children[0] < 0:
            return 0.1 * tree.value[node, 0, 0]
        if tree.feature[node] in known:
            return expected(tree, known, children[int(x[5, tree.feature[node]] > tree.threshold[node])])
        return np.average(
            [expected(tree, known, one) for one in children], weights=tree.n_node_samples[children]
        )

    right = shapley_by_definition(lambda known: sum(expected(tree, known) for tree in trees), 3)
    assert model.contributions(table, np.zeros(80, np.int32)).values[5] == pytest.approx(right)


def test_a_linear_models_values_are_its_centred_terms_by_the_users_columns():
    random = np.random.default_rng(0)
    size, is_red = random.normal(50, 10, 60), random.random(60) < 0.3
    y = 2 * size + 7 * is_red + random.normal(size=60)
    model, table = fitted(
        {"colour": np.where(is_red, "red", "blue"), "size": size, "y": y}, "linear_regression"
    )
    x = np.column_stack([is_red, size])
    base, values, _ = model.contributions(table, np.zeros(60, np.int32))
    assert values == pytest.approx(LinearRegression().fit(x, y).coef_ * (x - x.mean(axis=0)))
    assert base == pytest.approx(y.mean())


SCORING = [
    ("logistic_regression", {}),
    ("gradient_boosting", {"n_estimators": 5}),
    ("lightgbm", {"n_estimators": 5}),
]


@pytest.mark.parametrize(("algorithm", "params"), [*SCORING, ("ridge", {})])
def test_two_classes_add_up_to_the_log_odds_of_either(algorithm, params):
    model, table = fitted(messy_cells(3, 100, 2), algorithm, **params)
    classes = np.arange(100, dtype=np.int32) % 2
    base, values, scale = model.contributions(table, classes)
    assert scale == "log_odds"
    assert expit(base + values.sum(axis=1)) == pytest.approx(
        outputs_of(model, table)[np.arange(100), classes]
    )


@pytest.mark.parametrize(("algorithm", "params"), SCORING)
def test_several_classes_add_up_to_scores_whose_softmax_is_the_probability(algorithm, params):
    model, table = fitted(messy_cells(3, 100, 3), algorithm, **params)
    explained = [model.contributions(table, np.full(100, position, np.int32)) for position in range(3)]
    scores = np.column_stack([base + values.sum(axis=1) for base, values, _ in explained])
    assert explained[0].scale == "class_score"
    assert softmax(scores, axis=1) == pytest.approx(outputs_of(model, table))


@pytest.mark.parametrize(
    ("algorithm", "params", "log_target", "scale"),
    [
        ("cart", {"max_depth": 4}, True, "log_prediction"),
        ("ridge", {}, True, "log_prediction"),
        ("lightgbm", {"n_estimators": 5}, False, "prediction"),
        ("lightgbm", {"n_estimators": 5, "objective": "poisson"}, False, "log_prediction"),
        (
            "lightgbm",
            {"n_estimators": 5, "boosting_type": "rf", "colsample_bytree": 0.9},
            False,
            "prediction",
        ),
    ],
)
def test_derived_columns_and_logarithms_add_up_by_the_users_columns(algorithm, params, log_target, scale):
    days = np.arange(140)
    table = table_of(
        {"grade": np.array(["low", "mid", "high"])[days % 3], "y": 1e14 * (1 + days % 7 + days % 3)}
    )
    table = Table((Column("day", "date", days * 86_400.0), *table.columns), 140)
    preprocess = {"log_target": log_target, "date_parts": True, "order": {"grade": ["low", "mid", "high"]}}
    model, _ = fitted(table, algorithm, {"task": "regression", "preprocess": preprocess}, **params)
    explained = model.contributions(table, np.zeros(140, np.int32))
    sums = explained.base + explained.values.sum(axis=1)
    assert (explained.scale, explained.values.shape) == (scale, (140, 2))
    assert (sums if scale == "prediction" else np.exp(sums)) == pytest.approx(outputs_of(model, table)[:, 0])


def test_other_models_say_which_have_contributions():
    model, table = fitted(messy_cells(3, 50, 2), "knn")
    with pytest.raises(InvalidInput, match="contributions are for trees"):
        model.contributions(table, np.zeros(50, np.int32))
