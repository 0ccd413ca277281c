"""Divide a training part again, for whatever a learner tunes by itself, such as how far to prune.

The parts keep apart what the job's plan does. Otherwise a learner would tune itself on subjects that it has
seen, or on the past, and would choose a model that is too flexible.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foldwise.domain.core.arrays import Codes, Flags, Floats, Rows
from foldwise.domain.core.row_keys import codes_of, group_codes, row_times
from foldwise.domain.core.table import Column


class InnerSplit(NamedTuple):
    """Two masks over the rows that were divided. In time order, some rows may be in neither."""

    train: Flags
    test: Flags


@dataclass(frozen=True, eq=False)
class RowDependence:
    """How the rows depend on each other. The default is that they do not."""

    group_by: Column | None = None
    ordered: bool = False
    order_by: Column | None = None
    """None stands for the order of the table."""
    gap: int = 0

    def folds(self, rows: Rows, classes: Floats | None, k: int, seed: int) -> list[InnerSplit]:
        if self.ordered:
            periods = self._periods(rows)
            starts = _period_starts(periods, np.arange(1, k + 1) / (k + 1))
            ends = [*starts[1:], len(rows)]
            return [self._in_time(periods, start, end) for start, end in zip(starts, ends, strict=False)]
        place, n_units = self._shuffled_places(rows, classes, seed)
        k = min(k, n_units)
        fold = place % k
        return [InnerSplit(fold != number, fold == number) for number in range(k)] if k > 1 else []

    def holdout(self, rows: Rows, classes: Floats | None, share: float, seed: int) -> InnerSplit:
        if self.ordered:
            periods = self._periods(rows)
            starts = _period_starts(periods, np.array([1 - share]))
            return self._in_time(periods, starts[0] if starts else 1, len(rows))
        place, n_units = self._shuffled_places(rows, classes, seed)
        n_held = min(n_units - 1, max(1, round(n_units * share)))
        # Taking the places at even steps gives each class its share.
        held = (place * n_held + n_units // 2) % n_units < n_held
        return InnerSplit(~held, held)

    def _shuffled_places(self, rows: Rows, classes: Floats | None, seed: int) -> tuple[np.ndarray, int]:
        """Shuffle the groups and sort them by class. Return each row's group's place, and their count."""
        units = None if self.group_by is None else group_codes(self.group_by, rows)
        if units is None or not units.any():
            units = _distinct_rows(rows)
        n_units = int(units.max()) + 1
        order = np.random.RandomState(seed).permutation(n_units)
        if classes is not None:
            mean_class = np.bincount(units, classes) / np.bincount(units)
            order = order[mean_class[order].argsort(kind="stable")]
        return order.argsort()[units], n_units

    def _periods(self, rows: Rows) -> Codes:
        """Number the distinct times of `rows` from 0, oldest first."""
        periods = None if self.order_by is None else codes_of(row_times(self.order_by)[rows])
        return _distinct_rows(rows) if periods is None or not periods.any() else periods

    def _in_time(self, periods: Codes, start: int, end: int) -> InnerSplit:
        train = periods < start
        if 0 < self.gap < np.count_nonzero(train):
            earlier = np.flatnonzero(train)
            latest = earlier[np.argsort(periods[earlier], kind="stable")[-self.gap :]]
            train[latest] = False
        return InnerSplit(train, (periods >= start) & (periods < end))


INDEPENDENT = RowDependence()


def _distinct_rows(rows: Rows) -> Codes:
    """Number the distinct rows from 0, so that the copies of a row in a bootstrap sample stay together."""
    is_present = np.bincount(rows) > 0
    return (np.cumsum(is_present, dtype=np.int32) - 1)[rows]


def _period_starts(periods: Codes, shares: Floats) -> list[int]:
    """Return the distinct periods, after the first, that start about these shares of the way through."""
    if not periods.any():
        return []
    positions = np.minimum(np.round(shares * len(periods)).astype(np.intp), len(periods) - 1)
    return sorted({max(int(period), 1) for period in np.sort(periods)[positions]})
