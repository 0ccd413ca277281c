"""The figure to quote, its interval, and whether it meets the user's requirements."""

import math

from foldwise.domain.evaluation.out_of_fold import OutOfFold
from foldwise.domain.evaluation.request import Requirement
from foldwise.domain.evaluation.result import Estimate, Method, RequirementResult
from foldwise.domain.evaluation.scores import defined_mean
from foldwise.domain.metrics.bootstrap import Confidence, bootstrap_intervals
from foldwise.domain.metrics.corrected_t import corrected_interval
from foldwise.domain.metrics.metric import Interval, Metric, defined
from foldwise.domain.metrics.outcomes import Outcomes


def resampled_value(evidence: OutOfFold, metric: Metric) -> float:
    if evidence.layout.one_row_folds:
        return math.nan if metric.ranks else evidence.score(metric)
    return float(defined_mean(evidence.fold_scores(metric)))


def estimate(
    evidence: OutOfFold, metric: Metric, method: Method, optimism: float, seed: int, threads: int
) -> Estimate:
    """`optimism` is taken off the value, and the interval moves with it. It can never improve the value."""
    measured = resampled_value(evidence, metric)
    if math.isnan(measured):
        return Estimate(metric=metric.name, value=None, ci=None, method=method)
    shift = -max(optimism, 0) if metric.higher_is_better else -min(optimism, 0)
    value = min(max(measured + shift, metric.bounds[0]), metric.bounds[1])
    interval: Interval | None
    if len(evidence.layout.n_test) > 1 and not evidence.layout.one_row_folds:
        interval = corrected_interval(
            metric, evidence.fold_scores(metric), evidence.layout.design, centre=value
        )
    else:
        outcomes = Outcomes(evidence.target, evidence.y, evidence.predictions)
        (interval,) = bootstrap_intervals([metric], outcomes, evidence.weight, Confidence(seed=seed), threads)
        interval = interval and metric.within_bounds(interval[0] + shift, interval[1] + shift)
    return Estimate(metric=metric.name, value=defined(value), ci=interval, method=method)


def check_requirement(requirement: Requirement, found: Estimate) -> RequirementResult:
    """An estimate that is undefined meets no requirement."""
    span = found.ci if requirement.on == "ci" else None if found.value is None else (found.value, found.value)
    passed = (
        span is not None
        and (requirement.min is None or span[0] >= requirement.min)
        and (requirement.max is None or span[1] <= requirement.max)
    )
    return RequirementResult(**dict(requirement), value=found.value, ci=found.ci, passed=passed)
