"""The fields and checks of every plan that can keep groups of rows together."""

from typing import Self

from foldwise.domain.core.limits import Limits
from foldwise.domain.core.schema import Text
from foldwise.domain.core.table import Column
from foldwise.domain.resampling.plans.base import BasePlan, RareFlag
from foldwise.domain.resampling.split_data import SplitData


class GroupablePlan(BasePlan):
    group_by: Text | None = None
    """A column. Rows with the same value stay on the same side. Default: the column that names a repeated
    subject, if there is one. Null says that the rows are independent."""
    allow_missing: RareFlag = False
    """Make each row that has no `group_by` value a group of its own, where it would be refused."""

    @property
    def group_column(self) -> str | None:
        return self.group_by

    def with_groups_of(self, other: BasePlan) -> Self | None:
        if self.group_by not in (None, other.group_column):
            return None
        return self.model_copy(update=other.model_dump(include={"group_by", "allow_missing"}))

    def with_chosen_groups(self, column: Column, rows_per_group: float) -> Self:
        if not self.leaves_open("group_by"):
            return self
        return self.model_copy(update={"group_by": column.name, "allow_missing": column.n_missing > 0})

    def _with_defaults(self, data: SplitData, seed: int, limits: Limits) -> Self:
        if self.group_by is not None and not self.allow_missing:
            data.check_complete(self.group_by, "group_by")
        return self
