"""Standard errors from the way in which scores vary between folds."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from foldwise.domain.core.arrays import Floats
from foldwise.domain.resampling.fold import FoldDesign


class Spread(NamedTuple):
    standard_error: float
    degrees_of_freedom: float

    def margin(self, level: float) -> float:
        return float(special.stdtrit(self.degrees_of_freedom, (1 + level) / 2) * self.standard_error)


def deviation(scores: Floats) -> float:
    """Return the sample standard deviation. It is exactly 0 for equal scores, and does not overflow."""
    shifted = scores - scores[0]
    return math.hypot(*(shifted - shifted.mean())) / math.sqrt(len(scores) - 1)


def corrected_spread(scores: Floats, design: FoldDesign) -> Spread | None:
    """Return Nadeau and Bengio's standard error of a mean over folds whose training rows overlap.

    Folds that are undefined are left out. With fewer than two there is none.
    """
    scores = scores[np.isfinite(scores)]
    if len(scores) < 2:
        return None
    k = max(len(scores) / design.passes, 2)
    return Spread(math.sqrt(max(1 / k, design.least_share) + design.overlap) * deviation(scores), k - 1)


def prediction_spread(scores: Floats) -> Spread | None:
    """Return the spread of one further fold's score round the mean, for Student's prediction interval."""
    scores = scores[np.isfinite(scores)]
    if len(scores) < 2:
        return None
    return Spread(math.sqrt(1 + 1 / len(scores)) * deviation(scores), len(scores) - 1)
