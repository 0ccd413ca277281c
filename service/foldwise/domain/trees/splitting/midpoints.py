"""The threshold between two neighbouring values."""

import math

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.trees.jit import kernel, kernel_step

_DIGITS = 12
_LAST_EXACT_POWER_OF_TEN = 22
# How far the rounding of two decimals and of their mean can move it, as a share of the larger.
_ROUNDING = 4e-16


@kernel_step
def midpoint(low: float, high: float) -> float:
    """At least `low` and below `high`.

    In floats the mean of 0.1 and 0.7 is just under 0.4, and a new row of 0.4 would go right, but left in
    another unit. So a mean that misses a short decimal by rounding alone becomes that decimal.
    """
    middle, size = low / 2 + high / 2, max(abs(low), abs(high))
    places = _DIGITS - 1 - math.floor(math.log10(size))
    if 0 <= places <= _LAST_EXACT_POWER_OF_TEN:
        scale = 10.0**places
        decimal = np.rint(middle * scale) / scale
        if abs(decimal - middle) <= _ROUNDING * size:
            middle = decimal
    return middle if low <= middle < high else low


@kernel
def write_midpoints(lows: Floats, highs: Floats, midpoints: Floats) -> None:
    for i in range(len(lows)):
        midpoints[i] = midpoint(lows[i], highs[i])
