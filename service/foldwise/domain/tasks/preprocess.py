"""Impute missing cells."""

from dataclasses import replace

import numpy as np

from foldwise.domain.core.arrays import Floats, Rows
from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.schema import Label
from foldwise.domain.core.table import Column, date_seconds
from foldwise.domain.tasks.spec import Imputation
from foldwise.domain.tasks.task import Task

# Dividing by a power of two changes no digit, and keeps a sum of the largest cells finite.
_HEADROOM = 2.0**32


def learn_fills(task: Task, train: Rows, default: Imputation = "none") -> Floats:
    """One value a feature, from the training rows alone.

    NaN leaves cells missing. For a categorical column it is a code, and the code past the last category
    makes "missing" a category of its own.
    """
    preprocess = task.spec.preprocess
    return np.array(
        [
            fixed_fill(column, preprocess.fill[column.name])
            if column.name in preprocess.fill
            else _imputed(column, train, preprocess.imputation(column.name, default))
            for column in task.features
        ]
    )


def _imputed(column: Column, train: Rows, method: Imputation) -> float:
    if method in ("none", "drop_rows"):
        return np.nan
    if column.type == "categorical" and method != "most_frequent":
        return len(column.categories)
    known = column.values.take(train)
    if column.n_missing:
        known = known[known == known]
    if not len(known):
        return np.nan
    if method == "most_frequent":
        values, counts = np.unique(known, return_counts=True)
        return float(values[counts.argmax()])
    known /= _HEADROOM
    if method == "median":
        return float(np.median(known) * _HEADROOM)
    # Centred, so that the mean of equal values is that value and no split falls between the two.
    return float((known[0] + (known - known[0]).sum() / len(known)) * _HEADROOM)


def fixed_fill(column: Column, label: Label) -> float:
    """A user's `fill` as one of the column's values."""
    if column.type == "categorical":
        return column.categories.index(label)
    if column.type == "numeric" and not isinstance(label, str | bool):
        return label
    if column.type == "date":
        if (seconds := date_seconds(str(label))) is None:
            raise _wrong_fill(column, label, "dates, written as 2024-12-31")
        return seconds
    raise _wrong_fill(column, label, "numbers")


def with_category(column: Column, label: Label) -> Column:
    """The column with room for a `fill` that is none of its categories."""
    if not column.categories:
        return Column(column.name, "categorical", column.values, (label,))
    if (kind := _kind(column.categories[0])) != _kind(label):
        raise _wrong_fill(column, label, kind)
    if label in column.categories:
        return column
    categories = tuple(sorted((*column.categories, label)))
    return replace(
        column, values=column.values + (column.values >= categories.index(label)), categories=categories
    )


def _kind(label: Label) -> str:
    return "text" if isinstance(label, str) else "true or false" if isinstance(label, bool) else "numbers"


def _wrong_fill(column: Column, label: Label, holds: str) -> InvalidInput:
    return InvalidInput(
        f"preprocess.fill gives {quoted(label)} for {quoted(column.name)}, which holds {holds}."
    )
