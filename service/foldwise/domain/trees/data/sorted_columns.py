"""A node's view of one feature: a sorted column, like the attribute list of SPRINT (Shafer and others, 1996).

A sorted column has one 64-bit entry for each of the node's samples, in ascending order. The high half of an
entry is a key for the value: a category's code, or a number's rank or quantile. The low half is the sample's
position. Positions count from the node's first sample, so whatever a scan looks up lies close in memory.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from foldwise.domain.trees.jit import inlined

SortedColumn: TypeAlias = NDArray[np.int64]
SortedColumns: TypeAlias = NDArray[np.int64]

_POSITION_BITS = 32
_POSITION_MASK = (1 << _POSITION_BITS) - 1
MAX_POSITION = _POSITION_MASK
# This is the largest key, so the missing cells come last.
MISSING_KEY = 2**31 - 1


@inlined
def make_entry(key: int, position: int) -> int:
    return key << _POSITION_BITS | position


@inlined
def key_of(entry: int) -> int:
    return entry >> _POSITION_BITS


@inlined
def position_of(entry: int) -> int:
    return entry & _POSITION_MASK


@inlined
def with_position(entry: int, position: Any) -> Any:
    """Return an entry with the same key and another position."""
    return entry & ~_POSITION_MASK | position


@inlined
def keys_differ(first: int, second: int) -> bool:
    return first ^ second > _POSITION_MASK


@inlined
def is_constant(column: SortedColumn) -> bool:
    return not keys_differ(column[0], column[-1])


@inlined
def count_known(column: SortedColumn) -> int:
    """Count the entries whose value is not missing."""
    n_known = len(column)
    while n_known and key_of(column[n_known - 1]) == MISSING_KEY:
        n_known -= 1
    return n_known
