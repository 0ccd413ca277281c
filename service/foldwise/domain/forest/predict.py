"""Route rows to their leaves, and add up the leaves' values.

One row's path is a chain of reads that each wait for the one before. So many pairs of a tree and a row go
down together, one level at a time, and the processor overlaps their reads. That serves one row in many trees
as well as many rows in one tree.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from foldwise.domain.core.arrays import Codes, Floats, Rows
from foldwise.domain.forest.structure import MISSING_CELL, Forest, goes_right, number_cell
from foldwise.domain.trees.data.blocks import for_each_block
from foldwise.domain.trees.jit import copy_record, inlined, kernel
from foldwise.domain.trees.prediction.routing import FeatureMatrix, read_cell
from foldwise.domain.trees.structure import Records

Cells: TypeAlias = NDArray[np.int64]

_PAIR = np.dtype([("node", "i4"), ("row", "u2"), ("index", "u2")])
_PAIRS_AT_ONCE = 256
# Each tree is read from memory once for a block of rows, so blocks are large.
_CELLS_PER_BLOCK = 2**19
# With fewer pairs of a tree and a row, starting a thread takes longer than the work.
_MIN_PAIRS_PER_THREAD = 20_000


def predict_forest(forest: Forest, matrix: FeatureMatrix, rows: Rows, n_classes: int, threads: int) -> Floats:
    """Return the mean of the trees' predictions, in shape (rows, classes) or (rows, 1)."""
    totals = np.zeros((len(rows), forest.values.shape[1]))

    def add_block(start: int, end: int) -> None:
        cells = read_cells(matrix, rows[start:end])
        add_leaf_values(forest.splits, forest.roots.reshape(-1, 1), forest.values, cells, totals[start:end])

    threads = max(1, min(threads, len(rows) * len(forest.roots) // _MIN_PAIRS_PER_THREAD))
    blocks_per_thread = 1 + len(rows) * len(matrix.fills) // (threads * _CELLS_PER_BLOCK)
    for_each_block(add_block, len(rows), 1 + len(rows) // (threads * blocks_per_thread), threads)
    predictions = np.empty((len(rows), max(n_classes, 1)))
    write_means(totals, len(forest.roots), predictions)
    return predictions


def write_means(totals: Floats, n_trees: int, predictions: Floats) -> None:
    """Divide the totals by the number of trees. Of two classes, the first gets what the second leaves."""
    n_outputs = totals.shape[1]
    np.divide(totals, n_trees, out=predictions[:, -n_outputs:])
    if predictions.shape[1] > n_outputs:
        np.subtract(1.0, predictions[:, 1], out=predictions[:, 0])


def read_cells(matrix: FeatureMatrix, rows: Rows) -> Cells:
    """Return the rows in the form that splits test, in shape (rows, features)."""
    cells = np.empty((len(rows), len(matrix.fills)), np.int64)
    _read_cells(matrix, rows, cells)
    return cells


def add_leaf_values(splits: Records, starts: Codes, values: Floats, cells: Cells, totals: Floats) -> None:
    """Add the values of each row's leaves to its totals, always in the order of the trees.

    `starts` has a row for each tree, with the node at which each row starts, or one node for them all.
    """
    pairs = np.empty(_PAIRS_AT_ONCE, _PAIR)
    _add_leaf_values(splits, starts, values, cells, totals, pairs, np.empty(_PAIRS_AT_ONCE, np.int32))


@kernel
def _read_cells(matrix: FeatureMatrix, rows: Rows, cells: Cells) -> None:
    for i in range(len(rows)):
        for feature in range(cells.shape[1]):
            # A feature that no split tests has no column.
            value = read_cell(matrix, feature, rows[i]) if matrix.addresses[feature] else np.nan
            if np.isnan(value):
                cells[i, feature] = MISSING_CELL
            else:
                cells[i, feature] = int(value) if matrix.offsets[feature] >= 0 else number_cell(value)


@kernel
def _add_leaf_values(
    splits: Records,
    starts: Codes,
    values: Floats,
    cells: Cells,
    totals: Floats,
    pairs: Records,
    leaves: Codes,
) -> None:
    rows_at_once = max(1, min(len(cells), len(pairs)))
    trees_at_once = len(pairs) // rows_at_once
    start_step = starts.shape[1] > 1
    for first_tree in range(0, len(starts), trees_at_once):
        tree_starts = starts[first_tree : first_tree + trees_at_once]
        for first_row in range(0, len(cells), rows_at_once):
            n_rows = min(rows_at_once, len(cells) - first_row)
            for tree in range(len(tree_starts)):
                for row in range(n_rows):
                    pair = pairs[np.uint32(tree * n_rows + row)]
                    pair.node = tree_starts[tree, np.uint32((first_row + row) * start_step)]
                    pair.row = row
                    pair.index = tree * n_rows + row
            _descend(splits, cells[first_row:], pairs[: len(tree_starts) * n_rows], leaves)
            for tree in range(len(tree_starts)):
                _add_rows(values, leaves[tree * n_rows :][:n_rows], totals[first_row:])


@inlined
def _descend(splits: Records, cells: Cells, pairs: Records, leaves: Codes) -> None:
    """Take every pair to its leaf, and write the leaf's row of the values at the pair's index."""
    n_active = len(pairs)
    while n_active:
        n_kept = 0
        for i in range(n_active):
            node = pairs[i].node
            leaves[pairs[i].index] = ~node
            copy_record(pairs[np.uint32(n_kept)], pairs[i])
            n_kept += node >= 0
        n_active = n_kept
        for i in range(n_active):
            pair = pairs[i]
            split = splits[np.uint32(pair.node)]
            is_right = goes_right(split.tests, split.operand, cells[pair.row, split.feature])
            pair.node = split.children[np.uint32(is_right)]


@inlined
def _add_rows(values: Floats, leaves: Codes, totals: Floats) -> None:
    if values.shape[1] == 1:
        for row in range(len(leaves)):
            totals[row, 0] += values[np.uint32(leaves[row]), 0]
        return
    for row in range(len(leaves)):
        leaf = np.uint32(leaves[row])
        for k in range(values.shape[1]):
            totals[row, k] += values[leaf, k]
