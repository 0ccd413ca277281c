"""A frozen model: its predictions are columns of the table, and every row is scored once."""

from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.core.schema import Finding
from foldwise.domain.core.table import Table
from foldwise.domain.evaluation.request import SearchRequest
from foldwise.domain.metrics.inputs.columns import InputColumns
from foldwise.domain.metrics.inputs.labels import EncodedLabels
from foldwise.domain.metrics.inputs.outputs import (
    check_default_positive,
    class_predictions,
    numeric_predictions,
)
from foldwise.domain.resampling.choice.subjects import find_subject, grouped_by_subject
from foldwise.domain.resampling.plans.all_rows import AllRows
from foldwise.domain.tasks.task import Task

_GROUP_FIELDS = {"group_by", "allow_missing"}


def choose_frozen_plan(table: Table, request: SearchRequest) -> tuple[AllRows, tuple[Finding, ...]]:
    """A frozen model has no folds, but the rows of one subject are still not independent."""
    given = request.split or AllRows()
    if given.refits and not given.model_fields_set <= _GROUP_FIELDS:
        raise InvalidInput("y_pred and y_score are scored on all rows, so split may give only group_by.")
    # The method is named because only the fields that are set reach the worker.
    plan = AllRows(method="all_rows", **given.model_dump(include=given.model_fields_set & _GROUP_FIELDS))
    if not plan.leaves_open("group_by"):
        return plan, ()
    in_use = {request.target, *request.prediction_columns, *(request.features or ())}
    subject = find_subject(table, in_use if request.weight is None else {*in_use, request.weight})
    if subject is None:
        return plan, ()
    finding = grouped_by_subject(subject, "the intervals treat the rows of each as one unit")
    return plan.with_chosen_groups(subject.column, table.n_rows / subject.n_groups), (finding,)


def check_frozen_request(request: SearchRequest) -> None:
    if not request.is_external:
        raise InvalidInput('y_pred and y_score are for the algorithm "external".')
    for field in ("predictions", "split_id", "test", "nested"):
        if getattr(request, field) is not None:
            raise InvalidInput(f"{field} cannot go with y_pred or y_score, which are scored on all rows.")
    if request.target in request.prediction_columns:
        raise InvalidInput(f"The target {quoted(request.target)} cannot be its own prediction.")
    if request.threshold is not None and request.y_pred is not None:
        raise InvalidInput("threshold decides from y_score, but y_pred has already decided; leave one out.")


def frozen_predictions(table: Table, request: SearchRequest, task: Task, limits: Limits) -> Predictions:
    """Read the predictions for `task.rows`. A row with a target but no prediction is refused."""
    columns = InputColumns(table, request.target, request.target)
    if columns.n_rows != len(task.rows):
        raise InvalidInput("drop_rows cannot go with y_pred or y_score, which are scored on all rows.")
    target = task.target
    y_score = None if request.y_score is None else columns.scores("y_score", request.y_score)
    if not target.classes:
        numbers = None if request.y_pred is None else columns.numbers("y_pred", request.y_pred)
        return numeric_predictions(numbers, y_score is not None)
    labels = None
    if request.y_pred is not None:
        labels = EncodedLabels.from_column(columns.column("y_pred", request.y_pred), limits)
    if request.positive_label is None:
        check_default_positive(target, labels, y_score)
    return class_predictions(target, labels, y_score)
