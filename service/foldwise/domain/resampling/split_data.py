"""The rows that a plan divides, and the groups and strata that it reads from their table."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from foldwise.domain.core.arrays import Codes, Rows
from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.row_keys import codes_of, group_codes
from foldwise.domain.core.schema import TaskType
from foldwise.domain.core.table import Column, Table

MAX_QUANTILE_STRATA = 10


@dataclass(frozen=True, eq=False)
class SplitData:
    """Each array that a method returns has one entry for each of `rows`."""

    table: Table
    rows: Rows
    """Distinct row numbers of the table."""
    target: Column | None = None
    task: TaskType | None = None

    def at(self, rows: Rows) -> Self:
        return replace(self, rows=rows)

    def check_complete(self, name: str, field: str) -> None:
        """Refuse a column that is missing in some row. `field` is the field that named the column."""
        column = self.table.column(name)
        if column.n_missing and len(empty := self.rows[column.missing[self.rows]]):
            raise InvalidInput(
                f"{field} needs a value in every row, but {quoted(name)} is missing in {len(empty):,}, "
                f"first in row {empty.min()}."
            )

    def groups(self, group_by: str | None) -> Codes:
        return groups_of(self.table, self.rows, group_by)

    def count_groups(self, group_by: str | None) -> int:
        n_groups = int(self.groups(group_by).max()) + 1
        if n_groups < 2:
            raise InvalidInput(f"group_by needs at least 2 groups, but {quoted(group_by)} has one value.")
        return n_groups

    def strata(self, max_quantiles: int) -> Codes:
        """Return each row's class, or for a numeric target its quantile bin."""
        assert self.target is not None
        values = self.target.values[self.rows]
        if self.task == "regression":
            n_strata = min(max(max_quantiles, 1), MAX_QUANTILE_STRATA)
            edges = np.quantile(values, np.arange(1, n_strata) / n_strata, method="lower")
            values = np.searchsorted(edges, values).astype(np.float64)
        return codes_of(values)


def groups_of(table: Table, rows: Rows, group_by: str | None) -> Codes:
    """Number the groups of `rows` from 0. Without `group_by`, each row is a group of its own."""
    if group_by is None:
        return np.arange(len(rows), dtype=np.int32)
    return group_codes(table.column(group_by), rows)
