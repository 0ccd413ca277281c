"""Build the histograms of a node's binned columns in one pass over its samples.

A histogram has a bucket for each bin and class. The samples in a bucket act as one heavier sample, so the
buckets that are not empty form a short sorted column, whose positions are bucket numbers. The same scans thus
serve histograms and sorted samples.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from foldwise.domain.core.arrays import Codes
from foldwise.domain.trees.data.root import HistogramLayout, bin_of_bucket, class_of_bucket
from foldwise.domain.trees.data.sorted_columns import SortedColumn, position_of, with_position
from foldwise.domain.trees.growing.buffers import (
    BITSET_BLOCK_BITS,
    BITSET_BLOCK_SHIFT,
    GrowingData,
    Histogram,
    ScratchBuffers,
)
from foldwise.domain.trees.jit import inlined
from foldwise.domain.trees.splitting.impurity import TARGET, NodeStats
from foldwise.domain.trees.structure import Records


@inlined
def build_histograms(
    node: int, samples: Records, stats: NodeStats, layout: HistogramLayout, scratch: ScratchBuffers
) -> NodeStats:
    """Fill `scratch.histogram` for the node, and return the node's statistics indexed by bucket."""
    histogram = scratch.histogram
    if len(layout.bin_entries):
        n_entries = histogram.column_starts[-1]
        if histogram.prepared_node[0] != node:
            # Only the buckets that the previous node used need clearing.
            for entry in histogram.entries[:n_entries]:
                bucket = np.uint32(position_of(entry))
                histogram.targets[bucket] = histogram.weights[bucket] = histogram.sizes[bucket] = 0.0
            _accumulate(samples, 1.0, stats, layout, histogram)
            _mark_occupied(samples, layout, histogram)
            n_entries = _list_occupied(layout, histogram)
        histogram.prepared_node[0] = -1
        _finish_columns(n_entries, stats, layout, scratch)
    return NodeStats(
        targets=histogram.targets,
        weights=histogram.weights,
        sizes=histogram.weights if stats.weights_are_counts else histogram.sizes,
        weights_are_counts=stats.weights_are_counts,
        unit_weights=False,
        n_classes=stats.n_classes,
        uses_entropy=stats.uses_entropy,
        tolerance=stats.tolerance,
        x_log_x_table=stats.x_log_x_table,
    )


@inlined
def subtract_siblings(
    child: int, samples: Records, branch: Any, stats: NodeStats, layout: HistogramLayout, histogram: Histogram
) -> None:
    """Turn a node's histograms into those of a child by subtracting the samples of the child's siblings.

    This is the histogram subtraction of LightGBM (Ke and others, 2017). It saves time if the child has most
    of the partitioned `samples`. It is used only for whole counts of classes, for which it is exact.
    """
    is_exact = stats.weights_are_counts and stats.n_classes > 0
    if len(layout.bin_entries) and is_exact and 2 * branch.n_samples > len(samples):
        for siblings in (samples[: branch.start], samples[branch.start + branch.n_samples :]):
            _accumulate(siblings, -1.0, stats, layout, histogram)
        histogram.prepared_node[0] = child


@inlined
def node_column(
    feature: int, pending: Any, data: GrowingData, histogram: Histogram
) -> tuple[SortedColumn, bool]:
    """Return the node's sorted column for a feature, and whether its positions are buckets."""
    index = data.layout.column_index[feature]
    if data.layout.is_binned[feature]:
        return histogram.entries[histogram.column_starts[index] : histogram.column_starts[index + 1]], True
    return data.columns[index][pending.start :][: pending.n_own], False


@inlined
def branches_from_buckets(
    feature: int, samples: Records, layout: HistogramLayout, histogram: Histogram, branch_of: Codes
) -> None:
    """Give each sample the branch of its bucket."""
    index = np.uint32(layout.column_index[feature])
    for i in range(len(samples)):
        table_bin = layout.bin_of_cell[np.uint32(samples[i].row), index]
        branch_of[i] = histogram.branch_of[_bucket(table_bin, _class_of(samples[i], layout), layout)]


@inlined
def _class_of(sample: Any, layout: HistogramLayout) -> int:
    return int(sample.y) if layout.class_bits else 0


