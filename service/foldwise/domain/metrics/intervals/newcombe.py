"""Newcombe's (2006) score interval for an AUC, widened where DeLong's variance is the larger."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq

from foldwise.domain.metrics.intervals.delong import auc_influence
from foldwise.domain.metrics.metric import Interval, IntervalMethod, Metric
from foldwise.domain.metrics.sample import Sample, effective_size, normal_quantile, sum_of_squares

# The variance is 0 at an AUC of 0 or 1, so the search for the interval's ends starts this far inside.
_EDGE = 1e-12


def auc_interval(*, one_vs_one: bool = False, by_class_size: bool = False) -> IntervalMethod:
    """Build the interval of an AUC. The options say how it is averaged past two classes."""

    def interval(metric: Metric, sample: Sample, value: float, level: float) -> Interval:
        outcomes = sample.outcomes
        class_weights = sample.tallies.class_weights[0]
        shares = class_weights[outcomes.ranked_classes]
        shares = shares if by_class_size else (shares > 0).astype(np.float64)
        shares = shares / shares.sum()
        weight = sample.tallies.balanced.weights[0] if one_vs_one else sample.weight

        influence = np.zeros(len(weight))
        per_pair = per_row = 0.0
        for ranked in np.flatnonzero(shares).tolist():
            influence += shares[ranked] * auc_influence(outcomes, weight, ranked)
            is_positive = outcomes.truth == outcomes.ranked_classes[ranked]
            positives = effective_size(weight[is_positive])
            negatives = effective_size(weight[~is_positive])
            term = shares[ranked] ** 2 / (positives * negatives)
            per_pair += term
            per_row += term * ((positives + negatives) / 2 - 1)

        def model_variance(auc: float) -> float:
            """Hanley and McNeil's variance, in Newcombe's symmetric form."""
            return auc * (1 - auc) * (per_pair + per_row * ((1 - auc) / (2 - auc) + auc / (1 + auc)))

        # The model assumes that both classes' scores spread alike. Where they do not, DeLong's is larger.
        pooled = float(np.clip(metric.core(sample.tallies)[0], _EDGE, 1 - _EDGE))
        excess = max(sum_of_squares(influence) / model_variance(pooled), 1)
        scale = normal_quantile(level) ** 2 * excess * sample.variance_factor(influence, level)
        return _invert_score_test(value, lambda auc: scale * model_variance(auc))

    return interval


def _invert_score_test(value: float, squared_margin: Callable[[float], float]) -> Interval:
    """Find the two AUCs that lie exactly their own margin away from `value`."""
    inside = min(max(value, _EDGE), 1 - _EDGE)

    def excess(auc: float) -> float:
        return (auc - inside) ** 2 - squared_margin(auc)

    low = 0.0 if value <= _EDGE else brentq(excess, 0, inside)
    high = 1.0 if value >= 1 - _EDGE else brentq(excess, inside, 1)
    return low, high
