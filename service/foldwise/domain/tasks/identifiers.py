"""Recognise columns that name rows. A model that uses one memorises its training rows."""

from math import lgamma, log
from weakref import WeakKeyDictionary

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.core.column_names import meaning_of
from foldwise.domain.core.schema import MAX_EXACT_INTEGER
from foldwise.domain.core.table import Column

_PREVIEW_ROWS = 64
_MIN_ROWS = 10
# A column that is named as an id may have a few missing or repeated values.
_MIN_DISTINCT_SHARE = 0.9
# Ids are handed out in sequence, so unless they are sorted they fill much of their range.
_MIN_DENSITY = 0.2
_MAX_LOG_CHANCE = log(1e-6)

_is_numeric_id_of: WeakKeyDictionary[Column, bool] = WeakKeyDictionary()


def is_identifier(column: Column) -> bool:
    """Recognise text that is mostly distinct, and numbers that count the rows from first to last."""
    values = column.values
    if column.type == "categorical":
        n_values = len(column.categories)
        return n_values == len(values) or n_values > max(20, (len(values) - column.n_missing) / 2)
    if column.type != "numeric" or values[-1] - values[0] != len(values) - 1:
        return False
    counts_rows = float(values[0]).is_integer() and bool(np.all(np.diff(values) == 1))
    return counts_rows and meaning_of(column.name) != "quantity"


def is_numeric_id(column: Column) -> bool:
    """Recognise whole numbers that name rows, also when they are shuffled or have gaps."""
    if column.type != "numeric" or len(column.values) < _MIN_ROWS or not _starts_like_an_id(column):
        return False
    if column not in _is_numeric_id_of:
        _is_numeric_id_of[column] = _is_numeric_id(column)
    return _is_numeric_id_of[column]


def _starts_like_an_id(column: Column) -> bool:
    """Reject almost every other column from its first few cells."""
    preview = column.values[:_PREVIEW_ROWS].tolist()
    return not preview[0] % 1 > 0 and len(set(preview)) >= 0.8 * len(preview)


def _is_numeric_id(column: Column) -> bool:
    meaning = meaning_of(column.name)
    values = column.values[~column.missing]
    if meaning == "quantity" or len(values) < _MIN_DISTINCT_SHARE * len(column.values):
        return False
    if values.max() - values.min() + 1 < _MIN_DISTINCT_SHARE * len(values):
        return False
    if (values != np.floor(values)).any() or values.min() < 0:
        return False
    steps = np.diff(np.sort(values))
    if meaning in ("subject", "identifier"):
        return bool(np.count_nonzero(steps) + 1 >= _MIN_DISTINCT_SHARE * len(values))
    if meaning == "time" or not steps.all() or values.max() > MAX_EXACT_INTEGER:
        return False
    # Multiples of a step, such as 0, 5, 10, are settings of an experiment or rounded measurements.
    return steps.min() == 1 and _is_too_distinct(values)


def _is_too_distinct(values: Floats) -> bool:
    """Whether measurements in this range would almost surely have had a tie, as in the birthday problem."""
    n_values = len(values)
    n_possible = float(values.max() - values.min() + 1)
    if n_values < _MIN_DENSITY * n_possible:
        is_sorted = (values[1:] > values[:-1]).all() or (values[1:] < values[:-1]).all()
        # This approximation is close for sparse values, where the exact form loses its precision.
        return bool(is_sorted) and -(n_values**2) / (2 * n_possible) < _MAX_LOG_CHANCE
    log_chance = lgamma(n_possible + 1) - lgamma(n_possible - n_values + 1) - n_values * log(n_possible)
    return log_chance < _MAX_LOG_CHANCE
