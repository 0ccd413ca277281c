"""Partial dependence (Friedman, 2001): the mean prediction when every row is given one value of a feature."""

from dataclasses import replace

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.schema import Label, Schema
from foldwise.domain.core.table import Column, ColumnType, Table
from foldwise.domain.learners.model import Model

_MAX_CATEGORIES = 50
# The grid leaves out the tails, where the model has seen few rows.
_TAIL = 0.05


class Effect(Schema):
    """Partial dependence: the mean prediction when every row is given each value in turn."""

    feature: str
    type: ColumnType
    target: str
    values: list[Label | float]
    predictions: list[float] | list[list[float]]
    """For each value: the number, the positive class's probability, or past two classes that of each."""
    classes: list[Label] | None
    """The classes whose probabilities `predictions` holds."""
    n_rows: int
    """The rows that were averaged: a sample of 2,000 if there are more."""


def feature_grid(column: Column, n_points: int) -> Floats:
    """Return the commonest categories, all of a few numbers, or else evenly spaced quantiles."""
    known = column.values[~column.missing]
    if not len(known):
        raise InvalidInput(f"{quoted(column.name)} is missing in every row, so it has no effect to show.")
    values, counts = np.unique(known, return_counts=True)
    if column.type == "categorical":
        return np.sort(values[np.argsort(-counts, kind="stable")[:_MAX_CATEGORIES]])
    if len(values) <= n_points:
        return values
    grid = np.unique(np.quantile(known, np.linspace(_TAIL, 1 - _TAIL, n_points), method="inverted_cdf"))
    if len(grid) > n_points // 4:
        return grid
    # One value, such as 0, fills most rows. The quantiles of the distinct values show the rest.
    return np.unique(np.quantile(values, np.linspace(0, 1 - _TAIL, n_points), method="inverted_cdf"))


def partial_dependence(
    model: Model, table: Table, column: Column, grid: Floats, weights: Floats | None, threads: int = 1
) -> Floats:
    """Return, for each value of the grid, the mean number or the mean probability of each class."""
    others = tuple(other for other in table.columns if other.name != column.name)
    means = []
    for value in grid:
        fixed = replace(column, values=np.full(table.n_rows, value))
        predictions = model.predict(Table((*others, fixed), table.n_rows), threads=threads)
        means.append(np.average(predictions.values[predictions.index[0]], axis=0, weights=weights))
    return np.array(means)