@inlined
def _bucket(table_bin: int, sample_class: int, layout: HistogramLayout) -> Any:
    return np.uint32(layout.first_buckets[table_bin] + sample_class)


@inlined
def _accumulate(
    samples: Records, sign: float, stats: NodeStats, layout: HistogramLayout, histogram: Histogram
) -> None:
    """Add the samples to their buckets or, with a `sign` of -1, subtract whole counts of classes.

    The outer loop is over samples. Within one column, consecutive additions would often hit the same bucket,
    and each would have to wait for the one before.
    """
    for i in range(len(samples)):
        bins = layout.bin_of_cell[np.uint32(samples[i].row)]
        sample_class = _class_of(samples[i], layout)
        target = stats.targets[i]
        weight = sign * samples[i].weight
        size = stats.sizes[i]
        for index in range(len(bins)):
            bucket = _bucket(bins[index], sample_class, layout)
            histogram.weights[bucket] += weight
            if not stats.weights_are_counts:
                histogram.sizes[bucket] += size
            if not stats.n_classes:
                histogram.targets[bucket] += target


@inlined
def _set_bit(bitset: NDArray[np.int64], index: int) -> None:
    bitset[np.uint32(index >> BITSET_BLOCK_SHIFT)] |= 1 << (index & (BITSET_BLOCK_BITS - 1))


@inlined
def _set_first_bits(bitset: NDArray[np.int64], n_bits: int) -> None:
    n_full_blocks = n_bits // BITSET_BLOCK_BITS
    for block in range(n_full_blocks):
        bitset[block] = -1
    bitset[n_full_blocks] = (1 << (n_bits % BITSET_BLOCK_BITS)) - 1


@inlined
def _without_lowest_bit(bits: int) -> int:
    return bits & (bits - 1)


@inlined
def _mark_occupied(samples: Records, layout: HistogramLayout, histogram: Histogram) -> None:
    """Mark the buckets that a small node uses, so that it skips the rest. A large node marks them all."""
    n_buckets = len(histogram.weights)
    if len(samples) * layout.bin_of_cell.shape[1] >= 2 * n_buckets:
        _set_first_bits(histogram.occupied, n_buckets)
        return
    for sample in samples:
        bins = layout.bin_of_cell[np.uint32(sample.row)]
        sample_class = _class_of(sample, layout)
        for index in range(len(bins)):
            _set_bit(histogram.occupied, _bucket(bins[index], sample_class, layout))


@inlined
def _list_occupied(layout: HistogramLayout, histogram: Histogram) -> int:
    """Write an entry for each marked bucket in ascending order, clear the marks, and return the count."""
    n_entries = 0
    for block in range(len(histogram.occupied)):
        bits = histogram.occupied[block]
        histogram.occupied[block] = 0
        while bits:
            bucket: Any = np.uint32(block * BITSET_BLOCK_BITS + trailing_zeros(bits))
            bits = _without_lowest_bit(bits)
            bin_entry = layout.bin_entries[bin_of_bucket(bucket, layout)]
            histogram.entries[np.uint32(n_entries)] = with_position(bin_entry, bucket)
            n_entries += 1
    return n_entries


@inlined
def _finish_columns(
    n_entries: int, stats: NodeStats, layout: HistogramLayout, scratch: ScratchBuffers
) -> None:
    """Drop the entries of empty buckets, and set each bucket's target as `compute_node_stats` does."""
    histogram = scratch.histogram
    n_kept = 0
    for entry in histogram.entries[:n_entries]:
        bucket: Any = np.uint32(position_of(entry))
        weight = histogram.weights[bucket]
        if stats.n_classes:
            class_index = scratch.class_indices[class_of_bucket(bucket, layout)]
            histogram.targets[bucket] = (
                class_index if stats.n_classes > 2 else weight * (class_index - TARGET)
            )
        histogram.entries[np.uint32(n_kept)] = entry
        n_kept += weight > 0
        next_column = np.uint32(layout.bin_columns[bin_of_bucket(bucket, layout)] + 1)
        histogram.column_starts[next_column] = n_kept
