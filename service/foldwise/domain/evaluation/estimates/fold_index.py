"""Which table row and which fold each out-of-fold prediction belongs to."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from foldwise.domain.core.arrays import Codes, Flags, Rows
from foldwise.domain.core.table import Table
from foldwise.domain.resampling.fold import Counts, FoldDesign, Folds
from foldwise.domain.resampling.plans import Plan
from foldwise.domain.resampling.split_data import groups_of

_BLOCKS = 10


@dataclass(frozen=True, eq=False)
class FoldIndex:
    plan: Plan
    rows: Rows
    """The test rows of the first fold, then those of the second, and so on."""
    n_train: Counts
    n_test: Counts

    @classmethod
    def of(cls, plan: Plan, folds: Folds) -> Self:
        n_train, tests = zip(*((len(fold.train), fold.test) for fold in folds), strict=True)
        return cls(plan, np.concatenate(tests), np.array(n_train), np.array([len(test) for test in tests]))

    def parts(self) -> list[slice]:
        return [slice(start, end) for start, end in pairwise([0, *np.cumsum(self.n_test).tolist()])]

    @property
    def fold_numbers(self) -> Counts:
        return np.repeat(np.arange(len(self.n_test)), self.n_test)

    @cached_property
    def one_row_folds(self) -> bool:
        return 1 < len(self.n_test) == len(self.rows)

    @property
    def design(self) -> FoldDesign:
        return self.plan.variance_correction(self.n_train, self.n_test)

    @cached_property
    def tested_per_trained(self) -> float:
        """The distinct rows that any fold tests, for each distinct training row of one fold."""
        n_tested = np.count_nonzero(np.bincount(self.rows))
        return float(n_tested * self.design.overlap / self.n_test.mean())

    @cached_property
    def tests_per_row(self) -> float:
        """How many folds test a row, on average over the predictions."""
        return float(np.bincount(self.rows)[self.rows].mean())

    def subset(self, where: Flags) -> Self:
        """Keep the predictions that `where` marks, and the folds that have any."""
        n_test = np.bincount(self.fold_numbers[where], minlength=len(self.n_test))
        return replace(
            self, rows=self.rows[where], n_train=self.n_train[n_test > 0], n_test=n_test[n_test > 0]
        )

    @cached_property
    def folds_are_samples(self) -> bool:
        """Whether there are several folds of several rows, and no two test the same row."""
        return len(self.n_test) > 1 and not self.one_row_folds and np.bincount(self.rows).max() == 1

    def groups(self, table: Table) -> Codes | None:
        group_by = self.plan.group_column
        return None if group_by is None else groups_of(table, self.rows, group_by)

    def blocks(self, table: Table, seed: int) -> list[Rows]:
        """Divide the positions in `rows` at random into blocks that share no row or group."""
        groups = self.groups(table)
        distinct, unit = np.unique(self.rows if groups is None else groups, return_inverse=True)
        n_blocks = min(_BLOCKS, len(distinct))
        block = (np.random.default_rng(seed).permutation(len(distinct)) % n_blocks)[unit]
        return [np.flatnonzero(block == number).astype(np.int32) for number in range(n_blocks)]
