import numpy as np
import pytest

from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.learners.codec import decode_model, encode_model
from foldwise.domain.learners.tree import TreeModel
from foldwise.domain.trees.prediction.predict import Shuffler, paths
from foldwise.domain.trees.prediction.routing import NO_ANSWER
from foldwise.domain.trees.tree import Tree
from tests.domain.trees.fitting import fit, messy_cells
from tests.tables import table_of

COLOURS = {"colour": list("rrrgbb"), "y": ["yes"] * 4 + ["no"] * 2}


def test_an_unseen_category_goes_down_every_branch():
    fitted = fit(COLOURS, "id3")
    cells = {"colour": ["z", "b", None]}
    np.testing.assert_allclose(fitted.answers(cells), [[1 / 3, 2 / 3], [1, 0], [1 / 3, 2 / 3]])
    steps = [(0, 0, NO_ANSWER, NO_ANSWER), (1, 0, 0, 0), (1, 1, NO_ANSWER, NO_ANSWER)]
    assert list(zip(*paths(fitted.tree, table_of(cells), max_steps=3), strict=True)) == steps
    assert list(zip(*paths(fitted.tree, table_of(cells), max_steps=2), strict=True)) == steps[:1]


def test_an_unseen_category_takes_the_fill():
    fitted = fit(COLOURS, spec={"preprocess": {"fill": {"colour": "b"}}})
    assert fitted.labels({"colour": ["z", None, "g"]}) == ["no", "no", "yes"]


def test_missing_cells_follow_the_best_side_or_else_the_heavier():
    x, y = [1, 2, 3, 4, 5, np.nan], list("aaabbb")
    assert fit({"x": x, "y": y}).labels({"x": [np.nan]}) == ["b"]
    assert fit({"x": x[:5], "y": y[:5]}).labels({"x": [np.nan]}) == ["a"]


def test_being_missing_can_be_the_split():
    fitted = fit({"x": [1, 2, np.nan, np.nan], "y": list("aabb")})
    assert fitted.split() == ("x", np.inf)
    assert fitted.labels({"x": [1e300, np.nan]}) == ["a", "b"]


def test_a_surrogate_places_a_row_that_lacks_the_splits_column():
    fitted = fit({"x": range(7), "mirror": range(7, 0, -1), "y": list("aaaabbb")}, missing="surrogate")
    cells = {"x": [np.nan] * 3, "mirror": [1, 7, np.nan]}
    assert fitted.labels(cells) == list("baa")
    _, nodes, rules, branches = paths(fitted.tree, table_of(cells))
    assert (rules[nodes == 0].tolist(), branches[nodes == 0].tolist()) == ([1, 1, NO_ANSWER], [1, 0, 0])


def test_only_the_tested_columns_are_needed():
    fitted = fit({"x": [1, 2, 3, 4], "unused": [5, 5, 5, 5], "y": list("aabb")})
    assert fitted.labels({"x": [2.5, 2.51]}) == ["a", "b"]
    with pytest.raises(InvalidInput, match='No column "x"'):
        fitted.labels({"unused": [1]})
    with pytest.raises(InvalidInput, match='numbers in "x"'):
        fitted.labels({"x": ["one"]})


@pytest.mark.parametrize("algorithm", ["id3", "c45"])
def test_a_row_with_nothing_known_gets_the_class_shares(algorithm):
    cells = messy_cells(0, 300, 3, missing=0.4)
    fitted = fit(cells, algorithm)
    np.testing.assert_allclose(fitted.answers({name: [np.nan] for name in cells}), [[1 / 3] * 3])


@pytest.mark.parametrize(
    ("algorithm", "params"), [("cart", {"missing": "surrogate", "ccp_alpha": 0.002}), ("c45", {})]
)
def test_a_tree_is_the_same_once_stored_or_rebuilt(algorithm, params):
    spec = {"preprocess": {"impute": {"six": "mean"}}, "costs": [{"true": 0, "predicted": 1, "cost": 5}]}
    fitted = fit(messy_cells(0, 300, 3), algorithm, spec, **params)
    tree = fitted.tree
    stored = decode_model("tree", encode_model(TreeModel(tree))).tree
    assert (stored.features, stored.leaves_before_pruning, stored.ccp_alpha) == (
        tree.features,
        tree.leaves_before_pruning,
        params.get("ccp_alpha"),
    )
    for copy in stored, Tree.from_nodes(tree.features, tree.target, tree.criterion, fitted.nodes()):
        assert fitted._replace(tree=copy).nodes() == fitted.nodes()
        assert fitted._replace(tree=copy).labels() == fitted.labels()


@pytest.mark.parametrize(
    ("algorithm", "given"), [("cart", {}), ("cart", {"missing": "surrogate"}), ("c45", {})]
)
def test_a_shuffled_column_predicts_as_a_shuffled_table(algorithm, given):
    fitted, cells = fit(messy_cells(0, 300, 3), algorithm, **given), messy_cells(1, 200, 3)
    shuffler = Shuffler(fitted.tree, table_of(cells))
    orders = [np.random.default_rng(seed).permutation(200) for seed in range(2)]
    for feature in fitted.tree.tested:
        name = fitted.tree.features[feature].name
        for order, found in zip(orders, shuffler.predict(feature, orders), strict=True):
            expected = fitted.answers(cells | {name: cells[name][order]})
            np.testing.assert_array_equal(found.values[found.index[0]], expected)
