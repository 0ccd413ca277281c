"""A table and a request, settled into features, a target and usable rows."""

from dataclasses import dataclass

import numpy as np

from foldwise.domain.core.arrays import Floats, Rows
from foldwise.domain.core.schema import Finding, TaskType
from foldwise.domain.core.table import Column
from foldwise.domain.core.target import Target
from foldwise.domain.tasks.spec import TaskSpec


@dataclass(frozen=True, eq=False)
class Task:
    """Every array spans the whole table, so that a row number always means that row of the upload."""

    spec: TaskSpec
    """With `features`, `task` and `positive_label` filled in."""
    features: tuple[Column, ...]
    target: Target
    y: Floats
    """Numbers, or positions in `target.classes`. Meaningful only at `rows`."""
    weight: Floats | None
    rows: Rows
    """The rows that can be learned from and scored, ascending."""
    findings: tuple[Finding, ...] = ()

    def weights_at(self, rows: Rows) -> Floats | None:
        return None if self.weight is None else self.weight[rows]


def infer_task(column: Column) -> TaskType:
    if column.type == "categorical":
        return "classification"
    known = column.values[~column.missing]
    if column.type == "date" or np.any(known != np.floor(known)):
        return "regression"
    return "classification" if len(np.unique(known)) <= min(20, len(known) / 2) else "regression"
