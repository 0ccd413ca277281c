"""Leave-one-out and leave-one-group-out cross-validation."""

from typing import ClassVar, Literal, Self

from foldwise.domain.core.schema import Text
from foldwise.domain.resampling.fold import Folds, Partitions
from foldwise.domain.resampling.plans.base import BasePlan
from foldwise.domain.resampling.split_data import SplitData


class LeaveOneOut(BasePlan):
    """Test each row, or each group, alone."""

    method: Literal["leave_one_out"] = "leave_one_out"
    group_by: Text | None = None
    """A column. Rows with the same value are tested together."""

    exhaustive: ClassVar[bool] = True

    @property
    def group_column(self) -> str | None:
        return self.group_by

    def with_groups(self, column: str) -> Self | None:
        return self.model_copy(update={"group_by": column}) if self.group_by in (None, column) else None

    def make_folds(self, data: SplitData) -> Folds:
        groups = data.groups(self.group_by)
        return Partitions(data.rows, groups[None, :], int(groups.max()) + 1)

    def _count_folds(self, data: SplitData) -> int:
        return data.count_groups(self.group_by)
