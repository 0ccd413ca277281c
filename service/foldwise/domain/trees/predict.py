"""Use a fitted tree on a table, whose columns are matched by name and whose categories by label."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from foldwise.domain.arrays import Floats, Rows
from foldwise.domain.errors import InvalidInput, quoted
from foldwise.domain.predictions import Predictions
from foldwise.domain.table import Column, Table
from foldwise.domain.trees.addresses import addresses_of
from foldwise.domain.trees.descent import blend, reach_from_root
from foldwise.domain.trees.routing import NO_ANSWER, Cells, deciding_rules
from foldwise.domain.trees.tree import Feature, Tree

_HOLDS = {"numeric": "numbers", "date": "dates", "categorical": "categories"}


class Step(NamedTuple):
    node: int
    rule: int | None
    """Which of the node's rules had an answer, if any."""
    branch: int | None
    """None at the end: a leaf, or a node where the row is divided among the branches."""


def predict(tree: Tree, table: Table, rows: Rows | None = None, threads: int = 1) -> Predictions:
    structure, cells, wanted = tree.structure, _cells(tree, table), _rows(table, rows)
    index = reach_from_root(structure, cells, wanted, threads)
    values, divided = structure.values, np.flatnonzero(structure.nodes["n_children"][index])
    if len(index) < len(values):
        values, index = values[index], np.arange(len(index), dtype=np.int32)
    if len(divided):
        index[divided] = len(values) + np.arange(len(divided))
        values = np.concatenate([values, blend(structure, cells, wanted[divided])])
    return Predictions(values, index[None, :])


def paths(tree: Tree, table: Table, rows: Rows | None = None) -> Iterator[list[Step]]:
    nodes, cells, wanted = tree.structure.nodes, _cells(tree, table), _rows(table, rows)
    parents, first_children = nodes["parent"], nodes["first_child"]
    for row, last in zip(wanted.tolist(), reach_from_root(tree.structure, cells, wanted), strict=True):
        path = np.full(nodes["depth"][last] + 1, last, np.int32)
        for depth in range(len(path) - 1, 0, -1):
            path[depth - 1] = parents[path[depth]]
        rules = np.empty_like(path)
        deciding_rules(tree.structure, cells, row, path, rules)
        branches = [*(path[1:] - first_children[path[:-1]]).tolist(), None]
        yield [
            Step(node, None if rule == NO_ANSWER else rule, branch)
            for node, rule, branch in zip(path.tolist(), rules.tolist(), branches, strict=True)
        ]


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
