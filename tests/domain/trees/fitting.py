"""Short ways to fit a tree in a test."""

from typing import NamedTuple

import numpy as np

from foldwise.domain.core.limits import Limits
from foldwise.domain.core.table import Table
from foldwise.domain.tasks.build import build_task
from foldwise.domain.tasks.spec import TaskSpec
from foldwise.domain.tasks.task import Task
from foldwise.domain.trees.fit import fit_tree
from foldwise.domain.trees.params import TreeParams, resolve_params
from foldwise.domain.trees.prediction.predict import predict
from foldwise.domain.trees.tree import Tree
from tests.tables import table_of


class Fitted(NamedTuple):
    table: Table
    task: Task
    params: TreeParams
    tree: Tree

    def answers(self, cells=None):
        predictions = predict(self.tree, self.table if cells is None else table_of(cells))
        return predictions.values[predictions.index[0]]

    def labels(self, cells=None):
        target = self.tree.target
        return [target.classes[position] for position in target.decide(self.answers(cells))]

    def nodes(self):
        return [self.tree.node(number) for number in range(self.tree.n_nodes)]

    def split(self, node=0):
        rule = self.tree.node(node).rules[0]
        return self.tree.features[rule.feature].name, rule.threshold


def problem_of(table, target="y", **spec):
    spec.setdefault(
        "features", [one.name for one in table.columns if one.name not in (target, spec.get("weight"))]
    )
    return build_task(table, TaskSpec(dataset_id="test", target=target, **spec), Limits())


def fit(data, algorithm="cart", spec=None, train=None, threads=1, **given):
    table = data if isinstance(data, Table) else table_of(data)
    task = problem_of(table, **spec or {})
    params = resolve_params(algorithm, given, task.target)
    rows = task.rows if train is None else np.array(train, np.int32)
    return Fitted(table, task, params, fit_tree(task, rows, params, threads))


def messy_cells(seed, n_rows, n_classes, missing=0.15):
    """Ties, categories, missing cells and weights. With no classes the target is a number."""
    random = np.random.default_rng(seed)
    numbers = {"few": random.integers(0, 4, n_rows) * 1.0, "many": random.normal(size=n_rows).round(1)}
    codes = {"three": random.integers(0, 3, n_rows), "six": random.integers(0, 6, n_rows)}
    signal = numbers["few"] + numbers["many"] + codes["six"] % 3 + random.normal(size=n_rows)
    cells = {name: values.astype(object) for name, values in numbers.items()}
    cells |= {name: np.array(list("abcdef"), object)[values] for name, values in codes.items()}
    for values in cells.values():
        values[random.random(n_rows) < missing] = np.nan
    y = signal.argsort().argsort() * n_classes // n_rows if n_classes else signal.round()
    return cells | {"w": random.choice([0.0, 0.3, 1.0, 2.5], n_rows, p=[0.05, 0.3, 0.35, 0.3]), "y": y}


def task_of(n_classes):
    return "classification" if n_classes else "regression"
