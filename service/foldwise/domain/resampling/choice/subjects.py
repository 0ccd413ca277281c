"""Find the column that names a repeated subject, such as a patient with several visits.

No single sign is proof: a table may be sorted by a plain category, and an experiment has equal groups too.
So each sign earns points, and a column needs more of them the more it looks like a category, that is, the
fewer and the larger its groups are. `benchmarks/plan_choice.py` checks the outcome on public tables.
"""

from collections.abc import Collection
from itertools import islice
from typing import NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np

from foldwise.domain.core.arrays import Floats, Rows
from foldwise.domain.core.column_names import meaning_of
from foldwise.domain.core.errors import quoted
from foldwise.domain.core.row_keys import codes_of
from foldwise.domain.core.schema import Finding
from foldwise.domain.core.table import Column, Table
from foldwise.domain.resampling.choice.resemblance import Resemblance, resemblance
from foldwise.domain.resampling.choice.time_columns import is_clock
from foldwise.domain.resampling.fold import Counts

# These bound the work on a wide or a long table.
_MAX_CANDIDATES = 48
_MAX_COMPARED_COLUMNS = 64
_MAX_COMPARED_ROWS = 50_000
_PREVIEW_ROWS = 128

_MIN_GROUPS = 5
_MIN_NAMED_GROUPS = 3
_MIN_MEAN_ROWS = 1.75
_MAX_MISSING_SHARE = 0.3
_NAME_POINTS = {"subject": 3, "identifier": 2}
_FEW_GROUPS = 10
_MANY_GROUPS = 30
_LARGE_GROUP_ROWS = 15
_HUGE_GROUP_ROWS = 100
_CALENDAR_CYCLES = {5, 7, 12, 24, 31, 52, 53, 365, 366}


class Subject(NamedTuple):
    column: Column
    n_groups: int
    points: int = 0

    @classmethod
    def of(cls, column: Column) -> Self:
        return cls(column, len(np.unique(column.values)))


_subjects_of: WeakKeyDictionary[Table, list[Subject]] = WeakKeyDictionary()


def find_subject(table: Table, unavailable: Collection[str]) -> Subject | None:
    """Return the likeliest subject among the columns that the request does not use otherwise."""
    if table not in _subjects_of:
        _subjects_of[table] = _ranked_subjects(table)
    return next((found for found in _subjects_of[table] if found.column.name not in unavailable), None)


def grouped_by_subject(subject: Subject, effect: str) -> Finding:
    message = (
        f"{quoted(subject.column.name)} seems to name {subject.n_groups:,} repeated subjects, so {effect}. "
        'If the rows are independent, give "group_by": null.'
    )
    return Finding(code="grouped_by_subject", message=message)


def _ranked_subjects(table: Table) -> list[Subject]:
    columns = _likeliest_first(table)
    n_previewed = min(table.n_rows, _PREVIEW_ROWS)
    preview_rows = np.random.default_rng(0).choice(table.n_rows, n_previewed, replace=False).astype(np.int32)
    possible = (column for column in columns if _may_name_subjects(column, preview_rows))
    candidates = islice(possible, _MAX_CANDIDATES)
    judged = (_judge(column, columns[:_MAX_COMPARED_COLUMNS]) for column in candidates)
    subjects = sorted(filter(None, judged), key=lambda found: (-found.points, -found.n_groups))
    # The visits of a balanced study show the signs of its subjects, so a runner-up must also have the name.
    return subjects[:1] + [
        found
        for found in subjects[1:]
        if _name_points(found.column) and found.n_groups != subjects[0].n_groups
    ]


def _likeliest_first(table: Table) -> list[Column]:
    """Order the columns by name, then text before numbers, then from both edges of the table inwards."""
    last = len(table.columns) - 1

    def priority(position: int) -> tuple[int, bool, int]:
        column = table.columns[position]
        return -_name_points(column), column.type == "numeric", min(position, last - position)

    return [table.columns[position] for position in sorted(range(last + 1), key=priority)]


def _name_points(column: Column) -> int:
    return _NAME_POINTS.get(meaning_of(column.name) or "", 0)


def _may_name_subjects(column: Column, preview_rows: Rows) -> bool:
    """Reject most columns from their name and a few of their cells."""
    if column.type == "date" or meaning_of(column.name) in ("time", "quantity", "category"):
        return False
    if column.type == "categorical" and len(column.categories) < _MIN_NAMED_GROUPS:
        return False
    if column.n_missing > _MAX_MISSING_SHARE * len(column.values):
        return False
    preview = column.values.take(preview_rows)
    preview.sort()
    most = len(preview) * 3 // 5
    is_mostly_one_value = np.count_nonzero(preview[most:] == preview[: len(preview) - most])
    return not (is_mostly_one_value or np.count_nonzero(np.floor(preview) < preview))


def _judge(column: Column, columns: list[Column]) -> Subject | None:
    values = column.values[~column.missing] if column.n_missing else column.values
    sizes = _group_sizes(values)
    name_points = _name_points(column)
    if not _has_subject_sizes(sizes, name_points):
        return None
    is_numeric = column.type == "numeric"
    if name_points:
        if is_numeric and _is_small_count(sizes):
            return None
    elif (is_numeric and _is_quantity(values, sizes)) or _is_calendar_cycle(values, sizes):
        return None
    stand_together = _stand_together(values, sizes)
    if stand_together and not name_points and any(map(is_clock, columns)):
        # These are spells of one time series, such as the terms of presidents, and time order serves better.
        return None
    rows = _compared_rows(column)
    others = [other for other in columns if other is not column]
    found = resemblance(rows, codes_of(column.values[rows]), others, is_numeric)
    if len(sizes) < _FEW_GROUPS and not (name_points or found.is_crossed):
        return None
    points = name_points + stand_together + _are_equal(sizes) + _resemblance_points(found, sizes)
    return Subject(column, len(sizes), points) if points >= _points_needed(sizes, name_points) else None


