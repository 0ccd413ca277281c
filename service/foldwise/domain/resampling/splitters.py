"""From a resolved plan to its folds, by scikit-learn's splitters."""

import warnings
from collections.abc import Iterator

import numpy as np
from sklearn import model_selection

from foldwise.domain.core.arrays import Codes, Rows
from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.schema import TaskType
from foldwise.domain.core.table import Column, Table
from foldwise.domain.resampling.fold import Draws, Folds, Partitions, Slices
from foldwise.domain.resampling.keys import (
    codes_of,
    groups_of,
    in_time_order,
    predefined_folds,
    strata_of,
    training_ends,
)
from foldwise.domain.resampling.plans import (
    Bootstrap,
    Holdout,
    KFold,
    LeaveOneOut,
    Plan,
    Predefined,
    TimeSeries,
)
from foldwise.domain.resampling.resolve import count_tested
from foldwise.domain.resampling.stratified_groups import deal_groups

# Users hear of a rare class in the answer's warnings.
warnings.filterwarnings("ignore", message="The least populated class in y")

_KFOLDS_BY_STRATA_AND_GROUPS = {
    (False, False): model_selection.KFold,
    (True, False): model_selection.StratifiedKFold,
    (False, True): model_selection.GroupKFold,
    (True, True): model_selection.StratifiedGroupKFold,
}


def make_folds(plan: Plan, table: Table, rows: Rows, target: Column | None, task: TaskType | None) -> Folds:
    """Divide `rows`, which are distinct, as scikit-learn divides a table of those rows in that order."""
    match plan:
        case KFold():
            return _kfold(plan, table, rows, target if plan.stratify else None, task)
        case Holdout():
            return _holdout(plan, table, rows, target if plan.stratify else None, task)
        case Bootstrap():
            return Draws(rows, plan.repeats, plan.seed or 0)
        case LeaveOneOut():
            groups = groups_of(table, rows, plan.group_by)
            return Partitions(rows, groups[None, :], int(groups.max()) + 1)
        case TimeSeries():
            ordered = in_time_order(table, rows, plan.order_by)
            splits = model_selection.TimeSeriesSplit(plan.k).split(rows)
            tests = np.array([(test[0], test[-1] + 1) for _, test in splits])
            ends = training_ends(table, ordered, plan.order_by, plan.gap, tests[:, 0])
            return Slices(ordered[None, :], np.column_stack([ends, tests]))
        case Predefined():
            tested_in, k = predefined_folds(table, rows, plan.fold_column)
            return Partitions(rows, tested_in[None, :], k)


def _kfold(plan: KFold, table: Table, rows: Rows, stratify_by: Column | None, task: TaskType | None) -> Folds:
    assert plan.k is not None
    strata = None if stratify_by is None else strata_of(stratify_by, rows, task, len(rows) // plan.k)
    groups = None if plan.group_by is None else groups_of(table, rows, plan.group_by)
    kind = _KFOLDS_BY_STRATA_AND_GROUPS[strata is not None, groups is not None]
    # One stream runs through the repeats, as in RepeatedKFold.
    random = np.random.RandomState(plan.seed) if plan.shuffle else None
    splitter = kind(plan.k, shuffle=plan.shuffle, random_state=random)
    tested_in = np.empty((plan.repeats, len(rows)), dtype=np.int32)
    for repeat in tested_in:
        if groups is not None and strata is not None and strata.any():
            repeat[:] = deal_groups(strata, groups, plan.k, random)
        else:
            for number, (_, test) in enumerate(splitter.split(rows, strata, groups)):
                repeat[test] = number
        if groups is not None and not np.bincount(repeat, minlength=plan.k).all():
            raise InvalidInput(
                f"The groups of {quoted(plan.group_by)} are too few to fill {plan.k} stratified folds: "
                "lower k, or set stratify to false."
            )
    return Partitions(rows, tested_in, plan.k)


def _holdout(
    plan: Holdout, table: Table, rows: Rows, stratify_by: Column | None, task: TaskType | None
) -> Folds:
    groups = groups_of(table, rows, plan.group_by)
    n_groups = int(groups.max()) + 1
    n_test = count_tested(plan.test_size, n_groups)
    strata = None
    if stratify_by is not None:
        most = min(n_test, n_groups - n_test)
        strata = strata_of(stratify_by, rows, task, most)
        strata = _pool_rare(strata if plan.group_by is None else _commonest(strata, groups), most)
    orders = np.empty((plan.repeats, len(rows)), dtype=np.int32)
    bounds = []
    for order, (train, test) in zip(orders, _divide_groups(plan, groups, n_test, strata), strict=True):
        if plan.group_by is not None:
            tested = np.isin(groups, test)
            train, test = np.flatnonzero(~tested), np.flatnonzero(tested)
        order[:] = rows[np.concatenate([train, test])]
        bounds.append((len(train), len(train), len(rows)))
    return Slices(orders, np.array(bounds))


def _divide_groups(
    plan: Holdout, groups: Codes, n_test: int, strata: Codes | None
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    if not plan.shuffle:
        by_first_row = np.argsort(np.unique(groups, return_index=True)[1])
        yield by_first_row[:-n_test], by_first_row[-n_test:]
    else:
        kind = model_selection.ShuffleSplit if strata is None else model_selection.StratifiedShuffleSplit
        splitter = kind(plan.repeats, test_size=n_test, random_state=plan.seed)
        yield from splitter.split(np.arange(groups.max() + 1), strata)


def _commonest(strata: Codes, groups: Codes) -> Codes:
    """The stratum that has most of each group's rows."""
    n_strata = int(strata.max()) + 1
    pairs, counts = np.unique(groups.astype(np.int64) * n_strata + strata, return_counts=True)
    group, stratum = np.divmod(pairs[np.argsort(-counts, kind="stable")], n_strata)
    return codes_of(stratum[np.unique(group, return_index=True)[1]])


def _pool_rare(strata: Codes, most: int) -> Codes:
    """Count with the largest stratum those the splitter refuses: of one row, or more than a part holds."""
    counts = np.bincount(strata)
    by_size = np.argsort(-counts, kind="stable")
    kept = counts >= 2
    kept[by_size[most:]] = False
    return np.where(kept[strata], strata, by_size[0]).astype(np.int32)
