"""No split of a node's rows is better than the one that was chosen."""

from itertools import combinations

import numpy as np
import pytest
from scipy.stats import entropy
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from foldwise.domain.trees.prediction.predict import paths
from tests.domain.trees.fitting import fit, messy_cells, task_of


def risk(criterion, y, weights):
    if not weights.sum():
        return 0.0
    if criterion == "squared_error":
        return (weights * (y - np.average(y, weights=weights)) ** 2).sum()
    shares = np.bincount(y.astype(int), weights) / weights.sum()
    return weights.sum() * (1 - (shares**2).sum() if criterion == "gini" else entropy(shares, base=2))


def binary_splits(column, cells, one_hot):
    """Every way to send rows left, missing cells included."""
    missing = np.isnan(cells)
    values = np.unique(cells[~missing])
    if column.type == "numeric":
        lefts = [cells <= value for value in values]
    else:
        sizes = [1] if one_hot else range(1, len(values) + 1)
        lefts = [np.isin(cells, subset) for size in sizes for subset in combinations(values, size)]
    return lefts + ([missing] if one_hot and column.type != "numeric" else [left | missing for left in lefts])


def rows_by_node(fitted):
    rows = [[] for _ in range(fitted.tree.n_nodes)]
    taken = paths(fitted.tree, fitted.table)
    for row, node in zip(taken.rows, taken.nodes, strict=True):
        if fitted.task.weight[row]:
            rows[node].append(row)
    return rows


@pytest.mark.parametrize(("encode", "least"), [("native", 1), ("one_hot", 1), ("one_hot", 4)])
@pytest.mark.parametrize(
    ("criterion", "n_classes"),
    [("squared_error", 0), ("gini", 2), ("entropy", 2), ("gini", 5), ("entropy", 5)],
)
def test_cart_against_brute_force(criterion, n_classes, encode, least):
    spec = {"task": task_of(n_classes), "weight": "w", "preprocess": {"encode": encode}}
    fitted = fit(
        messy_cells(n_classes + least, 70, n_classes), spec=spec, criterion=criterion, min_samples_leaf=least
    )
    nodes = fitted.nodes()
    for node, rows in zip(nodes, rows_by_node(fitted), strict=True):
        y, weights = fitted.task.y[rows], fitted.task.weight[rows]
        assert (node.n_samples, node.weight) == (len(rows), pytest.approx(weights.sum()))
        assert node.weight * node.impurity == pytest.approx(risk(criterion, y, weights), abs=1e-9)
        risks = [
            risk(criterion, y, weights * left) + risk(criterion, y, weights * ~left)
            for column in fitted.task.features
            for left in binary_splits(column, column.values[rows], encode == "one_hot")
            if least <= left.sum() <= len(rows) - least
        ]
        if node.children:
            chosen = sum(nodes[child].weight * nodes[child].impurity for child in node.children)
            assert chosen == pytest.approx(min(risks), abs=1e-9)
        else:
            assert node.impurity == 0 or not risks


@pytest.mark.parametrize("criterion", ["entropy", "gini", "gain_ratio"])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_id3_against_brute_force(criterion, n_classes):
    fitted = fit(messy_cells(1, 90, n_classes, missing=0), "id3", {"weight": "w"}, criterion=criterion)
    impurity = "gini" if criterion == "gini" else "entropy"
    for node, rows in zip(fitted.nodes(), rows_by_node(fitted), strict=True):
        y, weights, merits = fitted.task.y[rows], fitted.task.weight[rows], []
        for column in fitted.task.features:
            cells = column.values[rows]
            splits = [[cells == value for value in np.unique(cells)]]
            if column.type == "numeric":
                splits = [[cells <= value, cells > value] for value in np.unique(cells)]
            gains = [
                risk(impurity, y, weights) - sum(risk(impurity, y, weights * one) for one in split)
                for split in splits
            ]
            merit = max(np.round(gains, 9), default=0)
            if criterion == "gain_ratio" and merit > 0:
                merit /= entropy([weights[one].sum() for one in splits[np.round(gains, 9).argmax()]], base=2)
            merits.append(merit)
        if node.children:
            assert merits[node.rules[0].feature] == pytest.approx(max(merits))
        else:
            assert max(merits) == 0


@pytest.mark.parametrize("n_classes", [0, 2])
def test_ordering_finds_the_best_subset_of_many_categories(n_classes):
    random = np.random.default_rng(0)
    codes = random.integers(0, 13, 300)
    y = (random.random(300) < random.random(13)[codes]) * 1.0
    fitted = fit(
        {"x": [f"c{code:02}" for code in codes], "y": y}, spec={"task": task_of(n_classes)}, max_depth=1
    )
    sums, counts = np.bincount(codes, y), np.bincount(codes)
    lefts = np.arange(1, 2**12)[:, None] >> np.arange(13) & 1
    between = (lefts @ sums) ** 2 / (lefts @ counts) + ((1 - lefts) @ sums) ** 2 / ((1 - lefts) @ counts)
    assert fitted.tree.node(0).gain == pytest.approx(
        (between.max() - y.sum() ** 2 / 300) * (2 if n_classes else 1)
    )


def test_many_classes_in_many_categories_are_told_apart():
    cells = {"x": [f"c{row % 40}" for row in range(800)], "y": [row % 5 for row in range(800)]}
    fitted = fit(cells)
    assert fitted.tree.n_leaves == 5
    assert fitted.labels() == cells["y"]


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"max_depth": 3},
        {"min_samples_split": 0.1},
        {"min_impurity_decrease": 0.01},
        {"max_leaf_nodes": 9},
    ],
)
@pytest.mark.parametrize("missing", [0, 0.1])
def test_regression_is_scikit_learns(params, missing):
    random = np.random.default_rng(3)
    x = random.integers(0, 1000, (1200, 4)) / 8
    y = np.sin(x[:, 0] / 20) + x[:, 1] * x[:, 2] / 5000 + random.normal(size=1200) / 3
    x[random.random(x.shape) < missing] = np.nan
    weights = random.random(1200) + 0.5
    cells = dict(zip("abcd", x.T, strict=True)) | {"y": y, "w": weights}
    fitted = fit(cells, spec={"weight": "w"}, train=range(1000), min_samples_leaf=20, **params)
    theirs = DecisionTreeRegressor(min_samples_leaf=20, **params).fit(x[:1000], y[:1000], weights[:1000])
    np.testing.assert_allclose(fitted.answers()[:1000, 0], theirs.predict(x[:1000]))
    whole = ~np.isnan(x).any(axis=1)
    np.testing.assert_allclose(fitted.answers()[whole, 0], theirs.predict(x[whole]))
    np.testing.assert_allclose(fitted.tree.importances(), theirs.feature_importances_)


@pytest.mark.parametrize(
    ("ours", "theirs"), [("balanced", "balanced"), ({"0": 3, "2": 0.5}, {0: 3, 1: 1, 2: 0.5})]
)
def test_class_weight_is_scikit_learns(ours, theirs):
    random = np.random.default_rng(5)
    x = random.integers(0, 1000, (600, 3)) / 8
    y = np.digitize(x[:, 0] + x[:, 1] + random.normal(size=600) * 40, [70, 120])
    fitted = fit(
        dict(zip("abc", x.T, strict=True)) | {"y": y}, max_depth=3, min_samples_leaf=20, class_weight=ours
    )
    model = DecisionTreeClassifier(max_depth=3, min_samples_leaf=20, class_weight=theirs).fit(x, y)
    np.testing.assert_allclose(fitted.answers(), model.predict_proba(x))
