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
from foldwise.domain.core.row_keys import codes_of
from foldwise.domain.core.table import Column, Table
from foldwise.domain.resampling.choice.resemblance import Resemblance, resemblance
from foldwise.domain.resampling.fold import Counts

# These bound the work on a wide or a long table.
_MAX_CANDIDATES = 48
_MAX_COMPARED_COLUMNS = 64
_MAX_COMPARED_ROWS = 50_000
_PREVIEW_ROWS = 128

_MIN_GROUPS = 5
_MIN_NAMED_GROUPS = 3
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


def _ranked_subjects(table: Table) -> list[Subject]:
    columns = _likeliest_first(table)
    candidates = islice(filter(_may_name_subjects, columns), _MAX_CANDIDATES)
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


def _may_name_subjects(column: Column) -> bool:
    """Reject most columns from their name and a few of their cells."""
    if column.type == "date" or meaning_of(column.name) in ("time", "quantity", "category"):
        return False
    if column.type == "categorical":
        return len(column.categories) >= (_MIN_NAMED_GROUPS if _name_points(column) else _MIN_GROUPS)
    preview = column.values[:: max(len(column.values) // _PREVIEW_ROWS, 1)]
    return not (np.floor(preview) < preview).any()


def _judge(column: Column, columns: list[Column]) -> Subject | None:
    if column.n_missing > _MAX_MISSING_SHARE * len(column.values):
        return None
    values = column.values[~column.missing] if column.n_missing else column.values
    sizes = _group_sizes(values)
    name_points = _name_points(column)
    if not _has_subject_sizes(sizes, name_points):
        return None
    is_numeric = column.type == "numeric"
    is_surely_named = name_points > 0 and len(sizes) >= _MANY_GROUPS
    if is_numeric and not is_surely_named and _is_quantity(values, sizes):
        return None
    if not name_points and _is_calendar_cycle(values, sizes):
        return None
    needed = _points_needed(sizes, name_points)
    points = name_points + _stand_together(values, sizes) + _are_equal(sizes)
    rows = _compared_rows(column)
    groups = codes_of(column.values[rows])
    others = [other for other in columns if other is not column]
    found = resemblance(rows, groups, others, is_numeric)
    if len(sizes) < _FEW_GROUPS and not (name_points or found.is_crossed):
        return None
    points += _resemblance_points(found, sizes)
    return Subject(column, len(sizes), points) if points >= needed else None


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
    largest_share = max(0.1, 2 / len(sizes))
    return len(sizes) >= _MIN_GROUPS and n_rows >= 1.75 * len(sizes) and sizes.max() <= largest_share * n_rows


def _is_quantity(values: Floats, sizes: Counts) -> bool:
    """Recognise calendar years, and counts or measurements, whose extreme values are rare."""
    if values.min() < 0 or (values.min() >= 1800 and values.max() <= 2100):
        return True
    mean_sizes = [part.mean() for part in np.array_split(sizes, min(len(sizes), 5))]
    return bool(max(mean_sizes) > 3 * min(mean_sizes))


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
    if name_points == _NAME_POINTS["subject"] and n_groups >= _FEW_GROUPS:
        return name_points
    needed = 2 + (n_groups < 15) + (n_groups < _FEW_GROUPS)
    are_large = sizes.mean() > _LARGE_GROUP_ROWS
    are_huge = sizes.mean() > _HUGE_GROUP_ROWS and not _are_equal(sizes)
    are_skewed = sizes.std() > sizes.mean()
    return needed + int(are_large) + int(are_huge) + int(are_skewed)


def _resemblance_points(found: Resemblance, sizes: Counts) -> int:
    # Any useful category makes some columns similar, so several count for more only in small groups.
    most_similar = 1 if found.n_constant or sizes.mean() > _LARGE_GROUP_ROWS else 2
    return min(found.n_constant, 2) + min(found.n_similar, most_similar) + 2 * found.is_crossed


def _compared_rows(column: Column) -> Rows:
    rows = np.flatnonzero(~column.missing).astype(np.int32)
    if len(rows) <= _MAX_COMPARED_ROWS:
        return rows
    return np.random.default_rng(0).choice(rows, _MAX_COMPARED_ROWS, replace=False, shuffle=False)
