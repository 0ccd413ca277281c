"""Build a node's sorted column for one feature, in the form that the engine's split scans read."""

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros
from numpy.typing import NDArray

from foldwise.domain.core.arrays import Codes
from foldwise.domain.forest.buffers import MAX_BUCKETS, MAX_RADIX_BITS, Scratch
from foldwise.domain.trees.data.sorted_columns import SortedColumn, key_of, make_entry
from foldwise.domain.trees.jit import inlined
from foldwise.domain.trees.splitting.impurity import TARGET, NodeStats
from foldwise.domain.trees.structure import Records

# A histogram is faster than a sort up to this many buckets for each sample.
_MAX_BUCKETS_PER_SAMPLE = 2
# Consecutive additions to one bucket wait for each other. So a key with many samples gets several buckets,
# which the samples take in turn.
_BUCKETS_PER_FREQUENT_KEY = 4
_MIN_SAMPLES_PER_FREQUENT_KEY = 12
_MAX_RANK_SORT = 40
# A small node sorts by fewer bits at a time, since each value of a digit has a counter to clear and add up.
_SMALL_RADIX_BITS = 8


@inlined
def build_column(
    samples: Records, keys: Codes, feature: int, needs_sizes: bool, stats: NodeStats, scratch: Scratch
) -> int:
    """Write the sorted column to `scratch.column` and return its length, or 0 if the feature is constant."""
    n_samples = len(samples)
    entries = scratch.unsorted[:n_samples]
    # The extremes are kept as floats, since for integers the compiler would find them with jumps.
    minimum = np.inf
    maximum = 0.0
    for i in range(n_samples):
        key = int(np.int64(keys[samples[i].index, np.uint32(feature)]))
        entries[i] = make_entry(key, i)
        number = float(key)
        minimum = minimum if minimum < number else number
        maximum = maximum if maximum > number else number
    if minimum == maximum:
        return 0

    lowest = int(minimum)
    n_keys = int(maximum) - lowest + 1
    buckets_per_key = 1
    if stats.n_classes > 2:
        buckets_per_key = stats.n_classes
    elif n_samples >= _MIN_SAMPLES_PER_FREQUENT_KEY * n_keys:
        buckets_per_key = _BUCKETS_PER_FREQUENT_KEY
    if n_keys * buckets_per_key <= min(MAX_BUCKETS, _MAX_BUCKETS_PER_SAMPLE * n_samples):
        # The buckets' positions follow those of the samples.
        first_bucket = len(keys)
        _fill_buckets(entries, lowest, n_keys, buckets_per_key, first_bucket, needs_sizes, stats)
        return _list_buckets(lowest, n_keys, buckets_per_key, first_bucket, stats, scratch.column)
    if n_samples <= _MAX_RANK_SORT:
        _rank_sort(entries, scratch.column)
    else:
        _radix_sort(entries, lowest, n_keys, scratch.digit_counts, scratch.column[:n_samples])
    return n_samples


@inlined
def _fill_buckets(
    entries: SortedColumn,
    lowest: int,
    n_keys: int,
    buckets_per_key: int,
    first_bucket: int,
    needs_sizes: bool,
    stats: NodeStats,
) -> None:
    """Add the samples up in a histogram.

    Unless `needs_sizes`, every bucket keeps a size of 1, which is enough for a `min_samples_leaf` of 1.
    """
    is_multiclass = stats.n_classes > 2
    for i in range(n_keys * buckets_per_key):
        bucket = np.uint32(first_bucket + i)
        stats.weights[bucket] = stats.targets[bucket] = 0.0
        if needs_sizes:
            stats.sizes[bucket] = 0.0

    origin = first_bucket - lowest * buckets_per_key
    for i in range(len(entries)):
        target = stats.targets[i]
        within_key = int(target) - TARGET if is_multiclass else i & (buckets_per_key - 1)
        bucket = np.uint32(origin + key_of(entries[i]) * buckets_per_key + within_key)
        stats.weights[bucket] += stats.weights[i]
        stats.targets[bucket] = target if is_multiclass else stats.targets[bucket] + target
        if needs_sizes:
            stats.sizes[bucket] += 1.0


@inlined
def _list_buckets(
    lowest: int, n_keys: int, buckets_per_key: int, first_bucket: int, stats: NodeStats, column: SortedColumn
) -> int:
    """Write an entry for each bucket that is used, and return their number."""
    n_used = 0
    key = lowest
    within_key = 0
    for i in range(n_keys * buckets_per_key):
        # An empty bucket's entry is overwritten by the next one. The array has room for one past the end.
        column[np.uint32(n_used)] = make_entry(key, first_bucket + i)
        n_used += stats.weights[np.uint32(first_bucket + i)] > 0
        is_last_of_key = within_key + 1 == buckets_per_key
        key += is_last_of_key
        within_key = 0 if is_last_of_key else within_key + 1
    return n_used


@inlined
def _rank_sort(entries: SortedColumn, column: SortedColumn) -> None:
    """Place each entry by counting the smaller ones, which takes no jump that depends on the data."""
    for i in range(len(entries)):
        entry = entries[i]
        rank = 0
        for j in range(len(entries)):
            rank += entries[j] < entry
        column[np.uint32(rank)] = entry


@inlined
def _radix_sort(
    entries: SortedColumn, lowest: int, n_keys: int, counts: NDArray[np.uint32], column: SortedColumn
) -> None:
    """Sort by key, least significant digit first, in as few passes as the range of the keys allows."""
    n_bits = 64 - leading_zeros(n_keys - 1)
    max_digit_bits = MAX_RADIX_BITS if len(entries) >= 2**_SMALL_RADIX_BITS else _SMALL_RADIX_BITS
    n_passes = 1 + (n_bits > max_digit_bits) + (n_bits > 2 * max_digit_bits) + (n_bits > 3 * max_digit_bits)
    digit_bits = (n_bits + n_passes - 1) // n_passes
    n_digits = 1 << digit_bits
    for digit_index in range(n_passes):
        if digit_index:
            for i in range(len(entries)):
                entries[i] = column[i]
        shift = digit_index * digit_bits
        for digit in range(n_digits):
            counts[digit] = 0
        for i in range(len(entries)):
            counts[_digit(entries[i], lowest, shift, n_digits)] += 1
        start = 0
        for digit in range(n_digits):
            count = counts[digit]
            counts[digit] = start
            start += count
        for i in range(len(entries)):
            slot = _digit(entries[i], lowest, shift, n_digits)
            place = counts[slot]
            counts[slot] = place + 1
            column[place] = entries[i]


@inlined
def _digit(entry: int, lowest: int, shift: int, n_digits: int) -> np.uint32:
    return np.uint32(((key_of(entry) - lowest) >> shift) & (n_digits - 1))
