"""Wilson's interval. Unlike resampling, it does not take 30 right answers out of 30 for certainty."""

import math

import numpy as np
from scipy import special

from foldwise.domain.core.arrays import Codes, Floats
from foldwise.domain.metrics.metric import Interval, Metric
from foldwise.domain.metrics.outcomes import Outcomes


def wilson_interval(
    metric: Metric, value: float, outcomes: Outcomes, units: Codes, weights: Floats | None, level: float
) -> Interval | None:
    """Of a share of the rows. Another class metric at its bound is taken for a share of the rarest class.

    Rows with the same number in `units` count once, and rows without weight not at all.
    """
    low, high = metric.bounds
    if not (metric.counts_rows or (math.isfinite(high - low) and value in (low, high))):
        return None
    # Precision rests on the rows that were given a class, which may be far fewer than those that have it.
    y = outcomes.labels[outcomes.index[0]] if metric.name.startswith("precision") else outcomes.truth
    if weights is not None:
        y, units = y[weights > 0], units[weights > 0]
    parts = [units] if metric.counts_rows else [units[y == label] for label in np.unique(y)]
    n = min(np.count_nonzero(np.bincount(part)) for part in parts)
    share, pull = (value - low) / (high - low), special.ndtri((1 + level) / 2) ** 2 / n
    centre = (share + pull / 2) / (1 + pull)
    margin = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    start, end = (low + (centre + side * margin) * (high - low) for side in (-1, 1))
    return metric.within_bounds(min(value, start), max(value, end))
