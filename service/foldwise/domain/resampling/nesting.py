"""One plan round another: a job's `test` part, and the two loops of nested cross-validation."""

from typing import cast

import numpy as np

from foldwise.domain.core.arrays import Rows
from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.schema import TaskType
from foldwise.domain.core.table import Column, Table
from foldwise.domain.resampling.fold import Fold, Folds, over_rows
from foldwise.domain.resampling.keys import in_time_order, training_ends
from foldwise.domain.resampling.plans import Bootstrap, Holdout, KFold, LeaveOneOut, Plan, TimeSeries
from foldwise.domain.resampling.resolve import AnyPlan, resolve_plan
from foldwise.domain.resampling.splitters import make_folds


def resolve_test(
    test: Holdout,
    split: Plan,
    table: Table,
    rows: Rows,
    target: Column,
    task: TaskType,
    seed: int,
    limits: Limits,
) -> Holdout:
    if test.repeats > 1:
        raise InvalidInput("test is scored once, so it takes no repeats: use nested to repeat it.")
    if isinstance(split, TimeSeries):
        if test.stratify or test.group_by is not None:
            raise InvalidInput(
                "With time_series, test is the last rows, so it takes no stratify or group_by."
            )
        test = test.model_copy(update={"shuffle": False})
    return resolve_plan(_with_groups_of(split, test, "test"), table, rows, target, task, seed, limits)


def set_aside(test: Holdout, split: Plan, table: Table, rows: Rows, target: Column, task: TaskType) -> Fold:
    """`test` is resolved. `train` is what goes on to `split`, in the order that it must be given."""
    if not isinstance(split, TimeSeries):
        return make_folds(test, table, rows, target, task)[0]
    ordered = in_time_order(table, rows, split.order_by)
    earlier, last = make_folds(test, table, ordered, target, task)[0]
    [end] = training_ends(table, ordered, split.order_by, split.gap, np.array([len(earlier)]))
    return Fold(earlier[: max(end, 0)], last)


def resolve_nested(
    nested: Plan,
    split: Plan,
    table: Table,
    rows: Rows,
    target: Column,
    task: TaskType,
    seed: int,
    limits: Limits,
) -> Plan:
    """The outer loop gives the estimate, so it may not leak what `split` keeps apart."""
    if isinstance(split, TimeSeries):
        if not isinstance(nested, TimeSeries) or nested.order_by not in (None, split.order_by):
            raise InvalidInput("split is a time_series, so nested must be one too, with the same order_by.")
        gap = nested.gap if "gap" in nested.model_fields_set else split.gap
        nested = nested.model_copy(update={"order_by": split.order_by, "gap": gap})
    return resolve_plan(_with_groups_of(split, nested, "nested"), table, rows, target, task, seed, limits)


def inner_folds(
    split: Plan, table: Table, train: Rows, target: Column, task: TaskType, limits: Limits
) -> Folds:
    """A resolved `split` on one outer training part, with fewer folds where that part is too small for k."""
    distinct = np.unique(train)
    # Copies of a bootstrapped row stay on one side.
    rows = train if len(distinct) == len(train) else distinct
    try:
        plan = resolve_plan(split, table, rows, target, task, 0, limits)
    except InvalidInput:
        if not isinstance(split, KFold):
            raise
        loosened = split.model_copy(update={"k": None, "stratify": None})
        plan = resolve_plan(loosened, table, rows, target, task, 0, limits)
    folds = make_folds(plan, table, rows, target, task)
    return folds if rows is train else over_rows(folds, train, table.n_rows)


def _with_groups_of(split: Plan, outer: AnyPlan, field: str) -> AnyPlan:
    group_by = getattr(split, "group_by", None)
    if group_by is None:
        return outer
    if isinstance(outer, Bootstrap) or getattr(outer, "group_by", None) not in (None, group_by):
        raise InvalidInput(f"split keeps the groups of {quoted(group_by)} apart, so {field} must too.")
    if isinstance(outer, KFold | Holdout | LeaveOneOut):
        return cast(AnyPlan, outer.model_copy(update={"group_by": group_by}))
    return outer
