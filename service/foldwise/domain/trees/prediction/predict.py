"""Use a fitted tree on a table, whose columns are matched by name and whose categories by label."""

from collections.abc import Iterable, Iterator, Sequence
from math import inf
from typing import NamedTuple

import numpy as np

from foldwise.domain.core.arrays import Codes, Floats, Rows
from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.core.table import Column, Table
from foldwise.domain.trees.data.addresses import addresses_of
from foldwise.domain.trees.prediction.fractional import average_leaves
from foldwise.domain.trees.prediction.routing import FeatureMatrix, trace_paths
from foldwise.domain.trees.prediction.traversal import descend, descend_from_root
from foldwise.domain.trees.pruning.subtrees import first_nodes_testing
from foldwise.domain.trees.structure import Structure, internal_nodes
from foldwise.domain.trees.tree import Feature, Tree

_CONTENTS_BY_TYPE = {"numeric": "numbers", "date": "dates", "categorical": "categories"}


class DecisionPaths(NamedTuple):
    """The steps of each row from the root down, one row after another."""

    rows: Rows
    nodes: Codes
    rules: Codes
    """Which of the node's rules routed the row, or NO_ANSWER."""
    branches: Codes
    """The branch taken. It is NO_ANSWER at the last step: a leaf, or a node where the row is divided."""


def predict(tree: Tree, table: Table, rows: Rows | None = None, threads: int = 1) -> Predictions:
    """Predict the given rows of the table, or all of them."""
    matrix = feature_matrix(tree, table)
    rows = _rows(table, rows)
    reached = descend_from_root(tree.structure, matrix, rows, threads)
    return _predictions(tree.structure, matrix, rows, reached)


class Shuffler:
    """Predicts a table again with one column permuted, for permutation importance."""

    def __init__(self, tree: Tree, table: Table) -> None:
        self._tree = tree
        self._table = table
        self._matrix = feature_matrix(tree, table)
        self._rows = _rows(table, None)
        self._reached = np.zeros_like(self._rows)
        self._rows_by_subtree = self._rows.copy()
        descend(tree.structure, self._matrix, self._rows, self._reached, self._rows_by_subtree)

    def predict(self, feature: int, orders: Iterable[Rows]) -> Iterator[Predictions]:
        """Yield the predictions for each permutation of the feature's column.

        A row keeps its path down to the first node that tests the feature, and many rows never meet one.
        """
        structure = self._tree.structure
        values = self._table.column(self._tree.features[feature].name).values
        start_nodes = first_nodes_testing(structure, feature).take(self._reached)
        may_move = internal_nodes(structure).take(start_nodes)
        to_route = self._rows_by_subtree[may_move.take(self._rows_by_subtree)]
        permuted = np.empty(len(values))
        matrix = self._matrix._replace(addresses=self._matrix.addresses.copy())
        matrix.addresses[feature] = permuted.ctypes.data
        for order in orders:
            # With the default mode, NumPy would write to a temporary buffer first.
            values.take(order, out=permuted, mode="clip")
            reached = start_nodes.copy()
            descend(structure, matrix, self._rows, reached, to_route.copy())
            yield _predictions(structure, matrix, self._rows, reached)


def _predictions(structure: Structure, matrix: FeatureMatrix, rows: Rows, reached: Codes) -> Predictions:
    """Index the nodes' values by `reached`, which may be overwritten. A divided row gets its own value."""
    divided = np.flatnonzero(structure.nodes["n_children"][reached])
    values = structure.values
    index = reached
    if len(rows) < len(values):
        # A few rows should not carry the values of a whole large tree.
        values = values[reached]
        index = np.arange(len(rows), dtype=np.int32)
    if len(divided):
        index[divided] = len(values) + np.arange(len(divided))
        values = np.concatenate([values, average_leaves(structure, matrix, rows[divided])])
    return Predictions(values, index[None, :])


def paths(tree: Tree, table: Table, max_steps: float = inf) -> DecisionPaths:
    """Return the decision paths of as many of the table's first rows as fit in `max_steps` steps."""
    matrix = feature_matrix(tree, table)
    rows = _rows(table, None)
    reached = descend_from_root(tree.structure, matrix, rows)
    lengths = tree.structure.nodes["depth"][reached] + 1
    fits = lengths.cumsum() <= max_steps
    row_of_step = np.repeat(rows[fits], lengths[fits])
    nodes, rules, branches = np.empty((3, len(row_of_step)), np.int32)
    trace_paths(tree.structure, matrix, reached, row_of_step, nodes, rules, branches)
    return DecisionPaths(row_of_step, nodes, rules, branches)


def _rows(table: Table, rows: Rows | None) -> Rows:
    return np.arange(table.n_rows, dtype=np.int32) if rows is None else np.array(rows, np.int32)


def feature_matrix(tree: Tree, table: Table) -> FeatureMatrix:
    return match_features(tree.features, tree.tested, table)


def match_features(features: Sequence[Feature], tested: Iterable[int], table: Table) -> FeatureMatrix:
    """Match a model's features to the table's columns. A feature that is not tested needs no column."""
    n_features = len(features)
    offsets = np.full(n_features, -1, np.int32)
    fills = np.empty(n_features)
    values: dict[int, Floats] = {}
    codes: list[float] = []
    for index in tested:
        feature = features[index]
        column = _matching_column(feature, table)
        values[index] = column.values
        fill = fills[index] = np.nan if feature.fill is None else feature.fill
        if feature.type == "categorical":
            offsets[index] = len(codes)
            codes.extend(feature.codes.get(label, fill) for label in column.categories)
    return FeatureMatrix(addresses_of(values, n_features), offsets, np.array(codes, np.float64), fills)


def _matching_column(feature: Feature, table: Table) -> Column:
    column = table.column(feature.name)
    if column.type != feature.type and column.n_missing < table.n_rows:
        raise InvalidInput(
            f"The model learned from {_CONTENTS_BY_TYPE[feature.type]} in {quoted(feature.name)}, "
            f"but here that column holds {_CONTENTS_BY_TYPE[column.type]}."
        )
    return column
