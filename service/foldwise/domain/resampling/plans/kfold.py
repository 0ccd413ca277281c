"""k-fold cross-validation, which may be repeated, stratified and grouped."""

import warnings
from typing import ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import model_selection

from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.limits import Limits
from foldwise.domain.resampling.fold import FoldDesign, Folds, Partitions
from foldwise.domain.resampling.plans.base import FoldCount
from foldwise.domain.resampling.plans.shuffled import ShuffledPlan
from foldwise.domain.resampling.split_data import SplitData
from foldwise.domain.resampling.stratified_groups import stratified_group_folds

DEFAULT_K = 10

# The answer's own warnings tell users of a rare class.
warnings.filterwarnings("ignore", message="The least populated class in y")

_SPLITTERS_BY_STRATA_AND_GROUPS = {
    (False, False): model_selection.KFold,
    (True, False): model_selection.StratifiedKFold,
    (False, True): model_selection.GroupKFold,
    (True, True): model_selection.StratifiedGroupKFold,
}


class KFold(ShuffledPlan):
    """Divide the rows into k parts, and test on each in turn."""

    method: Literal["kfold"] = "kfold"
    k: FoldCount | None = None
    """Default: 10, or fewer where there are fewer rows, groups or rows of the largest class."""

    implied_by: ClassVar[frozenset[str]] = frozenset({"repeats", "shuffle", "stratify", "group_by"})

    @property
    def min_class_rows(self) -> int:
        return self.k or 0

    def variance_correction(self, n_train: ArrayLike, n_test: ArrayLike) -> FoldDesign:
        return super().variance_correction(n_train, n_test)._replace(passes=self.repeats)

    def for_fewer_rows(self) -> list[Self]:
        return [self.model_copy(update={"k": None, "stratify": stratify}) for stratify in (None, False)]

    def make_folds(self, data: SplitData) -> Folds:
        assert self.k is not None
        rows = data.rows
        strata = data.strata(len(rows) // self.k) if self.stratify else None
        groups = None if self.group_by is None else data.groups(self.group_by)
        splitter_type = _SPLITTERS_BY_STRATA_AND_GROUPS[strata is not None, groups is not None]
        # One random stream runs through all repeats, as in scikit-learn's RepeatedKFold.
        random = np.random.RandomState(self.seed) if self.shuffle else None
        splitter = splitter_type(self.k, shuffle=self.shuffle, random_state=random)
        tested_in = np.empty((self.repeats, len(rows)), dtype=np.int32)
        for repeat in tested_in:
            if groups is not None and strata is not None and strata.any():
                repeat[:] = stratified_group_folds(strata, groups, self.k, random)
            else:
                for number, (_, test) in enumerate(splitter.split(rows, strata, groups)):
                    repeat[test] = number
            if groups is not None and not np.bincount(repeat, minlength=self.k).all():
                raise InvalidInput(
                    f"The groups of {quoted(self.group_by)} are too few to fill {self.k} stratified folds: "
                    "lower k, or set stratify to false."
                )
        return Partitions(rows, tested_in, self.k)

    def _with_defaults(self, data: SplitData, seed: int, limits: Limits) -> Self:
        plan = super()._with_defaults(data, seed, limits)
        k, stratify = self._k_and_stratify(data)
        return plan.model_copy(update={"k": k, "stratify": stratify})

    def _k_and_stratify(self, data: SplitData) -> tuple[int, bool]:
        available = data.count_groups(self.group_by)
        k = self.k or min(DEFAULT_K, available)
        if k > available:
            raise InvalidInput(f"k is {k:,}, but there are only {available:,} {self._units} to divide.")
        if data.target is None or data.task != "classification" or self.stratify is False:
            return k, bool(self.stratify)
        largest_class = int(np.unique(data.target.values[data.rows], return_counts=True)[1].max())
        if self.k is None and largest_class >= 2:
            k = min(k, largest_class)
        if self.stratify and k > largest_class:
            raise InvalidInput(
                f"{k:,} folds cannot be stratified when the largest class has {largest_class:,} rows: "
                "lower k, or set stratify to false."
            )
        return k, k <= largest_class

    def _count_folds(self, data: SplitData) -> int:
        assert self.k is not None
        return self.k * self.repeats
