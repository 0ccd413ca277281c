"""Each column of a node is a run of words in rising order: a key for the value, then the sample's position.

Positions count from the node's first sample, so whatever a scan looks up lies close together in memory.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from foldwise.domain.arrays import Codes
from foldwise.domain.trees.addresses import floats_at
from foldwise.domain.trees.blocks import columns_in_a_block, for_each_block
from foldwise.domain.trees.compiled import kernel, kernel_step
from foldwise.domain.trees.routing import read_cell
from foldwise.domain.trees.structure import Records
from foldwise.domain.trees.training import THRESHOLD, Source

Words: TypeAlias = NDArray[np.int64]

KEY_SHIFT = 32
POSITION = (1 << KEY_SHIFT) - 1
# A key is a category's code, a number's rank or its quantile. The missing cells come last.
MISSING_KEY = (1 << 31) - 1


@kernel_step
def count_known(column: Words) -> int:
    n_known = len(column)
    while n_known and column[n_known - 1] >> KEY_SHIFT == MISSING_KEY:
        n_known -= 1
    return n_known


def lay_out(source: Source, samples: Records, threads: int) -> Words:
    """The root's words, (features, samples + 1): the spare one lets the filter write without a branch."""
    n_features, n_rows = source.order.shape
    positions = np.full(n_rows, -1, np.int32)
    positions[samples["row"]] = np.arange(len(samples))
    words = np.empty((n_features, len(samples) + 1), np.int64)

    def lay_out_block(first: int, end: int) -> None:
        _lay_out(source, positions, words, first, end)

    for_each_block(lay_out_block, n_features, columns_in_a_block(n_rows), threads)
    return words


@kernel
def _lay_out(source: Source, positions: Codes, words: Words, first: int, end: int) -> None:
    cells = source.cells
    for feature in range(first, end):
        order, rises, column = source.order[feature], source.rises[feature], words[feature]
        has_missing = np.isnan(floats_at(cells.addresses[feature])[order[-1]])
        # Reading the cells is a cache miss a row, which a plain numeric column can do without.
        ranks_do = source.columns[feature].kind == THRESHOLD and not has_missing and not source.edges.shape[1]
        n = rank = 0
        for i in range(len(order)):
            position = positions[order[i]]
            rank += rises[i]
            column[n] = rank << KEY_SHIFT | position if ranks_do else order[i]
            n += position >= 0
        if has_missing and not np.isnan(cells.fills[feature]):
            _move_filled_rows(source, feature, column[:n])
        if not ranks_do:
            _rows_to_words(source, feature, positions, column[:n])


@kernel_step
def _move_filled_rows(source: Source, feature: int, rows: Words) -> None:
    """Rotate the rows with missing cells from the end to where their fill belongs."""
    cells, n_known = source.cells, len(rows)
    while n_known and np.isnan(floats_at(cells.addresses[feature])[rows[n_known - 1]]):
        n_known -= 1
    if n_known < len(rows):
        place = n_known
        while place and read_cell(cells, feature, rows[place - 1]) > cells.fills[feature]:
            place -= 1
        _reverse(rows[place:n_known])
        _reverse(rows[n_known:])
        _reverse(rows[place:])


@kernel_step
def _reverse(rows: Words) -> None:
    for i in range(len(rows) // 2):
        rows[i], rows[-1 - i] = rows[-1 - i], rows[i]


@kernel_step
def _rows_to_words(source: Source, feature: int, positions: Codes, column: Words) -> None:
    edges, key, previous = source.edges[feature], 0, np.nan
    for i in range(len(column)):
        row = column[i]
        cell = read_cell(source.cells, feature, row)
        if cell != cell:
            key = MISSING_KEY
        elif source.columns[feature].kind != THRESHOLD:
            key = int(cell)
        elif len(edges):
            while key < len(edges) and cell > edges[key]:
                key += 1
        else:
            key += cell != previous
        previous = cell
        column[i] = key << KEY_SHIFT | positions[row]
