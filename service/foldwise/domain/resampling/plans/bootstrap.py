"""The out-of-bag bootstrap (Efron, 1983). With groups it is the cluster bootstrap."""

from typing import ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from foldwise.domain.core.limits import Limits
from foldwise.domain.core.schema import Seed
from foldwise.domain.resampling.fold import Draws, FoldDesign, Folds, GroupDraws
from foldwise.domain.resampling.plans.base import Positive
from foldwise.domain.resampling.plans.groupable import GroupablePlan
from foldwise.domain.resampling.split_data import SplitData


class Bootstrap(GroupablePlan):
    """Train on n draws with replacement, of rows or of groups, and test on those never drawn."""

    method: Literal["bootstrap"] = "bootstrap"
    repeats: Positive = 100
    """How many samples to draw."""
    seed: Seed | None = None
    """Default: the request's seed."""

    with_replacement: ClassVar[bool] = True

    @property
    def n_repeats(self) -> int:
        return self.repeats

    def variance_correction(self, n_train: ArrayLike, n_test: ArrayLike) -> FoldDesign:
        # A sample has as many draws as there are rows, so its distinct rows are those that are not tested.
        return super().variance_correction(np.sum(n_train) - np.sum(n_test), n_test)

    def make_folds(self, data: SplitData) -> Folds:
        if self.group_by is not None:
            return GroupDraws(data.rows, self.repeats, self.seed or 0, data.groups(self.group_by))
        return Draws(data.rows, self.repeats, self.seed or 0)

    def _with_defaults(self, data: SplitData, seed: int, limits: Limits) -> Self:
        plan = super()._with_defaults(data, seed, limits)
        data.count_groups(self.group_by)
        return plan.model_copy(update={"seed": seed}) if self.seed is None else plan

    def _count_folds(self, data: SplitData) -> int:
        return self.repeats
