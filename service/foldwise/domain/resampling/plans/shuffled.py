"""The fields and checks that k-fold and hold-out plans share."""

from typing import Self

import numpy as np
from pydantic import StrictBool

from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.schema import Seed
from foldwise.domain.resampling.plans.base import Positive
from foldwise.domain.resampling.plans.groupable import GroupablePlan
from foldwise.domain.resampling.split_data import SplitData


class ShuffledPlan(GroupablePlan):
    repeats: Positive = 1
    """How many times to shuffle and divide the rows."""
    shuffle: StrictBool = True
    stratify: StrictBool | None = None
    """Keep each class's share in every part, or each quantile's for a number. Default: for a class target."""
    seed: Seed | None = None
    """Picks the rows that scikit-learn picks with this `random_state`. Default: the request's seed."""

    @property
    def asks_for_shuffling(self) -> bool:
        shuffles = self.shuffle and not self.leaves_open("shuffle")
        return shuffles or bool(self.stratify) or self.repeats > 1 or not self.leaves_open("group_by")

    @property
    def n_repeats(self) -> int:
        return self.repeats

    @property
    def random_folds(self) -> bool:
        return self.shuffle

    @property
    def _units(self) -> str:
        """What the plan divides, as a message names it."""
        return "rows" if self.group_by is None else f"groups of {quoted(self.group_by)}"

    def _with_defaults(self, data: SplitData, seed: int, limits: Limits) -> Self:
        if self.stratify and data.target is None:
            raise InvalidInput("stratify needs a target to stratify by.")
        if self.repeats > 1:
            self._check_repeats(len(data.rows), limits)
        plan = super()._with_defaults(data, seed, limits)
        return plan.model_copy(update={"seed": seed}) if self.seed is None else plan

    def _check_repeats(self, n_rows: int, limits: Limits) -> None:
        if not self.shuffle:
            raise InvalidInput(
                "Without shuffle every repeat would be the same: leave out repeats, or shuffle."
            )
        megabytes = self.repeats * n_rows * np.dtype(np.int32).itemsize / 2**20
        what = f"{self.repeats:,} repeats of {n_rows:,} rows take {megabytes:,.0f} MB"
        limits.check("max_upload_mb", megabytes, what)
