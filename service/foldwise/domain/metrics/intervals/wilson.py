"""Wilson's score interval, for metrics that are a proportion of some rows.

Unlike the bootstrap, it does not take 30 right answers out of 30 for certainty.
"""

import math
from collections.abc import Callable

import numpy as np

from foldwise.domain.core.arrays import Flags
from foldwise.domain.metrics.metric import Interval, IntervalMethod, Metric
from foldwise.domain.metrics.outcomes import Outcomes
from foldwise.domain.metrics.sample import Sample, effective_size, normal_quantile, sum_of_squares


def wilson(proportion: float, n: float, level: float) -> Interval:
    prior = normal_quantile(level) ** 2 / n
    centre = (proportion + prior / 2) / (1 + prior)
    margin = math.sqrt(prior * proportion * (1 - proportion) + prior**2 / 4) / (1 + prior)
    return centre - margin, centre + margin


def proportion_interval(denominator: Callable[[Outcomes], Flags] | None = None) -> IntervalMethod:
    """Build the interval of the proportion of right, or of wrong, predictions among some rows.

    `denominator` marks those rows. The default is all of them.
    """

    def interval(metric: Metric, sample: Sample, value: float, level: float) -> Interval:
        outcomes = sample.outcomes
        weight = sample.weight if denominator is None else sample.weight * denominator(outcomes)
        weight = weight / weight.sum()
        is_right = outcomes.predicted == outcomes.truth
        right = weight[is_right].sum()
        wrong = weight[~is_right].sum()
        influence = weight * np.where(is_right, wrong, -right)
        n = effective_size(weight)
        if (variance := sum_of_squares(influence)) > 0:
            # If the heavy rows are also the unusual ones, the rows count for less (Korn and Graubard).
            n = min(n, right * wrong / variance)
        return wilson(value, n / sample.variance_factor(influence, level), level)

    return interval


def f1_interval(of_jaccard: IntervalMethod) -> IntervalMethod:
    """Build the interval of F1 from that of Jaccard's index J, a proportion, since F1 = 2 J / (1 + J)."""

    def interval(metric: Metric, sample: Sample, value: float, level: float) -> Interval | None:
        found = of_jaccard(metric, sample, value / (2 - value), level)
        if found is None:
            return None
        low, high = (2 * jaccard / (1 + jaccard) for jaccard in found)
        return low, high

    return interval


def average_precision_interval(metric: Metric, sample: Sample, value: float, level: float) -> Interval:
    """Treat average precision as a proportion of the positive rows (Boyd, Eng and Page, 2013)."""
    outcomes = sample.outcomes
    influence = np.zeros(len(outcomes.y))
    sizes = []
    for ranked, label in enumerate(outcomes.ranked_classes):
        is_positive = outcomes.truth == label
        weight = sample.weight * is_positive
        if not weight.any():
            continue
        sizes.append(effective_size(weight))
        if sample.groups is not None:
            ranks = outcomes.row_ranks(ranked)
            called = np.bincount(ranks, sample.weight).cumsum()[ranks]
            found = np.bincount(ranks, weight).cumsum()[ranks]
            precision = np.divide(found, called, out=np.zeros(len(ranks)), where=weight > 0)
            influence += weight / weight.sum() * (precision - np.average(precision, weights=weight))
    # The mean of k proportions has the variance of one proportion of this many rows.
    n = len(sizes) ** 2 / sum(1 / size for size in sizes)
    effective = n / sample.variance_factor(influence, level)
    # A positive row counts itself in its own precision, which inflates the value where positives are few.
    deflated = max(value - 1 / (2 * min(sizes)), 0)
    return wilson(deflated, effective, level)[0], wilson(value, effective, level)[1]
