"""Fill in a plan's defaults from the data, and refuse a plan that the data cannot serve."""

from math import ceil
from typing import TypeVar, cast

import numpy as np

from foldwise.domain.core.arrays import Rows
from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.schema import TaskType
from foldwise.domain.core.table import Column, Table
from foldwise.domain.resampling.keys import groups_of, in_time_order, predefined_folds
from foldwise.domain.resampling.plans import (
    Bootstrap,
    Holdout,
    KFold,
    LeaveOneOut,
    Plan,
    Predefined,
    TimeSeries,
)

DEFAULT_K = 10
AnyPlan = TypeVar("AnyPlan", bound=Plan)


def resolve_plan(
    plan: AnyPlan,
    table: Table,
    rows: Rows,
    target: Column | None,
    task: TaskType | None,
    seed: int,
    limits: Limits,
    only_stored: bool = False,
) -> AnyPlan:
    """Resolving a resolved plan changes nothing."""
    if len(rows) < 2:
        raise InvalidInput(f"A split needs at least 2 rows, but there is {len(rows) or 'none'}.")
    given: Plan = plan
    filled: dict[str, int | bool] = {}
    if isinstance(given, KFold | Holdout | Bootstrap) and given.seed is None:
        filled["seed"] = seed
    if isinstance(given, KFold | Holdout):
        _check_shuffled(given, target, len(rows), limits)
    match given:
        case KFold():
            k, filled["stratify"] = _settle_kfold(given, table, rows, target, task)
            filled["k"], n_folds = k, k * given.repeats
        case Holdout():
            filled["stratify"], n_folds = _settle_holdout(given, table, rows, task), given.repeats
        case Bootstrap():
            n_folds = given.repeats
        case LeaveOneOut():
            n_folds = _count_groups(table, rows, given.group_by)
        case TimeSeries():
            n_folds = _check_time_series(given, table, rows)
        case Predefined():
            n_folds = _count_predefined(given, table, rows)
    limits.check("max_fits", n_folds, f"The plan has {n_folds:,} folds")
    # Leave-one-out is made and stored in one pass over the rows.
    if not (only_stored and isinstance(given, LeaveOneOut)):
        check_listing(n_folds, len(rows), limits)
    return cast(AnyPlan, given.model_copy(update=filled))


def check_listing(n_folds: int, n_rows: int, limits: Limits) -> None:
    listed = n_folds * n_rows
    limits.check("max_resampled_rows", listed, f"{n_folds:,} folds of {n_rows:,} rows are {listed:,} rows")


def count_tested(test_size: float, available: int) -> int:
    return test_size if isinstance(test_size, int) else ceil(test_size * available)


def _check_shuffled(plan: KFold | Holdout, target: Column | None, n_rows: int, limits: Limits) -> None:
    if plan.stratify and target is None:
        raise InvalidInput("stratify needs a target to stratify by.")
    if plan.repeats > 1 and not plan.shuffle:
        raise InvalidInput("Without shuffle every repeat would be the same: leave out repeats, or shuffle.")
    megabytes = plan.repeats * n_rows * np.dtype(np.int32).itemsize / 2**20
    if plan.repeats > 1:
        what = f"{plan.repeats:,} repeats of {n_rows:,} rows take {megabytes:,.0f} MB"
        limits.check("max_upload_mb", megabytes, what)


def _count_groups(table: Table, rows: Rows, group_by: str | None) -> int:
    n_groups = int(groups_of(table, rows, group_by).max()) + 1
    if n_groups < 2:
        raise InvalidInput(f"group_by needs at least 2 groups, but {quoted(group_by)} has one value.")
    return n_groups


def _units(plan: KFold | Holdout) -> str:
    return "rows" if plan.group_by is None else f"groups of {quoted(plan.group_by)}"


def _settle_kfold(
    plan: KFold, table: Table, rows: Rows, target: Column | None, task: TaskType | None
) -> tuple[int, bool]:
    available = _count_groups(table, rows, plan.group_by)
    k = plan.k or min(DEFAULT_K, available)
    if k > available:
        raise InvalidInput(f"k is {k:,}, but there are only {available:,} {_units(plan)} to divide.")
    if target is None or task != "classification" or plan.stratify is False:
        return k, bool(plan.stratify)
    largest = int(np.unique(target.values[rows], return_counts=True)[1].max())
    if plan.k is None and largest >= 2:
        k = min(k, largest)
    if plan.stratify and k > largest:
        raise InvalidInput(
            f"{k:,} folds cannot be stratified when the largest class has {largest:,} rows: "
            "lower k, or set stratify to false."
        )
    return k, k <= largest


def _settle_holdout(plan: Holdout, table: Table, rows: Rows, task: TaskType | None) -> bool:
    available = _count_groups(table, rows, plan.group_by)
    if count_tested(plan.test_size, available) >= available:
        raise InvalidInput(
            f"A test_size of {plan.test_size:,} leaves none of the {available:,} {_units(plan)} to train on."
        )
    if plan.stratify is None:
        return task == "classification" and plan.shuffle and plan.group_by is None
    if plan.stratify and not plan.shuffle:
        raise InvalidInput("Without shuffle a holdout tests the last rows, so it cannot be stratified.")
    return plan.stratify


def _check_time_series(plan: TimeSeries, table: Table, rows: Rows) -> int:
    n_rows = len(in_time_order(table, rows, plan.order_by))
    n_test = n_rows // (plan.k + 1)
    if n_test == 0:
        raise InvalidInput(
            f"{plan.k:,} time_series folds need {plan.k + 1:,} rows, but there are {n_rows:,}."
        )
    before_first_test = n_rows - plan.k * n_test
    if plan.gap >= before_first_test:
        raise InvalidInput(
            f"A gap of {plan.gap:,} leaves the first fold nothing to train on: "
            f"only {before_first_test:,} rows come before its test part."
        )
    return plan.k


def _count_predefined(plan: Predefined, table: Table, rows: Rows) -> int:
    tested_in, k = predefined_folds(table, rows, plan.fold_column)
    if not tested_in.any():
        raise InvalidInput(f"fold_column needs at least 2 values, but {quoted(plan.fold_column)} has one.")
    return k
