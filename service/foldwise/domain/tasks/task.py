"""The learning task that a request defines on a table: its features, its target and its usable rows."""

from dataclasses import dataclass

import numpy as np

from foldwise.domain.core.arrays import Floats, Rows
from foldwise.domain.core.column_names import meaning_of
from foldwise.domain.core.errors import quoted
from foldwise.domain.core.schema import Finding, TaskType
from foldwise.domain.core.table import Column
from foldwise.domain.core.target import Target
from foldwise.domain.core.weights import in_rows
from foldwise.domain.tasks.inner_splits import INDEPENDENT, InnerSplit, RowDependence
from foldwise.domain.tasks.spec import TaskSpec
from foldwise.domain.tasks.transformation import Transformation

_MAX_ASSUMED_CLASSES = 20
_MAX_DOUBTFUL_VALUES = 40


@dataclass(frozen=True, eq=False)
class Task:
    """Every array spans the whole table, so that a row number always means that row of the upload."""

    spec: TaskSpec
    """With `features`, `task` and `positive_label` filled in."""
    features: tuple[Column, ...]
    """The user's columns that a model reads: `spec.features`, and `order_by` if its parts are used."""
    target: Target
    y: Floats
    """Numbers, or positions in `target.classes`. Meaningful only at `rows`."""
    weight: Floats | None
    rows: Rows
    """The rows that can be learned from and scored, ascending."""
    findings: tuple[Finding, ...] = ()
    dependence: RowDependence = INDEPENDENT
    transformation: Transformation | None = None
    """`PreprocessingLearner` applies it, so no other learner need know of it."""
    follows_first_release: bool = False
    """Whether this refits a search whose winner the first release did not store, and which must go on
    giving the same answers. Weights then keep their unit, and every forest is scikit-learn's."""

    def weights_at(self, rows: Rows) -> Floats | None:
        return None if self.weight is None else self.weight[rows]

    def weights_in_rows(self, rows: Rows) -> Floats:
        """Return the weights of a weighted task as numbers of rows, for penalties and for C4.5."""
        assert self.weight is not None
        weights = self.weight[rows]
        return weights if self.follows_first_release else in_rows(weights, self.weight[self.rows])

    def inner_folds(self, rows: Rows, k: int) -> list[InnerSplit]:
        """Divide a training part into at most k folds, or none if it has one row. `rows` may repeat.

        Groups stay whole and time runs forward, where the rows have either. Otherwise the folds are
        shuffled, and stratified by class.
        """
        return self.dependence.folds(rows, self._classes_at(rows), k, self.spec.seed)

    def inner_holdout(self, rows: Rows, share: float) -> InnerSplit:
        """Hold about this share out of a training part, as `inner_folds` would. Some row always trains."""
        return self.dependence.holdout(rows, self._classes_at(rows), share, self.spec.seed)

    def _classes_at(self, rows: Rows) -> Floats | None:
        return self.y[rows] if self.target.classes else None


def infer_task(column: Column) -> TaskType:
    if column.type == "categorical":
        return "classification"
    known = column.values[~column.missing]
    if column.type == "date" or np.any(known != np.floor(known)):
        return "regression"
    return (
        "classification"
        if len(np.unique(known)) <= min(_MAX_ASSUMED_CLASSES, len(known) / 2)
        else "regression"
    )


def task_findings(column: Column, given: TaskType | None) -> list[Finding]:
    """Say which task was assumed for a target of whole numbers that could be classes or amounts."""
    if given is not None or column.type != "numeric" or meaning_of(column.name) == "category":
        return []
    known = column.values[~column.missing]
    if np.any(known != np.floor(known)):
        return []
    values = np.unique(known)
    # Two values, or the codes 0, 1 and 2, are classes by common convention.
    is_plain = len(values) <= 2 or values.tolist() == [0, 1, 2]
    if is_plain or len(values) > min(_MAX_DOUBTFUL_VALUES, len(known) / 2):
        return []
    if infer_task(column) == "classification":
        reading = 'classes. If they are amounts, give "task": "regression"'
    else:
        reading = 'amounts. If they name classes, give "task": "classification"'
    message = (
        f"{quoted(column.name)} holds {len(values)} different whole numbers, which were taken as {reading}."
    )
    return [Finding(code="task_assumed", message=message)]
