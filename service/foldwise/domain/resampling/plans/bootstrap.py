"""The out-of-bag bootstrap (Efron, 1983)."""

from typing import ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from foldwise.domain.core.limits import Limits
from foldwise.domain.core.schema import Seed
from foldwise.domain.resampling.fold import Draws, FoldDesign, Folds
from foldwise.domain.resampling.plans.base import BasePlan, Positive
from foldwise.domain.resampling.split_data import SplitData


class Bootstrap(BasePlan):
    """Train on n draws with replacement, and test on the rows never drawn."""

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
        return Draws(data.rows, self.repeats, self.seed or 0)

    def _with_defaults(self, data: SplitData, seed: int, limits: Limits) -> Self:
        return self.model_copy(update={"seed": seed}) if self.seed is None else self

    def _count_folds(self, data: SplitData) -> int:
        return self.repeats
