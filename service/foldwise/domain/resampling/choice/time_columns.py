"""Find the column of dates in whose order the rows stand."""

from collections.abc import Collection
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from foldwise.domain.core.arrays import Floats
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


class _Order(NamedTuple):
    share: float
    """Of the steps from one time to another, the share that go in the commoner direction."""
    n_runs: int
    """The number of stretches of rows that have the same time."""


_order_of: WeakKeyDictionary[Column, _Order] = WeakKeyDictionary()


def find_time_order(table: Table, unavailable: Collection[str]) -> Column | None:
    """Return the column by which the rows stand oldest or newest first. Dates come before numbers."""
    times = [column for column in table.columns if column.name not in unavailable and _may_be_time(column)]
    # A year may have many rows where another column, such as the month or the day, divides it further.
    ordered = [column for column in times if _is_in_order(column, may_be_coarse=len(times) > 1)]
    return max(ordered, key=lambda column: (column.type == "date", _order(column).share), default=None)


def find_only_date(table: Table, unavailable: Collection[str]) -> Column | None:
    """Return the table's one column of dates, in whatever order its rows stand."""
    dates = [column for column in table.columns if column.type == "date" and column.name not in unavailable]
    return dates[0] if len(dates) == 1 and _is_mostly_filled(dates[0]) else None


def is_clock(column: Column) -> bool:
    """Whether nearly every row has a time of its own, and the rows never depart from that order."""
    if not _may_be_time(column):
        return False
    share, n_runs = _order(column)
    return share == 1 and n_runs >= 0.9 * len(column.values)


def _may_be_time(column: Column) -> bool:
    is_named_time = column.type == "numeric" and meaning_of(column.name) == "time"
    return (column.type == "date" or is_named_time) and _is_mostly_filled(column)


def _is_mostly_filled(column: Column) -> bool:
    return column.n_missing <= _MAX_MISSING_SHARE * len(column.values)


def _is_in_order(column: Column, may_be_coarse: bool) -> bool:
    share, n_runs = _order(column)
    if share < _MIN_SHARE_IN_ORDER:
        return False
    if column.type == "date":
        return n_runs >= _MIN_DATES
    is_fine = len(column.values) // _MAX_ROWS_PER_NUMERIC_TIME <= n_runs
    return n_runs >= _MIN_NUMERIC_TIMES and (is_fine or may_be_coarse)


def _order(column: Column) -> _Order:
    if column not in _order_of:
        times = column.values[~column.missing]
        later = int(np.count_nonzero(times[1:] > times[:-1]))
        earlier = int(np.count_nonzero(times[1:] < times[:-1]))
        is_time = column.type == "date" or _are_calendar_times(times)
        share = max(later, earlier) / max(later + earlier, 1) if is_time else 0
        _order_of[column] = _Order(share, later + earlier + 1)
    return _order_of[column]


def _are_calendar_times(numbers: Floats) -> bool:
    """Tell years and numbered periods from durations, by which a table may be sorted too."""
    is_calendar = any(low <= numbers.min() and numbers.max() <= high for low, high in _CALENDAR_RANGES)
    return is_calendar or bool(np.ptp(numbers) == len(numbers) - 1 and (np.abs(np.diff(numbers)) == 1).all())
