"""The metrics of numbers."""

import math
from functools import partial

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.metrics.metric import Metric
from foldwise.domain.metrics.tallies import Tallies


def _mean_squared_log_error(t: Tallies) -> Floats:
    return t.mean(t.outcomes.squared_log_errors)


def regression_metrics() -> list[Metric]:
    error = partial(Metric, needs="numbers", higher_is_better=False, bounds=(0, math.inf))
    log_error = partial(error, undefined_when="a true or predicted value is -1 or less")
    share = partial(Metric, needs="numbers", bounds=(-math.inf, 1), undefined_when="the target is constant")
    return [
        error("mse", "the mean of (y - ŷ)²", lambda t: t.mean_errors.squared),
        error("rmse", "√mse", lambda t: np.sqrt(t.mean_errors.squared)),
        error("mae", "the mean of |y - ŷ|", lambda t: t.mean_errors.absolute),
        share("r2", "1 - mse / var(y)", lambda t: 1 - t.mean_errors.squared / t.target_variance),
        share(
            "explained_variance",
            "1 - var(y - ŷ) / var(y)",
            lambda t: 1 - t.variance(t.outcomes.errors) / t.target_variance,
        ),
        error("median_absolute_error", "the median of |y - ŷ|", lambda t: t.median_error()),
        error("max_error", "the largest |y - ŷ|", lambda t: t.largest_size(t.outcomes.errors)),
        error(
            "mean_absolute_percentage_error",
            "the mean of |y - ŷ| / |y|, as a share",
            lambda t: t.mean(t.outcomes.relative_errors),
            undefined_when="a true value is 0",
            synonyms=("mape",),
        ),
        log_error(
            "mean_squared_log_error",
            "the mean of (ln(1 + y) - ln(1 + ŷ))²",
            _mean_squared_log_error,
            synonyms=("msle",),
        ),
        log_error(
            "root_mean_squared_log_error",
            "√mean_squared_log_error",
            lambda t: np.sqrt(_mean_squared_log_error(t)),
            synonyms=("rmsle",),
        ),
    ]
