"""The metrics of regression."""

import math
from functools import partial

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.metrics.intervals.gamma import explained_share_interval, mean_loss_interval
from foldwise.domain.metrics.intervals.order_statistics import largest_error_interval, median_error_interval
from foldwise.domain.metrics.metric import Metric
from foldwise.domain.metrics.outcomes import Outcomes
from foldwise.domain.metrics.tallies import Tallies


def _squared_errors(outcomes: Outcomes) -> Floats:
    return np.square(outcomes.errors)


def _mean_squared_log_error(t: Tallies) -> Floats:
    return t.mean(t.outcomes.squared_log_errors)


def regression_metrics() -> list[Metric]:
    error = partial(Metric, needs="numbers", higher_is_better=False, bounds=(0, math.inf))
    log_error = partial(error, undefined_when="a true or predicted value is -1 or less")
    mae = error(
        "mae",
        "the mean of |y - ŷ|",
        lambda t: t.mean_errors.absolute,
        interval=mean_loss_interval(lambda outcomes: np.abs(outcomes.errors)),
    )
    explained_share = partial(
        Metric,
        needs="numbers",
        bounds=(-math.inf, 1),
        undefined_when="the target is constant",
        robust_alternative=mae,
    )
    return [
        error(
            "mse",
            "the mean of (y - ŷ)²",
            lambda t: t.mean_errors.squared,
            interval=mean_loss_interval(_squared_errors),
            robust_alternative=mae,
        ),
        error(
            "rmse",
            "√mse",
            lambda t: np.sqrt(t.mean_errors.squared),
            interval=mean_loss_interval(_squared_errors, power=2),
            robust_alternative=mae,
        ),
        mae,
        explained_share(
            "r2",
            "1 - mse / var(y)",
            lambda t: 1 - t.mean_errors.squared / t.target_variance,
            interval=explained_share_interval(centres_errors=False),
        ),
        explained_share(
            "explained_variance",
            "1 - var(y - ŷ) / var(y)",
            lambda t: 1 - t.variance(t.outcomes.errors) / t.target_variance,
            interval=explained_share_interval(centres_errors=True),
        ),
        error(
            "median_absolute_error",
            "the median of |y - ŷ|",
            lambda t: t.median_error(),
            interval=median_error_interval,
        ),
        error(
            "max_error",
            "the largest |y - ŷ|",
            lambda t: t.largest_size(t.outcomes.errors),
            interval=largest_error_interval,
        ),
        error(
            "mean_absolute_percentage_error",
            "the mean of |y - ŷ| / |y|, as a share",
            lambda t: t.mean(t.outcomes.relative_errors),
            undefined_when="a true value is 0",
            synonyms=("mape",),
            interval=mean_loss_interval(lambda outcomes: outcomes.relative_errors),
        ),
        log_error(
            "mean_squared_log_error",
            "the mean of (ln(1 + y) - ln(1 + ŷ))²",
            _mean_squared_log_error,
            synonyms=("msle",),
            interval=mean_loss_interval(lambda outcomes: outcomes.squared_log_errors),
        ),
        log_error(
            "root_mean_squared_log_error",
            "√mean_squared_log_error",
            lambda t: np.sqrt(_mean_squared_log_error(t)),
            synonyms=("rmsle",),
            interval=mean_loss_interval(lambda outcomes: outcomes.squared_log_errors, power=2),
        ),
    ]
