"""Build what the root node starts from: a sorted column or a histogram layout for each feature."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foldwise.domain.core.arrays import Codes, Flags, Rows
from foldwise.domain.trees.data.addresses import floats_at
from foldwise.domain.trees.data.bins import BinnedColumns
from foldwise.domain.trees.data.blocks import columns_per_block, for_each_block
from foldwise.domain.trees.data.sorted_columns import (
    MISSING_KEY,
    SortedColumn,
    SortedColumns,
    make_entry,
    position_of,
)
from foldwise.domain.trees.data.training import THRESHOLD, TrainingArrays
from foldwise.domain.trees.jit import inlined, kernel
from foldwise.domain.trees.prediction.routing import read_cell
from foldwise.domain.trees.structure import Records


class HistogramLayout(NamedTuple):
    """Where the table's bins lie in the histograms of one training set.

    The bins that occur in the training set are renumbered in the order of their keys, because imputation can
    move the missing cells into the middle of a column. The last three arrays are indexed by these sorted
    bins. A bucket's number is its sorted bin followed by `class_bits` bits that hold its class.
    """

    is_binned: Flags
    """Whether each feature has a histogram rather than a sorted column."""
    column_index: Codes
    """Each feature's index among the binned columns, or else among the sorted columns."""
    bin_of_cell: NDArray[np.uint16]
    """The table's bin of each cell, in shape (rows, binned columns)."""
    class_bits: int
    first_buckets: Codes
    """The bucket of class 0 for each of the table's bins."""
    bin_entries: SortedColumn
    """An entry with the key of each sorted bin."""
    bin_rows: Rows
    """A training row that has the value of each sorted bin."""
    bin_columns: Codes
    """The binned column to which each sorted bin belongs."""


@inlined
def first_bucket(sorted_bin: int, layout: HistogramLayout) -> int:
    return sorted_bin << layout.class_bits


@inlined
def bin_of_bucket(bucket: int, layout: HistogramLayout) -> np.uint32:
    return np.uint32(bucket >> layout.class_bits)


@inlined
def class_of_bucket(bucket: int, layout: HistogramLayout) -> np.uint32:
    return np.uint32(bucket & ((1 << layout.class_bits) - 1))


def build_root_columns(
    training: TrainingArrays, samples: Records, bins: BinnedColumns, n_classes: int, threads: int
) -> tuple[SortedColumns, HistogramLayout]:
    """Return the sorted columns of the features that are not in `bins`, and the layout of those that are.

    Each sorted column ends in one spare entry, which lets `_select_training_rows` write without branching.
    """
    n_features, n_rows = training.order.shape
    positions = np.full(n_rows, -1, np.int32)
    positions[samples["row"]] = np.arange(len(samples))
    columns = np.empty((n_features - len(bins.features), len(samples) + 1), np.int64)
    is_binned = np.zeros(n_features, np.bool_)
    is_binned[bins.features] = True
    n_bins = bins.first_bins[-1]
    layout = HistogramLayout(
        is_binned=is_binned,
        column_index=np.where(is_binned, is_binned.cumsum(), (~is_binned).cumsum()).astype(np.int32) - 1,
        bin_of_cell=bins.bin_of_cell,
        class_bits=max(n_classes - 1, 0).bit_length(),
        first_buckets=np.zeros(n_bins, np.int32),
        bin_entries=np.zeros(n_bins, np.int64),
        bin_rows=np.zeros(n_bins, np.int32),
        bin_columns=np.zeros(n_bins, np.int32),
    )

    def build_block(start: int, end: int) -> None:
        _build_columns(training, samples, positions, bins, columns, layout, start, end)

    for_each_block(build_block, n_features, columns_per_block(n_rows), threads)
    return columns, layout


