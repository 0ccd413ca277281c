"""The gate allows for errors that a small sample may lack."""

import pytest

from foldwise.domain.core.limits import Limits
from foldwise.domain.metrics.compare.arrays import compare_models
from foldwise.domain.metrics.inputs.requests import CompareRequest


def challenge(**fields):
    request = CompareRequest(champion="old", margin=0.05, **fields)
    return compare_models(request.models, request, None, Limits(), 1).challengers[0]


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
