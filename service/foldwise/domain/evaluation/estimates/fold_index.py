"""The test rows of all folds, end to end."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from foldwise.domain.core.arrays import Codes, Rows
from foldwise.domain.core.table import Table
from foldwise.domain.resampling.fold import Counts, FoldDesign, Folds
from foldwise.domain.resampling.plans import Plan
from foldwise.domain.resampling.split_data import groups_of

_BLOCKS = 10


@dataclass(frozen=True, eq=False)
class FoldIndex:
    plan: Plan
    rows: Rows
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

    @property
    def inflation(self) -> float:
        """For one-row folds: the corrected t's variance over that of independent rows."""
        return 1 + len(np.unique(self.rows)) * self.design.overlap if self.one_row_folds else 1

    @cached_property
    def folds_are_samples(self) -> bool:
        """Whether there are several folds of several rows, and no two test the same row."""
        return len(self.n_test) > 1 and not self.one_row_folds and np.bincount(self.rows).max() == 1

    def groups(self, table: Table) -> Codes | None:
        group_by = self.plan.group_column
        return None if group_by is None else groups_of(table, self.rows, group_by)

    def blocks(self, table: Table, seed: int) -> list[Rows]:
        """Positions in `rows`, dealt into blocks that share no row or group."""
        groups = self.groups(table)
        distinct, unit = np.unique(self.rows if groups is None else groups, return_inverse=True)
        n_blocks = min(_BLOCKS, len(distinct))
        block = (np.random.default_rng(seed).permutation(len(distinct)) % n_blocks)[unit]
        return [np.flatnonzero(block == number).astype(np.int32) for number in range(n_blocks)]
