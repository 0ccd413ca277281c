"""The figure to quote, its interval, and whether it meets the user's requirements."""

import math

import numpy as np

from foldwise.domain.evaluation.estimates.out_of_fold import OutOfFold
from foldwise.domain.evaluation.request import Requirement
from foldwise.domain.evaluation.result import Estimate, Method, RequirementResult
from foldwise.domain.evaluation.search.scores import defined_mean
from foldwise.domain.evaluation.search.study import Study
from foldwise.domain.metrics.intervals.bootstrap import Confidence, bootstrap_scores, percentile_interval
from foldwise.domain.metrics.intervals.corrected_t import corrected_interval
from foldwise.domain.metrics.intervals.wilson import wilson_interval
from foldwise.domain.metrics.metric import Interval, Metric, defined
from foldwise.domain.resampling.split_data import codes_of


def resampled_value(evidence: OutOfFold, metric: Metric) -> float:
    if evidence.fold_index.one_row_folds:
        return math.nan if metric.ranks else evidence.score(metric)
    return float(defined_mean(evidence.fold_scores(metric)))


def estimate(
    study: Study, evidence: OutOfFold, metric: Metric, method: Method, optimism: float, threads: int
) -> Estimate:
    """`optimism` is taken off the value, which it can never improve."""
    fold_index = evidence.fold_index
    by_fold = None if fold_index.one_row_folds else evidence.fold_scores(metric)
    measured = resampled_value(evidence, metric) if by_fold is None else float(defined_mean(by_fold))
    if math.isnan(measured):
        return Estimate(metric=metric.name, value=None, ci=None, method=method)
    shift = -max(optimism, 0) if metric.higher_is_better else -min(optimism, 0)
    value = min(max(measured + shift, metric.bounds[0]), metric.bounds[1])
    interval = None
    if by_fold is not None and len(by_fold) > 1:
        interval = corrected_interval(metric, by_fold, fold_index.design, centre=value)
    elif interval := _from_rows(study, evidence, metric, measured, threads):
        low, high = (measured + (end - measured) * math.sqrt(fold_index.inflation) for end in interval)
        # From one test part the correction is itself uncertain, so the interval stretches and does not move.
        interval = metric.within_bounds(low + min(shift, 0), high + max(shift, 0))
    if interval and math.isclose(*interval):
        interval = _wilson(study, evidence, metric, value) or interval
    return Estimate(metric=metric.name, value=defined(value), ci=interval, method=method)


def _from_rows(
    study: Study, evidence: OutOfFold, metric: Metric, value: float, threads: int
) -> Interval | None:
    groups = evidence.fold_index.groups(study.table)
    if metric.counts_rows and evidence.weight is None and groups is None:
        return _wilson(study, evidence, metric, value)
    if groups is None and evidence.fold_index.one_row_folds:
        # Repeats may test a row again, which is no new evidence.
        groups = codes_of(evidence.fold_index.rows.astype(np.float64))
    ci = Confidence(seed=study.request.seed)
    if len(evidence.y) < 2 or (groups is not None and not groups.any()):
        return None
    (draws,) = bootstrap_scores([metric], evidence.outcomes, evidence.weight, ci, threads, groups)
    return percentile_interval(draws, ci.level)


def _wilson(study: Study, evidence: OutOfFold, metric: Metric, value: float) -> Interval | None:
    groups = evidence.fold_index.groups(study.table)
    units = evidence.fold_index.rows if groups is None else groups
    return wilson_interval(metric, value, evidence.outcomes, units, evidence.weight, level=0.95)


def check_requirement(requirement: Requirement, found: Estimate) -> RequirementResult:
    """An estimate that is undefined meets no requirement."""
    span = found.ci if requirement.on == "ci" else None if found.value is None else (found.value, found.value)
    passed = (
        span is not None
        and (requirement.min is None or span[0] >= requirement.min)
        and (requirement.max is None or span[1] <= requirement.max)
    )
    return RequirementResult(**dict(requirement), value=found.value, ci=found.ci, passed=passed)
