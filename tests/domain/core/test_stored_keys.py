"""These keys are in released databases, so renaming a field must not change them."""

import numpy as np

from foldwise.domain.core.predictions import Predictions
from foldwise.domain.core.target import Target


def test_target():
    stored = {
        "name": "y",
        "task": "classification",
        "classes": ["a", "b"],
        "positive": 1,
        "costs": [[0, 1], [5, 0]],
        "threshold": 0.3,
    }
    assert Target.from_json(stored).to_json() == stored


def test_predictions():
    stored = {"values": np.eye(2), "index": np.array([[1, 0, 1]]), "labels": np.array([0, 1])}
    np.testing.assert_equal(Predictions.from_arrays(stored).to_arrays(), stored)
    del stored["labels"]
    np.testing.assert_equal(Predictions.from_arrays(stored).to_arrays(), stored)
