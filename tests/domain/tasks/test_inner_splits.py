from dataclasses import replace

import numpy as np
import pytest

from foldwise.domain.core.limits import Limits
from foldwise.domain.tasks.build import build_task
from foldwise.domain.tasks.inner_splits import RowDependence
from foldwise.domain.tasks.spec import TaskSpec
from tests.tables import table_of

GROUP = np.arange(60) % 20
TIME = (59 - np.arange(60)) // 2
TABLE = table_of({"y": (GROUP < 5) * 1, "g": GROUP, "t": TIME})
TASK = build_task(TABLE, TaskSpec(dataset_id="d", target="y"), Limits())
GROUPED = replace(TASK, dependence=RowDependence(TABLE.column("g")))
ORDERED = replace(TASK, dependence=RowDependence(ordered=True, order_by=TABLE.column("t")))


def test_groups_stay_whole_and_classes_keep_their_shares():
    folds = GROUPED.inner_folds(TASK.rows, 5)
    assert np.sum([test for _, test in folds], axis=0).tolist() == [1] * 60
    for train, test in [*folds, GROUPED.inner_holdout(TASK.rows, 0.2)]:
        assert not set(GROUP[train]) & set(GROUP[test])
        assert (train.sum(), test.sum(), TASK.y[test].sum()) == (48, 12, 3)


def test_time_runs_forward():
    folds = ORDERED.inner_folds(TASK.rows, 2)
    spans = [(TIME[train].max(), TIME[test].min(), TIME[test].max()) for train, test in folds]
    assert spans == [(9, 10, 19), (19, 20, 29)]
    with_gap = replace(ORDERED, dependence=replace(ORDERED.dependence, gap=4))
    train, test = with_gap.inner_holdout(TASK.rows, 0.2)
    assert (TIME[train].max(), TIME[test].min()) == (21, 24)


@pytest.mark.parametrize("task", [TASK, GROUPED, ORDERED])
def test_copies_of_a_row_stay_together(task):
    rows = np.random.default_rng(0).choice(TASK.rows, 60)
    for train, test in [*task.inner_folds(rows, 4), task.inner_holdout(rows, 0.3)]:
        assert train.any() and test.any() and not set(rows[train]) & set(rows[test])


@pytest.mark.parametrize(("task", "rows"), [(GROUPED, [0, 20, 40]), (ORDERED, [0, 1])])
def test_one_group_or_moment_is_divided_by_rows_and_one_row_not_at_all(task, rows):
    train, test = task.inner_holdout(np.array(rows), 0.3)
    assert train.any() and test.any()
    assert task.inner_folds(np.array([7]), 10) == []
    assert task.inner_holdout(np.array([7]), 0.3).train.all()
