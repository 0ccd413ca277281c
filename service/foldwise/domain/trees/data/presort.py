"""Sort each column once for as long as its table is in memory. Every fold and every tree reuses that order.

Presorting is from SLIQ (Mehta, Agrawal and Rissanen, 1996).
"""

from collections.abc import Sequence
from threading import Lock
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary, ref

import numpy as np
from numpy.typing import NDArray

from foldwise.domain.core.arrays import Flags, Floats, Rows
from foldwise.domain.core.table import Column
from foldwise.domain.trees.data.addresses import Addresses, addresses_of
from foldwise.domain.trees.data.bins import BinnedColumns, bin_columns
from foldwise.domain.trees.data.blocks import columns_per_block, for_each_block
from foldwise.domain.trees.jit import inlined, kernel

# These are bit patterns of a float64.
_MAGNITUDE_MASK = (1 << 63) - 1
_INFINITY_BITS = 0x7FF << 52


class PresortedColumns(NamedTuple):
    addresses: Addresses
    order: Rows
    """Each column's rows by ascending value with the missing ones last, in shape (columns, rows)."""
    is_new_value: Flags
    """Whether the value at each place in `order` differs from the one before it."""
    bins: BinnedColumns


# The cache keeps one result for each first column, so that trying many sets of features does not fill memory.
_cache: WeakKeyDictionary[Column, tuple[list[ref[Column]], PresortedColumns]] = WeakKeyDictionary()
_lock = Lock()


def rank_columns(columns: Sequence[Column], threads: int) -> PresortedColumns:
    """Presort and bin the columns, or return the cached result of doing so."""
    references = [ref(column) for column in columns]
    with _lock:
        if columns[0] not in _cache or _cache[columns[0]][0] != references:
            _cache[columns[0]] = references, _presort(columns, threads)
        return _cache[columns[0]][1]


def _presort(columns: Sequence[Column], threads: int) -> PresortedColumns:
    """Sort integers that hold a value in their high bits and its row in their low bits.

    NumPy sorts plain integers several times faster than it computes an argsort.
    """
    n_rows = len(columns[0].values)
    order = np.empty((len(columns), n_rows), np.int32)
    is_new_value = np.empty(order.shape, np.bool_)
    n_values = np.zeros(len(columns), np.int32)
    row_mask = 2 ** n_rows.bit_length() - 1

    def sort_block(start: int, end: int) -> None:
        block = np.stack([column.values for column in columns[start:end]], dtype=np.float64)
        packed = np.empty(block.shape, np.int64)
        _pack(block.view(np.int64), row_mask, packed)
        packed.sort()
        _unpack(packed, row_mask, block, order[start:end], is_new_value[start:end])
        n_values[start:end] = [np.count_nonzero(flags) for flags in is_new_value[start:end]]

    for_each_block(sort_block, len(columns), columns_per_block(n_rows), threads)
    values = {feature: column.values for feature, column in enumerate(columns)}
    bins = bin_columns(order, is_new_value, n_values)
    return PresortedColumns(addresses_of(values, len(columns)), order, is_new_value, bins)


@inlined
def sortable_integer(float_bits: int) -> int:
    """Map a float's bits to an integer that sorts as the float does, with every NaN equal and last."""
    magnitude = min(float_bits & _MAGNITUDE_MASK, _INFINITY_BITS)
    return -magnitude if float_bits < 0 and magnitude < _INFINITY_BITS else magnitude


@inlined
def _value_bits(packed: int, row_mask: int) -> int:
    return packed & ~row_mask


@inlined
def _row_bits(packed: int, row_mask: int) -> int:
    return packed & row_mask


@kernel
def _pack(float_bits: NDArray[np.int64], row_mask: int, packed: NDArray[np.int64]) -> None:
    for column in range(len(float_bits)):
        for row in range(float_bits.shape[1]):
            packed[column, row] = _value_bits(sortable_integer(float_bits[column, row]), row_mask) | row


@kernel
def _unpack(
    packed: NDArray[np.int64], row_mask: int, values: Floats, order: Rows, is_new_value: Flags
) -> None:
    n_rows = packed.shape[1]
    for column in range(len(packed)):
        run_start = 0
        for i in range(n_rows):
            order[column, i] = _row_bits(packed[column, i], row_mask)
            is_new_value[column, i] = True
            end = i + 1
            value_bits = _value_bits(packed[column, i], row_mask)
            if end == n_rows or value_bits != _value_bits(packed[column, end], row_mask):
                if run_start < i:
                    _sort_run(
                        values[column], order[column][run_start:end], is_new_value[column][run_start:end]
                    )
                run_start = end


@inlined
def _sort_run(values: Floats, rows: Rows, is_new_value: Flags) -> None:
    """Finish sorting rows whose values are equal, or differ only in the bits that the row number replaced."""
    differ = False
    for i in range(1, len(rows)):
        is_new_value[i] = False
        differ |= values[rows[i]] != values[rows[0]]
    if differ and not np.isnan(values[rows[0]]):
        sort_indices(values, rows)
        for i in range(1, len(rows)):
            is_new_value[i] = values[rows[i]] > values[rows[i - 1]]


@inlined
def sort_indices(values: Floats, indices: Rows) -> None:
    """Sort indices by their values with Shellsort, which needs no memory and is fast on a few elements."""
    gap = len(indices)
    while gap > 1:
        gap = _next_gap(gap)
        for i in range(gap, len(indices)):
            moving = indices[i]
            j = i
            while j >= gap and values[indices[j - gap]] > values[moving]:
                indices[j] = indices[j - gap]
                j -= gap
            indices[j] = moving


@inlined
def _next_gap(gap: int) -> int:
    """Divide the gap by 2.2 and make it odd. A short list goes straight to an insertion sort."""
    return 1 if gap < 12 else (gap * 5 // 11) | 1


@inlined
def count_at_most(values: Any, order: Rows, limit: float) -> int:
    """Count the values of a presorted column that are at most `limit`, by binary search."""
    low = 0
    high = len(order)
    while low < high:
        middle = (low + high) // 2
        if values[order[middle]] <= limit:
            low = middle + 1
        else:
            high = middle
    return low
