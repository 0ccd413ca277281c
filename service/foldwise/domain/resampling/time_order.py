"""Put rows in time order, and keep a training part strictly earlier than its test part."""

import numpy as np

from foldwise.domain.core.arrays import Rows
from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.row_keys import row_times
from foldwise.domain.core.table import Table


def in_time_order(table: Table, rows: Rows, order_by: str | None) -> Rows:
    """Sort rows oldest first. Rows with equal times keep the order of the table."""
    rows = np.sort(rows)
    if order_by is None:
        return rows
    return rows[np.argsort(row_times(table.column(order_by))[rows], kind="stable")]


def training_ends(table: Table, ordered: Rows, order_by: str | None, gap: int, test_starts: Rows) -> Rows:
    """Find where each training part ends: before the gap, and before its first test row's time."""
    ends = test_starts - gap
    if order_by is None:
        return ends
    times = row_times(table.column(order_by))[ordered]
    earlier = times.searchsorted(times[test_starts]).astype(np.int32)
    if not earlier.all():
        raise InvalidInput(
            f"A test part starts at the first value of {quoted(order_by)}, so no earlier row is left to "
            "train on: use fewer folds or a smaller test part."
        )
    return np.minimum(ends, earlier)
