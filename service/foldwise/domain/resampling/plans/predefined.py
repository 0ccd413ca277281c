"""Folds that the user has written in a column."""

from typing import ClassVar, Literal, Self

import numpy as np

from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.schema import Text
from foldwise.domain.resampling.fold import Partitions
from foldwise.domain.resampling.plans.base import BasePlan
from foldwise.domain.resampling.split_data import SplitData

_ALWAYS_TRAINED_ON = "-1"


class Predefined(BasePlan):
    """Make one fold for each value of a column."""

    method: Literal["predefined"] = "predefined"
    fold_column: Text
    """Rows marked -1 are always trained on."""

    user_defined: ClassVar[bool] = True

    @property
    def columns(self) -> list[str]:
        return [self.fold_column]

    def with_groups_of(self, other: BasePlan) -> Self:
        # The user answers for what these folds keep apart.
        return self

    def make_folds(self, data: SplitData) -> Partitions:
        data.check_complete(self.fold_column, "fold_column")
        values = data.table.column(self.fold_column).values[data.rows]
        marks = np.unique(values)
        label = data.table.column(self.fold_column).label
        is_fold = np.array([str(label(mark)) != _ALWAYS_TRAINED_ON for mark in marks])
        k = int(is_fold.sum())
        fold_of_mark = np.where(is_fold, np.cumsum(is_fold) - 1, k).astype(np.int32)
        tested_in = fold_of_mark[np.searchsorted(marks, values)]
        return Partitions(data.rows, tested_in[None, :], k)

    def _count_folds(self, data: SplitData) -> int:
        folds = self.make_folds(data)
        if not folds.tested_in.any():
            raise InvalidInput(
                f"fold_column needs at least 2 values, but {quoted(self.fold_column)} has one."
            )
        return folds.k
