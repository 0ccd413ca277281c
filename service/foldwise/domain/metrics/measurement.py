"""One model's scores as an answer gives them: with intervals, and a reason for each that is missing."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from foldwise.domain.core.schema import Finding
from foldwise.domain.metrics.intervals.bootstrap import Confidence, bootstrap_scores, percentile_interval
from foldwise.domain.metrics.intervals.wilson import wilson_interval
from foldwise.domain.metrics.metric import Interval, Metric, defined
from foldwise.domain.metrics.scoring import score_tallies
from foldwise.domain.metrics.tallies import Tallies


class Measurement(NamedTuple):
    values: dict[str, float | None]
    intervals: dict[str, Interval | None] | None
    findings: list[Finding]


def measure(metrics: Sequence[Metric], tallies: Tallies, ci: Confidence | None, threads: int) -> Measurement:
    scores = score_tallies(metrics, tallies)[:, 0]
    values = {metric.name: defined(value) for metric, value in zip(metrics, scores, strict=True)}
    findings = [metric.undefined() for metric in metrics if values[metric.name] is None]
    if ci is None:
        return Measurement(values, None, findings)
    intervals: dict[str, Interval | None] = dict.fromkeys(values)
    scored = [metric for metric in metrics if values[metric.name] is not None]
    resampled = bootstrap_scores(scored, tallies.outcomes, tallies.given_weights, ci, threads)
    for metric, draws in zip(scored, resampled, strict=True):
        interval = percentile_interval(draws, ci.level)
        if interval and interval[0] == interval[1]:
            outcomes, weights = tallies.outcomes, tallies.given_weights
            rows = np.arange(len(outcomes.y), dtype=np.int32)
            interval = wilson_interval(metric, interval[0], outcomes, rows, weights, ci.level) or interval
        intervals[metric.name] = interval
        if lost := np.count_nonzero(np.isnan(draws)):
            findings.append(metric.undefined(f" in {lost:,} of {len(draws):,} resamples, which are left out"))
        findings += lacks_width(metric.name, interval)
    return Measurement(values, intervals, findings)


def lacks_width(name: str, interval: Interval | None) -> list[Finding]:
    if interval is None or interval[0] < interval[1]:
        return []
    message = f"The interval of {name} has no width: these rows show no variation, but other rows may."
    return [Finding(code="degenerate_interval", message=message)]
