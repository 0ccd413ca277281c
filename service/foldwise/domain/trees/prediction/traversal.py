"""Send many rows down a tree: whole, or in shares where missing values divide them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from foldwise.domain.core.arrays import Codes, Floats, Rows
from foldwise.domain.trees.data.addresses import floats_at
from foldwise.domain.trees.data.blocks import for_each_block
from foldwise.domain.trees.jit import copy_record, kernel, kernel_step
from foldwise.domain.trees.prediction.routing import NO_ANSWER, Cells, choose_branch
from foldwise.domain.trees.structure import Records, Structure

MIN_BLOCK_ROWS, MAX_BLOCK_ROWS = 1 << 14, 1 << 16
ARRIVAL = np.dtype([("position", "i4"), ("node", "i4"), ("share", "f8")])


def reach(structure: Structure, cells: Cells, rows: Rows, reached: Codes, order: Codes) -> None:
    """Move each row on from its node in `reached` to its leaf, or to the node where it is divided.

    `order` lists the positions to move, and is left with those of each subtree together.
    """
    branches, spare = np.empty((2, len(order)), np.int32)
    space = _Space(
        branches,
        spare,
        np.empty(len(structure.nodes) + 1, np.int32),
        np.empty((len(order), 3), np.int32),
        np.zeros(len(cells.codes), np.int32),
    )
    _reach(structure, cells, rows, reached, order, space)


def reach_from_root(structure: Structure, cells: Cells, rows: Rows, threads: int = 1) -> Codes:
    reached, order = np.zeros(len(rows), np.int32), np.arange(len(rows), dtype=np.int32)

    def reach_block(first: int, end: int) -> None:
        reach(structure, cells, rows, reached, order[first:end])

    # The more rows go down together, the less each pays of a node's cost, until their cells leave the cache.
    block_rows = min(max(MIN_BLOCK_ROWS, -(-len(rows) // threads)), MAX_BLOCK_ROWS)
    for_each_block(reach_block, len(rows), block_rows, threads)
    return reached


def known_leaves(structure: Structure, by_leaf: Records, n_rows: int) -> Codes:
    """For each row of the table: its leaf if the tree grew on it, else the root."""
    leaves = np.zeros(n_rows, np.int32)
    _known_leaves(structure.nodes, by_leaf, np.zeros(len(structure.nodes) + 1, np.int32), leaves)
    return leaves


@kernel
def _known_leaves(nodes: Records, by_leaf: Records, waiting: Codes, leaves: Codes) -> None:
    n_waiting, done = 1, 0
    while n_waiting:
        n_waiting -= 1
        at = waiting[n_waiting]
        node, n_placed = nodes[at], 0
        for branch in range(node.n_children - 1, -1, -1):
            waiting[n_waiting] = node.first_child + branch
            n_waiting += 1
        while node.n_children == 0 and n_placed < node.n_samples:
            leaves[by_leaf[done].row] = at
            n_placed += by_leaf[done].repeats
            done += 1


class _Space(NamedTuple):
    branches: Codes
    spare: Codes
    cursors: Codes
    waiting: Codes
    """A stack of (node, first, end): the slice of the order that has come to a node."""
    last_child: Codes
    """Where each category went at the last node that asked."""


@kernel
def _reach(
    structure: Structure, cells: Cells, rows: Rows, reached: Codes, order: Codes, space: _Space
) -> None:
    """A node at a time, so that a rule is read once and rows do not wait on one another's cache misses."""
    n_waiting = first = 0
    for end in range(1, len(order) + 1):
        if end == len(order) or reached[order[end]] != reached[order[first]]:
            n_waiting = _push(space.waiting, n_waiting, reached[order[first]], first, end)
            first = end
    while n_waiting:
        n_waiting -= 1
        at, first, end = space.waiting[n_waiting, 0], space.waiting[n_waiting, 1], space.waiting[n_waiting, 2]
        node, here = structure.nodes[at], order[first:end]
        n_staying = len(here)
        if node.n_children:
            _choose_branches(structure, node, cells, rows, here, space)
            ends = space.cursors[: node.n_children + 1]
            if node.n_children == 2 and node.missing != NO_ANSWER:
                ends[0], ends[1], ends[2] = 0, _group_in_two(here, space.branches, space.spare), len(here)
            else:
                _group_by_branch(here, space.branches, space.spare, ends)
            n_staying = ends[0]
            for branch in range(node.n_children):
                low, high = first + ends[branch], first + ends[branch + 1]
                n_waiting = _push(space.waiting, n_waiting, node.first_child + branch, low, high)
        for position in here[:n_staying]:
            reached[np.uint32(position)] = at


@kernel_step
def _push(waiting: Codes, n_waiting: int, node: int, first: int, end: int) -> int:
    if first == end:
        return n_waiting
    waiting[n_waiting, 0], waiting[n_waiting, 1], waiting[n_waiting, 2] = node, first, end
    return n_waiting + 1


