"""Intervals for the median and the largest absolute error, from the sorted errors."""

import math

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.metrics.metric import Interval, Metric
from foldwise.domain.metrics.sample import Sample, normal_quantile


def median_error_interval(metric: Metric, sample: Sample, value: float, level: float) -> Interval | None:
    """Woodruff's interval: that of the share of errors below the median, mapped back to errors."""
    if sample.n_units < 2:
        return None
    median = float(metric.core(sample.tallies)[0])
    influence = sample.weight * np.sign(np.abs(sample.outcomes.errors[0]) - median)
    n = sample.size / sample.variance_factor(influence, level)
    # Half a row is the continuity correction.
    margin = normal_quantile(level) / (2 * math.sqrt(n)) + 0.5 / sample.size
    errors, weight = _ascending_errors(sample)
    first, last = np.searchsorted(weight.cumsum(), [0.5 - margin, 0.5 + margin])
    low = errors[first] if margin < 0.5 else 0
    high = errors[min(last, len(errors) - 1)]
    return low + value - median, high + value - median


def largest_error_interval(metric: Metric, sample: Sample, value: float, level: float) -> Interval | None:
    """Robson and Whitlock's (1964) bound for the end of a distribution, from its two largest values.

    The largest error on new rows is no smaller than that on these, which a bootstrap cannot express.
    """
    distinct = np.unique(_ascending_errors(sample)[0])
    if sample.n_units < 2:
        return None
    gap = distinct[-1] - distinct[-2] if len(distinct) > 1 else 0
    return value, value + gap * level / (1 - level)


def _ascending_errors(sample: Sample) -> tuple[Floats, Floats]:
    """Return the absolute errors of the rows that have weight, and their weights."""
    errors, order = sample.outcomes.ascending_errors
    weight = sample.weight[order[0]]
    return errors[0, weight > 0], weight[weight > 0]
