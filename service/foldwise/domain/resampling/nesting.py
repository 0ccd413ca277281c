"""One plan around another: a job's `test` part, and the two loops of nested cross-validation.

The outer plan gives the estimate, so it must keep apart the groups and times that the inner plan does.
"""

from contextlib import suppress
from typing import TypeVar

import numpy as np

from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.limits import Limits
from foldwise.domain.resampling.fold import Fold, Folds, over_rows
from foldwise.domain.resampling.plans import Holdout, Plan
from foldwise.domain.resampling.split_data import SplitData
from foldwise.domain.resampling.time_order import in_time_order, training_ends

AnyPlan = TypeVar("AnyPlan", bound=Plan)


def resolve_test(test: Holdout, split: Plan, data: SplitData, seed: int, limits: Limits) -> Holdout:
    if test.repeats > 1:
        raise InvalidInput("test is scored once, so it takes no repeats: use nested to repeat it.")
    if split.ordered:
        if test.stratify or test.group_by is not None:
            raise InvalidInput(
                f"With {split.method}, test is the last rows, so it takes no stratify or group_by."
            )
        test = test.model_copy(update={"shuffle": False})
    return _with_groups_of(split, test, "test").resolve(data, seed, limits)


def set_aside(test: Holdout, split: Plan, data: SplitData) -> Fold:
    """Divide the rows by a resolved `test`. The training part is in the order that `split` must be given."""
    if not split.ordered:
        return test.make_folds(data)[0]
    ordered = in_time_order(data.table, data.rows, split.time_column)
    earlier, last = test.make_folds(data.at(ordered))[0]
    [end] = training_ends(data.table, ordered, split.time_column, split.gap_rows, np.array([len(earlier)]))
    return Fold(earlier[: max(end, 0)], last)


def resolve_nested(nested: Plan, split: Plan, data: SplitData, seed: int, limits: Limits) -> Plan:
    if split.ordered:
        ordered = nested.with_order_of(split)
        if ordered is None:
            raise InvalidInput(
                f"split is a {split.method}, so nested must be one too, with the same order_by."
            )
        nested = ordered
    return _with_groups_of(split, nested, "nested").resolve(data, seed, limits)


def inner_folds(split: Plan, train: SplitData, limits: Limits) -> Folds:
    """Apply a resolved `split` to one outer training part, with fewer folds if that part is too small."""
    distinct = np.unique(train.rows)
    has_copies = len(distinct) < len(train.rows)
    # A bootstrap sample holds copies of rows. Dividing the distinct rows keeps the copies on one side.
    data = train.at(distinct) if has_copies else train
    folds = _first_possible_folds([split, *split.for_fewer_rows()], data, limits)
    return over_rows(folds, train.rows, data.table.n_rows) if has_copies else folds


def _first_possible_folds(plans: list[Plan], data: SplitData, limits: Limits) -> Folds:
    *preferred, last = plans
    for plan in preferred:
        with suppress(InvalidInput):
            return plan.resolve(data, 0, limits).make_folds(data)
    return last.resolve(data, 0, limits).make_folds(data)


def _with_groups_of(split: Plan, outer: AnyPlan, field: str) -> AnyPlan:
    if split.group_column is None:
        return outer
    grouped = outer.with_groups_of(split)
    if grouped is None:
        raise InvalidInput(
            f"split keeps the groups of {quoted(split.group_column)} apart, so {field} must too."
        )
    return grouped
