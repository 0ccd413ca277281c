import runpy

import numpy as np
import pytest
from scipy.stats import chi2_contingency
from sklearn.tree import DecisionTreeRegressor

from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.trees.base_params import BaseTreeParams
from foldwise.domain.trees.fit import fit_tree
from foldwise.domain.trees.pruners.base import Pruner, Subtree
from foldwise.domain.trees.pruners.registry import PRUNERS
from foldwise.domain.trees.pruning.cost_complexity import pruning_path
from tests.domain.trees.fitting import fit, messy_cells, problem_of
from tests.tables import table_of


@pytest.fixture(scope="module")
def regression():
    random = np.random.default_rng(1)
    x = random.integers(0, 1000, (2000, 4)) / 8
    y = np.sin(x[:, 0] / 20) + x[:, 1] * x[:, 2] / 5000 + random.normal(size=2000)
    return x, y, dict(zip("abcd", x.T, strict=True)) | {"y": y}


def test_the_path_is_scikit_learns(regression):
    x, y, cells = regression
    path = pruning_path(fit(cells, min_samples_leaf=20).tree)
    theirs = DecisionTreeRegressor(min_samples_leaf=20).cost_complexity_pruning_path(x, y)
    np.testing.assert_allclose(path.alphas, theirs.ccp_alphas)
    np.testing.assert_allclose(path.impurities, theirs.impurities)
    for alpha, n_leaves in zip(path.alphas.tolist()[::6], path.n_leaves[::6], strict=True):
        fitted = fit(cells, min_samples_leaf=20, ccp_alpha=alpha)
        model = DecisionTreeRegressor(min_samples_leaf=20, ccp_alpha=alpha * 1.000001).fit(x, y)
        assert fitted.tree.n_leaves == n_leaves == model.get_n_leaves()
        assert fitted.tree.leaves_before_pruning == path.n_leaves[0]
        np.testing.assert_allclose(fitted.answers()[:, 0], model.predict(x))


@pytest.mark.parametrize("algorithm", ["cart", "id3", "c45"])
def test_each_step_of_the_path_is_the_cheapest_subtree(algorithm):
    fitted = fit(messy_cells(0, 200, 3), algorithm, pruning="none")
    nodes, path = fitted.nodes(), pruning_path(fitted.tree)

    def least_cost(node, alpha):
        as_leaf = node.weight * node.impurity / 200 + alpha
        return min(as_leaf, sum(least_cost(nodes[child], alpha) for child in node.children) or np.inf)

    assert path.n_leaves[-1] == 1
    assert (np.diff(path.n_leaves) < 0).all()
    for alpha, impurity, n_leaves in list(zip(*path, strict=True))[1:]:
        assert impurity + alpha * n_leaves == pytest.approx(least_cost(nodes[0], alpha))


def test_inner_cross_validation_finds_the_steps_under_the_noise():
    random = np.random.default_rng(0)
    x = random.random(600)
    cells = {"x": x, "noise": random.random(600), "y": np.floor(x * 4) + random.normal(size=600) / 2}
    at_minimum, simplest = (fit(cells, ccp_alpha=rule).tree for rule in ("cv", "cv_1se"))
    assert simplest.n_leaves == 4 <= at_minimum.n_leaves < 10
    assert simplest.leaves_before_pruning == 600
    assert fit(cells, ccp_alpha=simplest.ccp_alpha).tree.n_leaves == 4


def test_reduced_error_keeps_only_what_lowers_the_held_out_error():
    # Grown on the first six rows, x <= 3.5 parts a from b and x <= 5.5 sets the last a apart.
    cells = {"x": [1, 2, 3, 4, 5, 6, 1, 4, 6, 6, 6], "y": list("aaabba" + "ab" + "bab")}

    def leaves(held):
        fitted = fit(cells, train=[*range(6), *held], pruning="reduced_error", validation_rows=held)
        assert (fitted.tree.leaves_before_pruning, fitted.tree.node(0).n_samples) == (3, 6)
        return fitted.tree.n_leaves

    assert [leaves(held) for held in ([6], [6, 7], [7, 8, 9], [7, 9])] == [1, 2, 2, 3]


