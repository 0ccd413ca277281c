"""One model's scores as an answer gives them: with intervals, and a reason for each that is missing."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from foldwise.domain.core.errors import InvalidInput, listed, quoted
from foldwise.domain.core.figures import number, percent, span
from foldwise.domain.core.schema import Finding
from foldwise.domain.metrics.intervals.bootstrap import bootstrap_scores, percentile_interval
from foldwise.domain.metrics.intervals.confidence import Confidence
from foldwise.domain.metrics.intervals.delong import delong_interval
from foldwise.domain.metrics.metric import Interval, Metric, defined
from foldwise.domain.metrics.sample import Sample
from foldwise.domain.metrics.scoring import score_tallies
from foldwise.domain.metrics.tallies import Tallies

# Outliers dominate if over half of the squared error lies in this few rows, and in this share of the rows.
_FEW_ROWS = 10
_FEW_ROWS_SHARE = 0.05
# A model extrapolates if a prediction lies this many RMSEs beyond every true value.
_FAR_BEYOND = 2


class Measured(NamedTuple):
    """A metric's value and its interval. None is undefined."""

    value: float | None
    ci: Interval | None


class Measurement(NamedTuple):
    values: dict[str, float | None]
    intervals: dict[str, Interval | None] | None
    findings: list[Finding]


def value_and_interval(metric: Metric, sample: Sample, level: float = 0.95) -> Measured:
    """Score any rows with any metric, and give the interval that the metric declares."""
    value = defined(score_tallies([metric], sample.tallies)[0, 0])
    return Measured(value, None if value is None else interval_round(value, metric, sample, level))


def interval_round(value: float, metric: Metric, sample: Sample, level: float = 0.95) -> Interval | None:
    """Build the metric's interval round `value`, which may be a corrected form of its score on `sample`."""
    if sample.groups is not None and sample.n_units < 2:
        return None
    with np.errstate(all="ignore"):
        found = (metric.interval or _bootstrap_interval)(metric, sample, value, level)
    if found is None or not np.isfinite(found).all():
        return None
    return metric.within_bounds(min(found[0], value), max(found[1], value))


def _bootstrap_interval(metric: Metric, sample: Sample, value: float, level: float) -> Interval | None:
    """Serve a metric that declares no interval: the percentile bootstrap, widened as `sample` requires."""
    tallies = sample.tallies
    (draws,) = bootstrap_scores([metric], sample, Confidence())
    found = percentile_interval(draws, level)
    if found is None or sample.n_units < 2:
        return None
    score = score_tallies([metric], tallies)[0, 0]
    # Drawing whole groups already allows for rows that are listed more than once.
    widening = math.sqrt(sample.inflation * (sample.repeats if sample.groups is None else 1))
    low, high = (value + (end - score) * widening for end in found)
    return low, high


def measure(metrics: Sequence[Metric], tallies: Tallies, ci: Confidence | None, threads: int) -> Measurement:
    """Score independent rows. With `ci`, add intervals by the method that it asks for."""
    scores = score_tallies(metrics, tallies)[:, 0]
    values = {metric.name: defined(value) for metric, value in zip(metrics, scores, strict=True)}
    findings = [metric.undefined() for metric in metrics if values[metric.name] is None]
    if ci is None:
        return Measurement(values, None, findings)
    sample = Sample(tallies)
    if ci.method == "delong":
        _check_delong_suits(metrics, sample)
    scored = [(metric, value) for metric in metrics if (value := values[metric.name]) is not None]
    resampled = [metric for metric, _ in scored if ci.asks_for_bootstrap or metric.interval is None]
    percentiles, lost_draws = _percentile_intervals(resampled, sample, ci, threads)
    findings += lost_draws

    intervals: dict[str, Interval | None] = dict.fromkeys(values)
    for metric, value in scored:
        if ci.method == "delong":
            found = delong_interval(sample, value, ci.level)
            found = found and metric.within_bounds(*found)
        else:
            found = percentiles.get(metric.name)
        # Where the requested method sees no variation, the number of rows still limits what is known.
        if metric.interval is not None and (found is None or found[0] == found[1]):
            found = interval_round(value, metric, sample, ci.level)
        intervals[metric.name] = found
        findings += interval_findings(metric, found)
    findings += outlier_findings(
        [metric for metric, _ in scored],
        sample,
        partial(value_and_interval, sample=sample, level=ci.level),
        ci.level,
    )
    return Measurement(values, intervals, findings)


