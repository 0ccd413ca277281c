import numpy as np
import pytest
from sklearn import model_selection as sk
from sklearn.utils import resample

from foldwise.domain.core.errors import InvalidInput, LimitExceeded
from foldwise.domain.core.limits import Limits
from foldwise.domain.resampling.fold import Folds, over_rows
from foldwise.domain.resampling.nesting import inner_folds, resolve_nested, resolve_test, set_aside
from foldwise.domain.resampling.plans import PLANS, Holdout, KFold
from foldwise.domain.resampling.plans.bootstrap import Bootstrap
from foldwise.domain.resampling.plans.time_series import TimeSeries
from foldwise.domain.resampling.split_data import SplitData
from tests.tables import table_of

N = 103
random = np.random.default_rng(0)
Y = random.choice(["c", "a", "b"], N, p=[0.6, 0.3, 0.1])
GROUPS = random.integers(17, size=N)
MARKS = random.integers(-1, 3, size=N)
TIMES = random.permutation(N)
TABLE = table_of({"y": Y, "g": GROUPS, "mark": MARKS, "t": TIMES, "gappy": [None, *range(N - 1)]})
ROWS = np.arange(N, dtype=np.int32)
ALL_ROWS = SplitData(TABLE, ROWS, TABLE.column("y"), "classification")


def resolved(plan, table=TABLE, task="classification"):
    data = SplitData(table, np.arange(table.n_rows, dtype=np.int32), table.column("y"), task)
    return PLANS.validate_python(plan).resolve(data, 7, Limits()), data


def folds_of(plan, table=TABLE, task="classification"):
    plan, data = resolved(plan, table, task)
    return plan.make_folds(data)


def listed(folds):
    return [(list(train), list(test)) for train, test in folds]


SHUFFLED = {"shuffle": True, "random_state": 7}
SPLITTERS = [
    ({}, sk.StratifiedKFold(10, **SHUFFLED)),
    ({"k": 4, "stratify": False, "seed": 1}, sk.KFold(4, shuffle=True, random_state=1)),
    ({"k": 4, "shuffle": False}, sk.StratifiedKFold(4)),
    ({"k": 3, "repeats": 3}, sk.RepeatedStratifiedKFold(n_splits=3, n_repeats=3, random_state=7)),
    ({"k": 3, "repeats": 2, "stratify": False}, sk.RepeatedKFold(n_splits=3, n_repeats=2, random_state=7)),
    ({"k": 4, "group_by": "g"}, sk.StratifiedGroupKFold(4, **SHUFFLED)),
    ({"k": 4, "group_by": "g", "stratify": False}, sk.GroupKFold(4, **SHUFFLED)),
    ({"k": 4, "group_by": "g", "stratify": False, "shuffle": False}, sk.GroupKFold(4)),
    ({"method": "holdout", "repeats": 3}, sk.StratifiedShuffleSplit(3, test_size=0.2, random_state=7)),
    (
        {"method": "holdout", "test_size": 9, "stratify": False},
        sk.ShuffleSplit(1, test_size=9, random_state=7),
    ),
    ({"method": "holdout", "group_by": "g"}, sk.GroupShuffleSplit(1, test_size=0.2, random_state=7)),
    ({"method": "leave_one_out"}, sk.LeaveOneOut()),
    ({"method": "leave_one_out", "group_by": "g"}, sk.LeaveOneGroupOut()),
    ({"method": "time_series", "gap": 3}, sk.TimeSeriesSplit(5, gap=3)),
    ({"method": "predefined", "fold_column": "mark"}, sk.PredefinedSplit(MARKS)),
]


@pytest.mark.parametrize(("plan", "splitter"), SPLITTERS)
def test_folds_are_scikit_learns_also_once_stored(plan, splitter):
    expected = listed(splitter.split(ROWS, Y, GROUPS if "group_by" in plan else None))
    folds = Folds.from_bytes(folds_of(plan).to_bytes())
    assert listed(folds) == expected
    assert folds.sizes().tolist() == [[len(train), len(test)] for train, test in expected]
    counts = folds.class_counts(TABLE.column("y").values.astype(np.int32), 3)
    assert counts.tolist() == [[[sum(Y[part] == y) for y in "abc"] for part in fold] for fold in expected]


