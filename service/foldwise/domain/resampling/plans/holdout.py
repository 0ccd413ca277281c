"""The hold-out method. With repeats it is Monte Carlo cross-validation."""

from collections.abc import Iterator
from math import ceil
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, StrictFloat
from sklearn import model_selection

from foldwise.domain.core.arrays import Codes
from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.row_keys import codes_of
from foldwise.domain.core.table import Column
from foldwise.domain.resampling.fold import FoldDesign, Folds, Slices
from foldwise.domain.resampling.plans.base import Positive
from foldwise.domain.resampling.plans.shuffled import ShuffledPlan
from foldwise.domain.resampling.split_data import SplitData


class Holdout(ShuffledPlan):
    """Test on one part of the rows: a random one, or without `shuffle` the last."""

    method: Literal["holdout"] = "holdout"
    test_size: Positive | Annotated[StrictFloat, Field(gt=0, lt=1)] = 0.2
    """A share or a count of the rows, or of the groups with `group_by`."""

    def variance_correction(self, n_train: ArrayLike, n_test: ArrayLike) -> FoldDesign:
        tested_share = int(np.sum(n_test)) / int(np.sum(n_test) + np.sum(n_train))
        return super().variance_correction(n_train, n_test)._replace(least_share=tested_share)

    def with_chosen_groups(self, column: Column, rows_per_group: float) -> Self:
        plan = super().with_chosen_groups(column, rows_per_group)
        if plan is self or not isinstance(self.test_size, int):
            return plan
        # The request counted rows, and with group_by the same field counts groups.
        return plan.model_copy(update={"test_size": max(round(self.test_size / rows_per_group), 1)})

    def make_folds(self, data: SplitData) -> Folds:
        rows = data.rows
        groups = data.groups(self.group_by)
        n_groups = int(groups.max()) + 1
        n_test = self._count_tested(n_groups)
        strata = self._strata(data, groups, min(n_test, n_groups - n_test)) if self.stratify else None
        orders = np.empty((self.repeats, len(rows)), dtype=np.int32)
        bounds = []
        for order, (train, test) in zip(orders, self._divide_groups(groups, n_test, strata), strict=True):
            if self.group_by is not None:
                tested = np.isin(groups, test)
                train, test = np.flatnonzero(~tested), np.flatnonzero(tested)
            order[:] = rows[np.concatenate([train, test])]
            bounds.append((len(train), len(train), len(rows)))
        return Slices(orders, np.array(bounds))

    def _with_defaults(self, data: SplitData, seed: int, limits: Limits) -> Self:
        plan = super()._with_defaults(data, seed, limits)
        available = data.count_groups(self.group_by)
        if self._count_tested(available) >= available:
            raise InvalidInput(
                f"A test_size of {self.test_size:,} leaves none of the {available:,} {self._units} "
                "to train on."
            )
        if self.stratify and not self.shuffle:
            raise InvalidInput("Without shuffle a holdout tests the last rows, so it cannot be stratified.")
        if self.stratify is not None:
            return plan
        stratify = data.task == "classification" and self.shuffle and self.group_by is None
        return plan.model_copy(update={"stratify": stratify})

    def _count_folds(self, data: SplitData) -> int:
        return self.repeats

    def _count_tested(self, available: int) -> int:
        return self.test_size if isinstance(self.test_size, int) else ceil(self.test_size * available)

    def _strata(self, data: SplitData, groups: Codes, max_strata: int) -> Codes:
        """Return the stratum of each group."""
        strata = data.strata(max_strata)
        if self.group_by is not None:
            strata = _commonest_in_each_group(strata, groups)
        return _merge_rare_strata(strata, max_strata)

    def _divide_groups(
        self, groups: Codes, n_test: int, strata: Codes | None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        if not self.shuffle:
            by_first_row = np.argsort(np.unique(groups, return_index=True)[1])
            yield by_first_row[:-n_test], by_first_row[-n_test:]
            return
        kind = model_selection.ShuffleSplit if strata is None else model_selection.StratifiedShuffleSplit
        splitter = kind(self.repeats, test_size=n_test, random_state=self.seed)
        yield from splitter.split(np.arange(groups.max() + 1), strata)


def _commonest_in_each_group(strata: Codes, groups: Codes) -> Codes:
    n_strata = int(strata.max()) + 1
    pairs, counts = np.unique(groups.astype(np.int64) * n_strata + strata, return_counts=True)
    group, stratum = np.divmod(pairs[np.argsort(-counts, kind="stable")], n_strata)
    return codes_of(stratum[np.unique(group, return_index=True)[1]])


def _merge_rare_strata(strata: Codes, max_strata: int) -> Codes:
    """Merge into the largest stratum those that scikit-learn would refuse.

    It refuses a stratum of one row, and more strata than the smaller part has rows.
    """
    counts = np.bincount(strata)
    by_size = np.argsort(-counts, kind="stable")
    kept = counts >= 2
    kept[by_size[max_strata:]] = False
    return np.where(kept[strata], strata, by_size[0]).astype(np.int32)