@kernel_step
def _choose_branches(
    structure: Structure, node: Any, cells: Cells, rows: Rows, here: Codes, space: _Space
) -> None:
    """With two short cuts: a known number, and a category that an earlier row brought to this node.

    Indices are unsigned because Numba checks the others for wrapping round.
    """
    rule = structure.rules[node.first_rule]
    column, offset = floats_at(cells.addresses[rule.feature]), cells.offsets[rule.feature]
    threshold, low_branch, first_child = rule.threshold, rule.low_branch, node.first_child
    n_children, n_rows, done = np.uint32(node.n_children), np.uint64(len(here)), np.uint64(0)
    while True:
        # The long way is outside this loop, which can thus keep all that it needs in registers.
        while done < n_rows:
            value = column[np.uint32(rows[np.uint32(here[done])])]
            if value != value:
                break
            if offset < 0:
                branch = int(value > threshold) ^ low_branch
            else:
                branch = space.last_child[np.uint32(offset + int(value))] - first_child
                if np.uint32(branch) >= n_children:
                    break
            space.branches[done] = branch
            done += np.uint64(1)
        if done == n_rows:
            return
        branch, deciding = choose_branch(structure, node, cells, rows[here[done]])
        if deciding == 0 and value == value:
            space.last_child[offset + int(value)] = first_child + branch
        space.branches[done] = branch
        done += np.uint64(1)


@kernel_step
def _group_in_two(here: Codes, branches: Codes, spare: Codes) -> int:
    """Returns how many go left."""
    left = right = np.uint64(0)
    for i in range(len(here)):
        here[left] = spare[right] = here[i]
        left, right = left + np.uint64(1 - branches[i]), right + np.uint64(branches[i])
    rest = here[left:]
    for i in range(len(rest)):
        rest[i] = spare[i]
    return len(here) - len(rest)


@kernel_step
def _group_by_branch(here: Codes, branches: Codes, spare: Codes, cursors: Codes) -> None:
    """A counting sort that leaves each cursor at its group's end. The rows with no branch come first."""
    for group in range(len(cursors)):
        cursors[group] = 0
    for i in range(len(here)):
        cursors[np.uint32(branches[i] + 1)] += 1
        spare[i] = here[i]
    start = 0
    for group in range(len(cursors)):
        cursors[group], start = start, start + cursors[group]
    for i in range(len(here)):
        own = np.uint32(branches[i] + 1)
        here[np.uint32(cursors[own])] = spare[i]
        cursors[own] += 1


def spread(structure: Structure, cells: Cells, rows: Rows) -> Iterator[Records]:
    """Every leaf that some share of each row comes to, in batches, since one row may come to them all."""
    pending = np.empty(len(structure.nodes), ARRIVAL)
    done = 0
    while done < len(rows):
        arrivals = np.empty(2 * len(pending) + (1 << 16), ARRIVAL)
        done, n_arrivals = _spread(structure, cells, rows, done, pending, arrivals)
        yield arrivals[:n_arrivals]


@kernel
def _spread(
    structure: Structure, cells: Cells, rows: Rows, position: int, pending: Records, arrivals: Records
) -> tuple[int, int]:
    nodes, n_arrivals = structure.nodes, 0
    while position < len(rows) and n_arrivals + len(nodes) <= len(arrivals):
        pending[0].position, pending[0].node, pending[0].share = position, 0, 1.0
        n_pending = 1
        while n_pending:
            last = pending[n_pending - 1]
            node = nodes[last.node]
            if node.n_children == 0:
                copy_record(arrivals[n_arrivals], last)
                n_arrivals += 1
                n_pending -= 1
                continue
            branch, _ = choose_branch(structure, node, cells, rows[position])
            if branch == NO_ANSWER:
                n_pending = _divide_last(nodes, pending, n_pending)
            else:
                last.node = node.first_child + branch
        position += 1
    return position, n_arrivals


@kernel_step
def _divide_last(nodes: Records, pending: Records, n_pending: int) -> int:
    n_pending -= 1
    last = pending[n_pending]
    position, node, share = last.position, nodes[last.node], last.share
    total = 0.0
    for branch in range(node.n_children):
        total += nodes[node.first_child + branch].weight
    for child in range(node.first_child + node.n_children - 1, node.first_child - 1, -1):
        if nodes[child].weight > 0:
            part = pending[n_pending]
            part.position, part.node, part.share = position, child, share * (nodes[child].weight / total)
            n_pending += 1
    return n_pending


def blend(structure: Structure, cells: Cells, rows: Rows) -> Floats:
    """The answers of rows that are divided: their leaves' answers, each by its share."""
    answers = np.zeros((len(rows), structure.values.shape[1]))
    for arrivals in spread(structure, cells, rows):
        _add_answers(structure.values, arrivals, answers)
    # Shares may add up to just over 1, which a probability may not. A lone value is a mean.
    return answers.clip(max=1.0) if answers.shape[1] > 1 else answers


@kernel
def _add_answers(values: Floats, arrivals: Records, answers: Floats) -> None:
    for arrival in arrivals:
        for k in range(values.shape[1]):
            answers[arrival.position, k] += arrival.share * values[arrival.node, k]
