"""The plan of a frozen model, which was fitted elsewhere and is scored on the whole table."""

from typing import ClassVar, Literal

import numpy as np

from foldwise.domain.resampling.fold import Slices
from foldwise.domain.resampling.plans.groupable import GroupablePlan
from foldwise.domain.resampling.split_data import SplitData


class AllRows(GroupablePlan):
    """Score every row once. It is only for `external` with `y_pred` or `y_score`."""

    method: Literal["all_rows"] = "all_rows"

    refits: ClassVar[bool] = False

    def make_folds(self, data: SplitData) -> Slices:
        # Only the baseline is fitted on the training part. It is the best constant for these same rows.
        n_rows = len(data.rows)
        return Slices(data.rows[None], np.array([[n_rows, 0, n_rows]]))

    def _count_folds(self, data: SplitData) -> int:
        return 1
