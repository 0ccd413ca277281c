"""Each column of a node is a run of words in rising order: a key for the value, then the sample's position.

Positions count from the node's first sample, so whatever a scan looks up lies close together in memory.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from foldwise.domain.core.arrays import Codes, Flags, Rows
from foldwise.domain.trees.data.addresses import floats_at
from foldwise.domain.trees.data.bins import Levels
from foldwise.domain.trees.data.blocks import columns_in_a_block, for_each_block
from foldwise.domain.trees.data.training import THRESHOLD, Source
from foldwise.domain.trees.jit import kernel, kernel_step
from foldwise.domain.trees.prediction.routing import read_cell
from foldwise.domain.trees.structure import Records

Words: TypeAlias = NDArray[np.int64]

KEY_SHIFT = 32
POSITION = (1 << KEY_SHIFT) - 1
# A key is a category's code, a number's rank or its quantile. The missing cells come last.
MISSING_KEY = (1 << 31) - 1


class Slots(NamedTuple):
    """The levels of the counted columns, each column's in the order of their keys in this training part."""

    counted: Flags
    places: Codes
    """Each feature's place among the counted columns, or else among those that have words."""
    levels: NDArray[np.uint16]
    """(rows, counted columns)."""
    class_bits: int
    """An entry is numbered by its slot, followed by this many bits of class."""
    of_levels: Codes
    """The first entry of each level's slot."""
    keys: Words
    """Of each slot, as in a word."""
    rows: Rows
    """One that has the slot's value."""
    owners: Codes
    """The place of each slot's column."""


@kernel_step
def count_known(column: Words) -> int:
    n_known = len(column)
    while n_known and column[n_known - 1] >> KEY_SHIFT == MISSING_KEY:
        n_known -= 1
    return n_known


def lay_out(
    source: Source, samples: Records, levels: Levels, n_classes: int, threads: int
) -> tuple[Words, Slots]:
    """The root's words, (columns, samples + 1): the spare one lets the filter write without a branch.

    The columns of `levels` get slots instead.
    """
    n_features, n_rows = source.order.shape
    positions = np.full(n_rows, -1, np.int32)
    positions[samples["row"]] = np.arange(len(samples))
    words = np.empty((n_features - len(levels.features), len(samples) + 1), np.int64)
    counted = np.zeros(n_features, np.bool_)
    counted[levels.features] = True
    places = np.where(counted, counted.cumsum(), (~counted).cumsum()).astype(np.int32) - 1
    of_levels, rows, owners = np.zeros((3, levels.firsts[-1]), np.int32)
    class_bits, keys = max(n_classes - 1, 0).bit_length(), np.zeros(len(rows), np.int64)
    slots = Slots(counted, places, levels.of_cells, class_bits, of_levels, keys, rows, owners)

    def lay_out_block(first: int, end: int) -> None:
        _lay_out(source, samples, positions, levels, words, slots, first, end)

    for_each_block(lay_out_block, n_features, columns_in_a_block(n_rows), threads)
    return words, slots


@kernel
def _lay_out(
    source: Source,
    samples: Records,
    positions: Codes,
    levels: Levels,
    words: Words,
    slots: Slots,
    first: int,
    end: int,
) -> None:
    cells = source.cells
    for feature in range(first, end):
        order, counted, place = source.order[feature], slots.counted[feature], slots.places[feature]
        has_missing = np.isnan(floats_at(cells.addresses[feature])[order[-1]])
        # Reading the cells is a cache miss a row, which a plain numeric column can do without.
        ranks_do = source.columns[feature].kind == THRESHOLD and not has_missing and not source.edges.shape[1]
        if counted:
            column = slots.keys[levels.firsts[place] :]
            column = column[: _one_row_a_level(order, positions, levels, place, column)]
        else:
            column = words[place][:-1]
            _training_rows(order, source.rises[feature], positions, ranks_do, words[place])
        if has_missing and not np.isnan(cells.fills[feature]):
            _move_filled_rows(source, feature, column)
        if counted or not ranks_do:
            _rows_to_words(source, feature, positions, column)
        if counted:
            _fill_slots(column, samples, levels, place, slots)


@kernel_step
def _training_rows(order: Rows, rises: Flags, positions: Codes, as_words: bool, column: Words) -> None:
    n = rank = 0
    for i in range(len(order)):
        position = positions[order[i]]
        rank += rises[i]
        column[n] = rank << KEY_SHIFT | position if as_words else order[i]
        n += position >= 0


@kernel_step
def _one_row_a_level(order: Rows, positions: Codes, levels: Levels, place: int, column: Words) -> int:
    """Returns how many of the levels the training part has."""
    first, end = levels.firsts[place], levels.firsts[place + 1]
    n = 0
    for level in range(first, end):
        for row in order[levels.starts[level] : levels.starts[level + 1] if level + 1 < end else len(order)]:
            if positions[row] >= 0:
                column[n] = row
                n += 1
                break
    return n


@kernel_step
def _fill_slots(column: Words, samples: Records, levels: Levels, place: int, slots: Slots) -> None:
    first = levels.firsts[place]
    for i in range(len(column)):
        row = slots.rows[first + i] = samples[column[i] & POSITION].row
        slots.of_levels[levels.of_cells[row, place]] = (first + i) << slots.class_bits
    for slot in range(first, levels.firsts[place + 1]):
        slots.owners[slot] = place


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
