"""Use a fitted tree on a table, whose columns are matched by name and whose categories by label."""

from collections.abc import Iterable, Iterator
from math import inf
from typing import NamedTuple

import numpy as np

from foldwise.domain.core.arrays import Codes, Floats, Rows
from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.core.table import Column, Table
from foldwise.domain.trees.data.addresses import addresses_of
from foldwise.domain.trees.prediction.routing import Cells, retrace
from foldwise.domain.trees.prediction.traversal import blend, reach, reach_from_root
from foldwise.domain.trees.pruning.subtrees import first_tests
from foldwise.domain.trees.structure import Structure, all_splits
from foldwise.domain.trees.tree import Feature, Tree

_HOLDS = {"numeric": "numbers", "date": "dates", "categorical": "categories"}


class Paths(NamedTuple):
    """The steps of each row from the root, one row after another."""

    rows: Rows
    nodes: Codes
    rules: Codes
    """Which of the node's rules had an answer, or NO_ANSWER."""
    branches: Codes
    """NO_ANSWER at the end: a leaf, or a node where the row is divided among the branches."""


def predict(tree: Tree, table: Table, rows: Rows | None = None, threads: int = 1) -> Predictions:
    structure, cells, wanted = tree.structure, _cells(tree, table), _rows(table, rows)
    return _answers(structure, cells, wanted, reach_from_root(structure, cells, wanted, threads))


class Shuffler:
    """Predicts a table again with one column's cells in another order."""

    def __init__(self, tree: Tree, table: Table) -> None:
        self._tree, self._table = tree, table
        self._cells, self._rows = _cells(tree, table), _rows(table, None)
        self._reached, self._grouped = np.zeros_like(self._rows), self._rows.copy()
        reach(tree.structure, self._cells, self._rows, self._reached, self._grouped)

    def predict(self, feature: int, orders: Iterable[Rows]) -> Iterator[Predictions]:
        """A row goes its old way as far as the first test of the feature, and many never meet one."""
        structure, values = self._tree.structure, self._table.column(self._tree.features[feature].name).values
        restarts = first_tests(structure, feature).take(self._reached)
        moving = self._grouped[all_splits(structure).take(restarts).take(self._grouped)]
        shuffled, cells = np.empty(len(values)), self._cells._replace(addresses=self._cells.addresses.copy())
        cells.addresses[feature] = shuffled.ctypes.data
        for order in orders:
            values.take(order, out=shuffled, mode="clip")
            reached = restarts.copy()
            reach(structure, cells, self._rows, reached, moving.copy())
            yield _answers(structure, cells, self._rows, reached)


def _answers(structure: Structure, cells: Cells, wanted: Rows, index: Codes) -> Predictions:
    values, divided = structure.values, np.flatnonzero(structure.nodes["n_children"][index])
    if len(index) < len(values):
        values, index = values[index], np.arange(len(index), dtype=np.int32)
    if len(divided):
        index[divided] = len(values) + np.arange(len(divided))
        values = np.concatenate([values, blend(structure, cells, wanted[divided])])
    return Predictions(values, index[None, :])


def paths(tree: Tree, table: Table, max_steps: float = inf) -> Paths:
    """Of as many of the first rows as fit in `max_steps`."""
    structure, cells, rows = tree.structure, _cells(tree, table), _rows(table, None)
    reached = reach_from_root(structure, cells, rows)
    lengths = structure.nodes["depth"][reached] + 1
    fitting = lengths.cumsum() <= max_steps
    row_of_step = np.repeat(rows[fitting], lengths[fitting])
    nodes, rules, branches = np.empty((3, len(row_of_step)), np.int32)
    retrace(structure, cells, reached, row_of_step, nodes, rules, branches)
    return Paths(row_of_step, nodes, rules, branches)


def _rows(table: Table, rows: Rows | None) -> Rows:
    return np.arange(table.n_rows, dtype=np.int32) if rows is None else np.array(rows, np.int32)


def _cells(tree: Tree, table: Table) -> Cells:
    """A feature that the tree does not test is never read, so it needs no column."""
    n_features = len(tree.features)
    offsets, fills = np.full(n_features, -1, np.int32), np.empty(n_features)
    values: dict[int, Floats] = {}
    codes: list[float] = []
    for position in tree.tested:
        feature = tree.features[position]
        column = _matching_column(feature, table)
        values[position] = column.values
        fill = fills[position] = np.nan if feature.fill is None else feature.fill
        if feature.type == "categorical":
            offsets[position] = len(codes)
            codes.extend(feature.codes.get(label, fill) for label in column.categories)
    return Cells(addresses_of(values, n_features), offsets, np.array(codes, np.float64), fills)


def _matching_column(feature: Feature, table: Table) -> Column:
    column = table.column(feature.name)
    if column.type != feature.type and column.n_missing < table.n_rows:
        raise InvalidInput(
            f"The tree learned from {_HOLDS[feature.type]} in {quoted(feature.name)}, "
            f"but here that column holds {_HOLDS[column.type]}."
        )
    return column
