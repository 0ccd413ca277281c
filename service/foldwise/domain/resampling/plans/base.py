"""What every resampling plan does, and the traits by which other code learns how to treat it."""

from abc import abstractmethod
from operator import not_
from typing import Annotated, ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, StrictBool, StrictInt

from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.schema import MAX_COUNT, Schema
from foldwise.domain.core.table import Column, Table
from foldwise.domain.resampling.fold import FoldDesign, Folds, check_listing
from foldwise.domain.resampling.split_data import SplitData
from foldwise.domain.tasks.inner_splits import RowDependence

Positive: TypeAlias = Annotated[StrictInt, Field(ge=1, le=MAX_COUNT)]
FoldCount: TypeAlias = Annotated[StrictInt, Field(ge=2, le=MAX_COUNT)]
# An echo shows this flag only where it is set.
RareFlag: TypeAlias = Annotated[StrictBool, Field(exclude_if=not_)]


class BasePlan(Schema):
    """A way to divide rows into training and test parts. `resolve` fills in the fields left as None."""

    method: str

    implied_by: ClassVar[frozenset[str]] = frozenset()
    """The fields that select this plan in a request that names no method."""
    ordered: ClassVar[bool] = False
    """Whether every training part is earlier than its test part, and lists its rows oldest first."""
    with_replacement: ClassVar[bool] = False
    """Whether training parts are bootstrap samples, to which the .632 estimators apply."""
    exhaustive: ClassVar[bool] = False
    """Whether each row or group has a fold of its own, so that the folds are as many as those."""
    user_defined: ClassVar[bool] = False
    """Whether the user made the folds, so that only the user knows what they keep apart."""
    refits: ClassVar[bool] = True
    """Whether the predictions come from models fitted on the folds, and not from the model that is used."""

    @property
    def group_column(self) -> str | None:
        """The column whose groups are never divided between a training and a test part."""
        return None

    @property
    def time_column(self) -> str | None:
        """The column that sorts the rows of an ordered plan. None stands for the order of the table."""
        return None

    @property
    def gap_rows(self) -> int:
        """How many rows an ordered plan skips between a training part and its test part."""
        return 0

    @property
    def n_repeats(self) -> int:
        """How many times the rows are divided afresh."""
        return 1

    @property
    def random_folds(self) -> bool:
        """Whether rows or groups fall into folds by chance, so that the folds differ by chance alone."""
        return not (self.ordered or self.user_defined)

    @property
    def min_class_rows(self) -> int:
        """How many rows a class needs in order to be in every test part."""
        return 0

    @property
    def columns(self) -> list[str]:
        """The columns that the plan reads."""
        return [name for name in (self.group_column, self.time_column) if name is not None]

    @property
    def leaves_method_open(self) -> bool:
        """Whether the request neither named this plan's method nor gave a field that implies it."""
        return not self.model_fields_set & {"method", *self.implied_by}

    @property
    def asks_for_shuffling(self) -> bool:
        """Whether the request gave a field that has no meaning for rows in time order."""
        return False

    def leaves_open(self, field: str) -> bool:
        """Whether the plan has this field and the request left it out. An explicit null is not left out."""
        return field in type(self).model_fields and field not in self.model_fields_set

    def dependence(self, table: Table) -> RowDependence:
        """Describe what this plan keeps apart, for the inner splits that a learner draws."""
        group_by = None if self.group_column is None else table.column(self.group_column)
        order_by = None if self.time_column is None else table.column(self.time_column)
        return RowDependence(group_by, self.ordered, order_by, self.gap_rows)

    def variance_correction(self, n_train: ArrayLike, n_test: ArrayLike) -> FoldDesign:
        """Describe how folds of these sizes overlap, for Nadeau and Bengio's corrected variance."""
        return FoldDesign(overlap=int(np.sum(n_test)) / max(int(np.sum(n_train)), 1), passes=1)

    def with_groups_of(self, other: "BasePlan") -> Self | None:
        """Return this plan so that it keeps apart the groups that `other` does, or None if it cannot."""
        return None

    def with_order_of(self, other: "BasePlan") -> Self | None:
        """Return this plan so that it keeps the time order that `other` does, or None if it cannot."""
        return None

    def with_chosen_groups(self, column: Column, rows_per_group: float) -> Self:
        """Return this plan grouped by a subject that was found in the table, if it leaves that open."""
        return self

    def with_chosen_order(self, column: Column) -> Self:
        """Return this plan ordered by a time that was found in the table, if it leaves that open."""
        return self

    def for_fewer_rows(self) -> list[Self]:
        """List ever less demanding forms of this plan, for a part of the rows that cannot serve it."""
        return []

    def resolve(self, data: SplitData, seed: int, limits: Limits, only_stored: bool = False) -> Self:
        """Fill in the defaults, and refuse a plan that the data cannot serve. A second call changes nothing.

        `only_stored` says that the rows of the folds will not be listed.
        """
        n_rows = len(data.rows)
        if n_rows < 2:
            raise InvalidInput(f"A split needs at least 2 rows, but there is {n_rows or 'none'}.")
        plan = self._with_defaults(data, seed, limits)
        n_folds = plan._count_folds(data)
        limits.check("max_fits", n_folds, f"The plan has {n_folds:,} folds")
        # An exhaustive plan is made and stored in one pass over the rows, however many folds it has.
        if not (only_stored and plan.exhaustive):
            check_listing(n_folds, n_rows, limits)
        return plan

    @abstractmethod
    def make_folds(self, data: SplitData) -> Folds:
        """Divide the rows as scikit-learn divides a table of those rows. The plan must be resolved."""

    def _with_defaults(self, data: SplitData, seed: int, limits: Limits) -> Self:
        return self

    @abstractmethod
    def _count_folds(self, data: SplitData) -> int:
        """Count the folds without making them. Raise InvalidInput if the data cannot give them."""
