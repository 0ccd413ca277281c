"""Choose what the inner splits of one model keep apart."""

from collections.abc import Sequence
from typing import NamedTuple

from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.row_keys import row_times
from foldwise.domain.core.schema import Finding, Text
from foldwise.domain.core.table import Table
from foldwise.domain.resampling.choice.subjects import find_subject, grouped_by_subject
from foldwise.domain.resampling.choice.time_columns import find_time_order
from foldwise.domain.resampling.plans import Plan
from foldwise.domain.tasks.inner_splits import RowDependence
from foldwise.domain.tasks.spec import TaskSpec


class FitSpec(TaskSpec):
    group_by: Text | None = None
    """A column whose groups stay whole in the rows that are held out to tune the model, as in pruning.
    Default: the column that names a repeated subject, if there is one. Null says that there is none."""
    order_by: Text | None = None
    """A column of times, so that the held-out rows are the latest. Default: the date column in whose order
    the rows stand, if there is one and no subject. Null shuffles the rows."""

    def dependence(self, table: Table) -> RowDependence:
        group_by = None if self.group_by is None else table.column(self.group_by)
        order_by = None if self.order_by is None else table.column(self.order_by)
        return RowDependence(group_by, ordered=order_by is not None, order_by=order_by)


class ChosenDependence(NamedTuple):
    dependence: RowDependence
    reserved: Sequence[str] = ()
    """The columns that are not features by default."""
    subject_findings: tuple[Finding, ...] = ()
    time_findings: tuple[Finding, ...] = ()
    """These matter only to a learner that draws inner splits."""


def choose_dependence(table: Table, spec: FitSpec, plan: Plan | None) -> ChosenDependence:
    """`plan` is that of the stored split that the request names, if it names one."""
    if plan is not None:
        if spec.group_by not in (None, plan.group_column) or spec.order_by not in (None, plan.time_column):
            raise InvalidInput("group_by and order_by cannot go with split_id, whose own plan gives them.")
        return _as_given(plan.dependence(table), plan.columns)
    if spec.group_by is not None and spec.order_by is not None:
        raise InvalidInput("Give group_by or order_by, not both.")
    if spec.group_by is not None or spec.order_by is not None:
        return _as_given(spec.dependence(table), [] if spec.group_by is None else [spec.group_by])
    in_use = {name for name in (spec.target, spec.weight) if name is not None}
    if "group_by" in spec.model_fields_set:
        return ChosenDependence(RowDependence())
    if subject := find_subject(table, {*in_use, *(spec.features or ())}):
        effect = "it is not a feature, and any rows held out to tune the model are whole subjects"
        finding = grouped_by_subject(subject, effect)
        return ChosenDependence(RowDependence(subject.column), [subject.column.name], (finding,))
    if "order_by" not in spec.model_fields_set and (column := find_time_order(table, in_use)):
        message = (
            f"The rows stand in the order of {quoted(column.name)}, so those held out to tune the model are "
            'the latest. To draw them at random, give "order_by": null.'
        )
        finding = Finding(code="ordered_by_time", message=message)
        return ChosenDependence(RowDependence(ordered=True, order_by=column), time_findings=(finding,))
    return ChosenDependence(RowDependence())


def _as_given(dependence: RowDependence, reserved: Sequence[str]) -> ChosenDependence:
    if dependence.order_by is not None:
        # This refuses text whose order is in doubt now, and not once the fit has been queued.
        row_times(dependence.order_by)
    return ChosenDependence(dependence, reserved)
