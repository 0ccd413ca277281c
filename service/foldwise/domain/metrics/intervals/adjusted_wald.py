"""An interval for any smooth function of the confusion matrix, such as balanced accuracy or kappa.

It is the delta method, after adding about two right and two wrong predictions, spread over the classes.
Agresti and Coull did so for one proportion, and Price and Bonett (2004) for a linear function of several.
The added rows keep a class that is always right, or always wrong, from seeming certain.
"""

import math

import numpy as np

from foldwise.domain.core.arrays import Codes, Floats
from foldwise.domain.metrics.metric import Interval, Metric
from foldwise.domain.metrics.sample import Sample, normal_quantile, sum_of_squares
from foldwise.domain.metrics.tallies import Confusion, Tallies

# The step of the numerical derivative, as a share of the class's weight.
_STEP = 1e-7


def adjusted_wald_interval(metric: Metric, sample: Sample, value: float, level: float) -> Interval:
    outcomes = sample.outcomes
    counts = np.concatenate(sample.tallies.confusion) / sample.tallies.weights[0].sum()
    truth, predicted = _added_rows(sample)
    quantile = normal_quantile(level)
    added_rows = np.full(len(truth), quantile**2 / len(truth))
    # An added row weighs what a typical row of its class does.
    class_weights = np.bincount(outcomes.truth, sample.weight)
    row_weight = np.bincount(outcomes.truth, np.square(sample.weight))[truth] / class_weights[truth]

    def adjusted(factor: float) -> tuple[float, Floats, float]:
        """Return the adjusted value, the real rows' influences and the variance."""
        added = _counts(truth, predicted, added_rows * row_weight * factor, counts.shape[1])
        centre, gradient = _value_and_gradient(metric, sample, counts + added)
        influence = sample.weight * _row_slopes(gradient, outcomes.truth, outcomes.predicted)
        of_added = added_rows * factor * np.square(row_weight * _row_slopes(gradient, truth, predicted))
        return centre, influence, factor * (sum_of_squares(influence) + of_added.sum())

    # The design effect needs the influences, which in turn change a little with the added rows.
    centre, influence, variance = adjusted(1)
    if (factor := sample.variance_factor(influence, level)) != 1:
        centre, _, variance = adjusted(factor)
    centre += value - metric.core(sample.tallies)[0]
    margin = quantile * math.sqrt(variance)
    return centre - margin, centre + margin


def _added_rows(sample: Sample) -> tuple[Codes, Codes]:
    """Return the truth and the prediction of one right and one wrong row for each class that has rows."""
    class_weights = sample.tallies.class_weights[0]
    present = np.flatnonzero(class_weights).astype(np.int32)
    mistaken = np.roll(present, 1) if len(present) > 1 else (present + 1) % len(class_weights)
    return np.concatenate([present, present]), np.concatenate([present, mistaken])


def _counts(truth: Codes, predicted: Codes, weight: Floats, n_classes: int) -> Floats:
    """Return (3, classes): the true positives, false positives and false negatives."""
    is_right = truth == predicted
    true_positives = np.bincount(truth, weight * is_right, n_classes)
    false_positives = np.bincount(predicted, weight * ~is_right, n_classes)
    false_negatives = np.bincount(truth, weight * ~is_right, n_classes)
    return np.array([true_positives, false_positives, false_negatives])


def _value_and_gradient(metric: Metric, sample: Sample, counts: Floats) -> tuple[float, Floats]:
    """Differentiate the metric by each count that is not 0, in one batch. No row adds to the others."""
    kinds, classes = np.nonzero(counts)
    steps = _STEP * counts.sum(axis=0)[classes]
    batch = np.repeat(counts[:, None, :], 1 + len(steps), axis=1)
    batch[kinds, 1 + np.arange(len(steps)), classes] += steps
    values = metric.core(Tallies.of_confusion(sample.outcomes, Confusion(*batch)))
    gradient = np.zeros_like(counts)
    gradient[kinds, classes] = (values[1:] - values[0]) / steps
    return float(values[0]), gradient


def _row_slopes(gradient: Floats, truth: Codes, predicted: Codes) -> Floats:
    """Return how fast the metric changes with the weight of each row."""
    by_tp, by_fp, by_fn = gradient
    slopes: Floats = np.where(truth == predicted, by_tp[truth], by_fn[truth] + by_fp[predicted])
    return slopes
