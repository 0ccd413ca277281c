"""Estimate how long a job will take, and refuse one that plainly cannot finish within its limits."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from foldwise.domain.core.arrays import Rows
from foldwise.domain.core.errors import LimitExceeded
from foldwise.domain.core.limits import Limits
from foldwise.domain.evaluation.setup.study import Study
from foldwise.domain.learners.base import Learner
from foldwise.domain.learners.registry import find_learner
from foldwise.domain.tasks.task import Task

# The inner folds of nested cross-validation have fewer rows, and so cost at least about this share.
_INNER_SHARE = 0.4
_UNITS = (("years", 365 * 86_400), ("days", 86_400), ("hours", 3_600), ("minutes", 60))


class _Duration(NamedTuple):
    """Of one learner's fits, in seconds on the clock."""

    learner: Learner[Any]
    likely: float
    least: float
    least_bytes: float


def check_search_duration(study: Study, cores: int) -> float:
    """Returns the likely seconds."""
    if not study.candidates:
        return 0
    by_algorithm: dict[str, dict[int, Any]] = defaultdict(dict)
    for candidate in study.candidates:
        by_algorithm[candidate.algorithm][candidate.fit] = candidate.resolved
    by_size = np.argsort(study.folds.sizes()[:, 0])
    train = study.folds[int(by_size[(len(by_size) - 1) // 2])].train
    n_folds = len(study.folds) * (1 + _INNER_SHARE * len(study.outer_folds or ()))
    # A lone algorithm is sure to be the one that is fitted again on all rows.
    has_refit = len(by_algorithm) == 1
    durations = [
        _duration(find_learner(name), study.task, train, list(fits.values()), n_folds, has_refit, cores)
        for name, fits in by_algorithm.items()
    ]
    return _checked(durations, study.limits, "search", "fewer folds or candidates")


def check_fit_duration(
    learner: Learner[Any], task: Task, train: Rows, params: Any, limits: Limits, cores: int
) -> float:
    """Returns the likely seconds."""
    duration = _duration(learner, task, train, [params], n_folds=0, has_refit=True, cores=cores)
    return _checked([duration], limits, "fit", "fewer rows")


def _duration(
    learner: Learner[Any],
    task: Task,
    train: Rows,
    candidates: Sequence[Any],
    n_folds: float,
    has_refit: bool,
    cores: int,
) -> _Duration:
    cost = learner.rough_cost(task, train, candidates)
    cores_of_one_fit = cores if cost.uses_threads else 1
    seconds = n_folds * sum(cost.fit_seconds) / cores
    if n_folds:
        seconds = max(seconds, max(cost.fit_seconds) / cores_of_one_fit)
    if has_refit:
        seconds += min(cost.fit_seconds) / cores_of_one_fit
    return _Duration(learner, seconds, seconds * cost.least_share, cost.least_bytes)


def _checked(durations: Sequence[_Duration], limits: Limits, subject: str, remedy: str) -> float:
    likely = sum(duration.likely for duration in durations)
    if sum(duration.least for duration in durations) > limits.max_job_seconds:
        slowest = max(durations, key=lambda duration: duration.least).learner
        raise LimitExceeded(
            f"This {subject} would take roughly {_in_words(likely)}, past the limit of "
            f"{limits.max_job_seconds:,.12g} seconds (FOLDWISE_MAX_JOB_SECONDS). "
            f"Try {remedy} or, for {slowest.name}, {slowest.speed_advice}."
        )
    largest = max(durations, key=lambda duration: duration.least_bytes)
    if (megabytes := largest.least_bytes / 2**20) > limits.max_job_memory_mb:
        raise LimitExceeded(
            f"This {subject} would take roughly {_in_words(likely)} and at least {megabytes:,.0f} MB, past "
            f"the limit of {limits.max_job_memory_mb:,.12g} (FOLDWISE_MAX_JOB_MEMORY_MB). "
            f"For {largest.learner.name}, try {largest.learner.speed_advice}."
        )
    return likely


def _in_words(seconds: float) -> str:
    unit, length = next((entry for entry in _UNITS if seconds >= 2 * entry[1]), ("seconds", 1))
    return f"{float(f'{seconds / length:.2g}'):,.12g} {unit}"