def _check_delong_suits(metrics: Sequence[Metric], sample: Sample) -> None:
    if sample.outcomes.target.positive is None or any(metric.paired_test != "delong" for metric in metrics):
        asked = listed(quoted(metric.name) for metric in metrics)
        raise InvalidInput(f'ci.method "delong" is only for the AUC of two classes; the metrics are {asked}.')


def _percentile_intervals(
    metrics: Sequence[Metric], sample: Sample, ci: Confidence, threads: int
) -> tuple[dict[str, Interval | None], list[Finding]]:
    intervals: dict[str, Interval | None] = {}
    findings: list[Finding] = []
    if not metrics:
        return intervals, findings
    for metric, draws in zip(metrics, bootstrap_scores(metrics, sample, ci, threads), strict=True):
        intervals[metric.name] = percentile_interval(draws, ci.level)
        if lost := np.count_nonzero(np.isnan(draws)):
            findings.append(metric.undefined(f" in {lost:,} of {len(draws):,} resamples, which are left out"))
    return intervals, findings


def interval_findings(metric: Metric, interval: Interval | None) -> list[Finding]:
    """Explain why a metric that has a value has no interval, or one without width."""
    if interval is None:
        message = f"{metric.name} has no interval, because it rests on a single row, group or fold."
        return [Finding(code="no_interval", message=message)]
    if interval[0] < interval[1]:
        return []
    message = f"The interval of {metric.name} has no width: these rows show no variation, but other rows may."
    return [Finding(code="degenerate_interval", message=message)]


def outlier_findings(
    metrics: Sequence[Metric], sample: Sample, estimate: Callable[[Metric], Measured], level: float
) -> list[Finding]:
    """Warn where rare, huge errors are seen or likely, and give a metric that they sway less."""
    affected = [metric for metric in metrics if metric.robust_alternative is not None]
    robust = affected[0].robust_alternative if affected else None
    n_few = min(_FEW_ROWS, int(_FEW_ROWS_SHARE * np.count_nonzero(sample.weight) / sample.repeats))
    if robust is None or not n_few:
        return []
    sign = _dominant_rows(sample, n_few) or _extrapolation(sample)
    if sign is None:
        return []
    value, ci = estimate(robust)
    if value is None or ci is None:
        return []
    message = (
        f"{sign.message}, so the interval of {listed(metric.name for metric in affected)} is not to be "
        f"trusted: other rows may hold larger outliers. {robust.name} depends less on them, and is "
        f"{number(value)} ({level * 100:g}% interval {span(ci)})."
    )
    return [Finding(code=sign.code, message=message)]


def _dominant_rows(sample: Sample, n_few: int) -> Finding | None:
    squared_errors = sample.weight * np.square(sample.outcomes.errors[0])
    n_listed = round(n_few * sample.repeats)
    largest = np.partition(squared_errors, -n_listed)[-n_listed:].sum()
    total = squared_errors.sum()
    if 2 * largest <= total:
        return None
    holders = "One row holds" if n_few == 1 else f"{n_few} rows hold"
    message = f"{holders} {percent(largest / total)} of the squared error"
    return Finding(code="outliers_dominate", message=message)


def _extrapolation(sample: Sample) -> Finding | None:
    """Notice a model whose errors the target's range does not bound, so that one odd row can dominate."""
    counted = sample.weight > 0
    y, errors = sample.outcomes.y[counted], sample.outcomes.errors[0][counted]
    predicted = y + errors
    beyond = np.maximum(y.min() - predicted, predicted - y.max())
    rmse = math.sqrt((sample.weight[counted] * np.square(errors)).sum())
    if beyond.max() <= _FAR_BEYOND * rmse:
        return None
    message = (
        f"The model predicts {number(predicted[beyond.argmax()])}, far outside the true values of "
        f"{span((y.min(), y.max()))}. It has no bound on its errors"
    )
    return Finding(code="model_extrapolates", message=message)
