"""Compile the metrics' kernels before a request needs them."""

import numpy as np

from foldwise.domain.core.predictions import Predictions
from foldwise.domain.core.target import Target
from foldwise.domain.metrics.curves.logistic import fit_logistic
from foldwise.domain.metrics.defaults import choose_metrics
from foldwise.domain.metrics.intervals.bootstrap import draw_counts
from foldwise.domain.metrics.scoring import score


def warm_up() -> None:
    predictions = Predictions.of_one_model(np.eye(2))
    for target in Target("y", "classification", (0, 1), positive=1), Target("y", "regression"):
        y = np.arange(2.0)
        metrics = choose_metrics(None, target, y, None, full_report=True).metrics
        score(metrics, target, y, predictions, draw_counts(2, 1, seed=0))
    fit_logistic(np.arange(2.0), np.ones(2), np.ones(2))
