"""A search whose winner the first release did not store is refitted as that release fitted it."""

from dataclasses import replace

import numpy as np
from pytest import approx
from sklearn.linear_model import Ridge

from tests.domain.evaluation.searching import study_of


def test_weights_keep_their_unit():
    x = np.arange(20.0) % 7
    y = 3 * x + 0.5
    weights = np.linspace(0.001, 0.02, 20)
    table = {"x": x.tolist(), "w": weights.tolist(), "y": y.tolist()}
    study = study_of(table, algorithm="ridge", weight="w", preprocess={"scale": False})
    (candidate,) = study.candidates
    task = replace(study.task, follows_first_release=True)
    model = candidate.learner.fit(task, task.rows, candidate.resolved)
    expected = Ridge().fit(x[:, None], y, weights).predict(x[:, None])
    assert model.predict(study.table).values.ravel() == approx(expected)