@kernel
def _build_columns(
    training: TrainingArrays,
    samples: Records,
    positions: Codes,
    bins: BinnedColumns,
    columns: SortedColumns,
    layout: HistogramLayout,
    start: int,
    end: int,
) -> None:
    """Fill each column with row numbers in sorted order, and then turn those into entries in place."""
    matrix = training.matrix
    for feature in range(start, end):
        order = training.order[feature]
        is_binned = layout.is_binned[feature]
        index = layout.column_index[feature]
        has_missing = np.isnan(floats_at(matrix.addresses[feature])[order[-1]])
        # Reading a cell is a cache miss. A complete numeric column avoids that by taking its ranks as keys.
        is_numeric = training.feature_info[feature].split_kind == THRESHOLD
        ranks_are_keys = is_numeric and not has_missing and not training.quantile_edges.shape[1]
        if is_binned:
            column = layout.bin_entries[bins.first_bins[index] :]
            column = column[: _select_one_row_per_bin(order, positions, bins, index, column)]
        else:
            column = columns[index][:-1]
            is_new_value = training.is_new_value[feature]
            _select_training_rows(order, is_new_value, positions, ranks_are_keys, columns[index])
        if has_missing and not np.isnan(matrix.fills[feature]):
            _move_imputed_rows(training, feature, column)
        if is_binned or not ranks_are_keys:
            _rows_to_entries(training, feature, positions, column)
        if is_binned:
            _record_sorted_bins(column, samples, bins, index, layout)


@inlined
def _select_training_rows(
    order: Rows, is_new_value: Flags, positions: Codes, as_entries: bool, column: SortedColumn
) -> None:
    """Write every row, but advance only past the training rows, so that there is no branch to mispredict."""
    n_selected = 0
    rank = 0
    for i in range(len(order)):
        position = positions[order[i]]
        rank += is_new_value[i]
        column[n_selected] = make_entry(rank, position) if as_entries else order[i]
        n_selected += position >= 0


@inlined
def _select_one_row_per_bin(
    order: Rows, positions: Codes, bins: BinnedColumns, index: int, column: SortedColumn
) -> int:
    """Write one training row of each bin that has any, and return how many were written."""
    end_bin = bins.first_bins[index + 1]
    n_selected = 0
    for table_bin in range(bins.first_bins[index], end_bin):
        end = bins.starts[table_bin + 1] if table_bin + 1 < end_bin else len(order)
        for row in order[bins.starts[table_bin] : end]:
            if positions[row] >= 0:
                column[n_selected] = row
                n_selected += 1
                break
    return n_selected


@inlined
def _record_sorted_bins(
    column: SortedColumn, samples: Records, bins: BinnedColumns, index: int, layout: HistogramLayout
) -> None:
    first_bin = bins.first_bins[index]
    for i in range(len(column)):
        row = samples[position_of(column[i])].row
        layout.bin_rows[first_bin + i] = row
        layout.first_buckets[bins.bin_of_cell[row, index]] = first_bucket(first_bin + i, layout)
    for sorted_bin in range(first_bin, bins.first_bins[index + 1]):
        layout.bin_columns[sorted_bin] = index


@inlined
def _move_imputed_rows(training: TrainingArrays, feature: int, rows: SortedColumn) -> None:
    """Move the rows with missing cells from the end to where their fill value sorts."""
    matrix = training.matrix
    n_known = len(rows)
    while n_known and np.isnan(floats_at(matrix.addresses[feature])[rows[n_known - 1]]):
        n_known -= 1
    if n_known < len(rows):
        destination = n_known
        while destination and read_cell(matrix, feature, rows[destination - 1]) > matrix.fills[feature]:
            destination -= 1
        # Three reversals rotate a slice in place.
        _reverse(rows[destination:n_known])
        _reverse(rows[n_known:])
        _reverse(rows[destination:])


@inlined
def _reverse(rows: SortedColumn) -> None:
    for i in range(len(rows) // 2):
        rows[i], rows[-1 - i] = rows[-1 - i], rows[i]


@inlined
def _rows_to_entries(training: TrainingArrays, feature: int, positions: Codes, column: SortedColumn) -> None:
    edges = training.quantile_edges[feature]
    key = 0
    previous = np.nan
    for i in range(len(column)):
        row = column[i]
        cell = read_cell(training.matrix, feature, row)
        if np.isnan(cell):
            key = MISSING_KEY
        elif training.feature_info[feature].split_kind != THRESHOLD:
            key = int(cell)
        elif len(edges):
            while key < len(edges) and cell > edges[key]:
                key += 1
        else:
            key += cell != previous
        previous = cell
        column[i] = make_entry(key, positions[row])
