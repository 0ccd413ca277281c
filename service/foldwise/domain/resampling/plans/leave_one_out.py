"""Leave-one-out and leave-one-group-out cross-validation."""

from typing import ClassVar, Literal

from foldwise.domain.resampling.fold import Folds, Partitions
from foldwise.domain.resampling.plans.groupable import GroupablePlan
from foldwise.domain.resampling.split_data import SplitData


class LeaveOneOut(GroupablePlan):
    """Test each row, or each group, alone."""

    method: Literal["leave_one_out"] = "leave_one_out"

    exhaustive: ClassVar[bool] = True

    def make_folds(self, data: SplitData) -> Folds:
        groups = data.groups(self.group_by)
        return Partitions(data.rows, groups[None, :], int(groups.max()) + 1)

    def _count_folds(self, data: SplitData) -> int:
        return data.count_groups(self.group_by)
