"""The uncertainty of a mean over folds whose training rows overlap (Nadeau and Bengio)."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from foldwise.domain.core.arrays import Floats
from foldwise.domain.metrics.metric import Interval, Metric
from foldwise.domain.resampling.fold import FoldDesign


class Spread(NamedTuple):
    standard_error: float
    degrees_of_freedom: float

    def margin(self, level: float) -> float:
        return float(special.stdtrit(self.degrees_of_freedom, (1 + level) / 2) * self.standard_error)


def deviation(scores: Floats) -> float:
    """The sample standard deviation: exactly 0 for equal scores, and with no overflow for large ones."""
    shifted = scores - scores[0]
    return math.hypot(*(shifted - shifted.mean())) / math.sqrt(len(scores) - 1)


def corrected_spread(scores: Floats, design: FoldDesign) -> Spread | None:
    """Of the mean of the folds that are defined; None with fewer than two."""
    scores = scores[np.isfinite(scores)]
    if len(scores) < 2:
        return None
    k = max(len(scores) / design.passes, 2)
    return Spread(math.sqrt(max(1 / k, design.least_share) + design.overlap) * deviation(scores), k - 1)


def corrected_interval(
    metric: Metric, scores: Floats, design: FoldDesign, level: float = 0.95, centre: float | None = None
) -> Interval | None:
    """Round the mean of `scores`, or as wide round another `centre`."""
    spread = corrected_spread(scores, design)
    if spread is None:
        return None
    middle = float(np.nanmean(scores)) if centre is None else centre
    return metric.within_bounds(middle - spread.margin(level), middle + spread.margin(level))
