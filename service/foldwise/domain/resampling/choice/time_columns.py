"""Find the column of dates in whose order the rows stand."""

from collections.abc import Collection
from weakref import WeakKeyDictionary

import numpy as np

from foldwise.domain.core.column_names import meaning_of
from foldwise.domain.core.table import Column, Table

# A log is still in time order when a few of its rows arrived late.
_MIN_SHARE_IN_ORDER = 0.95
_MAX_MISSING_SHARE = 0.3
_MIN_DATES = 3
# Numbers are weaker evidence than dates: a survey of a few years, sorted by year, is no time series.
_MIN_NUMERIC_TIMES = 10
_MAX_ROWS_PER_NUMERIC_TIME = 12
# These are the ranges of years, and of times written as YYYYMM and YYYYMMDD.
_CALENDAR_RANGES = ((1_500, 2_200), (150_001, 220_012), (15_000_101, 22_001_231))

_share_in_order_of: WeakKeyDictionary[Column, float] = WeakKeyDictionary()


def find_time_order(table: Table, unavailable: Collection[str]) -> Column | None:
    """Return the column by which the rows stand oldest or newest first. Dates come before numbers."""
    times = [column for column in table.columns if column.name not in unavailable and _may_be_time(column)]
    for column in times:
        if column not in _share_in_order_of:
            _share_in_order_of[column] = _share_in_order(column)
    ordered = [column for column in times if _share_in_order_of[column] >= _MIN_SHARE_IN_ORDER]
    return max(ordered, key=lambda column: (column.type == "date", _share_in_order_of[column]), default=None)


def find_only_date(table: Table, unavailable: Collection[str]) -> Column | None:
    """Return the table's one column of dates, in whatever order its rows stand."""
    dates = [column for column in table.columns if column.type == "date" and column.name not in unavailable]
    return dates[0] if len(dates) == 1 and _is_mostly_filled(dates[0]) else None


def _may_be_time(column: Column) -> bool:
    is_named_time = column.type == "numeric" and meaning_of(column.name) == "time"
    return (column.type == "date" or is_named_time) and _is_mostly_filled(column)


def _is_mostly_filled(column: Column) -> bool:
    return column.n_missing <= _MAX_MISSING_SHARE * len(column.values)


def _share_in_order(column: Column) -> float:
    """Of the steps from one time to another, return the share that go in the commoner direction."""
    times = column.values[~column.missing]
    if column.type == "numeric":
        earliest, latest = times.min(), times.max()
        if not any(low <= earliest and latest <= high for low, high in _CALENDAR_RANGES):
            return 0
    later = np.count_nonzero(times[1:] > times[:-1])
    earlier = np.count_nonzero(times[1:] < times[:-1])
    needed = _MIN_DATES
    if column.type == "numeric":
        needed = max(_MIN_NUMERIC_TIMES, len(times) // _MAX_ROWS_PER_NUMERIC_TIME)
    n_runs = later + earlier + 1
    return max(later, earlier) / (later + earlier) if n_runs >= needed else 0
