"""Bin the columns that have few distinct values, so that a node can build histograms of them.

Each distinct value, "missing" included, is a bin of its own. Unlike the quantile bins of histogram boosting,
these lose nothing: a histogram finds the same split as a scan of the sorted column.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foldwise.domain.core.arrays import Codes, Flags, Rows
from foldwise.domain.trees.jit import kernel

# Bins are numbered consecutively through all the binned columns, in 16 bits.
_MAX_BINS = 2**16


class BinnedColumns(NamedTuple):
    features: Codes
    """The features that are binned, ascending."""
    first_bins: Codes
    """The first bin of each of those features, followed by the total number of bins."""
    starts: Codes
    """Where the rows of each bin start in its column's sort order."""
    bin_of_cell: NDArray[np.uint16]
    """The bin of each cell, in shape (rows, binned columns)."""


NO_BINNED_COLUMNS = BinnedColumns(
    np.zeros(0, np.int32), np.zeros(1, np.int32), np.zeros(0, np.int32), np.zeros((0, 0), np.uint16)
)


def bin_columns(order: Rows, is_new_value: Flags, n_values: Codes) -> BinnedColumns:
    """Bin the columns with at most sqrt(rows) distinct values, fewest first, while bin numbers last."""
    n_rows = order.shape[1]
    # With more values, most nodes would have about one row in each bin, and a histogram would save nothing.
    eligible = np.flatnonzero(n_values <= np.sqrt(n_rows))
    eligible = eligible[n_values[eligible].argsort(kind="stable")]
    features = np.sort(eligible[n_values[eligible].cumsum() <= _MAX_BINS]).astype(np.int32)
    first_bins = np.append(0, n_values[features].cumsum()).astype(np.int32)
    bins = BinnedColumns(
        features, first_bins, np.empty(first_bins[-1], np.int32), np.empty((n_rows, len(features)), np.uint16)
    )
    _assign_bins(order, is_new_value, bins)
    return bins


@kernel
def _assign_bins(order: Rows, is_new_value: Flags, bins: BinnedColumns) -> None:
    current_bin = -1
    for column_index, feature in enumerate(bins.features):
        rows = order[feature]
        starts_bin = is_new_value[feature]
        for i in range(len(rows)):
            if starts_bin[i]:
                current_bin += 1
                bins.starts[current_bin] = i
            bins.bin_of_cell[np.uint32(rows[i]), column_index] = current_bin
