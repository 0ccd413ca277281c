"""What every resampling plan does, and the traits by which other code learns how to treat it."""

from abc import abstractmethod
from typing import Annotated, ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, StrictInt

from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.schema import MAX_COUNT, Schema
from foldwise.domain.resampling.fold import FoldDesign, Folds, check_listing
from foldwise.domain.resampling.split_data import SplitData

Positive: TypeAlias = Annotated[StrictInt, Field(ge=1, le=MAX_COUNT)]
FoldCount: TypeAlias = Annotated[StrictInt, Field(ge=2, le=MAX_COUNT)]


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

    def variance_correction(self, n_train: ArrayLike, n_test: ArrayLike) -> FoldDesign:
        """Describe how folds of these sizes overlap, for Nadeau and Bengio's corrected variance."""
        return FoldDesign(overlap=int(np.sum(n_test)) / max(int(np.sum(n_train)), 1), passes=1)

    def with_groups(self, column: str) -> Self | None:
        """Return this plan so that it keeps the groups of `column` apart, or None if it cannot."""
        return None

    def with_order(self, column: str | None, gap: int) -> Self | None:
        """Return this plan so that it keeps the time order of `column`, or None if it cannot."""
        return None

    def for_fewer_rows(self) -> Self:
        """Return this plan without the demands that a small part of the rows may be unable to meet."""
        return self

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
