import numpy as np
import pytest
from mlxtend.evaluate import combined_ftest_5x2cv, paired_ttest_5x2cv
from scipy import stats
from sklearn.dummy import DummyClassifier

from foldwise.domain.metrics.compare.folds import compare_on_folds
from foldwise.domain.metrics.compare.paired import five_by_two_f, five_by_two_t
from foldwise.domain.metrics.inputs.requests import CompareRequest
from foldwise.domain.metrics.intervals.corrected_t import corrected_spread
from foldwise.domain.metrics.registry import find_metric
from foldwise.domain.resampling.fold import FoldDesign
from foldwise.domain.resampling.plans import PLANS

SCORES = np.array([0.7, 0.8, 0.75, 0.6, 0.65, 0.7])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("ours", "theirs"), [(five_by_two_t, paired_ttest_5x2cv), (five_by_two_f, combined_ftest_5x2cv)]
)
def test_the_5x2cv_tests_equal_mlxtends(ours, theirs, seed):
    scores = np.random.default_rng(seed).random((10, 2))
    in_turn = iter(scores.ravel())
    model, x, y = DummyClassifier(), np.zeros((4, 1)), [0, 1, 0, 1]
    expected = theirs(model, model, x, y, scoring=lambda *_: next(in_turn), random_seed=0)
    found = ours(scores[:, 0] - scores[:, 1], 0.95)
    assert (found.statistic, found.p_value) == pytest.approx(expected)


def test_without_overlap_the_interval_is_students():
    expected = stats.ttest_1samp(SCORES, 0).confidence_interval()
    assert 2 * corrected_spread(SCORES, FoldDesign(0, 1)).margin(0.95) == pytest.approx(np.ptp(expected))


@pytest.mark.parametrize(
    ("method", "repeats", "n_train", "n_test", "factor", "degrees"),
    [
        ("kfold", 1, 50, 10, 1 / 6 + 1 / 5, 5),
        ("kfold", 2, 40, 20, 1 / 3 + 1 / 2, 2),
        ("holdout", 6, 54, 6, 1 / 6 + 1 / 9, 5),
        ("holdout", 6, 48, 12, 1 / 5 + 1 / 4, 5),
        ("bootstrap", 6, 60, 22, 1 / 6 + 22 / 38, 5),
    ],
)
def test_each_plan_has_its_own_correction(method, repeats, n_train, n_test, factor, degrees):
    plan = PLANS.validate_python({"method": method} | ({"repeats": repeats} if repeats > 1 else {}))
    design = plan.variance_correction([n_train] * 6, [n_test] * 6)
    assert corrected_spread(SCORES, design) == pytest.approx((np.sqrt(factor * SCORES.var(ddof=1)), degrees))


def test_a_spread_needs_two_folds():
    assert corrected_spread(np.array([0.5, np.nan]), FoldDesign(1, 1)) is None


def test_a_fold_that_is_undefined_for_one_model_is_left_out_for_all():
    by_fold = {"a": np.array([0.5, 0.7, np.nan]), "b": np.array([0.5, 0.6, 0.1])}
    found = compare_on_folds(by_fold, find_metric("precision"), FoldDesign(0.5, 1), CompareRequest())
    assert found.scores == pytest.approx({"a": 0.6, "b": 0.55})
    assert "1 of 3 folds" in found.warnings[0].message
