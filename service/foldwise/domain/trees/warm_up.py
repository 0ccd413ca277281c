"""Compile the tree kernels, or load them from the cache, by running them on a tiny table."""

import numpy as np

from foldwise.domain.core.table import Column, Table
from foldwise.domain.core.target import Target
from foldwise.domain.tasks.spec import TaskSpec
from foldwise.domain.tasks.task import Task
from foldwise.domain.trees.candidates import predict_candidates
from foldwise.domain.trees.fit import fit_tree
from foldwise.domain.trees.params import resolve_params
from foldwise.domain.trees.prediction.predict import Shuffler, paths, predict
from foldwise.domain.trees.prediction.shapley import tree_shapley_values


def tiny_task() -> Task:
    table = Table((Column("x", "numeric", np.append(np.arange(19.0), np.nan)),), 20)
    target = Target("y", "classification", (0, 1))
    y = np.repeat([0.0, 1.0], 10)
    rows = np.arange(table.n_rows, dtype=np.int32)
    return Task(TaskSpec(dataset_id="", target="y"), table.columns, target, y, None, rows)


def warm_up_search() -> None:
    """Run the kernels that a search of unpruned CART trees needs, which is what most users ask for first."""
    task = tiny_task()
    candidates = [resolve_params("cart", {"min_samples_leaf": size}, task.target) for size in (1, 2)]
    predict_candidates(task, task.rows, task.rows, candidates)
    # A single leaf size takes a shorter way to the leaves of the training rows.
    predict_candidates(task, task.rows, task.rows, candidates[:1])
    predict(fit_tree(task, task.rows, candidates[0]), Table(task.features, len(task.rows)))


def warm_up_rest() -> None:
    """Run the kernels for pruning, fractional rows, paths, importances and contributions."""
    task = tiny_task()
    rows = task.rows
    table = Table(task.features, len(rows))
    for algorithm, pruning in ("cart", "error_based"), ("cart", "cost_complexity"), ("c45", "error_based"):
        params = resolve_params(algorithm, {"pruning": pruning, "quantiles": 20}, task.target)
        tree = fit_tree(task, rows, params)
        predict(tree, table)
        paths(tree, table)
    next(Shuffler(tree, table).predict(0, [rows]))
    tree_shapley_values(tree, table, np.zeros_like(rows))
