"""Weak slices and conformal intervals, on made-up out-of-fold predictions whose errors are known."""

import numpy as np

from foldwise.domain.core.predictions import Predictions
from foldwise.domain.core.target import Target
from foldwise.domain.evaluation.estimates.fold_index import FoldIndex
from foldwise.domain.evaluation.estimates.out_of_fold import OutOfFold
from foldwise.domain.inspection.conformal import ConformalIntervals
from foldwise.domain.inspection.weak_slices import find_weak_slices
from foldwise.domain.metrics.registry import find_metric
from foldwise.domain.resampling.plans import KFold
from foldwise.render.slices import slice_words
from tests.tables import table_of

NUMBER = Target("y", "regression")
CLASSES = Target("y", "classification", (0, 1), positive=1)


def record_of(target, y, values, repeats=1, **plan):
    n_rows = len(y)
    rows = np.tile(np.arange(n_rows, dtype=np.int32), repeats)
    sizes = np.full(2 * repeats, n_rows // 2)
    fold_index = FoldIndex(KFold(k=2, repeats=repeats, **plan), rows, sizes, sizes)
    predictions = Predictions.of_one_model(np.reshape(values, (n_rows, -1))[rows].astype(float))
    return OutOfFold(fold_index, target, np.asarray(y, float)[rows], None, predictions)


def weak_rules(record, cells, metric="rmse"):
    names = [name for name in cells if name != "subject"]
    search = find_weak_slices(record, table_of(cells), names, find_metric(metric))
    return [slice_words(weak.filters) for weak in search.slices]


def test_a_planted_slice_is_named_by_its_rule():
    random = np.random.default_rng(0)
    cells = {"size": random.integers(1, 11, 4000), "shop": random.choice(list("abc"), 4000)}
    is_weak = (cells["size"] > 7) & (cells["shop"] == "b")
    y = random.normal(size=4000) * np.where(is_weak, 4, 1)
    (rule,) = weak_rules(record_of(NUMBER, y, np.zeros(4000)), cells)
    assert sorted(rule.split(" AND ")) == ["shop = b", "size > 7"]


def test_missing_cells_can_be_the_weak_slice():
    random = np.random.default_rng(0)
    age = np.where(random.random(2000) < 0.2, np.nan, random.integers(20, 25, 2000))
    y = random.normal(size=2000) * np.where(np.isnan(age), 4, 1)
    assert weak_rules(record_of(NUMBER, y, np.zeros(2000)), {"age": age}) == ["age is missing"]


def test_errors_in_proportion_to_the_target_are_no_weakness():
    random = np.random.default_rng(0)
    size = random.lognormal(size=4000)
    y = size * random.lognormal(sigma=0.1, size=4000)
    assert weak_rules(record_of(NUMBER, y, size), {"size": size}) == []


def test_more_of_a_missed_class_is_no_weakness_but_more_false_alarms_are():
    random = np.random.default_rng(0)
    group = random.choice(["a", "b"], 4000)
    y = random.random(4000) < np.where(group == "a", 0.05, 0.4)

    def rules(false_alarms):
        is_called = random.random(4000) < np.where(y, 0.3, false_alarms)
        record = record_of(CLASSES, y, np.column_stack([~is_called, is_called]))
        return weak_rules(record, {"group": group}, "accuracy")

    assert rules(0.04) == []
    assert rules(np.where(group == "a", 0.24, 0.04)) == ["group = a"]


def test_scores_that_only_rank_are_searched_too():
    random = np.random.default_rng(0)
    group = random.choice(list("abcd"), 4000)
    y = random.random(4000) < 0.5
    scores = random.normal(size=4000) + 3 * (y - 0.5) * (group != "c")
    record = record_of(CLASSES, y, np.column_stack([-scores, scores]))
    assert weak_rules(record, {"group": group}, "roc_auc") == ["group = c"]


def test_repeated_rows_and_subjects_are_not_taken_for_fresh_evidence():
    """Each subject has its own size of error, which its features give away. No new subject would share it."""
    n_found = 0
    for seed in range(10):
        random = np.random.default_rng(seed)
        subject = np.repeat(np.arange(30), 20)
        cells = {"subject": subject, "x": random.normal(size=30)[subject]}
        y = random.exponential(size=30)[subject] * random.choice([-1, 1], 600)
        n_found += bool(weak_rules(record_of(NUMBER, y, np.zeros(600), 3, group_by="subject"), cells))
    assert n_found <= 1


def test_intervals_cover_in_both_the_quiet_and_the_noisy_rows():
    random = np.random.default_rng(0)
    x = random.random(8000)
    y = random.normal(size=8000) * np.where(x > 0.5, 10, 1)
    record = record_of(NUMBER, y[:4000], np.zeros(4000))
    conformal = ConformalIntervals.fit(record, table_of({"x": x[:4000]}).columns, record.fold_index.rows)
    low, high = conformal.around(np.zeros(4000), table_of({"x": x[4000:]}), 0.9).T
    is_covered = (low <= y[4000:]) & (y[4000:] <= high)
    for side in (x[4000:] > 0.5, x[4000:] <= 0.5):
        assert 0.87 < is_covered[side].mean() < 0.93


def test_few_errors_give_the_conformal_order_statistic():
    """Of 19 errors, 90% takes the 18th, since 0.9 * (19 + 1) = 18. Repeats add none."""
    record = record_of(NUMBER, -np.arange(1, 20), np.zeros(19), repeats=2)
    conformal = ConformalIntervals.fit(record, (), record.fold_index.rows)
    assert conformal.around(np.array([5.0]), table_of({"x": [0]}), 0.9).tolist() == [[-13, 23]]
