"""Time-series cross-validation with an expanding window, also called rolling-origin evaluation."""

from typing import ClassVar, Literal, Self

import numpy as np
from sklearn import model_selection

from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.schema import Count, Text
from foldwise.domain.core.table import Column
from foldwise.domain.resampling.fold import Folds, Slices
from foldwise.domain.resampling.plans.base import BasePlan, FoldCount, RareFlag
from foldwise.domain.resampling.split_data import SplitData
from foldwise.domain.resampling.time_order import in_time_order, training_ends


class TimeSeries(BasePlan):
    """Train on the past and test on what follows, with a training part that grows."""

    method: Literal["time_series"] = "time_series"
    k: FoldCount = 5
    """How many periods to test on."""
    order_by: Text | None = None
    """A column of dates or numbers. Default: the table's date column. Null keeps the order of the rows."""
    gap: Count = 0
    """Rows to skip between the training and the test part."""
    allow_missing: RareFlag = False
    """Give each row that has no `order_by` value that of the row above it, where it would be refused."""

    implied_by: ClassVar[frozenset[str]] = frozenset({"order_by", "gap"})
    ordered: ClassVar[bool] = True

    @property
    def time_column(self) -> str | None:
        return self.order_by

    @property
    def gap_rows(self) -> int:
        return self.gap

    @property
    def min_class_rows(self) -> int:
        return self.k

    def with_groups_of(self, other: BasePlan) -> Self:
        # A user who asks to be tested on the future expects to meet the same groups there.
        return self

    def with_order_of(self, other: BasePlan) -> Self | None:
        if self.order_by not in (None, other.time_column):
            return None
        inherited = {"order_by", "allow_missing", *(["gap"] if self.leaves_open("gap") else [])}
        return self.model_copy(update=other.model_dump(include=inherited))

    def with_chosen_order(self, column: Column) -> Self:
        if not self.leaves_open("order_by"):
            return self
        return self.model_copy(update={"order_by": column.name, "allow_missing": column.n_missing > 0})

    def make_folds(self, data: SplitData) -> Folds:
        ordered = in_time_order(data.table, data.rows, self.order_by)
        splits = model_selection.TimeSeriesSplit(self.k).split(ordered)
        tests = np.array([(test[0], test[-1] + 1) for _, test in splits])
        ends = training_ends(data.table, ordered, self.order_by, self.gap, tests[:, 0])
        return Slices(ordered[None, :], np.column_stack([ends, tests]))

    def _count_folds(self, data: SplitData) -> int:
        if self.order_by is not None and not self.allow_missing:
            data.check_complete(self.order_by, "order_by")
        n_rows = len(data.rows)
        n_test = n_rows // (self.k + 1)
        if n_test == 0:
            raise InvalidInput(
                f"{self.k:,} time_series folds need {self.k + 1:,} rows, but there are {n_rows:,}."
            )
        before_first_test = n_rows - self.k * n_test
        if self.gap >= before_first_test:
            raise InvalidInput(
                f"A gap of {self.gap:,} leaves the first fold nothing to train on: "
                f"only {before_first_test:,} rows come before its test part."
            )
        return self.k
