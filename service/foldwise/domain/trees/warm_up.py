"""Compile every kernel, or load it from the cache, before a user waits for it."""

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


def warm_up() -> None:
    """Run each kernel on a tiny table. A CART search comes first, since most users ask for one."""
    task = tiny_task()
    rows = task.rows
    target = task.target
    table = Table(task.features, len(rows))
    predict_candidates(task, rows, rows, [resolve_params("cart", {}, target)])
    for algorithm, pruning in ("cart", "error_based"), ("cart", "cost_complexity"), ("c45", "error_based"):
        params = resolve_params(algorithm, {"pruning": pruning, "quantiles": 20}, target)
        tree = fit_tree(task, rows, params)
        predict(tree, table)
        paths(tree, table)
    next(Shuffler(tree, table).predict(0, [rows]))
    tree_shapley_values(tree, table, np.zeros_like(rows))
