"""Send many rows down a tree: whole, or in shares where missing values divide them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from foldwise.domain.arrays import Codes, Floats, Rows
from foldwise.domain.trees.compiled import kernel, kernel_step
from foldwise.domain.trees.routing import NO_ANSWER, Cells, choose_branch
from foldwise.domain.trees.structure import Records, Structure

ARRIVAL = np.dtype([("position", "i4"), ("node", "i4"), ("share", "f8")])


def reach(structure: Structure, cells: Cells, rows: Rows, starts: Codes | None = None) -> Codes:
    """Each row's leaf, or the node where it is divided among the branches. `starts` is used up."""
    reached = np.zeros(len(rows), np.int32) if starts is None else starts
    behind, waiting = np.empty((2, len(rows) + 1), np.int32)
    queues = _Queues(np.zeros(len(structure.nodes), np.int32), behind, waiting)
    _reach(structure, cells, rows, reached, queues, np.zeros(len(cells.codes), np.int32))
    return reached


class _Queues(NamedTuple):
    """The rows at each node, as linked lists of tickets. A ticket is a position plus 1, so 0 ends a list."""

    first: Codes
    behind: Codes
    waiting: Codes
    """A stack of the nodes that have rows."""


@kernel
def _reach(
    structure: Structure, cells: Cells, rows: Rows, reached: Codes, queues: _Queues, last_child: Codes
) -> None:
    """A node at a time, so that the rule is read once and rows do not wait on one another's cache misses.

    Indices are unsigned because Numba checks the others for wrapping round.
    """
    n_waiting = 0
    for position in range(len(rows)):
        n_waiting = _enqueue(position + 1, reached[position], queues, n_waiting)
    while n_waiting:
        n_waiting -= 1
        at = queues.waiting[n_waiting]
        node, following = structure.nodes[at], queues.first[at]
        queues.first[at] = 0
        if node.n_children == 0:
            while following:
                reached[np.uint32(following - 1)], following = at, queues.behind[np.uint32(following)]
            continue
        rule, first_child, n_children = structure.rules[node.first_rule], node.first_child, node.n_children
        column, offset = cells.values[rule.feature], cells.offsets[rule.feature]
        while following:
            ticket, following = following, queues.behind[np.uint32(following)]
            row = rows[np.uint32(ticket - 1)]
            value, branch = column[np.uint32(row)], NO_ANSWER
            # Two short cuts: a known number, and a category that an earlier row brought to this node.
            if value == value and offset < 0:
                branch = int(value > rule.threshold) ^ rule.low_branch
            elif value == value:
                branch = last_child[np.uint32(offset + int(value))] - first_child
            if np.uint32(branch) >= n_children:
                branch, deciding = choose_branch(structure, node, cells, row)
                if deciding == 0 and value == value:
                    last_child[offset + int(value)] = first_child + branch
            if branch == NO_ANSWER:
                reached[ticket - 1] = at
            else:
                n_waiting = _enqueue(ticket, first_child + branch, queues, n_waiting)


@kernel_step
def _enqueue(ticket: int, node: int, queues: _Queues, n_waiting: int) -> int:
    ahead = queues.first[np.uint32(node)]
    queues.behind[np.uint32(ticket)], queues.first[np.uint32(node)] = ahead, ticket
    queues.waiting[np.uint32(n_waiting)] = node
    return n_waiting + int(ahead == 0)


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
                arrivals[n_arrivals] = last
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
    position, node, share = (
        pending[n_pending].position,
        nodes[pending[n_pending].node],
        pending[n_pending].share,
    )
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
    return answers.clip(max=1.0)


@kernel
def _add_answers(values: Floats, arrivals: Records, answers: Floats) -> None:
    for arrival in arrivals:
        for k in range(values.shape[1]):
            answers[arrival.position, k] += arrival.share * values[arrival.node, k]