def _group_sizes(values: Floats) -> Counts:
    """Count the rows of each distinct value, in ascending order of the values."""
    lowest = values.min()
    if values.max() - lowest > 4 * len(values):
        return np.unique(values, return_counts=True)[1]
    counts = np.bincount((values - lowest).astype(np.intp))
    return counts[counts > 0]


def _has_subject_sizes(sizes: Counts, name_points: int) -> bool:
    """Subjects are several, most of them have more than one row, and none has a large share of the rows."""
    n_rows = int(sizes.sum())
    if name_points:
        return len(sizes) >= _MIN_NAMED_GROUPS and len(sizes) <= 0.98 * n_rows and sizes.max() <= n_rows / 2
    if len(sizes) < _MIN_GROUPS or n_rows < _MIN_MEAN_ROWS * len(sizes) or np.mean(sizes == 1) > 0.6:
        return False
    return bool(sizes.max() <= max(0.1, 2 / len(sizes)) * n_rows)


def _is_quantity(values: Floats, sizes: Counts) -> bool:
    """Recognise signed numbers, years, settings such as 10, 15, 20, and measurements with thin tails."""
    lowest = values.min()
    highest = values.max()
    if lowest < 0 or (lowest >= 1800 and highest <= 2100) or _size_imbalance(sizes) > 3:
        return True
    sample = np.sort(values[:: max(len(values) // _MAX_COMPARED_ROWS, 1)])
    step = np.diff(sample).min(initial=np.inf, where=sample[1:] > sample[:-1])
    if step > 1 and highest - lowest == step * (len(sizes) - 1):
        return True
    # The middle half of evenly spread ids takes half of their range, and that of a measurement far less.
    is_peaked = sample[len(sample) * 3 // 4] - sample[len(sample) // 4] < 0.3 * (highest - lowest)
    return bool(is_peaked and np.mean(sizes == 1) > 0.4)


def _is_small_count(sizes: Counts) -> bool:
    """Recognise a count that has the name of a subject, such as "family" for the size of one."""
    return len(sizes) < _MANY_GROUPS and _size_imbalance(sizes) > 10


def _size_imbalance(sizes: Counts) -> float:
    """Cut the sorted values into fifths, and divide the largest mean group size by the smallest."""
    edges = np.unique(np.arange(6) * len(sizes) // 5)
    mean_sizes = np.add.reduceat(sizes, edges[:-1]) / np.diff(edges)
    return float(mean_sizes.max() / mean_sizes.min())


def _is_calendar_cycle(values: Floats, sizes: Counts) -> bool:
    """Recognise months, hours and the like, which recur in the same order from row to row."""
    if len(sizes) not in _CALENDAR_CYCLES:
        return False
    recurs = np.mean(values[len(sizes) :] == values[: -len(sizes)]) > 0.9
    counts_up = np.mean(np.diff(values) == 1) > 0.9
    return bool(recurs or counts_up)


def _stand_together(values: Floats, sizes: Counts) -> bool:
    n_runs = np.count_nonzero(values[1:] != values[:-1]) + 1
    return bool(n_runs <= 1.1 * len(sizes))


def _are_equal(sizes: Counts) -> bool:
    """Whether most groups are complete, or the sizes vary far less than a category's Poisson counts do."""
    return bool(np.mean(sizes == sizes.max()) >= 0.7 or sizes.var() <= 0.2 * (sizes.mean() - 1))


def _points_needed(sizes: Counts, name_points: int) -> int:
    n_groups = len(sizes)
    if name_points == _NAME_POINTS["subject"] and (n_groups >= _FEW_GROUPS or _are_equal(sizes)):
        return name_points
    needed = 2 + (n_groups < 15) + (n_groups < _FEW_GROUPS)
    are_large = sizes.mean() > _LARGE_GROUP_ROWS
    are_huge = sizes.mean() > _HUGE_GROUP_ROWS and not _are_equal(sizes)
    are_skewed = sizes.std() > sizes.mean()
    return needed + int(are_large) + int(are_huge) + int(are_skewed)


def _resemblance_points(found: Resemblance, sizes: Counts) -> int:
    # A useful category makes columns similar too, so several count for more only in small, even groups.
    are_small_and_even = sizes.mean() <= _LARGE_GROUP_ROWS and sizes.std() <= 0.75 * sizes.mean()
    most_similar = 2 if are_small_and_even and not found.n_constant else 1
    return min(found.n_constant, 2) + min(found.n_similar, most_similar) + 2 * found.is_crossed


def _compared_rows(column: Column) -> Rows:
    rows = np.flatnonzero(~column.missing).astype(np.int32)
    if len(rows) <= _MAX_COMPARED_ROWS:
        return rows
    return np.random.default_rng(0).choice(rows, _MAX_COMPARED_ROWS, replace=False, shuffle=False)
