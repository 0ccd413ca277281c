"""Intervals for a mean of losses, which are never negative and often skewed.

This is the gamma interval of Fay and Feuer (1997): a gamma distribution with the estimate's mean and
variance. For the upper end it allows for one more large loss, which the sample may have missed.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import special

from foldwise.domain.core.arrays import Floats
from foldwise.domain.metrics.metric import Interval, IntervalMethod, Metric
from foldwise.domain.metrics.outcomes import Outcomes
from foldwise.domain.metrics.sample import Sample, student_factor, sum_of_squares

# The size of that further loss, in units of variance / mean. A size of 1 gives the exact Poisson interval,
# but squared errors have heavier tails than a sample shows. The value was fitted on real tables.
_FURTHER_LOSS = 1.5
# This is added to the variance inflation of a model that will be refitted, if it predicts a probability of 0.
# Such predictions come from pure leaves, which a refit adds or removes together with all their losses.
_PURE_LEAF_INFLATION = 1.5
# Fewer degrees of freedom would make an interval that one outlier dominates uselessly wide.
_FEWEST_DEGREES = 5


def mean_loss_interval(
    losses: Callable[[Outcomes], Floats],
    *,
    power: int = 1,
    worst_losses: Callable[[Outcomes], Floats] | None = None,
    clipped_at: float = math.inf,
) -> IntervalMethod:
    """Build the interval of a metric that, raised to `power`, is the mean of `losses`.

    `worst_losses` gives what each row would lose with the least favourable truth. With it, a confident
    model that happens to make no mistake on these rows still gets an interval that allows for one.
    `clipped_at` is the finite loss that stands in for an infinite one.
    """

    def interval(metric: Metric, sample: Sample, value: float, level: float) -> Interval | None:
        loss = np.where(sample.weight > 0, losses(sample.outcomes)[0], 0)
        mean = _mean(sample, loss)
        deviations = loss - mean
        missed = 0.0
        if worst_losses is None:
            # The inflation of a refitted model was fitted on heavy-tailed errors, and counts towards this.
            deviations *= math.sqrt(max(_heavy_tail_factor(sample, deviations, level) / sample.inflation, 1))
        else:
            worst = worst_losses(sample.outcomes)[0]
            missed = _mean(sample, worst) - mean
            if sample.inflation > 1 and worst.max() >= clipped_at:
                sample = replace(sample, inflation=sample.inflation + _PURE_LEAF_INFLATION)
        found = _gamma_interval(sample, value**power, deviations, level, missed)
        return None if found is None else (found[0] ** (1 / power), found[1] ** (1 / power))

    return interval


def explained_share_interval(*, centres_errors: bool) -> IntervalMethod:
    """Build the interval of R² or explained variance from that of the unexplained share, a ratio of means."""

    def interval(metric: Metric, sample: Sample, value: float, level: float) -> Interval | None:
        errors, y = sample.outcomes.errors[0], sample.outcomes.y
        squared_errors = np.square(errors - _mean(sample, errors) if centres_errors else errors)
        squared_deviations = np.square(y - _mean(sample, y))
        variance = _mean(sample, squared_deviations)
        unexplained = _mean(sample, squared_errors) / variance
        # As in the jackknife, a row is measured against the variance that the other rows have.
        variance_of_others = variance - sample.weight * squared_deviations
        influence = (squared_errors - unexplained * squared_deviations) / variance_of_others
        influence *= math.sqrt(_heavy_tail_factor(sample, influence, level))
        found = _gamma_interval(sample, 1 - value, influence, level)
        return None if found is None else (1 - found[1], 1 - found[0])

    return interval


def _heavy_tail_factor(sample: Sample, influence: Floats, level: float) -> float:
    """Allow for a variance that rests on few rows, by Student's t with Satterthwaite's degrees of freedom."""
    influence = sample.weight * influence
    n, repeats = sample.size, sample.repeats
    if sample.groups is not None:
        influence = np.bincount(sample.groups, influence).astype(np.float64)
        n, repeats = sample.n_units, 1
    if not influence.any():
        return 1
    squares = np.square(influence / np.abs(influence).max())
    instability = repeats * (sum_of_squares(squares / squares.sum()) - 1 / n)
    if instability <= 0:
        return 1
    return student_factor(max(2 / instability, _FEWEST_DEGREES) + 1, level)


def _mean(sample: Sample, values: Floats) -> float:
    return float((sample.weight * values).sum())


def _gamma_interval(
    sample: Sample, mean: float, deviations: Floats, level: float, missed: float = 0
) -> Interval | None:
    """`missed` is by how much a loss that the sample may have missed would exceed the mean."""
    if sample.n_units < 2:
        return None
    # Working in this unit keeps the squares of very large or very small losses finite.
    unit = max(mean, missed)
    if unit <= 0:
        return 0.0, 0.0
    mean /= unit
    influence = sample.weight * deviations / unit
    factor = sample.variance_factor(influence, level)
    if sample.groups is None:
        factor *= student_factor(sample.size / sample.repeats, level)
    variance = factor * sum_of_squares(influence)
    extra = max(_FURTHER_LOSS * variance / mean if mean > 0 else 0, factor * missed / unit / sample.size)
    tail = (1 - level) / 2
    # However alike the losses are, a sample this size may have missed some rows that lose nothing.
    low = min(_gamma_quantile(mean, variance, tail), mean * tail ** (factor / sample.size))
    high = _gamma_quantile(mean + extra, variance + extra**2, 1 - tail)
    return low * unit, high * unit


def _gamma_quantile(mean: float, variance: float, probability: float) -> float:
    if mean == 0 or variance == 0:
        return mean
    return float(special.gammaincinv(mean**2 / variance, probability) * variance / mean)
