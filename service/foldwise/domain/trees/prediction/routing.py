"""Decide which branch a row takes at a node. Growing, pruning and predicting all use this one definition."""

from typing import Any, NamedTuple

import numpy as np

from foldwise.domain.core.arrays import Codes, Floats, Rows
from foldwise.domain.trees.data.addresses import Addresses, floats_at
from foldwise.domain.trees.jit import inlined, kernel
from foldwise.domain.trees.structure import Structure

# This stands for a branch or a rule where there is none, because no rule could route the row.
NO_ANSWER = -1


class FeatureMatrix(NamedTuple):
    """A table's columns, with what is needed to read them in one tree's encoding."""

    addresses: Addresses
    """The address of each feature's values. Categories are stored there under the table's own codes."""
    offsets: Codes
    """Where each categorical feature starts in `codes`, or -1 for any other feature."""
    codes: Floats
    """The tree's code for each of the table's codes. A category unseen in training has the fill value."""
    fills: Floats
    """The value that replaces a missing cell of each feature, or NaN if the cell stays missing."""


@inlined
def read_cell(matrix: FeatureMatrix, feature: int, row: int) -> Any:
    """Return a cell as the tree sees it: a number, a category's code, or NaN."""
    value = floats_at(matrix.addresses[feature])[row]
    if np.isnan(value):
        return matrix.fills[feature]
    if matrix.offsets[feature] >= 0:
        return matrix.codes[matrix.offsets[feature] + int(value)]
    return value


def read_column(matrix: FeatureMatrix, feature: int, rows: Rows) -> Floats:
    column = np.empty(len(rows))
    _read_column(matrix, feature, np.ascontiguousarray(rows), column)
    return column


@kernel
def _read_column(matrix: FeatureMatrix, feature: int, rows: Rows, column: Floats) -> None:
    for i in range(len(rows)):
        column[i] = read_cell(matrix, feature, rows[i])


@inlined
def threshold_branch(value: float, threshold: float, low_branch: int) -> int:
    """Return `low_branch` for a value up to the threshold, and otherwise the other branch."""
    return int(value > threshold) ^ low_branch


@inlined
def category_branch(rule: Any, categories: Codes, code: int) -> int:
    """Return a code's branch, by binary search of the rule's categories, or else `rule.other`."""
    end = rule.first_category + rule.n_categories
    low = rule.first_category
    high = end
    while low < high:
        middle = (low + high) >> 1
        if categories[middle, 0] < code:
            low = middle + 1
        else:
            high = middle
    return int(categories[low, 1] if low < end and categories[low, 0] == code else rule.other)


@inlined
def choose_branch(structure: Structure, node: Any, matrix: FeatureMatrix, row: int) -> tuple[int, int]:
    """Return the row's branch, and which of the node's rules chose it. Either may be NO_ANSWER."""
    for index in range(node.n_rules):
        rule = structure.rules[node.first_rule + index]
        cell = read_cell(matrix, rule.feature, row)
        if np.isnan(cell):
            continue
        if not np.isnan(rule.threshold):
            return threshold_branch(cell, rule.threshold, rule.low_branch), index
        branch = category_branch(rule, structure.categories, int(cell))
        if branch != NO_ANSWER:
            return branch, index
    return int(node.missing), NO_ANSWER


@kernel
def trace_paths(
    structure: Structure,
    matrix: FeatureMatrix,
    reached: Codes,
    rows: Rows,
    nodes: Codes,
    rules: Codes,
    branches: Codes,
) -> None:
    """Fill in the steps of each row's decision path, backwards from the node that it reached to the root."""
    index = -1
    for step in range(len(rows) - 1, -1, -1):
        # The root's parent is -1, which ends one row's path and starts that of the row before.
        index = reached[rows[step]] if index < 0 else index
        node = structure.nodes[index]
        branch, rule = choose_branch(structure, node, matrix, rows[step])
        nodes[step] = index
        rules[step] = rule
        branches[step] = branch if node.n_children else NO_ANSWER
        index = node.parent
