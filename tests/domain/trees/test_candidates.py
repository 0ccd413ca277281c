"""A candidate of a shared search gives, to the last bit, what it gives alone."""

import numpy as np
import pytest
from sklearn.model_selection import ParameterGrid

from foldwise.domain.trees.candidates import predict_candidates, sharing_groups
from foldwise.domain.trees.fit import fit_tree
from foldwise.domain.trees.params import TreeParams, resolve_params
from foldwise.domain.trees.prediction.predict import predict
from tests.domain.trees.fitting import fit, messy_cells, problem_of, task_of
from tests.tables import table_of

SIZE_LIMITS = {
    "max_depth": [2, 5, None],
    "min_samples_split": [2, 9, 0.2],
    "min_samples_leaf": [1, 2, 3, 7, 0.1],
    "min_impurity_decrease": [0.0, 0.004],
    "max_leaf_nodes": [None, None, 6],
}
PRUNERS = [{"pruning": "none"}, {"ccp_alpha": 0.01}, {"ccp_alpha": "cv"}, {"pruning": "reduced_error"}]
CLASS_PRUNERS = [{"pruning": "error_based"}, {"pruning": "chi_square"}]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("algorithm", "n_classes", "fixed"),
    [
        ("cart", 0, {}),
        ("cart", 0, {"missing": "surrogate"}),
        ("cart", 2, {}),
        ("cart", 2, {"criterion": "entropy", "quantiles": 5}),
        ("cart", 4, {"class_weight": "balanced"}),
        ("cart", 4, {"criterion": "entropy", "missing": "surrogate"}),
        ("id3", 3, {}),
        ("id3", 2, {"criterion": "gain_ratio"}),
        ("c45", 3, {}),
    ],
)
def test_shared_equals_alone(algorithm, n_classes, fixed, seed):
    random = np.random.default_rng(seed)
    table = table_of(messy_cells(seed, 120, n_classes))
    preprocess = [{}, {"encode": "one_hot"}, {"impute": "mean"}, {}][seed]
    task = problem_of(table, task=task_of(n_classes), weight="w" if seed % 2 else None, preprocess=preprocess)
    train = random.choice(task.rows, 100, replace=seed >= 2)
    grid, pruners = ParameterGrid(SIZE_LIMITS), PRUNERS + (CLASS_PRUNERS if n_classes else [])
    candidates = [
        resolve_params(algorithm, fixed | grid[point] | pruners[random.integers(len(pruners))], task.target)
        for point in random.integers(len(grid), size=24)
    ]
    groups = sharing_groups(candidates)
    assert sorted(member for group in groups for member in group) == list(range(24))
    for group in groups:
        members = [candidates[member] for member in group]
        shared, n_leaves = predict_candidates(task, train, task.rows, members)
        for params, index, leaves in zip(members, shared.index, n_leaves, strict=True):
            tree = fit_tree(task, train, params)
            alone = predict(tree, table)
            assert leaves == tree.n_leaves
            np.testing.assert_array_equal(shared.values[index], alone.values[alone.index[0]])


@pytest.mark.parametrize(
    ("algorithm", "fixed", "name", "values"),
    [
        ("cart", {}, "class_weight", [None, "balanced", {"0": 5}, {"1": 5}]),
        ("cart", {}, "missing", ["best_side", "surrogate"]),
        ("cart", {}, "quantiles", [None, 2, 3]),
        ("cart", {}, "criterion", ["gini", "entropy"]),
        ("cart", {}, "pruning", ["none", "reduced_error"]),
        ("cart", {"pruning": "reduced_error"}, "validation_fraction", [0.2, 0.5]),
        ("cart", {"pruning": "reduced_error"}, "validation_rows", [list(range(50)), list(range(50, 99))]),
        ("id3", {}, "min_samples_leaf", [1, 6]),
        ("c45", {}, "min_samples_leaf", [1, 6]),
    ],
)
def test_a_parameter_that_changes_growth_is_not_shared(algorithm, fixed, name, values):
    cells = messy_cells(0, 200, 3)
    del cells["w"]
    cells["y"] = np.minimum(cells["y"], np.arange(200) % 4 + 1)
    alone = [fit(cells, algorithm, max_depth=5, **fixed, **{name: value}) for value in values]
    assert len({fitted.answers().tobytes() for fitted in alone}) == len(values)
    task = alone[0].task
    for group in sharing_groups([fitted.params for fitted in alone]):
        shared, _ = predict_candidates(task, task.rows, task.rows, [alone[member].params for member in group])
        for member, index in zip(group, shared.index, strict=True):
            np.testing.assert_array_equal(shared.values[index], alone[member].answers())


def test_a_new_parameter_is_not_shared():
    class WithNewParameter(TreeParams):
        max_features: int = 1

    assert sharing_groups([WithNewParameter(max_features=n) for n in (1, 2, 1)]) == [[0, 2], [1]]


def test_pruners_that_act_after_growing_share_a_tree():
    target = problem_of(table_of(messy_cells(0, 20, 2))).target
    grid = [*PRUNERS[:3], *CLASS_PRUNERS, {"pruning": "error_based", "confidence": 0.1}]
    assert len(sharing_groups([resolve_params("cart", given, target) for given in grid])) == 1


def test_a_grid_of_size_limits_is_one_group():
    target = problem_of(table_of(messy_cells(0, 20, 2))).target
    grid = ParameterGrid(SIZE_LIMITS | {"criterion": ["gini", "entropy"]})
    assert len(sharing_groups([resolve_params("cart", given, target) for given in grid])) == 2


@pytest.mark.parametrize("algorithm", ["cart", "c45"])
def test_threads_change_nothing(algorithm, monkeypatch):
    monkeypatch.setattr("foldwise.domain.trees.growing.grower.CELLS_PER_KERNEL_CALL", 2000)
    monkeypatch.setattr("foldwise.domain.trees.growing.grower.MIN_DELEGATED_CELLS", 100)
    table = table_of(messy_cells(0, 4000, 3))
    one, many = (fit(table, algorithm, threads=threads, pruning="none") for threads in (1, 4))
    assert one.nodes() == many.nodes()

    task, rows = one.task, one.task.rows
    candidates = [resolve_params("cart", {"min_samples_leaf": size}, task.target) for size in (1, 4, 30)]
    first, second = (predict_candidates(task, rows, rows, candidates, threads)[0] for threads in (1, 4))
    np.testing.assert_array_equal(first.values[first.index], second.values[second.index])


def test_a_chain_of_near_ties_is_not_shared():
    # Each column sets the same weight apart, give or take a step. At some step a ties with b and b with c,
    # but c beats a; and a leaf size of 2 rules a out.
    apart = {"a": [0], "b": [1, 2], "c": [3, 4]}
    cells = {name: np.isin(range(10), rows) * 1.0 for name, rows in apart.items()} | {"y": [1] * 5 + [0] * 5}
    for step in np.geomspace(1e-12, 1e-8, 30):
        table = table_of(cells | {"w": [2] + [1 + step] * 2 + [1 + 2 * step] * 2 + [1] * 5})
        task = problem_of(table, weight="w")
        candidates = [
            resolve_params("cart", {"min_samples_leaf": size, "max_depth": 1}, task.target) for size in (1, 2)
        ]
        shared, _ = predict_candidates(task, task.rows, task.rows, candidates)
        alone = predict(fit_tree(task, task.rows, candidates[1]), table)
        np.testing.assert_array_equal(shared.values[shared.index[1]], alone.values[alone.index[0]])
