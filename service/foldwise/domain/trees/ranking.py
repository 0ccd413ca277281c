"""Sort each column once for as long as its table lives. Every fold and tree reads that order."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Lock
from typing import NamedTuple
from weakref import WeakKeyDictionary, ref

import numpy as np

from foldwise.domain.arrays import Floats, Rows
from foldwise.domain.table import Column

# Small enough for a block's temporary arrays to stay in the cache, large enough to be worth a thread.
BLOCK_CELLS = 1 << 17


class Ranking(NamedTuple):
    values: Floats
    """(columns, rows)."""
    order: Rows
    """(columns, rows): each column's rows by rising value, then by row, with the missing ones last."""


# One ranking for each first column, so that trying many sets of features does not hoard memory.
_latest: WeakKeyDictionary[Column, tuple[list[ref[Column]], Ranking]] = WeakKeyDictionary()
_lock = Lock()


def rank_columns(columns: Sequence[Column], threads: int) -> Ranking:
    references = [ref(column) for column in columns]
    with _lock:
        if columns[0] not in _latest or _latest[columns[0]][0] != references:
            _latest[columns[0]] = references, _rank(columns, threads)
        return _latest[columns[0]][1]


def for_each_block(work: Callable[[int, int], None], n_items: int, cells_each: int, threads: int) -> None:
    """Call `work(first, end)` on consecutive blocks of columns or rows."""
    step = max(1, BLOCK_CELLS // max(1, cells_each))
    firsts = range(0, n_items, step)
    ends = [min(first + step, n_items) for first in firsts]
    if threads == 1 or len(ends) <= 1:
        list(map(work, firsts, ends))
    else:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(work, firsts, ends))


def _rank(columns: Sequence[Column], threads: int) -> Ranking:
    shape = len(columns), len(columns[0].values)
    ranking = Ranking(np.empty(shape), np.empty(shape, np.int32))

    def rank_block(first: int, end: int) -> None:
        np.stack([column.values for column in columns[first:end]], out=ranking.values[first:end])
        _sort_rows(ranking.values[first:end], ranking.order[first:end])

    for_each_block(rank_block, *shape, threads)
    return ranking


def _sort_rows(values: Floats, order: Rows) -> None:
    """An argsort, several times faster: plain integers sort with SIMD, so the row rides in the value."""
    n_rows = values.shape[1]
    row_mask = (1 << n_rows.bit_length()) - 1
    words = np.fmin(values, np.inf).view(np.int64)
    # Negative floats order in reverse of their bits.
    np.subtract(np.iinfo(np.int64).min, words, out=words, where=words < 0)
    words &= ~row_mask
    words |= np.arange(n_rows)
    words.sort()
    np.bitwise_and(words, row_mask, out=order, casting="unsafe")
    # Values that differ only in the bits that the row took are still in row order.
    for column, rows in zip(values, order, strict=True):
        nearly_sorted = column.take(rows)
        if (nearly_sorted[1:] < nearly_sorted[:-1]).any():
            rows[:] = rows.take(nearly_sorted.argsort(kind="stable"))
