"""Each held-out row's loss, beside the loss that its class or the size of its prediction leads one to expect.

Large numbers have large errors, and a rare class is missed more often than a common one. A slice that only
holds more of such rows says nothing new, so a row's loss is judged against what is expected of it.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from foldwise.domain.core.arrays import Floats
from foldwise.domain.evaluation.estimates.out_of_fold import OutOfFold
from foldwise.domain.metrics.inputs.outputs import metrics_served
from foldwise.domain.metrics.metric import Metric

_SCALE_BINS = 10


class RowLosses(NamedTuple):
    observed: Floats
    expected: Floats

    @property
    def excess(self) -> Floats:
        return self.observed - self.expected


def row_losses(record: OutOfFold, metric: Metric) -> RowLosses:
    """`metric` is the job's first, which says whether the decisions or the scores matter."""
    weight = np.ones(len(record.y)) if record.weight is None else record.weight
    if record.target.classes:
        observed = _class_losses(record, metric)
        strata = record.outcomes.truth
    else:
        observed = _scaled_errors(record)
        strata = np.zeros(len(observed), np.int32)
    totals = np.bincount(strata, weight)
    means = np.bincount(strata, weight * observed) / np.where(totals > 0, totals, 1)
    return RowLosses(observed, means[strata])


def _class_losses(record: OutOfFold, metric: Metric) -> Floats:
    outcomes = record.outcomes
    if metric.needs != "labels" and "probabilities" in metrics_served(record.predictions, record.target):
        return np.asarray(outcomes.brier_losses[0])
    positive = record.target.positive
    if (metric.needs == "labels" or positive is None) and record.decides:
        return np.asarray(outcomes.costs[0])
    scores = outcomes.values[outcomes.index[0]]
    if positive is None:
        return np.asarray(scores.argmax(axis=1) != outcomes.truth, np.float64)
    # Scores that only rank are turned into probabilities by isotonic regression, for a Brier loss.
    is_positive = outcomes.truth == positive
    _, rank, counts = np.unique(scores[:, positive], return_inverse=True, return_counts=True)
    probabilities = isotonic_regression(np.bincount(rank, is_positive) / counts, weights=counts).x
    return np.asarray(np.square(probabilities[rank] - is_positive))


def _scaled_errors(record: OutOfFold) -> Floats:
    """Return the absolute errors, divided by a power of the prediction if the target is never negative.

    The power is fitted, from 0 for errors of one size to 1 for errors in proportion to the prediction.
    """
    predicted, _ = record.answers()
    errors: Floats = np.abs(predicted - record.y)
    if record.y.min() < 0 or not record.y.any():
        return errors
    # A prediction may be 0 or less, so sizes are kept above the least sizes that the target has.
    sizes = predicted.clip(min=np.quantile(record.y[record.y > 0], 0.05))
    bins = np.array_split(np.argsort(sizes, kind="stable"), min(_SCALE_BINS, len(sizes)))
    means = np.array([(sizes[rows].mean(), errors[rows].mean()) for rows in bins])
    log_sizes, log_errors = np.log(means[means[:, 1] > 0]).T
    if len(log_sizes) < 2 or np.ptp(log_sizes) < 1e-9:
        return errors
    slope = np.cov(log_sizes, log_errors)[0, 1] / np.var(log_sizes, ddof=1)
    return np.asarray(errors / (sizes / sizes.mean()) ** np.clip(slope, 0, 1))
