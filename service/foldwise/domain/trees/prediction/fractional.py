"""Route rows that missing values divide among several branches, as C4.5 does (Quinlan, 1993).

Where no rule can route a row, a fraction of it goes down each branch, in proportion to the branch's training
weight. Its prediction is the average of the leaves that it reaches, weighted by those fractions.
"""

from collections.abc import Iterator

import numpy as np

from foldwise.domain.core.arrays import Floats, Rows
from foldwise.domain.trees.jit import copy_record, inlined, kernel
from foldwise.domain.trees.prediction.routing import NO_ANSWER, FeatureMatrix, choose_branch
from foldwise.domain.trees.structure import Records, Structure

# This is the share of the row `rows[row_index]` that has reached a node.
ROW_SHARE = np.dtype([("row_index", "i4"), ("node", "i4"), ("share", "f8")])
_MIN_BATCH_SIZE = 2**16


def leaf_shares(structure: Structure, matrix: FeatureMatrix, rows: Rows) -> Iterator[Records]:
    """Yield a ROW_SHARE for every leaf that each row reaches, in batches, since a row may reach them all."""
    stack = np.empty(len(structure.nodes), ROW_SHARE)
    n_done = 0
    while n_done < len(rows):
        batch = np.empty(2 * len(stack) + _MIN_BATCH_SIZE, ROW_SHARE)
        n_done, batch_size = _fill_batch(structure, matrix, rows, n_done, stack, batch)
        yield batch[:batch_size]


@kernel
def _fill_batch(
    structure: Structure, matrix: FeatureMatrix, rows: Rows, row_index: int, stack: Records, batch: Records
) -> tuple[int, int]:
    """Route rows from `row_index` on while the batch has room. Return the next index and the batch's size."""
    nodes = structure.nodes
    batch_size = 0
    while row_index < len(rows) and batch_size + len(nodes) <= len(batch):
        stack[0].row_index = row_index
        stack[0].node = 0
        stack[0].share = 1.0
        n_pending = 1
        while n_pending:
            top = stack[n_pending - 1]
            node = nodes[top.node]
            if node.n_children == 0:
                copy_record(batch[batch_size], top)
                batch_size += 1
                n_pending -= 1
                continue
            branch, _ = choose_branch(structure, node, matrix, rows[row_index])
            if branch == NO_ANSWER:
                n_pending = _divide_top(nodes, stack, n_pending)
            else:
                top.node = node.first_child + branch
        row_index += 1
    return row_index, batch_size


@inlined
def _divide_top(nodes: Records, stack: Records, n_pending: int) -> int:
    """Replace the top of the stack by a share for each child that has weight, and return the stack's size."""
    n_pending -= 1
    row_index = stack[n_pending].row_index
    share = stack[n_pending].share
    node = nodes[stack[n_pending].node]
    total_weight = 0.0
    for branch in range(node.n_children):
        total_weight += nodes[node.first_child + branch].weight
    for child in range(node.first_child + node.n_children - 1, node.first_child - 1, -1):
        if nodes[child].weight > 0:
            part = stack[n_pending]
            part.row_index = row_index
            part.node = child
            part.share = share * (nodes[child].weight / total_weight)
            n_pending += 1
    return n_pending


def average_leaves(structure: Structure, matrix: FeatureMatrix, rows: Rows) -> Floats:
    """Predict each row as the weighted average of the leaves that it reaches."""
    predictions = np.zeros((len(rows), structure.values.shape[1]))
    for batch in leaf_shares(structure, matrix, rows):
        _add_leaf_values(structure.values, batch, predictions)
    is_classification = predictions.shape[1] > 1
    # Rounding can make the shares add up to just over 1, which a probability must not exceed.
    return predictions.clip(max=1.0) if is_classification else predictions


@kernel
def _add_leaf_values(values: Floats, batch: Records, predictions: Floats) -> None:
    for part in batch:
        for k in range(values.shape[1]):
            predictions[part.row_index, k] += part.share * values[part.node, k]
