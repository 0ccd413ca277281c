"""Logistic regression on one variable, which both measures and mends a model's calibration."""

import math
from typing import NamedTuple

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.core.jit import for_kernel, kernel

_MAX_STEPS = 200
# The fit has converged when a step would lower the mean loss by less than this.
_TOLERANCE = 1e-16
# A step is accepted if it raises the mean loss by no more than rounding could.
_ROUNDING = 1e-13


class LogisticFit(NamedTuple):
    slope: float
    intercept: float
    loss: float
    """The negative log-likelihood."""


def fit_logistic(x: Floats, positives: Floats, negatives: Floats, slope: float | None = None) -> LogisticFit:
    """Maximise the likelihood, given the weight of each class at each `x`. A `slope` is held fixed.

    Both classes must have weight. For a free slope, `x` must vary and must not separate the classes.
    """
    total = positives.sum() + negatives.sum()
    centre = float(np.average(x, weights=positives + negatives))
    start = math.log(positives.sum()) - math.log(negatives.sum())
    x, positives, negatives = (
        for_kernel(array, np.float64) for array in (x - centre, positives / total, negatives / total)
    )
    fitted, intercept, loss = _newton(x, positives, negatives, float(slope or 0), start, slope is None)
    return LogisticFit(fitted, intercept - fitted * centre, loss * float(total))


@kernel
def _newton(
    x: Floats, positives: Floats, negatives: Floats, slope: float, intercept: float, fits_slope: bool
) -> tuple[float, float, float]:
    """Run Newton's method, and halve any step that raises the loss. The weights add up to 1."""
    best_loss = np.inf
    slope_step = intercept_step = 0.0
    for _ in range(_MAX_STEPS):
        loss = gradient = gradient_x = curvature = curvature_x = curvature_xx = 0.0
        for i in range(len(x)):
            log_odds = (slope + slope_step) * x[i] + intercept + intercept_step
            weight = positives[i] + negatives[i]
            smaller_odds = math.exp(-abs(log_odds))
            probability = (1 if log_odds > 0 else smaller_odds) / (1 + smaller_odds)
            loss += weight * math.log1p(smaller_odds)
            loss += abs(log_odds) * (negatives[i] if log_odds > 0 else positives[i])
            residual = positives[i] - weight * probability
            variance = weight * smaller_odds / (1 + smaller_odds) ** 2
            gradient += residual
            gradient_x += residual * x[i]
            curvature += variance
            curvature_x += variance * x[i]
            curvature_xx += variance * x[i] * x[i]
        if not loss <= best_loss + _ROUNDING:
            slope_step /= 2
            intercept_step /= 2
            continue
        best_loss = loss
        slope += slope_step
        intercept += intercept_step
        determinant = curvature * curvature_xx - curvature_x**2
        if curvature <= 0 or (fits_slope and determinant <= 0):
            break
        slope_step = (curvature * gradient_x - curvature_x * gradient) / determinant if fits_slope else 0.0
        intercept_step = (gradient - curvature_x * slope_step) / curvature
        if slope_step * gradient_x + intercept_step * gradient < _TOLERANCE:
            break
    return slope, intercept, best_loss
