"""Use a fitted tree on a table, whose columns are matched by name and whose categories by label."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from foldwise.domain.arrays import Rows
from foldwise.domain.errors import InvalidInput, quoted
from foldwise.domain.model import Finding
from foldwise.domain.predictions import Predictions
from foldwise.domain.table import Column, Table
from foldwise.domain.trees.routing import NO_ANSWER, Cells, answer, deciding_rules, reach
from foldwise.domain.trees.tree import Feature, Tree

_HOLDS = {"numeric": "numbers", "date": "dates", "categorical": "categories"}


class Step(NamedTuple):
    node: int
    rule: int | None
    """Which of the node's rules had an answer, if any."""
    branch: int | None
    """None at the end: a leaf, or a node where the row is divided among the branches."""


def predict(tree: Tree, table: Table, rows: Rows | None = None, threads: int = 1) -> Predictions:
    cells = _cells(tree, table, rows)
    positions = np.arange(cells.values.shape[1], dtype=np.int32)
    values, index = answer(tree.structure, cells, positions, threads)
    if len(index) < len(values):
        return Predictions.of_one_model(values[index])
    return Predictions(values, index[None, :])


def paths(tree: Tree, table: Table, rows: Rows | None = None) -> Iterator[list[Step]]:
    cells, nodes = _cells(tree, table, rows), tree.structure.nodes
    parents, first_children = nodes["parent"], nodes["first_child"]
    for row, last in enumerate(
        reach(tree.structure, cells, np.arange(cells.values.shape[1], dtype=np.int32))
    ):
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


def unseen_categories(tree: Tree, table: Table) -> list[Finding]:
    findings = []
    for feature in (tree.features[position] for position in tree.tested):
        column = table.column(feature.name)
        labels = [label for label in column.categories if label not in feature.codes]
        if labels:
            shown = ", ".join(map(quoted, labels[:5])) + (
                f" and {len(labels) - 5:,} more" if len(labels) > 5 else ""
            )
            message = (
                f"Training saw no {shown} in {quoted(feature.name)}, so such cells are treated as missing."
            )
            findings.append(Finding(code="unseen_category", message=message))
    return findings


def _cells(tree: Tree, table: Table, rows: Rows | None) -> Cells:
    """Only the features that the tree tests are filled in; the rest of the matrix is never touched."""
    values = np.empty((len(tree.features), table.n_rows if rows is None else len(rows)))
    offsets, fills = np.full(len(values), -1, np.int32), np.empty(len(values))
    codes: list[float] = []
    for position in tree.tested:
        feature = tree.features[position]
        column = _matching_column(feature, table)
        values[position] = column.values if rows is None else column.values.take(rows)
        fill = fills[position] = np.nan if feature.fill is None else feature.fill
        if feature.type == "categorical":
            offsets[position] = len(codes)
            codes.extend(feature.codes.get(label, fill) for label in column.categories)
    return Cells(values, offsets, np.array(codes, np.float64), fills)


def _matching_column(feature: Feature, table: Table) -> Column:
    column = table.column(feature.name)
    if column.type != feature.type and column.n_missing < table.n_rows:
        raise InvalidInput(
            f"The tree learned from {_HOLDS[feature.type]} in {quoted(feature.name)}, "
            f"but here that column holds {_HOLDS[column.type]}."
        )
    return column