@pytest.mark.parametrize("n_classes", [1, 2, 7])
@pytest.mark.parametrize(("k", "shuffle"), [(3, False), (10, True)])
@pytest.mark.filterwarnings("ignore:The least populated class")
def test_stratified_groups_break_ties_as_scikit_learn_does(n_classes, k, shuffle):
    """Small groups make many folds equally good, so that the last bit of a sum decides.

    From eight classes on NumPy sums in another order, so only then may a tie fall otherwise.
    """
    rng = np.random.default_rng(n_classes)
    y, groups = np.append(rng.integers(n_classes, size=290), [0] * 10), rng.integers(120, size=300)
    repeats, stream = (2, np.random.RandomState(7)) if shuffle else (1, None)
    plan = {"k": k, "group_by": "g", "shuffle": shuffle, "repeats": repeats}
    splitter = sk.StratifiedGroupKFold(k, shuffle=shuffle, random_state=stream)
    expected = [fold for _ in range(repeats) for fold in splitter.split(y, y, groups)]
    assert listed(folds_of(plan, table_of({"y": y, "g": groups}))) == listed(expected)


def test_bootstrap_tests_the_rows_never_drawn():
    folds = Folds.from_bytes(folds_of({"method": "bootstrap"}).to_bytes())
    assert list(folds[0].train) == list(resample(ROWS, random_state=7))
    assert all(set(test) == set(ROWS) - set(train) and len(train) == N for train, test in folds)
    assert len({tuple(train) for train, _ in folds}) == 100


def test_a_bootstrap_of_groups_draws_whole_groups():
    folds = Folds.from_bytes(folds_of({"method": "bootstrap", "group_by": "g", "repeats": 5}).to_bytes())
    for train, test in folds:
        copies = np.bincount(GROUPS[train], minlength=17) / np.bincount(GROUPS)
        assert copies.sum() == 17 and (copies == copies.round()).all()
        assert list(test) == list(ROWS[copies[GROUPS] == 0])


@pytest.mark.parametrize(
    "oldest_first",
    [
        ["week 8", "week 9", "week 10"],
        ["2017-Q4", "2018-Q1", "2018-Q2"],
        ["2018-1", "2018-2", "2018-10"],
        ["2018-01-01T12:00+09:00", "2018-01-01T08:00+00:00", "2018-01-02"],
    ],
)
def test_text_with_a_sure_order_is_sorted_in_time(oldest_first):
    table = table_of({"y": list("aba"), "t": oldest_first[::-1]})
    assert listed(folds_of({"order_by": "t", "k": 2}, table)) == [([2], [1]), ([2, 1], [0])]


@pytest.mark.parametrize(
    "texts",
    [
        ["Jan-2018", "Feb-2018", "Mar-2018"],
        ["12/2017", "01/2018", "02/2018"],
        ["Q4 2017", "Q1 2018", "Q2 2018"],
    ],
)
def test_text_whose_order_is_in_doubt_is_refused(texts):
    """The first release stored such months as text."""
    with pytest.raises(InvalidInput, match='"t", whose text has no sure order'):
        folds_of({"order_by": "t", "k": 2}, table_of({"y": list("aba"), "t": texts}))


def test_bootstrap_never_has_an_empty_test_part():
    assert folds_of({"method": "bootstrap"}, table_of({"y": ["a", "b"]})).sizes().tolist() == [[2, 1]] * 100


def test_time_series_follows_order_by():
    folds = folds_of({"method": "time_series", "order_by": "t", "k": 3})
    assert listed((TIMES[train], TIMES[test]) for train, test in folds) == listed(
        sk.TimeSeriesSplit(3).split(Y)
    )