def test_reduced_error_holds_out_a_share_of_each_class():
    cells = {"x": range(100), "y": ["a"] * 80 + ["b"] * 20}
    root = fit(cells, pruning="reduced_error", validation_fraction=0.25).tree.node(0)
    assert (root.n_samples, root.value) == (75, (0.8, 0.2))


def test_chi_square_prunes_at_scipys_p_value():
    counts = np.array([[9, 3, 4], [4, 8, 3], [5, 5, 9]])
    x, y = np.divmod(np.repeat(np.arange(9), counts.ravel()), 3)
    cells, p = {"x": [f"c{code}" for code in x], "y": y}, chi2_contingency(counts).pvalue
    leaves = [
        fit(cells, "id3", pruning="chi_square", significance=p * step).tree.n_leaves
        for step in (0.999, 1.001)
    ]
    assert leaves == [1, 3]


def test_chi_square_keeps_a_split_above_a_significant_one():
    exclusive_or = {"a": [0, 0, 1, 1] * 10, "b": [0, 1, 0, 1] * 10, "y": [0, 1, 1, 0] * 10}
    assert fit(exclusive_or, pruning="chi_square").tree.n_leaves == 4


def test_error_based_pruning_by_hand():
    # At 0.25, pure leaves of 6, 9 and 1 rows expect 1.238 + 1.285 + 0.75 errors; as one leaf, 2.476.
    cells = {"x": ["n"] * 6 + ["y"] * 9 + ["u"], "y": ["d"] * 15 + ["r"]}
    assert fit(cells, "id3", pruning="error_based").tree.n_leaves == 1
    # Three times the rows: 1.334 + 1.351 + 1.110 against 4.8.
    assert (
        fit({name: 3 * values for name, values in cells.items()}, "id3", pruning="error_based").tree.n_leaves
        == 3
    )


@pytest.mark.parametrize("algorithm", ["cart", "id3", "c45"])
@pytest.mark.parametrize("pruning", [name for name in PRUNERS if name != "none"])
def test_every_registered_pruner_shrinks_the_tree_of_noisy_data(algorithm, pruning):
    cells = messy_cells(0, 600, 2)
    cells["y"][::7] ^= 1
    tree = fit(cells, algorithm, pruning=pruning, max_depth=8).tree
    assert 1 < tree.n_leaves < tree.leaves_before_pruning


class DepthParams(BaseTreeParams):
    kept_depth: int | None = None


class DepthPruner(Pruner):
    name = "by_depth"
    schema = DepthParams

    def defaults(self, stated):
        return {"kept_depth": 1}

    def prune(self, data, candidates, subtrees):
        return [
            Subtree(structure, splits & (structure.nodes["depth"] < params.kept_depth))
            for params, (structure, splits, _) in zip(candidates, subtrees, strict=True)
        ]


@pytest.mark.filterwarnings("ignore:.*found in sys.modules")
def test_a_new_pruner_needs_only_its_registry_entry(monkeypatch):
    monkeypatch.setitem(PRUNERS, DepthPruner.name, DepthPruner())
    # The parameters are gathered from the registry on import, so a fresh copy of that module is needed.
    resolve_params = runpy.run_module("foldwise.domain.trees.params")["resolve_params"]
    task = problem_of(table_of(messy_cells(0, 200, 3)))
    for given, depth in ({}, 1), ({"kept_depth": 3}, 3):
        tree = fit_tree(task, task.rows, resolve_params("cart", {"pruning": "by_depth"} | given, task.target))
        assert tree.depth == depth
        assert tree.leaves_before_pruning > tree.n_leaves
    with pytest.raises(InvalidInput, match="kept_depth is for by_depth pruning, but pruning is none"):
        resolve_params("cart", {"kept_depth": 3}, task.target)
