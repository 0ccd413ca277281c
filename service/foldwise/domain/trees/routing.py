"""Send rows down a tree. Growing, pruning and predicting all decide a branch here."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from foldwise.domain.arrays import Codes, Floats, Rows
from foldwise.domain.trees.compiled import kernel, kernel_step
from foldwise.domain.trees.ranking import for_each_block
from foldwise.domain.trees.structure import Records, Structure

NO_ANSWER = -1
ARRIVAL = np.dtype([("position", "i4"), ("node", "i4"), ("share", "f8")])


class Cells(NamedTuple):
    """A table's values, and how to read them as one tree does."""

    values: Floats
    """(features, rows), with the table's own codes."""
    offsets: Codes
    """Where each categorical feature starts in `codes`; -1 for the others."""
    codes: Floats
    """The tree's code for each of the table's; the feature's fill for one that training did not see."""
    fills: Floats


@kernel_step
def read_cell(cells: Cells, feature: int, row: int) -> Any:
    value = cells.values[feature, row]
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


def reach(structure: Structure, cells: Cells, rows: Rows, threads: int = 1) -> Codes:
    """Each row's leaf, or the node where it is divided among the branches."""
    reached = np.empty(len(rows), np.int32)

    def reach_block(first: int, end: int) -> None:
        _reach(structure, cells, rows[first:end], reached[first:end])

    for_each_block(reach_block, len(rows), 4, threads)
    return reached


@kernel
def _reach(structure: Structure, cells: Cells, rows: Rows, reached: Codes) -> None:
    for position in range(len(rows)):
        at = 0
        while structure.nodes[at].n_children:
            branch, _ = choose_branch(structure, structure.nodes[at], cells, rows[position])
            if branch == NO_ANSWER:
                break
            at = structure.nodes[at].first_child + branch
        reached[position] = at


@kernel
def deciding_rules(structure: Structure, cells: Cells, row: int, path: Codes, rules: Codes) -> None:
    for step in range(len(path)):
        rules[step] = choose_branch(structure, structure.nodes[path[step]], cells, row)[1]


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


def answer(structure: Structure, cells: Cells, rows: Rows, threads: int) -> tuple[Floats, Codes]:
    """The nodes' answers followed by those of the divided rows, and which of them each row gets."""
    index = reach(structure, cells, rows, threads)
    divided = np.flatnonzero(structure.nodes["n_children"][index])
    if not len(divided):
        return structure.values, index
    index[divided] = len(structure.values) + np.arange(len(divided))
    return np.concatenate([structure.values, blend(structure, cells, rows[divided])]), index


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
