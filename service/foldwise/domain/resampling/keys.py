"""What a plan reads from the table: groups, strata and order. Each array has one entry for each of `rows`."""

import numpy as np

from foldwise.domain.core.arrays import Codes, Floats, Rows
from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.schema import TaskType
from foldwise.domain.core.table import Column, Table

MAX_QUANTILE_STRATA = 10
ALWAYS_TRAINED_ON = -1


def complete_values(table: Table, rows: Rows, name: str, field: str) -> Floats:
    column = table.column(name)
    if column.n_missing and len(empty := rows[column.missing[rows]]):
        raise InvalidInput(
            f"{field} needs a value in every row, but {quoted(name)} is missing in {len(empty):,}, "
            f"first in row {empty.min()}."
        )
    return column.values[rows]


def codes_of(values: Floats) -> Codes:
    """Positions among the sorted distinct values."""
    return np.unique(values, return_inverse=True)[1].astype(np.int32)


def groups_of(table: Table, rows: Rows, group_by: str | None) -> Codes:
    """Without `group_by`, each row is its own group."""
    if group_by is None:
        return np.arange(len(rows), dtype=np.int32)
    return codes_of(complete_values(table, rows, group_by, "group_by"))


def strata_of(target: Column, rows: Rows, task: TaskType | None, most_quantiles: int) -> Codes:
    values = target.values[rows]
    if task == "regression":
        n_strata = min(max(most_quantiles, 1), MAX_QUANTILE_STRATA)
        edges = np.quantile(values, np.arange(1, n_strata) / n_strata, method="lower")
        values = np.searchsorted(edges, values).astype(np.float64)
    return codes_of(values)


def in_time_order(table: Table, rows: Rows, order_by: str | None) -> Rows:
    """Equal times keep the order of the table."""
    rows = np.sort(rows)
    if order_by is None:
        return rows
    return rows[np.argsort(complete_values(table, rows, order_by, "order_by"), kind="stable")]


def training_ends(table: Table, ordered: Rows, order_by: str | None, gap: int, test_starts: Rows) -> Rows:
    """Training stops before the gap, and before any row of the moment at which its test part starts."""
    ends = test_starts - gap
    if order_by is None:
        return ends
    times = table.column(order_by).values[ordered]
    earlier = times.searchsorted(times[test_starts]).astype(np.int32)
    if not earlier.all():
        raise InvalidInput(
            f"A test part starts at the first value of {quoted(order_by)}, so no earlier row is left to "
            "train on: use fewer folds or a smaller test part."
        )
    return np.minimum(ends, earlier)


def predefined_folds(table: Table, rows: Rows, fold_column: str) -> tuple[Codes, int]:
    """The fold that tests each row, and the number of folds, which also marks a row that none tests."""
    values = complete_values(table, rows, fold_column, "fold_column")
    marks = np.unique(values)
    label = table.column(fold_column).label
    is_fold = np.array([str(label(mark)) != str(ALWAYS_TRAINED_ON) for mark in marks])
    k = int(is_fold.sum())
    return np.where(is_fold, np.cumsum(is_fold) - 1, k).astype(np.int32)[np.searchsorted(marks, values)], k
