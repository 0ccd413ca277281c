"""Sort each column once for as long as its table lives. Every fold and tree reads that order."""

from collections.abc import Sequence
from threading import Lock
from typing import NamedTuple
from weakref import WeakKeyDictionary, ref

import numpy as np
from numpy.typing import NDArray

from foldwise.domain.core.arrays import Flags, Floats, Rows
from foldwise.domain.core.table import Column
from foldwise.domain.trees.data.addresses import Addresses, addresses_of
from foldwise.domain.trees.data.bins import Levels, find_levels
from foldwise.domain.trees.data.blocks import columns_in_a_block, for_each_block
from foldwise.domain.trees.jit import kernel, kernel_step

# Parts of a float's bits. Without the sign they order as integers do, and every NaN is past infinity.
_ALL_BUT_SIGN = (1 << 63) - 1
_INFINITY = 0x7FF << 52


class Ranking(NamedTuple):
    addresses: Addresses
    order: Rows
    """(columns, rows): each column's rows by rising value, with the missing ones last."""
    rises: Flags
    """Whether each of those values is above the one before."""
    levels: Levels


# One ranking for each first column, so that trying many sets of features does not hoard memory.
_latest: WeakKeyDictionary[Column, tuple[list[ref[Column]], Ranking]] = WeakKeyDictionary()
_lock = Lock()


def rank_columns(columns: Sequence[Column], threads: int) -> Ranking:
    references = [ref(column) for column in columns]
    with _lock:
        if columns[0] not in _latest or _latest[columns[0]][0] != references:
            _latest[columns[0]] = references, _rank(columns, threads)
        return _latest[columns[0]][1]


def _rank(columns: Sequence[Column], threads: int) -> Ranking:
    """Plain integers sort several times faster than an argsort, so each row rides in its value's low bits."""
    shape = len(columns), len(columns[0].values)
    order, rises = np.empty(shape, np.int32), np.empty(shape, np.bool_)
    n_values, row_mask = np.zeros(len(columns), np.int32), (1 << shape[1].bit_length()) - 1

    def rank_block(first: int, end: int) -> None:
        block = np.stack([column.values for column in columns[first:end]], dtype=np.float64)
        words = np.empty(block.shape, np.int64)
        _pack(block.view(np.int64), row_mask, words)
        words.sort()
        _unpack(words, row_mask, block, order[first:end], rises[first:end])
        n_values[first:end] = [np.count_nonzero(rising) for rising in rises[first:end]]

    for_each_block(rank_block, len(columns), columns_in_a_block(shape[1]), threads)
    values = {position: column.values for position, column in enumerate(columns)}
    return Ranking(addresses_of(values, len(columns)), order, rises, find_levels(order, rises, n_values))


@kernel
def _pack(bits: NDArray[np.int64], row_mask: int, words: NDArray[np.int64]) -> None:
    for column in range(len(bits)):
        for row in range(bits.shape[1]):
            size = min(bits[column, row] & _ALL_BUT_SIGN, _INFINITY)
            key = -size if bits[column, row] < 0 and size < _INFINITY else size
            words[column, row] = key & ~row_mask | row


@kernel
def _unpack(words: NDArray[np.int64], row_mask: int, values: Floats, order: Rows, rises: Flags) -> None:
    for column in range(len(words)):
        start, n_rows = 0, words.shape[1]
        for i in range(n_rows):
            order[column, i], rises[column, i] = words[column, i] & row_mask, True
            if i + 1 == n_rows or words[column, i] & ~row_mask != words[column, i + 1] & ~row_mask:
                if start < i:
                    _settle(values[column], order[column][start : i + 1], rises[column][start : i + 1])
                start = i + 1


@kernel_step
def _settle(values: Floats, rows: Rows, rises: Flags) -> None:
    """These rows' values are equal, or differ only in the bits that the row took."""
    differ = False
    for i in range(1, len(rows)):
        rises[i] = False
        differ |= values[rows[i]] != values[rows[0]]
    if differ and not np.isnan(values[rows[0]]):
        sort_by(values, rows)
        for i in range(1, len(rows)):
            rises[i] = values[rows[i]] > values[rows[i - 1]]


@kernel_step
def sort_by(values: Floats, order: Rows) -> None:
    """Shell's sort: it needs no memory, and is an insertion sort on the usual handful."""
    gap = len(order)
    while gap > 1:
        gap = 1 if gap < 12 else gap * 5 // 11 | 1
        for i in range(gap, len(order)):
            moving, place = order[i], i
            while place >= gap and values[order[place - gap]] > values[moving]:
                order[place] = order[place - gap]
                place -= gap
            order[place] = moving
