"""Which branch a row takes at a node. Growing, pruning and predicting all ask here."""

from typing import Any, NamedTuple

import numpy as np

from foldwise.domain.core.arrays import Codes, Floats, Rows
from foldwise.domain.trees.data.addresses import Addresses, floats_at
from foldwise.domain.trees.jit import kernel, kernel_step
from foldwise.domain.trees.structure import Structure

NO_ANSWER = -1


class Cells(NamedTuple):
    """A table's values, and how to read them as one tree does."""

    addresses: Addresses
    """Of each feature's values, which have the table's own codes."""
    offsets: Codes
    """Where each categorical feature starts in `codes`; -1 for the others."""
    codes: Floats
    """The tree's code for each of the table's; the feature's fill for one that training did not see."""
    fills: Floats


@kernel_step
def read_cell(cells: Cells, feature: int, row: int) -> Any:
    value = floats_at(cells.addresses[feature])[row]
    if value != value:
        return cells.fills[feature]
    if cells.offsets[feature] >= 0:
        return cells.codes[cells.offsets[feature] + int(value)]
    return value


def column_cells(cells: Cells, feature: int, rows: Rows) -> Floats:
    column = np.empty(len(rows))
    _read_cells(cells, feature, np.ascontiguousarray(rows), column)
    return column


@kernel
def _read_cells(cells: Cells, feature: int, rows: Rows, column: Floats) -> None:
    for position in range(len(rows)):
        column[position] = read_cell(cells, feature, rows[position])


@kernel_step
def category_branch(rule: Any, categories: Codes, code: int) -> int:
    low, end = rule.first_category, rule.first_category + rule.n_categories
    high = end
    while low < high:
        middle = (low + high) >> 1
        if categories[middle, 0] < code:
            low = middle + 1
        else:
            high = middle
    return int(categories[low, 1] if low < end and categories[low, 0] == code else rule.other)


@kernel_step
def choose_branch(structure: Structure, node: Any, cells: Cells, row: int) -> tuple[int, int]:
    """The row's branch and which of the node's rules chose it. Either may be NO_ANSWER."""
    for position in range(node.n_rules):
        rule = structure.rules[node.first_rule + position]
        cell = read_cell(cells, rule.feature, row)
        if cell != cell:
            continue
        if rule.threshold == rule.threshold:
            return int(cell > rule.threshold) ^ rule.low_branch, position
        branch = category_branch(rule, structure.categories, int(cell))
        if branch != NO_ANSWER:
            return branch, position
    return int(node.missing), NO_ANSWER


@kernel
def retrace(
    structure: Structure,
    cells: Cells,
    reached: Codes,
    rows: Rows,
    nodes: Codes,
    rules: Codes,
    branches: Codes,
) -> None:
    """Fill in each row's steps backwards, from the node that it reached up to the root."""
    at = -1
    for step in range(len(rows) - 1, -1, -1):
        at = reached[rows[step]] if at < 0 else at
        node = structure.nodes[at]
        branch, rules[step] = choose_branch(structure, node, cells, rows[step])
        nodes[step], branches[step] = at, branch if node.n_children else NO_ANSWER
        at = node.parent
