"""Route many rows through a tree at once.

The traversal visits a node at a time and partitions the rows that reach it. Each rule is then read once, and
the rows' cache misses overlap instead of following one another.
"""

from math import ceil
from typing import Any, NamedTuple

import numpy as np

from foldwise.domain.core.arrays import Codes, Rows
from foldwise.domain.trees.data.addresses import floats_at
from foldwise.domain.trees.data.blocks import for_each_block
from foldwise.domain.trees.jit import inlined, kernel
from foldwise.domain.trees.prediction.routing import NO_ANSWER, FeatureMatrix, choose_branch, threshold_branch
from foldwise.domain.trees.structure import Records, Structure

# A larger block spreads the cost of visiting a node over more rows, until their cells overflow the cache.
MIN_BLOCK_ROWS = 2**14
MAX_BLOCK_ROWS = 2**16


class _TraversalBuffers(NamedTuple):
    branches: Codes
    spare: Codes
    cursors: Codes
    stack: Codes
    """Each item is (node, start, end): a node to visit, and the slice of `to_route` that has reached it."""
    cached_children: Codes
    """The child to which each of the table's categories was last sent."""


def descend(structure: Structure, matrix: FeatureMatrix, rows: Rows, reached: Codes, to_route: Codes) -> None:
    """Move rows from their nodes in `reached` down to their leaves, or to the nodes where they are divided.

    `to_route` lists the indices into `rows` to move. It is reordered so that each subtree's are together.
    """
    branches, spare = np.empty((2, len(to_route)), np.int32)
    buffers = _TraversalBuffers(
        branches=branches,
        spare=spare,
        cursors=np.empty(len(structure.nodes) + 1, np.int32),
        stack=np.empty((len(to_route), 3), np.int32),
        cached_children=np.zeros(len(matrix.codes), np.int32),
    )
    _descend(structure, matrix, rows, reached, to_route, buffers)


def descend_from_root(structure: Structure, matrix: FeatureMatrix, rows: Rows, threads: int = 1) -> Codes:
    """Return each row's leaf, or the node where it is divided among the branches."""
    reached = np.zeros(len(rows), np.int32)
    to_route = np.arange(len(rows), dtype=np.int32)

    def descend_block(start: int, end: int) -> None:
        descend(structure, matrix, rows, reached, to_route[start:end])

    block_rows = min(max(MIN_BLOCK_ROWS, ceil(len(rows) / threads)), MAX_BLOCK_ROWS)
    for_each_block(descend_block, len(rows), block_rows, threads)
    return reached


def training_leaves(structure: Structure, samples_by_leaf: Records, n_rows: int) -> Codes:
    """Return the leaf of each row that the tree grew on, and the root for the table's other rows."""
    leaves = np.zeros(n_rows, np.int32)
    _training_leaves(structure.nodes, samples_by_leaf, np.zeros(len(structure.nodes) + 1, np.int32), leaves)
    return leaves


@kernel
def _training_leaves(nodes: Records, samples_by_leaf: Records, stack: Codes, leaves: Codes) -> None:
    """Visit the leaves from left to right, and give each one as many of the next rows as it holds."""
    n_pending = 1
    next_sample = 0
    while n_pending:
        n_pending -= 1
        index = stack[n_pending]
        node = nodes[index]
        for branch in range(node.n_children - 1, -1, -1):
            stack[n_pending] = node.first_child + branch
            n_pending += 1
        n_assigned = 0
        while node.n_children == 0 and n_assigned < node.n_samples:
            leaves[samples_by_leaf[next_sample].row] = index
            n_assigned += samples_by_leaf[next_sample].repeats
            next_sample += 1


