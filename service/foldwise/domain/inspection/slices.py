"""Subsets of a table's rows, each described by conditions on its columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import inf
from typing import Self, TypeAlias

import numpy as np

from foldwise.domain.core.arrays import Flags, Floats, Rows
from foldwise.domain.core.table import Column

# A column with more categories than this has one slice for all its rarer ones.
MAX_CATEGORY_SLICES = 100
# A numeric column with at most this many values, such as a rating, has a slice for each.
_MAX_DISCRETE_VALUES = 12


@dataclass(frozen=True, eq=False)
class CellFilter:
    """Selects the cells of one column that lie in a range, or that hold one of some values."""

    column: Column
    above: float = -inf
    up_to: float = inf
    among: frozenset[float] | None = None
    """Numbers or category codes. If it is given, the range does not apply."""
    takes_missing: bool = False

    def holds(self, rows: Rows) -> Flags:
        cells = self.column.values[rows]
        if self.among is None:
            selected = (cells > self.above) & (cells <= self.up_to)
        else:
            selected = np.isin(cells, list(self.among))
        return selected | np.isnan(cells) if self.takes_missing else selected

    def intersection(self, other: Self) -> Self:
        return replace(
            self,
            above=max(self.above, other.above),
            up_to=min(self.up_to, other.up_to),
            among=None if self.among is None or other.among is None else self.among & other.among,
            takes_missing=self.takes_missing and other.takes_missing,
        )


# A row is in the slice if it passes all the filters.
Slice: TypeAlias = Sequence[CellFilter]


def members(filters: Slice, rows: Rows) -> Flags:
    selected = np.ones(len(rows), np.bool_)
    for cell_filter in filters:
        selected &= cell_filter.holds(rows)
    return selected


def slices_of_column(column: Column, rows: Rows, n_bins: int | None) -> list[CellFilter]:
    """Divide `rows` by category, by value or at quantiles (by default fifths). Missing cells come last."""
    known = column.values[rows]
    known = known[~np.isnan(known)]
    values, counts = np.unique(known, return_counts=True)
    if column.type == "categorical" and len(values) > MAX_CATEGORY_SLICES:
        by_frequency = values[np.argsort(-counts, kind="stable")]
        filters = _one_for_each(column, np.sort(by_frequency[: MAX_CATEGORY_SLICES - 1]))
        filters.append(CellFilter(column, among=frozenset(by_frequency[MAX_CATEGORY_SLICES - 1 :].tolist())))
    elif column.type == "categorical" or len(values) <= (n_bins or _MAX_DISCRETE_VALUES):
        filters = _one_for_each(column, values)
    else:
        filters = _quantile_bins(column, known, values, n_bins or 5)
    if len(known) < len(rows):
        filters.append(CellFilter(column, among=frozenset(), takes_missing=True))
    return filters


def _one_for_each(column: Column, values: Floats) -> list[CellFilter]:
    return [CellFilter(column, among=frozenset([value])) for value in values.tolist()]


def _quantile_bins(column: Column, known: Floats, distinct: Floats, n_bins: int) -> list[CellFilter]:
    quantiles = np.quantile(known, np.arange(1, n_bins) / n_bins, method="inverted_cdf")
    # A cut at the largest value would leave an empty bin, so it moves to just below that value.
    cuts = np.unique(np.minimum(quantiles, distinct[-2])).tolist()
    edges = [-inf, *(short_threshold(column, distinct, cut) for cut in cuts), inf]
    return [CellFilter(column, above, up_to) for above, up_to in pairwise(edges)]


def short_threshold(column: Column, ascending: Floats, threshold: float) -> float:
    """Return a threshold with few digits that divides the `ascending` values as `threshold` does."""
    n_below = int(np.searchsorted(ascending, threshold, side="right"))
    if n_below in (0, len(ascending)):
        return threshold
    low, high = ascending[n_below - 1 : n_below + 1].tolist()
    if column.type == "date":
        return float(low)
    for digits in range(1, 16):
        for value in (low, low / 2 + high / 2):
            if low <= (rounded := float(f"{value:.{digits}g}")) < high:
                return rounded
    return float(low)