@pytest.mark.parametrize("plan", [{"k": 5}, {"method": "holdout", "test_size": 0.2}])
def test_quantile_strata_give_each_part_every_tenth_of_the_target(plan):
    y = np.random.default_rng(1).permutation(100)
    for _, test in folds_of(plan | {"stratify": True}, table_of({"y": y**3}), "regression"):
        assert np.bincount(y[test] // 10).tolist() == [2] * 10


def test_stratified_holdout_of_groups_balances_their_classes():
    table = table_of({"y": ["a"] * 30 + ["b"] * 10, "g": np.arange(40) // 2})
    for _, test in folds_of({"method": "holdout", "group_by": "g", "stratify": True, "repeats": 9}, table):
        assert (len(test), sum(test >= 30), len(set(test // 2))) == (8, 2, 4)


@pytest.mark.parametrize("y", ["aaaaaaaabc", "abcde", "aabbccddee", "ab"])
@pytest.mark.parametrize("method", ["kfold", "holdout"])
@pytest.mark.filterwarnings("ignore:The least populated class")
def test_rare_classes_are_still_divided(y, method):
    for train, test in folds_of({"method": method}, table_of({"y": list(y)})):
        assert len(train) and len(test) and sorted([*train, *test]) == list(range(len(y)))


def test_default_k_shrinks_to_the_largest_class():
    plan = resolved({}, table_of({"y": list("aaaabbb")}))[0]
    assert (plan.k, plan.stratify, plan.seed) == (4, True, 7)


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ({"k": 104}, "only 103 rows"),
        ({"k": 18, "group_by": "g"}, 'only 17 groups of "g"'),
        ({"k": 90, "stratify": True}, "largest class"),
        ({"repeats": 2, "shuffle": False}, "every repeat would be the same"),
        ({"group_by": "gappy"}, "missing in 1, first in row 0"),
        ({"order_by": "gappy"}, "order_by needs a value in every row"),
        ({"order_by": "y"}, "no sure order"),
        ({"group_by": "G"}, 'Did you mean "g"'),
        ({"method": "holdout", "test_size": 0.999}, "none of the 103 rows"),
        ({"method": "holdout", "shuffle": False, "stratify": True}, "cannot be stratified"),
        ({"method": "time_series", "k": 103}, "need 104 rows"),
        ({"method": "time_series", "gap": 18}, "only 18 rows come before"),
    ],
)
def test_a_plan_that_the_data_cannot_serve_is_refused(plan, message):
    with pytest.raises(InvalidInput, match=message):
        folds_of(plan)


def test_draws_times_rows_are_limited():
    with pytest.raises(LimitExceeded, match="FOLDWISE_MAX_RESAMPLED_ROWS"):
        Bootstrap(repeats=10).resolve(ALL_ROWS, 0, Limits(max_resampled_rows=1029))


def aside(test, split):
    return set_aside(resolve_test(test, split, ALL_ROWS, 7, Limits()), split, ALL_ROWS)


def test_the_test_part_is_train_test_splits():
    assert listed([aside(Holdout(), KFold())]) == listed(
        [sk.train_test_split(ROWS, test_size=0.2, random_state=7, stratify=Y)]
    )


def test_the_test_part_keeps_groups_apart():
    train, test = aside(Holdout(), KFold(group_by="g"))
    assert len(test) and not set(GROUPS[train]) & set(GROUPS[test])


def test_the_test_part_of_a_time_series_is_its_end_after_the_gap():
    train, test = aside(Holdout(test_size=3), TimeSeries(order_by="t", gap=2))
    assert (list(TIMES[train]), list(TIMES[test])) == (list(range(98)), [100, 101, 102])


def test_the_outer_loop_may_not_leak_what_the_inner_keeps_apart():
    assert resolve_nested(KFold(), KFold(group_by="g"), ALL_ROWS, 0, Limits()).group_by == "g"
    with pytest.raises(InvalidInput, match="nested must be one too"):
        resolve_nested(KFold(), TimeSeries(), ALL_ROWS, 0, Limits())


def test_inner_folds_keep_the_copies_of_a_drawn_row_together():
    drawn = folds_of({"method": "bootstrap"})[0].train
    for train, test in inner_folds(resolved({})[0], ALL_ROWS.at(drawn), Limits()):
        assert not set(train) & set(test) and sorted([*train, *test]) == sorted(drawn)


def test_inner_folds_are_fewer_on_a_part_too_small_for_k():
    assert (
        len(
            inner_folds(
                resolved({})[0], SplitData(TABLE, ROWS[:4], TABLE.column("t"), "regression"), Limits()
            )
        )
        == 4
    )


def test_stored_folds_lose_the_rows_that_cannot_be_used():
    folds = folds_of({"k": 2, "shuffle": False, "stratify": False}, table_of({"y": list("abab")}))
    assert listed(over_rows(folds, np.array([0, 2, 3]), 4)) == [([2, 3], [0]), ([0], [2, 3])]
    with pytest.raises(InvalidInput, match="Fold 0 of the split has no test row"):
        over_rows(folds, np.array([2, 3]), 4)
