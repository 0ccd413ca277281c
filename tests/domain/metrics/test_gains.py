"""Gains, net benefit and the calibration line, against worked examples, SciPy and statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import special, stats
from sklearn.metrics import roc_auc_score

from foldwise.domain.metrics.curves.calibration import calibration_curve
from foldwise.domain.metrics.curves.gains import gains_curve
from foldwise.domain.metrics.curves.scored import Scored


def scored(truth, scores, weights=None):
    weights = None if weights is None else np.array(weights, float)
    return Scored(np.array(truth, bool), np.array(scores, float), weights)


def overconfident(n_rows=400):
    random = np.random.default_rng(0)
    log_odds = random.normal(-1, 2, n_rows).round(1)
    truth = random.random(n_rows) < special.expit(0.5 * log_odds - 1)
    return truth, special.expit(log_odds), random.integers(0, 4, n_rows)


def test_gains_of_ten_rows():
    curve = gains_curve(scored([1, 1, 0, 1, 0, 0, 1, 0, 0, 0], np.arange(10, 0, -1)), bins=5)
    assert curve.gains == pytest.approx([2 / 4, 3 / 4, 3 / 4, 1, 1])
    assert curve.lift == pytest.approx([2.5, 1.875, 1.25, 1.25, 1])
    assert curve.bin_lift == pytest.approx([2.5, 1.25, 0, 1.25, 0])
    assert curve.lowest_scores == [9, 7, 5, 3, 1]
    assert (curve.ks, curve.ks_threshold) == (pytest.approx(3 / 4 - 1 / 6), 7)
    assert curve.net_benefit == []
    assert "needs probabilities" in curve.warnings[0].message


def test_tied_scores_gain_nothing_from_the_order_of_the_rows():
    curve = gains_curve(scored([1] * 3 + [0] * 17, [0.2] * 20))
    assert curve.lift == pytest.approx([1] * 10)
    assert (curve.ks, curve.gini) == (0, 0)


def test_net_benefit_of_a_worked_example():
    # Of 902 rows 87 are positive. A threshold of 0.1 finds 65 of them, with 225 false alarms.
    rows = scored([1, 0, 1, 0], [0.1, 0.1, 0.02, 0.02], [65, 225, 22, 590])
    curve = gains_curve(rows, thresholds=[0.1, 0.11, 0])
    assert curve.net_benefit == pytest.approx([65 / 902 - 225 / 902 / 9, 0, 87 / 902])
    assert curve.net_benefit_of_all[0] == pytest.approx(87 / 902 - 815 / 902 / 9)


def test_weights_count_as_repeated_rows_and_ks_and_gini_equal_their_references():
    truth, scores, weights = overconfident()
    weighted = gains_curve(scored(truth, scores, weights))
    truth, scores = truth.repeat(weights), scores.repeat(weights)
    repeated = gains_curve(scored(truth, scores))
    assert weighted.gains + weighted.net_benefit == pytest.approx(repeated.gains + repeated.net_benefit)
    assert weighted.ks == pytest.approx(stats.ks_2samp(scores[truth], scores[~truth]).statistic)
    assert weighted.gini == pytest.approx(2 * roc_auc_score(truth, scores) - 1)


def test_the_calibration_line_equals_statsmodels():
    truth, scores, weights = overconfident()
    curve = calibration_curve(scored(truth, scores, weights))
    log_odds = special.logit(scores)
    model = {"endog": truth.astype(float), "family": sm.families.Binomial(), "freq_weights": weights}
    free = sm.GLM(exog=sm.add_constant(log_odds), **model).fit()
    fixed = sm.GLM(exog=np.ones(len(truth)), offset=log_odds, **model).fit()
    assert [curve.intercept, curve.slope] == pytest.approx(free.params)
    assert curve.calibration_in_the_large == pytest.approx(fixed.params[0])


@pytest.mark.parametrize("scores", [[0.1, 0.2, 0.2, 0.9], [0.3] * 4, [0.9, 0.8, 0.2, 0.1]])
def test_a_slope_without_a_finite_value_is_null_with_the_reason(scores):
    curve = calibration_curve(scored([0, 0, 1, 1], scores))
    assert curve.slope is curve.intercept is None
    assert "slope and intercept are undefined" in curve.warnings[0].message


def test_certain_predictions_that_are_wrong_count_against_the_slope():
    curve = calibration_curve(scored([0, 1, 0, 1], [0, 0, 1, 1], [9, 1, 1, 9]))
    assert curve.slope == pytest.approx(np.log(9) / np.log(1e12), rel=1e-4)
    assert "certain_and_wrong" in [warning.code for warning in curve.warnings]
