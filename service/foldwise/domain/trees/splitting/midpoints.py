"""Place a threshold between two neighbouring values."""

import math

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.trees.jit import inlined, kernel

# A float64 holds the powers of ten exactly up to this exponent.
MAX_EXACT_POWER_OF_TEN = 22
_MAX_DIGITS = 12
# Rounding two decimals and their mean moves the mean by at most this share of the larger one.
_ROUNDING_ERROR = 4e-16


@inlined
def decimal_places(magnitude: float, digits: int) -> int:
    """Return how many decimal places give a positive number this many significant digits."""
    return digits - 1 - math.floor(math.log10(magnitude))


@inlined
def round_to_places(value: float, places: int) -> float:
    """Return the float nearest to the rounded decimal. `places` must be within MAX_EXACT_POWER_OF_TEN."""
    scale = 10.0 ** abs(places)
    return float(np.rint(value * scale) / scale if places >= 0 else np.rint(value / scale) * scale)


@inlined
def midpoint(low: float, high: float) -> float:
    """Return the mean of two values, as a number that is at least `low` and below `high`.

    In floats the mean of 0.1 and 0.7 is just under 0.4, and a new row of 0.4 would go right, but left in
    another unit. So a mean that misses a short decimal by rounding alone becomes that decimal.
    """
    middle = low / 2 + high / 2
    magnitude = max(abs(low), abs(high))
    places = decimal_places(magnitude, _MAX_DIGITS)
    if 0 <= places <= MAX_EXACT_POWER_OF_TEN:
        decimal = round_to_places(middle, places)
        if abs(decimal - middle) <= _ROUNDING_ERROR * magnitude:
            middle = decimal
    return middle if low <= middle < high else low


@kernel
def write_midpoints(lows: Floats, highs: Floats, midpoints: Floats) -> None:
    for i in range(len(lows)):
        midpoints[i] = midpoint(lows[i], highs[i])
