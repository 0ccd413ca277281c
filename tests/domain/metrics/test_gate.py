"""The gate allows for errors that a small sample may lack."""

import pytest

from foldwise.domain.core.limits import Limits
from foldwise.domain.metrics.compare.arrays import compare_models
from foldwise.domain.metrics.inputs.requests import CompareRequest


def gate(**fields):
    request = CompareRequest(champion="old", margin=0.05, **fields)
    return compare_models(request.models, request, None, Limits(), 1)


def challenge(**fields):
    return gate(**fields).challengers[0]


@pytest.mark.parametrize(("n_positives", "passed"), [(4, False), (199, True)])
def test_agreeing_on_a_few_positives_shows_little(n_positives, passed):
    y = [1] * n_positives + [0] * 200
    found = challenge(y_true=y, models={"old": {"y_pred": y}, "new": {"y_pred": y}}, metric="recall")
    assert (found.passed, found.ci[0]) == (passed, pytest.approx(-(1.96**2) / (n_positives + 1), rel=1e-3))


@pytest.mark.parametrize(("score", "passed"), [(0.0, False), (0.01, True)])
def test_a_probability_of_zero_is_a_risk_even_where_it_was_right(score, passed):
    models = {"old": {"y_score": [0.9] * 10 + [0.02] * 90}, "new": {"y_score": [0.9] * 10 + [score] * 90}}
    found = challenge(y_true=[1] * 10 + [0] * 90, models=models, metric="log_loss")
    assert (found.gain > 0, found.passed) == (True, passed)


@pytest.mark.parametrize(
    ("outlier", "disagreement", "metric", "passed"),
    [(1, 0.5, "mse", True), (20, 0.5, "mse", False), (20, 0, "mse", True), (20, 0.5, "mae", True)],
)
def test_an_outlier_that_both_models_miss_is_a_risk_if_they_differ(outlier, disagreement, metric, passed):
    old = [0.0] * 400
    models = {"old": {"y_pred": old}, "new": {"y_pred": [disagreement, *old[1:]]}}
    found = gate(y_true=[1.0, -1.0] * 199 + [0.5, outlier], models=models, metric=metric)
    assert found.passed == passed
    assert [warning.code for warning in found.warnings].count("outliers_dominate") == (not passed)
    if not passed:
        # The outlier's squared error could grow from 20² to 20.5², and 1.96² such rows are allowed for.
        assert found.challengers[0].ci[0] == pytest.approx(-(1.96**2) * (20.5**2 - 20**2) / 400, rel=0.02)