@kernel
def _descend(
    structure: Structure,
    matrix: FeatureMatrix,
    rows: Rows,
    reached: Codes,
    to_route: Codes,
    buffers: _TraversalBuffers,
) -> None:
    stack = buffers.stack
    n_pending = start = 0
    # Each run of rows that start at the same node is one item on the stack.
    for end in range(1, len(to_route) + 1):
        if end == len(to_route) or reached[to_route[end]] != reached[to_route[start]]:
            n_pending = _push(stack, n_pending, reached[to_route[start]], start, end)
            start = end
    while n_pending:
        n_pending -= 1
        index = stack[n_pending, 0]
        start = stack[n_pending, 1]
        end = stack[n_pending, 2]
        node = structure.nodes[index]
        at_node = to_route[start:end]
        n_stopping = len(at_node)
        if node.n_children:
            _choose_branches(structure, node, matrix, rows, at_node, buffers)
            # The rows with no branch end at `ends[0]`, and those of branch b at `ends[b + 1]`.
            ends = buffers.cursors[: node.n_children + 1]
            if node.n_children == 2 and node.missing != NO_ANSWER:
                ends[0] = 0
                ends[1] = _partition_in_two(at_node, buffers.branches, buffers.spare)
                ends[2] = len(at_node)
            else:
                _partition_by_branch(at_node, buffers.branches, buffers.spare, ends)
            n_stopping = ends[0]
            for branch in range(node.n_children):
                child = node.first_child + branch
                n_pending = _push(stack, n_pending, child, start + ends[branch], start + ends[branch + 1])
        for row_index in at_node[:n_stopping]:
            reached[np.uint32(row_index)] = index


@inlined
def _push(stack: Codes, n_pending: int, node: int, start: int, end: int) -> int:
    """Push a node unless no row reached it, and return the new size of the stack."""
    if start == end:
        return n_pending
    stack[n_pending, 0] = node
    stack[n_pending, 1] = start
    stack[n_pending, 2] = end
    return n_pending + 1


@inlined
def _is_outside(branch: int, n_children: np.uint32) -> Any:
    """Test `branch < 0 or branch >= n_children` in one comparison: a negative number wraps to a huge one."""
    return np.uint32(branch) >= n_children


@inlined
def _choose_branches(
    structure: Structure,
    node: Any,
    matrix: FeatureMatrix,
    rows: Rows,
    at_node: Codes,
    buffers: _TraversalBuffers,
) -> None:
    """Write each row's branch to `buffers.branches`.

    The inner loop is a fast path for a known number, and for a category that an earlier row brought to this
    node. Other rows leave it for `choose_branch`, so that the loop can keep its variables in registers.
    """
    rule = structure.rules[node.first_rule]
    column = floats_at(matrix.addresses[rule.feature])
    offset = matrix.offsets[rule.feature]
    threshold = rule.threshold
    low_branch = rule.low_branch
    first_child = node.first_child
    n_children = np.uint32(node.n_children)
    n_rows = np.uint64(len(at_node))
    i = np.uint64(0)
    while True:
        while i < n_rows:
            value = column[np.uint32(rows[np.uint32(at_node[i])])]
            if np.isnan(value):
                break
            if offset < 0:
                branch = threshold_branch(value, threshold, low_branch)
            else:
                # A child that was cached at another node is not one of this node's children.
                branch = buffers.cached_children[np.uint32(offset + int(value))] - first_child
                if _is_outside(branch, n_children):
                    break
            buffers.branches[i] = branch
            i += np.uint64(1)
        if i == n_rows:
            return
        branch, deciding_rule = choose_branch(structure, node, matrix, rows[at_node[i]])
        if deciding_rule == 0 and not np.isnan(value):
            buffers.cached_children[offset + int(value)] = first_child + branch
        buffers.branches[i] = branch
        i += np.uint64(1)


@inlined
def _partition_in_two(at_node: Codes, branches: Codes, spare: Codes) -> int:
    """Put the rows that go left first, and return their number.

    Each row is written to both sides but only one cursor advances, so that there is no jump to mispredict.
    """
    left = right = np.uint64(0)
    for i in range(len(at_node)):
        at_node[left] = spare[right] = at_node[i]
        goes_right = branches[i]
        left += np.uint64(1 - goes_right)
        right += np.uint64(goes_right)
    right_rows = at_node[left:]
    for i in range(len(right_rows)):
        right_rows[i] = spare[i]
    return len(at_node) - len(right_rows)


@inlined
def _partition_by_branch(at_node: Codes, branches: Codes, spare: Codes, cursors: Codes) -> None:
    """Sort the rows by branch with a counting sort, NO_ANSWER first. Each cursor stops at its group's end."""
    for group in range(len(cursors)):
        cursors[group] = 0
    for i in range(len(at_node)):
        cursors[np.uint32(branches[i] + 1)] += 1
        spare[i] = at_node[i]
    start = 0
    for group in range(len(cursors)):
        n_rows = cursors[group]
        cursors[group] = start
        start += n_rows
    for i in range(len(at_node)):
        own_group = np.uint32(branches[i] + 1)
        at_node[np.uint32(cursors[own_group])] = spare[i]
        cursors[own_group] += 1
