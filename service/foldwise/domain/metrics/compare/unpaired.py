"""Compare two estimates from different rows, by the intervals that they already have."""

import math
from typing import NamedTuple

from foldwise.domain.metrics.compare.answer import PairResult
from foldwise.domain.metrics.compare.paired import t_test
from foldwise.domain.metrics.intervals.corrected_t import Spread
from foldwise.domain.metrics.metric import Interval
from foldwise.domain.metrics.sample import normal_quantile

# The level of the intervals that are combined.
LEVEL = 0.95


class IntervalEstimate(NamedTuple):
    value: float
    ci: Interval


def unpaired_difference(a: IntervalEstimate, b: IntervalEstimate, level: float = LEVEL) -> PairResult:
    """Estimate a minus b by Newcombe's square-and-add method (MOVER), which keeps each interval's skew."""
    difference = a.value - b.value
    error_below = math.hypot(a.value - a.ci[0], b.ci[1] - b.value) / normal_quantile(LEVEL)
    error_above = math.hypot(a.ci[1] - a.value, b.value - b.ci[0]) / normal_quantile(LEVEL)
    quantile = normal_quantile(level)
    interval = difference - quantile * error_below, difference + quantile * error_above
    # The test uses the side of the interval that faces 0, so that the two always agree.
    spread = Spread(error_below if difference > 0 else error_above, math.inf)
    return t_test(difference, spread, level)._replace(ci=interval)
